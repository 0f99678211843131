//! Jobs that hang or end badly, and tracers that run into trouble.

mod churn;
mod hangs;
mod kills;
mod run_watches;
mod trouble;
mod watched;
