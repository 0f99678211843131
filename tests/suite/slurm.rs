//! The manual's batch script under a real Slurm of two nodes, with the job's folder on bindfs.

use std::time::Duration;
use std::{fs, thread};

use rankscope_machine::workspace;
use rankscope_tests::{BatchJob, Bindfs, Mpi, Place, Sandbox, Slurm, Summary, find_program, mpich, open_mpi, require};

const IMBALANCE: &str = "examples/imbalance.c";
const OUTLASTING: &str = "tests/programs/endings/outlasting.c";
const STEPS_BEFORE_THE_KILL: u64 = 8;
const STEPS_AFTER_REQUEUE: u64 = 6;
const RANK_1_IS_BLAMED: &str = "1. Rank 1 holds the other up";
/// A killed job counts as running until it has been silent for 1.5 s.
const SILENCE_OF_THE_DEAD: Duration = Duration::from_secs(2);

/// Slurm's plug-ins for starting Debian's Open MPI and MPICH.
const PMIX: &str = "pmix";
const PMI2: &str = "pmi2";

/// The fields are in the order in which they must be dropped.
struct Site<'a> {
    slurm: Slurm<'a>,
    scratch: Bindfs,
    sandbox: &'a Sandbox,
}

impl<'a> Site<'a> {
    fn new(sandbox: &'a Sandbox) -> Option<Self> {
        let scratch = Bindfs::mount(sandbox, "scratch", &[])?;
        Some(Self { slurm: Slurm::boot(sandbox)?, scratch, sandbox })
    }

    /// Submits the manual's script, for one rank on each node and with `program` in place of `./app`.
    fn submit(&self, mpi_type: &str, program: &str) -> BatchJob<'_> {
        let page = fs::read_to_string(workspace::root().join("docs/cluster.md")).unwrap();
        let block = page.split_once("## Slurm\n").and_then(|(_, section)| section.split("```").nth(1));
        let mut script =
            block.and_then(|block| block.strip_prefix("sh\n")).expect("the manual has a script").to_owned();
        for (printed, ours) in [("--nodes=4", "--nodes=2"), ("-per-node=16", "-per-node=1"), ("./app", program)] {
            assert!(script.contains(printed), "the manual's script has no `{printed}`");
            script = script.replace(printed, ours);
        }
        self.slurm.submit(self.scratch.path(), &script, &[("SLURM_MPI_TYPE", mpi_type)])
    }

    /// Builds `source` under a name of that MPI's own, since jobs of both may run at once.
    fn compile(&self, mpi: &Mpi, mpi_type: &str, source: &str) -> String {
        let program = self.sandbox.path(format!("app-{mpi_type}"));
        fs::rename(self.sandbox.compile(mpi, source), &program).unwrap();
        program.display().to_string()
    }

    /// Starts the job that does not end by itself under each MPI, and waits until all are well under way.
    fn start_outlasting_jobs(&self) -> Vec<BatchJob<'_>> {
        let submit = |(mpi, mpi_type)| self.submit(mpi_type, &self.compile(&mpi, mpi_type, OUTLASTING));
        let jobs: Vec<BatchJob> = mpis_with_types().map(submit).collect();
        jobs.iter().for_each(|job| job.wait_for_output(&format!("step {STEPS_BEFORE_THE_KILL} done")));
        jobs
    }

    /// The summary and the verdict of `trace-JOB` with `suffix`, which must have a rank from each node.
    #[track_caller]
    fn analyze(&self, job: &BatchJob, suffix: &str) -> (Summary, String) {
        let trace = format!("{}/trace-{}{suffix}", self.scratch.path().display(), job.id);
        let summary = self.sandbox.summary(&trace);
        assert_eq!((summary.ranks, &summary.job.batch_job), (2, &job.id));
        assert_eq!(summary.job.hosts, Slurm::NODES);
        (summary, self.sandbox.analyze(&["summary", &trace]).expect_success().stdout)
    }

    /// Requires that `job` succeeds, and that its verdict blames `function` on rank 1.
    #[track_caller]
    fn assert_blames(&self, job: &BatchJob, function: &str) {
        assert_eq!(job.wait_for_end(), "COMPLETED");
        assert!(!job.output().contains("rankscope:"), "the tracer complained");
        let (summary, verdict) = self.analyze(job, "");
        summary.assert_sound();
        let cause = &summary.findings.first().expect("there is a finding").cause;
        assert_eq!((&cause.ranks[..], cause.place.function.as_deref()), (&[1][..], Some(function)));
        assert!(verdict.contains(RANK_1_IS_BLAMED) && verdict.contains(function));
    }

    /// Requires the trace of an outlasting job that Slurm killed to be whole up to then, and to say so.
    #[track_caller]
    fn assert_unfinished(&self, job: &BatchJob) {
        thread::sleep(SILENCE_OF_THE_DEAD);
        let (summary, verdict) = self.analyze(job, "");
        let mut warnings = summary.trace_warnings();
        // The last barrier may have reached the storage from one rank only.
        warnings.retain(|&name| name != "unmatched_collectives");
        assert_eq!((summary.complete, warnings), (false, vec!["unfinished", "unwritten_end"]));
        // The words depend on how long ago it ended.
        assert!(["The job did not finish", "The job ended without finishing"].iter().any(|is| verdict.starts_with(is)));
        assert!(verdict.contains(RANK_1_IS_BLAMED));
        // The kill may cost the latest step.
        assert!(summary.calls()["MPI_Barrier"] >= 2 * (STEPS_BEFORE_THE_KILL - 1));
        assert_waits_for_rank_1(&summary);
    }
}

fn mpis_with_types() -> impl Iterator<Item = (Mpi, &'static str)> {
    [open_mpi().zip(Some(PMIX)), mpich().zip(Some(PMI2))].into_iter().flatten()
}

#[track_caller]
fn assert_waits_for_rank_1(summary: &Summary) {
    assert_eq!(summary.worst_place(), &Place::marked("main", OUTLASTING, "waits for rank 1"));
    assert_eq!(summary.findings[0].cause.ranks, [1]);
}

#[test]
fn lopsided_lammps_under_open_mpi_is_blamed_on_the_pair_forces() {
    let Some(lmp) = require("LAMMPS", find_program("lmp")) else { return };
    let sandbox = Sandbox::alone();
    let Some(site) = Site::new(&sandbox) else { return };
    let input = workspace::root().join("tests/programs/code/lopsided.lammps");
    let job = site.submit(PMIX, &format!("{} -in '{}'", lmp.display(), input.display()));
    site.assert_blames(&job, "LAMMPS_NS::PairLJCut::compute");
}

/// Debian has no LAMMPS for MPICH.
#[test]
fn an_imbalance_under_mpich_is_blamed_on_its_function() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::alone();
    let Some(site) = Site::new(&sandbox) else { return };
    site.assert_blames(&site.submit(PMI2, &site.compile(&mpi, PMI2, IMBALANCE)), "relax");
}

#[test]
fn a_program_that_srun_broadcasts_keeps_its_names() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::alone();
    let Some(site) = Site::new(&sandbox) else { return };
    // Only the nodes see this folder, so the copies are gone for the analysis.
    let program = format!("--bcast=/dev/shm/ {}", site.compile(&mpi, PMI2, IMBALANCE));
    site.assert_blames(&site.submit(PMI2, &program), "relax");
}

#[test]
fn each_attempt_of_a_requeued_job_is_a_trace_of_its_own() {
    let sandbox = Sandbox::new();
    let Some(site) = Site::new(&sandbox) else { return };
    let jobs = site.start_outlasting_jobs();
    jobs.iter().for_each(BatchJob::requeue);
    for job in &jobs {
        assert_eq!(job.wait_for_end(), "COMPLETED");
        site.assert_unfinished(job);
        let (second, _) = site.analyze(job, ".2");
        second.assert_sound();
        assert_eq!(second.calls()["MPI_Barrier"], 2 * STEPS_AFTER_REQUEUE);
        assert_waits_for_rank_1(&second);
    }
}

#[test]
fn a_job_that_meets_its_time_limit_has_a_verdict() {
    let sandbox = Sandbox::new();
    let Some(site) = Site::new(&sandbox) else { return };
    let jobs = site.start_outlasting_jobs();
    jobs.iter().for_each(BatchJob::exhaust_time_limit);
    for job in &jobs {
        assert_eq!(job.wait_for_end(), "TIMEOUT");
        site.assert_unfinished(job);
    }
}
