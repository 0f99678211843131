//! Every way into the library: the symbols that it exports, and its hooks at load, `fork` and exit.

mod exports;
mod fork;
mod load;
mod loader;
mod regions;
mod signals;
mod type_free;
