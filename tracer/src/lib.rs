//! `librankscope.so`: records an MPI program through `LD_PRELOAD`, under any MPI, and is never noticed.
//!
//! A call enters at `exports`, takes a lane from `lanes`, finds its call path in `paths`, and is recorded by its class
//! in `classes`. `storage` gets it to disk, and `lifecycle` starts and ends it all.

mod background;
mod call;
mod classes;
mod datatypes;
mod dispatch;
mod exports;
mod fork;
mod guard;
mod heap;
mod job;
mod lanes;
mod lifecycle;
mod linking;
mod paths;
mod process;
mod recording;
mod regions;
mod sampling;
mod scopes;
mod settings;
mod storage;
mod suspension;
mod thread_words;
mod trouble;
mod watcher;
mod wrong_launcher;
