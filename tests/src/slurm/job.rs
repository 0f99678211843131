//! A job that was handed to `sbatch`.

use std::time::{Duration, Instant};
use std::{fs, thread};

use super::Slurm;

/// Only a hung job should meet this, however busy the machine.
const PATIENCE: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
const STATES_BEFORE_THE_END: [&str; 4] = ["PENDING", "CONFIGURING", "RUNNING", "COMPLETING"];

pub struct BatchJob<'a> {
    slurm: &'a Slurm<'a>,
    pub id: String,
}

impl<'a> BatchJob<'a> {
    pub(super) fn new(slurm: &'a Slurm, id: &str) -> Self {
        Self { slurm, id: id.into() }
    }

    /// Standard output and error so far, of all attempts.
    pub fn output(&self) -> String {
        fs::read_to_string(self.slurm.folder.join(format!("{}.out", self.id))).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_output(&self, text: &str) {
        self.wait_for_state(|state| has_ended(state) || self.output().contains(text));
        assert!(self.output().contains(text), "the job ended without printing `{text}`");
    }

    /// Returns Slurm's word for how it ended, such as `COMPLETED` or `TIMEOUT`.
    #[track_caller]
    pub fn wait_for_end(&self) -> String {
        self.wait_for_state(has_ended)
    }

    /// Kills the job and starts it again, without the two minutes that Slurm would leave between.
    #[track_caller]
    pub fn requeue(&self) {
        self.slurm.scontrol(&["requeue", &self.id]);
        self.wait_for_state(|state| state == "PENDING");
        // In the second of the kill, the nodes would take its new credential for the revoked one.
        self.update("StartTime=now+2seconds");
    }

    /// Makes the job's time run out. Slurm looks for such jobs every 30 s.
    #[track_caller]
    pub fn exhaust_time_limit(&self) {
        self.update("EndTime=now");
    }

    #[track_caller]
    fn update(&self, setting: &str) {
        self.slurm.scontrol(&["update", &format!("JobId={}", self.id), setting]);
    }

    #[track_caller]
    fn wait_for_state(&self, is_awaited: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        let mut squeue = self.slurm.client("squeue");
        squeue.args(["--noheader", "--states=all", "--format=%T", "--jobs", &self.id]);
        loop {
            // Not through the sandbox, which would print every poll.
            let state = String::from_utf8(squeue.output().unwrap().stdout).unwrap().trim().to_owned();
            if !state.is_empty() && is_awaited(&state) {
                return state;
            }
            assert!(Instant::now() < deadline, "job {} is still `{state}` after {PATIENCE:?}", self.id);
            thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for BatchJob<'_> {
    fn drop(&mut self) {
        println!("The output of job {}:\n{}", self.id, self.output());
    }
}

fn has_ended(state: &str) -> bool {
    !STATES_BEFORE_THE_END.contains(&state)
}
