//! From the options that several subcommands share to a loaded run.

pub mod load;
pub mod machine_file;
pub mod options;
pub mod quantity;
