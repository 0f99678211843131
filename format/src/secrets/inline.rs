//! Secrets inside one word: `--token=X`, `a=1,key=X`, JSON, HTTP headers and URLs.

use super::HIDDEN;
use super::names::is_secret;

const QUOTES: [char; 2] = ['"', '\''];

pub fn hide(word: &str) -> String {
    hide_values(&hide_logins(word))
}

/// `https://ann:X@host`. The user's name goes too, since services take a token in its place.
fn hide_logins(word: &str) -> String {
    let hide = |(index, url): (usize, &str)| {
        let end = url.find(|letter: char| letter.is_whitespace() || letter == '"').unwrap_or(url.len());
        // People leave a slash in a password unescaped.
        let is_login = |at: &usize| url[..*at].split_once('/').is_none_or(|(start, _)| start.contains(':'));
        let at = url[..end].rmatch_indices('@').map(|(at, _)| at).find(is_login).filter(|_| index > 0);
        at.map_or(url.into(), |at| format!("{HIDDEN}{}", &url[at..]))
    };
    word.split("://").enumerate().map(hide).collect::<Vec<String>>().join("://")
}

fn hide_values(word: &str) -> String {
    let (mut shown, mut rest) = (String::new(), word);
    while let Some(at) = rest.find(['=', ':']) {
        let (before, sign, after) = (&rest[..at], &rest[at..=at], &rest[at + 1..]);
        let up_to_key = before.trim_end().trim_end_matches(['"', '\'', '\\', ']']);
        let lead = up_to_key.trim_end_matches(is_key_letter);
        // Not the folder in `/data/keys:/mnt`, nor the C++ name `key::hash`.
        let is_other = sign == ":" && (lead.len() > 1 && lead.ends_with('/') || after.starts_with([':', '/']));
        let value = after.trim_start();
        shown.push_str(&rest[..rest.len() - value.len()]);
        rest = value;
        if !is_other && !value.is_empty() && is_secret(&up_to_key[lead.len()..]) {
            let quote = value.get(..1).filter(|first| first.starts_with(QUOTES) && !lead.is_empty()).unwrap_or("");
            shown.extend([quote, HIDDEN, quote]);
            rest = &value[value_length(value, lead)..];
        }
    }
    shown + rest
}

fn is_key_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-.".contains(letter)
}

/// `lead` is what stands before the key, and tells what may separate it from the next.
fn value_length(value: &str, lead: &str) -> usize {
    let separator = match lead.trim_end_matches(QUOTES).trim_end().chars().next_back() {
        // The key begins the word, so all the rest is its value.
        None if lead.is_empty() => return value.len(),
        _ if value.starts_with(['"', '\'', '{', '[']) => return enclosed_length(value),
        Some('?' | '&') => '&',
        Some('{' | ',') => ',',
        Some(';') => ';',
        _ => return value.len(),
    };
    let starts_with_key = |text: &str| {
        let key = text.trim_start().trim_start_matches(QUOTES);
        key.trim_start_matches(is_key_letter).trim_start_matches(QUOTES).starts_with(['=', ':'])
    };
    let mut ends = value.match_indices(separator).map(|(at, _)| at);
    ends.find(|at| starts_with_key(&value[at + 1..])).unwrap_or(value.trim_end_matches('}').len())
}

/// Up to the end of the string, list or object that `value` starts with.
fn enclosed_length(value: &str) -> usize {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    for (at, letter) in value.char_indices() {
        match (quote, letter) {
            _ if is_escaped => is_escaped = false,
            (_, '\\') => is_escaped = true,
            (Some(open), _) if letter == open => quote = None,
            (None, '"' | '\'') => quote = Some(letter),
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') => depth -= 1,
            _ => {}
        }
        if depth == 0 && quote.is_none() {
            return at + letter.len_utf8();
        }
    }
    value.len()
}
