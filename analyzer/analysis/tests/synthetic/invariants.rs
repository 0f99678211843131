//! Random programs, run by a plain simulator that knows every wait, against the analysis of their traces.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rankscope_analysis::replay::{Replayer, Scenario};
use rankscope_analysis::{Details, Summary, Window};
use rankscope_format::CommRank;
use rankscope_format::Function::*;
use rankscope_format::synthetic::Job;
use rankscope_graph::Run;

use crate::{load, summarise};

const RANKS: usize = 4;
/// Every call's own time, and the least work, in nanoseconds.
const CALL: u64 = 50;
const LEAST_WORK: u64 = 20_000;

#[derive(Clone, Debug)]
enum Step {
    Eager { from: usize, to: usize, tag: i32 },
    Synchronous { from: usize, to: usize },
    Ring,
    Allreduce,
    Broadcast { root: usize },
    Scan,
}

type Program = Vec<(Step, [u64; RANKS])>;

fn program() -> impl Strategy<Value = Program> {
    let pair = || (0..RANKS, 1..RANKS).prop_map(|(from, offset)| (from, (from + offset) % RANKS));
    let step = prop_oneof![
        3 => (pair(), 0..3).prop_map(|((from, to), tag)| Step::Eager { from, to, tag }),
        2 => pair().prop_map(|(from, to)| Step::Synchronous { from, to }),
        1 => Just(Step::Ring),
        1 => Just(Step::Allreduce),
        1 => (0..RANKS).prop_map(|root| Step::Broadcast { root }),
        1 => Just(Step::Scan),
    ];
    prop::collection::vec((step, prop::array::uniform4((1..200u64).prop_map(|work| work * LEAST_WORK))), 1..60)
}

struct Simulated {
    job: Job,
    now: [u64; RANKS],
    waited: [u64; RANKS],
    own: u64,
}

impl Simulated {
    /// Ends a rank's call once `ready` has come.
    fn span(&mut self, rank: usize, ready: u64) -> std::ops::Range<u64> {
        let start = self.now[rank];
        self.waited[rank] += ready.saturating_sub(start);
        self.now[rank] = start.max(ready) + self.own;
        start..self.now[rank]
    }

    fn run(program: &Program, own: u64, work_of: impl Fn(u64) -> u64) -> Self {
        let mut this = Self { job: Job::new(RANKS as u32), now: [1; RANKS], waited: [0; RANKS], own };
        for (step, work) in program {
            let members: Vec<usize> = match *step {
                Step::Eager { from, to, .. } | Step::Synchronous { from, to } => vec![from, to],
                _ => (0..RANKS).collect(),
            };
            members.iter().for_each(|&rank| this.now[rank] += work_of(work[rank]));
            let entered = this.now;
            for rank in members {
                let (previous, next) = ((rank + RANKS - 1) % RANKS, (rank + 1) % RANKS);
                let (function, ready, peer, tag) = match *step {
                    Step::Eager { from, to, tag } if rank == from => (Bsend, 0, to as i32, tag),
                    Step::Eager { from, tag, .. } => (Recv, entered[from], from as i32, tag),
                    Step::Synchronous { from, to } if rank == from => (Ssend, entered[to], to as i32, 0),
                    Step::Synchronous { from, .. } => (Recv, entered[from], from as i32, 0),
                    Step::Ring => (Sendrecv, entered[previous].max(entered[next]), next as i32, 9),
                    Step::Allreduce => (Allreduce, entered.into_iter().max().unwrap(), CommRank::NONE.0, 0),
                    Step::Broadcast { root } => (
                        Bcast,
                        if rank == root { entered.into_iter().max().unwrap() } else { entered[root] },
                        root as i32,
                        0,
                    ),
                    Step::Scan => (Scan, entered[..=rank].iter().copied().max().unwrap(), CommRank::NONE.0, 0),
                };
                let span = this.span(rank, ready);
                let mut call = this.job.rank(rank as u32).at("step", "a.c", 1).call(function, span);
                call.peer(peer).tag(tag).bytes(1 << 20);
                match function {
                    Sendrecv => call.from(previous as i32, tag, 0),
                    Allreduce | Scan | Bcast if peer != rank as i32 => call.from(CommRank::ANY, 0, 8),
                    _ => &mut call,
                };
            }
        }
        this
    }

    fn length(&self) -> u64 {
        self.now.into_iter().max().unwrap() - 1
    }

    fn finish(mut self) -> (Run, [u64; RANKS]) {
        let last = self.length() + 1;
        for rank in 0..RANKS {
            let span = self.span(rank, last);
            self.job.rank(rank as u32).at("main", "a.c", 2).call(Finalize, span);
        }
        (load(self.job.close()), self.waited)
    }
}

fn assert_invariants(run: &Run, summary: &Summary) {
    crate::bins::assert_bins_sum_to_summaries(run, summary);
    let details = Details::of(run, summary);
    let waited: f64 = summary.waits.iter().map(|wait| wait.time_s).sum();
    let explained =
        details.causes.by_rank_s.iter().sum::<f64>() + details.causes.unexplained_s + details.causes.machine_s;
    assert!((explained - waited).abs() < 1e-9, "costs {explained}, waits {waited}");

    let (legs, window) = (&details.path.legs, &summary.window);
    assert_eq!(legs[0].times.start..legs[legs.len() - 1].times.end, window.times);
    assert!(legs.windows(2).all(|pair| pair[0].times.end == pair[1].times.start));
    let waits_on = |leg: &rankscope_analysis::critical_path::Leg| {
        run.ranks[leg.rank].waits.iter().any(|wait| wait.from < leg.times.end && wait.until > leg.times.start)
    };
    assert!(!legs.iter().any(waits_on), "the critical path holds waiting");

    let unchanged = Replayer::new(run, window).predict(&Default::default());
    assert_eq!((unchanged.predicted_s, unchanged.replay_error_s), (unchanged.measured_s, 0.0));
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn waits_equal_the_simulators_and_the_invariants_hold(program in program(), cut in (0..50u64, 51..100u64)) {
        let (run, waited) = Simulated::run(&program, CALL, |work| work).finish();
        let summary = summarise(&run);
        prop_assert_eq!(summary.profile.ranks.iter().map(|rank| rank.usage.wait.0).collect::<Vec<_>>(), waited);
        assert_invariants(&run, &summary);
        let percent = summary.window.length() / 100;
        assert_invariants(&run, &Summary::of(&run, Window::between(&run, Some(percent * cut.0), Some(percent * cut.1))));
    }

    /// A broadcast's root is held only where it was seen to be, so programs with one are left out.
    #[test]
    fn replay_equals_running_the_changed_program(program in program()) {
        let program: Program = program.into_iter().filter(|(step, _)| !matches!(step, Step::Broadcast { .. })).collect();
        prop_assume!(!program.is_empty());
        let (run, _) = Simulated::run(&program, CALL, |work| work).finish();
        let window = Window::whole(&run);
        let replayed = |scenario: Scenario| Replayer::new(&run, &window).replay(&scenario.changes(&run, &window).unwrap()).length_of(&window).0;
        prop_assert_eq!(replayed(Scenario { faster: vec![("step".into(), 4.0)], ..Scenario::default() }), Simulated::run(&program, CALL, |work| work / 4).length());
        prop_assert_eq!(replayed(Scenario { ideal_network: true, ..Scenario::default() }), Simulated::run(&program, 0, |work| work).length());
    }
}
