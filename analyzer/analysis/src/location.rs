//! A source location as results carry it, which needs no run to be read.

use rankscope_model::Place;
use serde::Serialize;

/// `None` where unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Location {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file as the compiler knew it.
    pub path: Option<String>,
    /// The file name of the executable or library, or empty.
    #[serde(skip)]
    pub module: String,
}

impl From<&Place> for Location {
    fn from(place: &Place) -> Self {
        let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (function, file, path) = (known(&place.function), known(place.file()), known(&place.path));
        Self { function, file, line: (place.line > 0).then_some(place.line), path, module: place.module.clone() }
    }
}
