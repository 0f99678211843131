//! A source location as results carry it, which needs no run to be read.

use rankscope_model::Place;
use serde::Serialize;

/// `None` where unknown.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Location {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file as the compiler knew it.
    pub path: Option<String>,
    /// The [`Place`] as it is displayed.
    #[serde(skip)]
    pub text: String,
}

impl From<&Place> for Location {
    fn from(place: &Place) -> Self {
        let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (function, file, path) = (known(&place.function), known(place.file()), known(&place.path));
        Self { function, file, line: (place.line > 0).then_some(place.line), path, text: place.to_string() }
    }
}
