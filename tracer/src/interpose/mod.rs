//! Every way into the library: the symbols that it exports, and its hooks at load, `fork` and exit.

pub mod exports;
pub mod fork;
