//! Real runs on hosts whose clocks disagree, held against a clock that the tracer never sees.
//!
//! Open MPI reaches the other hosts over TCP, and MPICH over shared memory.

use std::fs;
use std::ops::Range;

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_model::{Row, WorldRank};
use rankscope_tests::{Cluster, Host, Mpi, Outcome, Sandbox, Summary, mpich, mpis, open_mpi};

/// The program's barriers after the one that has a late rank.
const LAST_MARKS: usize = 4;
/// How long the tracer waits for a partner.
const PATIENCE_S: f64 = 5.0;

/// One `MPI_Barrier` in nanoseconds: as the analyzer has it, and the true times around it.
struct Barrier {
    traced: Range<i64>,
    truth: Range<i64>,
}

struct Trial {
    job: Outcome,
    summary: Summary,
    barriers_by_rank: Vec<Vec<Barrier>>,
}

impl Trial {
    /// One rank a host. The first host's clock runs true.
    fn run(mpi: &Mpi, host_count: usize, ending: &str) -> Option<Self> {
        let hosts = [
            Host::named("a"),
            Host::named("b").clock_ahead_s(5000).drifting_ppm(200.0),
            Host::named("c").clock_ahead_s(70).drifting_ppm(-150.0),
            Host::named("d").clock_ahead_s(90_000).drifting_ppm(40.0),
        ];
        let sandbox = Sandbox::new();
        let program = sandbox.compile(mpi, "tests/programs/clocks.c");
        let cluster = Cluster::new(&sandbox, &hosts[..host_count])?;
        let mut job = mpi.launch(host_count, "-host");
        job.arg(["a", "b", "c", "d"][..host_count].join(",")).arg(cluster.with_host_clock()).arg(program).arg(ending);
        let job = cluster.on_login(job.env("RANKSCOPE_CLOCK", "monotonic"));
        let job = sandbox.trace_only(&job);

        let run = Run::load(Source::Path(sandbox.path(Sandbox::TRACE)), &LoadOptions::default()).unwrap();
        assert_eq!(run.clock.clocks, host_count);
        let barriers_by_rank = (0..host_count).map(|rank| barriers(&sandbox, &run, rank)).collect();
        Some(Self { job, summary: sandbox.summary(Sandbox::TRACE), barriers_by_rank })
    }

    fn bound_ns(&self) -> i64 {
        (self.summary.clock.error_bound_s * 1e9).ceil() as i64
    }

    /// The most by which two ranks' times are certain to be out of step. The truth is a few readings of a clock more.
    fn true_error_ns(&self) -> i64 {
        let barriers = || self.barriers_by_rank.iter().flatten();
        let furthest_ahead = barriers().map(|barrier| barrier.traced.end - barrier.truth.end).max().unwrap();
        let furthest_behind = barriers().map(|barrier| barrier.traced.start - barrier.truth.start).min().unwrap();
        (furthest_ahead - furthest_behind).max(0)
    }

    #[track_caller]
    fn assert_true_to_its_bound(&self) {
        assert_eq!(self.summary.messages.matched, 20 * self.summary.ranks as u64);
        assert_eq!(self.summary.clock.violations_after_repair, 0);
        let (error_ns, bound_ns) = (self.true_error_ns(), self.bound_ns());
        assert!(error_ns <= bound_ns, "the error is {error_ns} ns, and the bound {bound_ns} ns");

        let planted: Vec<&Barrier> = self.barriers_by_rank.iter().map(|all| &all[all.len() - 1 - LAST_MARKS]).collect();
        // The tracer read its clock after the program's first reading, and a call's length before the second.
        let entry =
            |barrier: &Barrier| barrier.truth.start..barrier.truth.end - (barrier.traced.end - barrier.traced.start);
        let late = entry(planted[planted.len() - 1]);
        for (own, found_s) in planted.into_iter().map(entry).zip(self.summary.wait_by_rank_s("wait_at_barrier")) {
            let expected_ns = late.start - own.end - 2 * bound_ns..=late.end - own.start + 2 * bound_ns;
            assert!(expected_ns.contains(&((found_s * 1e9) as i64)), "waited {found_s} s, not {expected_ns:?} ns");
        }
    }

    #[track_caller]
    fn assert_undisturbed(self) {
        self.summary.assert_sound();
        self.assert_true_to_its_bound();
        let finalize = self.summary.functions.iter().find(|function| function.name == "MPI_Finalize").unwrap();
        let held_s = (finalize.time_s - finalize.wait_s) / self.summary.ranks as f64;
        assert!(held_s < PATIENCE_S, "the last rank waited for a partner that had given up");
        assert_eq!(self.job.expect_success().stdout, "", "the MPI noticed the tracer's messages");
    }
}

fn barriers(sandbox: &Sandbox, run: &Run, number: usize) -> Vec<Barrier> {
    let rank = &run.ranks[WorldRank(number as u32)];
    let rows: Vec<Row> =
        rank.rows().filter(|&row| run.function(rank.arguments_of(row).site) == Function::Barrier).collect();
    let truth = fs::read_to_string(sandbox.path(format!("truth-{number}"))).unwrap();
    assert_eq!(rows.len(), truth.lines().count());
    let barrier = |(row, line): (Row, &str)| {
        let (times, (before, after)) = (rank.times(row), line.split_once(' ').unwrap());
        Barrier {
            traced: times.start.0 as i64..times.end.0 as i64,
            truth: before.parse().unwrap()..after.parse().unwrap(),
        }
    };
    rows.into_iter().zip(truth.lines()).map(barrier).collect()
}

fn trials(host_count: usize, ending: &str) -> impl Iterator<Item = Trial> {
    mpis().into_iter().filter_map(move |mpi| Trial::run(&mpi, host_count, ending))
}

#[test]
fn two_hosts_are_aligned_within_the_bound() {
    trials(2, "finish").for_each(Trial::assert_undisturbed);
}

#[test]
fn four_hosts_are_aligned_within_the_bound() {
    trials(4, "finish").for_each(Trial::assert_undisturbed);
}

#[test]
fn a_run_killed_before_its_final_measurement_is_aligned_within_the_bound() {
    for trial in trials(2, "die") {
        assert!(!trial.summary.complete);
        trial.assert_true_to_its_bound();
    }
}

#[test]
fn a_rank_may_reach_finalize_after_its_partner_has_given_up() {
    std::thread::scope(|scope| {
        for mpi in mpis() {
            for ending in ["linger_first", "linger_last"] {
                let mpi = mpi.clone();
                scope.spawn(move || Trial::run(&mpi, 2, ending).map(Trial::assert_undisturbed));
            }
        }
    });
}

#[test]
#[ignore = "a timing: it prints the figures of docs/clock.md"]
fn measure_the_bound() {
    const REPEATS: usize = 5;
    for (transport, mpi) in [("shared memory", mpich()), ("TCP", open_mpi())] {
        for (host_count, ending) in [(2, "finish"), (2, "die"), (4, "finish")] {
            let trials = (0..REPEATS).filter_map(|_| Trial::run(mpi.as_ref()?, host_count, ending));
            let mut figures: Vec<_> = trials.map(|trial| (trial.bound_ns(), trial.true_error_ns())).collect();
            figures.sort_unstable();
            println!("figures: {transport}, {host_count} hosts, {ending}: (bound, true error) in ns {figures:?}");
            assert!(figures.iter().all(|(bound_ns, error_ns)| error_ns <= bound_ns));
        }
    }
}
