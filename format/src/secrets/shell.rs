//! Changes words of a shell script and leaves the rest as it was typed, which splitting and joining would not.

use std::iter::Peekable;
use std::ops::Range;
use std::str::CharIndices;

const ENDS_COMMAND: &str = ";&|()`\n";

/// Gives each simple command's words, without their quotes, to `change`, which returns as many.
pub fn rewrite(script: &str, change: impl Fn(&[String]) -> Vec<String>) -> String {
    let (mut rewritten, mut copied) = (String::new(), 0);
    for command in commands(script) {
        let (spans, words): (Vec<_>, Vec<_>) = command.into_iter().unzip();
        for ((span, old), new) in spans.into_iter().zip(&words).zip(change(&words)) {
            if new != *old {
                let quote = if new.contains(char::is_whitespace) { "'" } else { "" };
                rewritten.extend([&script[copied..span.start], quote, &new, quote]);
                copied = span.end;
            }
        }
    }
    rewritten + &script[copied..]
}

fn commands(script: &str) -> Vec<Vec<(Range<usize>, String)>> {
    let (mut commands, mut command) = (Vec::new(), Vec::new());
    let (mut letters, mut in_comment) = (script.char_indices().peekable(), false);
    while let Some(&(start, letter)) = letters.peek() {
        if ENDS_COMMAND.contains(letter) || letter == '#' && !in_comment {
            // A comment is often a command that was put aside, so it is read as one.
            in_comment = letter == '#' || in_comment && letter != '\n';
            commands.push(std::mem::take(&mut command));
            letters.next();
        } else if letter.is_whitespace() {
            letters.next();
        } else {
            let word = word(&mut letters, in_comment);
            let span = start..letters.peek().map_or(script.len(), |&(end, _)| end);
            // A continued line leaves no word.
            command.extend((&script[span.clone()] != "\\\n").then_some((span, word)));
        }
    }
    commands.push(command);
    commands
}

fn word(letters: &mut Peekable<CharIndices>, in_comment: bool) -> String {
    let (mut word, mut has_value) = (String::new(), false);
    // What closes each quote and bracket that is open.
    let mut open = Vec::new();
    while let Some(&(_, letter)) = letters.peek().filter(|&&(_, letter)| !(in_comment && letter == '\n')) {
        let inside = open.last().copied();
        // All of `A=$(cat file)` is one value.
        let substitutes = has_value && matches!(letter, '(' | '`') || letter == '{' && word.ends_with('$');
        if inside.is_none() && !substitutes && (letter.is_whitespace() || ENDS_COMMAND.contains(letter)) {
            break;
        }
        letters.next();
        match letter {
            _ if inside == Some(letter) => word.extend(open.pop().filter(|closer| !matches!(closer, '"' | '\''))),
            _ if inside == Some('\'') => word.push(letter),
            '\\' => word.extend(letters.next().map(|(_, escaped)| escaped).filter(|&escaped| escaped != '\n')),
            '"' | '\'' if inside != Some('"') => open.push(letter),
            _ if substitutes && (inside != Some('"') || word.ends_with('$')) => {
                open.push(if letter == '(' {
                    ')'
                } else if letter == '{' {
                    '}'
                } else {
                    letter
                });
                word.push(letter);
            }
            _ => word.push(letter),
        }
        has_value |= letter == '=';
    }
    word
}
