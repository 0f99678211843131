//! A command line as a trace may hold it: traces and reports get passed around, so values that may be secret are hidden.
//!
//! No launcher's grammar is known in full. A word is judged by its own shape and by the words just before it, and in
//! doubt it is hidden.

mod inline;
mod names;
mod shell;
#[cfg(test)]
mod tests;

use std::env;

use self::names::{ends_like_secret, is_known_setting, is_secret, is_variable};
use crate::os_text;

const HIDDEN: &str = "***";
/// Text that is quoted more deeply than this is hidden whole.
const DEEPEST_QUOTING: usize = 12;

/// Options before `NAME=VALUE`, without their dashes: those of launchers, batch systems and containers.
const SETS_VARIABLE: &[&str] = &["x", "e", "E", "set-env", "set-env-var", "env-var", "environment"];
/// These also take `NAME VALUE`.
const SETS_VARIABLE_APART: &[&str] = &["genv", "env", "setenv", "prepend-env", "append-env"];
/// These take names alone.
const LISTS_NAMES: &[&str] = &["genvlist", "envlist", "genvexcl", "envexcl", "u", "unset"];
/// Options before `KEY VALUE`.
const SETS_KEY: &[&str] = &["var", "v", "mca", "gmca", "omca", "prtemca", "pmixmca", "gpmixmca"];
/// Open MPI's list of `NAME=VALUE`, between semicolons.
const ENV_LIST: &str = "mca_base_env_list";
/// Commands whose first arguments may be `NAME=VALUE`.
const ASSIGNERS: &[&str] = &["env", "sudo", "ssh", "eval", "export", "declare", "typeset", "readonly", "local"];
const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "ksh", "zsh", "csh", "tcsh", "fish", "su", "flock", "script"];
/// After these a shell expects a command, and so assignments.
const SHELL_KEYWORDS: &[&str] = &["if", "then", "elif", "else", "while", "until", "do", "time", "!", "{"];

/// The words to store for a command. `RANKSCOPE_COMMAND=full` keeps them as they are.
pub fn storable_command<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let words: Vec<String> = words.into_iter().map(os_text::escape).collect();
    if env::var_os("RANKSCOPE_COMMAND").is_some_and(|setting| setting == "full") {
        return words;
    }
    Command::default().hide(&words)
}

/// What the words so far say about the next.
#[derive(Default)]
struct Command {
    depth: usize,
    /// `NAME=VALUE` sets a variable here.
    assigns: bool,
    /// A command such as `ssh` has begun, after whose operands assignments may still come.
    runs_remotely: bool,
    has_shell: bool,
    /// A word with spaces is a shell's script.
    takes_script: bool,
    is_qsub: bool,
    /// MVAPICH's launcher takes assignments between the hosts and the program.
    is_mpirun_rsh: bool,
    /// The words come from a shell's script.
    in_shell: bool,
    /// LAMMPS's `-var` takes values up to the next option.
    in_secret_values: bool,
}

impl Command {
    fn hide(mut self, words: &[String]) -> Vec<String> {
        let hide_word = |index: usize| {
            let back = |steps: usize| index.checked_sub(steps).map_or("", |index| words[index].as_str());
            let (word, before) = (words[index].as_str(), [back(2), back(1)]);
            let shown = self.word(word, before);
            self.advance(word, before);
            shown
        };
        (0..words.len()).map(hide_word).collect()
    }

    fn word(&self, word: &str, before @ [_, previous]: [&str; 2]) -> String {
        if is_hidden_value(word, before) || self.in_secret_values && !is_flag(word) {
            return HIDDEN.into();
        }
        if let Some(shown) = self.given_to(previous, word) {
            return shown;
        }
        if self.takes_script && option(word).is_none() && !(self.assigns && is_assignment(word) && !self.runs_remotely)
        {
            return self.script(word, true);
        }
        let is_capital = word.starts_with(|first: char| first.is_ascii_uppercase());
        if (self.assigns && option(word).is_none() || self.is_mpirun_rsh && is_capital) && word.contains('=') {
            return self.assignment(word);
        }
        if let Some(value) = word.strip_prefix("-x").filter(|value| is_assignment(value)) {
            // Not `-xmax=3`.
            if value.starts_with(|first: char| first.is_ascii_uppercase()) {
                return format!("-x{}", self.assignment(value));
            }
        }
        let joined = word.split_once('=').and_then(|(name, value)| Some((name, self.given_to(name, value)?)));
        joined.map_or_else(|| self.text(word), |(name, value)| format!("{name}={value}"))
    }

    /// `value` as it is shown, if `name` is an option that sets variables or takes a script.
    fn given_to(&self, name: &str, value: &str) -> Option<String> {
        if name.contains(ENV_LIST) && !name.contains('=') {
            return Some(self.assignments(value, ';'));
        }
        match option(name)? {
            "wrap" | "split-string" => Some(self.script(value, true)),
            "S" if self.assigns => Some(self.script(value, true)),
            // Slurm takes the beginning of an option for the whole.
            "export" | "expor" | "expo" => Some(self.assignments(value, ',')),
            "u" | "user" => value.split_once(':').map(|(user, _)| format!("{user}:{HIDDEN}")),
            "v" if self.is_qsub => Some(self.assignments(value, ',')),
            "env" if name.starts_with("--") && value.contains('=') => Some(self.assignments(value, ',')),
            name if SETS_VARIABLE.contains(&name) || SETS_VARIABLE_APART.contains(&name) => {
                let (variable, _) = value.split_once('=')?;
                (!variable.starts_with('-')).then(|| self.assignment(value))
            }
            _ => None,
        }
    }

    fn advance(&mut self, word: &str, [_, previous]: [&str; 2]) {
        let program = word.rsplit('/').next().unwrap_or(word);
        let is_operand = option(previous).is_some() && !previous.contains('=') && !matches!(previous, "-i" | "--");
        let redirects = word.contains(['<', '>']) || previous.ends_with(['<', '>']);
        let goes_on =
            redirects || word.starts_with('-') || word.contains('=') || is_operand || SHELL_KEYWORDS.contains(&word);
        self.runs_remotely |= matches!(program, "ssh" | "eval");
        self.assigns = ASSIGNERS.contains(&program) || self.assigns && (goes_on || self.runs_remotely);
        self.has_shell |= SHELLS.contains(&program);
        let asks_for_script =
            word == "--command" || word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        self.takes_script =
            self.runs_remotely || self.has_shell && asks_for_script || self.takes_script && word.starts_with('-');
        self.is_mpirun_rsh |= program == "mpirun_rsh";
        self.is_qsub |= program == "qsub";
        self.in_secret_values = matches!(previous, "-var" | "-v") && is_variable(word) && is_secret(word)
            || self.in_secret_values && !is_flag(word);
    }

    /// `NAME=VALUE`, for the environment.
    fn assignment(&self, text: &str) -> String {
        match text.split_once('=') {
            Some((name, value)) if name.contains(ENV_LIST) => format!("{name}={}", self.assignments(value, ';')),
            Some((name, value)) if is_known_setting(name) => format!("{name}={}", self.text(value)),
            Some((name, _)) => format!("{}={HIDDEN}", self.text(name)),
            None => self.text(text),
        }
    }

    /// A list such as `ALL,A=b,C=d`. What follows a value and is no assignment may be more of that value.
    fn assignments(&self, text: &str, separator: char) -> String {
        let (mut entries, mut in_quotes) = (Vec::<String>::new(), false);
        for piece in text.split(separator) {
            match entries.last_mut() {
                Some(last) if last.contains('=') && (in_quotes || !is_assignment(piece.trim_start())) => {
                    last.extend([separator].into_iter().chain(piece.chars()));
                }
                _ => entries.push(piece.into()),
            }
            in_quotes ^= piece.matches(['"', '\'']).count() % 2 == 1;
        }
        let hide = |entry: &String| match entry.split_once('=') {
            // The list may have a separator of the user's choice.
            Some((name, value)) if value.contains('=') => format!("{name}={HIDDEN}"),
            _ => self.assignment(entry),
        };
        entries.iter().map(hide).collect::<Vec<_>>().join(&separator.to_string())
    }

    /// A word of unknown meaning. It may hold settings, or a whole command.
    fn text(&self, word: &str) -> String {
        let word = inline::hide(word);
        if !word.contains(char::is_whitespace) {
            return word;
        }
        // A here-document with an apostrophe in it makes one word of the lines that follow.
        if self.in_shell && word.contains('\n') {
            return self.script(&word, true);
        }
        match word.split_once('=').filter(|(name, _)| !name.contains(char::is_whitespace)) {
            Some((name, value)) => format!("{name}={}", self.script(value, false)),
            None => self.script(&word, false),
        }
    }

    fn script(&self, text: &str, is_shell: bool) -> String {
        if self.depth == DEEPEST_QUOTING {
            return HIDDEN.into();
        }
        let command = || Self { depth: self.depth + 1, assigns: is_shell, in_shell: is_shell, ..Self::default() };
        shell::rewrite(text, |words| command().hide(words))
    }
}

/// Whether `word` is the value of a variable, option or key that the words before it name.
fn is_hidden_value(word: &str, [second_last, previous]: [&str; 2]) -> bool {
    if let Some((_, variable)) = option(previous).and_then(|it| it.split_once('=')).filter(|(name, _)| *name == "genv")
    {
        return !variable.contains('=') && !is_known_setting(variable);
    }
    if let Some(name) = option(previous) {
        return !name.contains('=') && !name.starts_with("no-") && is_secret(name) && !is_flag(word);
    }
    if previous.ends_with([':', '=']) {
        // A script may write `token: X` or `token = X`.
        let key = Some(previous.trim_end_matches([':', '='])).filter(|key| !key.is_empty()).unwrap_or(second_last);
        return ends_like_secret(key) && (previous.ends_with(':') || previous == "=") && !word.starts_with(HIDDEN);
    }
    let is_key = previous.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"_-.[:]".contains(&letter));
    let setter = option(second_last).or(Some(second_last).filter(|&command| command == "setenv"));
    match setter {
        _ if previous.is_empty() || !is_key || word == "=" => false,
        // A program's own `--env prod --steps 3`.
        Some("env") if is_flag(word) && !previous.contains(char::is_uppercase) => false,
        Some(name) if SETS_VARIABLE_APART.contains(&name) => {
            !is_known_setting(previous) && !previous.contains(ENV_LIST)
        }
        Some(name) if SETS_KEY.contains(&name) => is_secret(previous) && !is_flag(word),
        Some(name) if name == "export" || SETS_VARIABLE.contains(&name) || LISTS_NAMES.contains(&name) => false,
        _ => ends_like_secret(previous) && !is_flag(word),
    }
}

/// The word without its leading dashes, or Charm++'s plus signs, if it has any.
fn option(word: &str) -> Option<&str> {
    ["--", "-", "++"].iter().find_map(|dashes| word.strip_prefix(dashes))
}

/// Surely an option, and not a secret that begins with a dash.
fn is_flag(word: &str) -> bool {
    let name = option(word).map(|rest| rest.split('=').next().unwrap_or(rest));
    name.is_some_and(|name| name.len() == 1 || name.bytes().all(|letter| matches!(letter, b'a'..=b'z' | b'-' | b'_')))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| is_variable(name.trim_end_matches('+')))
}
