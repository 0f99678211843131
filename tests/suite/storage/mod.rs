//! Storage that stalls, fills up or refuses mappings costs the job nothing, and the trace no call.

mod frozen;
mod room;
mod start_up;

const STEADY: &str = "tests/programs/storage/steady.c";
