//! What it takes to live inside another program: threads, a heap, settings, and handling of the tracer's own errors.

pub mod background;
pub mod guard;
pub mod heap;
pub mod isolated;
pub mod job;
pub mod settings;
pub mod signal_stack;
pub mod state;
pub mod system_call;
pub mod thread_words;
pub mod trouble;
