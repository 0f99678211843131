//! What was run, with which MPI, and where.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Job {
    /// What `trace-analyze run` was given, or else [`Self::program`].
    pub command: String,
    /// The first rank's own command line, which tells the jobs of one script apart.
    pub program: String,
    /// The first word of that line, or the original if the launcher ran a copy.
    #[serde(skip)]
    pub executable: String,
    pub mpi: String,
    /// The launcher's name for the job.
    pub id: String,
    pub batch_job: String,
    pub started_unix_s: u64,
    pub hosts: Vec<String>,
    /// By rank; `None` for a rank that left no trace.
    pub binding: Vec<Option<Binding>>,
}

/// Where a rank was allowed to run when it started MPI.
#[derive(Clone, Debug, Serialize)]
pub struct Binding {
    pub host: String,
    /// As `taskset --cpu-list` takes them: `0-3,8`.
    pub cpus: String,
}
