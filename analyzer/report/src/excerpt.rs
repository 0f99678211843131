//! A few lines of the application's source, where it is at hand.
//!
//! A trace may come from anyone, so nothing is read but regular text files that are named as source code is.

use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use rankscope_analysis::location::Location;
use rankscope_format::os_text;
use rankscope_present::describe;

const EXTENSIONS: &str = "c cc cpp cxx c++ cu cuh hip h hh hpp hxx tcc inl f for ftn f77 f90 f95 f03 f08 fpp rs py pyx";
const LARGEST_FILE_BYTES: u64 = 8 << 20;
const LINES_AROUND: u32 = 3;
const LONGEST_LINE: usize = 160;

pub struct Excerpt {
    pub place: String,
    pub line: u32,
    pub lines: Vec<(u32, String)>,
    /// The file was written after the run began, so its lines may have moved.
    pub is_newer: bool,
}

impl Excerpt {
    pub fn at(location: &Location, run_started_unix_s: u64) -> Option<Self> {
        let (named, line) = (os_text::unescape(location.path.as_ref()?), location.line?);
        // A relative name could mean any file, and a link could lead to one.
        let path =
            named.canonicalize().ok().filter(|path| named.is_absolute() && is_source(&named) && is_source(path))?;
        let facts = path.metadata().ok().filter(|it| it.is_file() && (1..=LARGEST_FILE_BYTES).contains(&it.len()))?;
        let bytes = fs::read(&path).ok().filter(|bytes| !bytes.contains(&0))?;
        let text = String::from_utf8_lossy(&bytes);
        let near = (1..).zip(text.lines()).filter(|(number, _)| line.abs_diff(*number) <= LINES_AROUND);
        let lines: Vec<_> = near.map(|(number, text)| (number, text.chars().take(LONGEST_LINE).collect())).collect();
        let written = facts.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
        let is_newer = written.as_secs() > run_started_unix_s;
        lines.iter().any(|it| it.0 == line).then(|| Self { place: describe::location(location), line, lines, is_newer })
    }
}

fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|found| EXTENSIONS.split(' ').any(|known| found.eq_ignore_ascii_case(known)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_source_text_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for (name, text) in
            [("app.F90", "a\nb\nc\nd\ne\nf\n"), ("app.py", "a\n"), ("notes.txt", "a\n"), ("binary.c", "a\0\n")]
        {
            fs::write(path(name), text).unwrap();
        }
        std::os::unix::fs::symlink(path("notes.txt"), path("link.c")).unwrap();
        fs::create_dir(path("folder.c")).unwrap();
        let at = |name: &str, line| {
            let path = path(name).to_str().map(String::from);
            Excerpt::at(&Location { path, line: Some(line), ..Location::default() }, 0)
        };
        let excerpt = at("app.F90", 5).unwrap();
        assert_eq!((excerpt.lines.len(), &excerpt.lines[0], excerpt.is_newer), (5, &(2, "b".into()), true));
        assert!(at("app.py", 1).is_some());
        for (name, line) in [("notes.txt", 1), ("binary.c", 1), ("link.c", 1), ("folder.c", 1), ("app.F90", 7)] {
            assert!(at(name, line).is_none(), "{name}");
        }
    }
}
