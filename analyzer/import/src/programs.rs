//! The executables that a command line names.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankscope_format::os_text;
use rankscope_model::{Number, Numbered};

/// A program is named early, and each try is a request to a file server.
const MOST_WORDS: usize = 256;
const MOST_FOLDERS: usize = 4;

/// By their whole paths, in the order of `words`. `folders` are working directories to try after ours.
pub fn named_by(words: &[String], folders: &[PathBuf]) -> Vec<PathBuf> {
    let words = with_words_of_scripts(words.iter().map(|word| os_text::unescape(word)));
    // Any folder may be where the program starts: `-wdir run`, `--chdir=run`, `cd run`.
    let value =
        |word: &PathBuf| word.to_str().and_then(|word| word.split_once('=')).map_or(word.clone(), |it| it.1.into());
    let named = words.iter().map(value).filter(|word| word.is_dir()).take(MOST_FOLDERS);
    let folders: Vec<PathBuf> = folders.iter().cloned().chain(named).collect();
    let mut programs = Numbered::default();
    for program in words.iter().flat_map(|word| meanings(word, &folders)) {
        programs.number(&program);
    }
    programs.into_iter().collect()
}

/// Adds the words inside each of `words`, as in `sh -c './app in'`.
pub fn with_words_of_scripts(words: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let with_inner = |word: PathBuf| {
        let inner = word.to_str().filter(|word| word.contains(' ')).and_then(shlex::split).unwrap_or_default();
        [word].into_iter().chain(inner.into_iter().map(|word| word.trim_end_matches([';', '&', ')']).into()))
    };
    words.flat_map(with_inner).take(MOST_WORDS).collect()
}

/// The executable that a shell would take `word` for.
pub fn find(word: &Path) -> Option<PathBuf> {
    meanings(word, &[]).next()
}

/// Launchers, unlike a shell, also look for a bare name in the working directory.
fn meanings(word: &Path, folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let is_option = word.as_os_str().as_encoded_bytes().starts_with(b"-");
    let is_bare = word.parent() == Some(Path::new(""));
    let search_path: Vec<_> = env::var_os("PATH").iter().filter(|_| is_bare).flat_map(env::split_paths).collect();
    let folders = search_path.into_iter().chain([".".into()]).chain(folders.to_vec()).filter(move |_| !is_option);
    let is_executable =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    folders.map(move |folder| folder.join(word)).filter(is_executable).filter_map(|path| path.canonicalize().ok())
}
