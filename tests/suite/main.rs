//! Rankscope from the outside, a module per topic.

mod applications;
mod bad_input;
mod bench;
mod call_paths;
mod clock;
mod cluster;
mod code;
mod compare;
mod counts;
mod endings;
mod examples;
mod exchange;
mod features;
mod frozen;
mod function_table;
mod generated_paths;
mod hazards;
mod interruptions;
mod large_applications;
mod launching;
mod layers;
mod layouts;
mod linking;
mod manners;
mod manual;
mod matrix;
mod other_mpis;
mod pack;
mod scale;
mod secrets;
mod sharing;
mod slurm;
mod storage;
#[cfg(feature = "tables")]
mod tables;
mod waits;
