//! A source location as results carry it, which needs no run to be read.

use rankscope_model::{Place, ThreadState};
use serde::{Serialize, Serializer};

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

/// A thread that has no state is inside MPI.
pub(crate) fn state_or_mpi<S: Serializer>(state: &Option<ThreadState>, serializer: S) -> Result<S::Ok, S::Error> {
    match state {
        Some(state) => state.serialize(serializer),
        None => serializer.serialize_str("mpi"),
    }
}

impl From<&Place> for Location {
    fn from(place: &Place) -> Self {
        let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (function, file, path) = (known(&place.function), known(place.file()), known(&place.path));
        Self { function, file, line: (place.line > 0).then_some(place.line), path, module: place.module.clone() }
    }
}
