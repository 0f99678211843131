//! A place in a program's source.

use std::fs;

use rankscope_machine::workspace;
use serde::Deserialize;

#[derive(Debug, Deserialize, PartialEq)]
pub struct Place {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Place {
    /// The one line of `source` with the comment `// MARK` or `# MARK`, so that no test holds a line number.
    #[track_caller]
    pub fn marked_line(source: &str, mark: &str) -> u32 {
        let path = workspace::root().join(source);
        let text = fs::read_to_string(&path).unwrap();
        let comment = format!("{} {mark}", if source.ends_with(".py") { "#" } else { "//" });
        let mut marked = (1..).zip(text.lines()).filter(|(_, line)| line.contains(&comment));
        let (Some((line, _)), None) = (marked.next(), marked.next()) else {
            panic!("{source} must have exactly one line marked `{comment}`");
        };
        line
    }

    #[track_caller]
    pub fn marked(function: &str, source: &str, mark: &str) -> Self {
        let file = source.rsplit('/').next().map(String::from);
        Self { function: Some(function.to_owned()), file, line: Some(Self::marked_line(source, mark)) }
    }
}
