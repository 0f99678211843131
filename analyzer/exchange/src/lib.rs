//! Other tools' formats: OTF2 in and out, Perfetto out. `docs/exchange.md` says what each carries.

mod export;
mod import;
mod nesting;
mod otf2;
mod perfetto;

use std::path::PathBuf;

pub use export::write_otf2;
pub use import::{is_otf2, load_otf2};
pub use perfetto::write_perfetto;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "OTF2 needs the library libotf2, version 3, and {0}. Install it (Debian: apt install libopen-trace-format2-10; \
         on a cluster: module load Score-P, or spack install otf2), or give its path in RANKSCOPE_LIBOTF2"
    )]
    NoLibrary(String),
    #[error(
        "cannot read the OTF2 trace {}: {cause}. Give the anchor file of a whole MPI trace, with its .def file and its \
         folder of events beside it",
        anchor.display()
    )]
    Unreadable { anchor: PathBuf, cause: String },
    #[error("cannot write the export: {0}. Choose a writable folder with enough space")]
    Unwritable(String),
    #[error(transparent)]
    Load(#[from] rankscope_import::LoadError),
}
