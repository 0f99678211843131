use rankscope_analysis::activity::Activity;
use rankscope_analysis::findings::{Evidence, FindingKind};
use rankscope_analysis::overlap::Verdict;
use rankscope_analysis::phases::PhaseKind;
use rankscope_analysis::replay::{Replayer, Scenario};
use rankscope_analysis::{Details, Summary, Window};
use rankscope_format::CommRank;
use rankscope_format::Function::*;
use rankscope_format::record::Header;
use rankscope_format::synthetic::{Job, Rank};
use rankscope_graph::Run;
use rankscope_model::{Ns, Row, WorldRank};
use rankscope_present::SummaryText;
use rankscope_present::findings::FindingText;

use crate::{load, summarise};

const MS: u64 = 1_000_000;

fn predicted_ms(run: &Run, scenario: Scenario) -> f64 {
    let window = Window::whole(run);
    let prediction = Replayer::new(run, &window).predict(&scenario.changes(run, &window).unwrap());
    assert_eq!(prediction.replay_error_s, 0.0);
    (prediction.predicted_s * 1e5).round() / 100.0
}

/// Each step, rank r works for `work(step, r)` ms and then all spend 1 ms in `function`.
fn steps(ranks: u32, count: u64, function: rankscope_format::Function, work: impl Fn(u64, u32) -> u64) -> Run {
    let (mut job, mut now) = (Job::new(ranks), 1);
    for step in 0..count {
        let end = now + MS + MS * (0..ranks).map(|rank| work(step, rank)).max().unwrap();
        for rank in 0..ranks {
            job.rank(rank)
                .at("residual", "solver.c", 212)
                .call(function, now + MS * work(step, rank)..end)
                .bytes(8)
                .from(CommRank::ANY, 0, 8);
        }
        now = end;
    }
    for rank in 0..ranks {
        job.rank(rank).at("main", "solver.c", 300);
    }
    load(job.finish(now))
}

#[test]
fn a_chain_of_waits_leads_to_the_slow_rank() {
    let mut job = Job::new(4);
    job.rank(2).at("slow", "a.c", 1).call(Send, 90 * MS..90 * MS + 10).peer(3);
    for (rank, from, to, arrives) in
        [(3, 2, 0, 90 * MS + 20), (0, 3, 1, 90 * MS + 40), (1, 0, CommRank::PROC_NULL.0, 90 * MS + 60)]
    {
        job.rank(rank).call(Recv, 1..arrives).peer(from);
        job.rank(rank).call(Send, arrives..arrives + 10).peer(to);
    }
    let run = load(job.finish(90 * MS + 100));
    let summary = summarise(&run);
    let details = Details::of(&run, &summary);
    assert_eq!(
        details.causes.by_rank_s.iter().map(|cost| (cost * 1e3).round()).collect::<Vec<_>>(),
        [0.0, 0.0, 270.0, 0.0]
    );
    assert_eq!((details.causes.activities[0].direct_s * 1e3).round(), 90.0);
    let finding = &summary.findings[0];
    assert_eq!(
        (finding.kind, &finding.cause.ranks[..], finding.cause.location.line),
        (FindingKind::Imbalance, &[WorldRank(2)][..], Some(1))
    );
}

#[test]
fn an_overloaded_rank_is_named_with_its_gain() {
    let run = steps(4, 10, Allreduce, |_, rank| if rank == 1 { 30 } else { 10 });
    let summary = summarise(&run);
    let [finding] = &summary.findings[..] else { panic!("{:?}", summary.findings) };
    let Evidence::Delay(delay) = &finding.evidence else { panic!("{finding:?}") };
    assert_eq!(
        (delay.ratio, &delay.felt.ranks[..], delay.moves_between_ranks),
        (3.0, &[0, 2, 3].map(WorldRank)[..], false)
    );
    let finding = FindingText::of(&run, finding);
    assert_eq!(finding.title, "Rank 1 holds everyone up: 48% of the run (150 ms) is lost waiting for it");
    assert_eq!(
        finding.evidence,
        "the code between calls of MPI_Allreduce in residual (solver.c:212) takes 3.0× as long on rank 1 as on the others"
    );
    assert_eq!(finding.felt, "MPI_Allreduce in residual (solver.c:212), on 3 ranks");
    assert_eq!(finding.advice, "spreading that work evenly; replay predicts 310 ms → 160 ms (gains 48%)");
    let efficiency = summary.efficiency.unwrap();
    assert_eq!((efficiency.load_balance, efficiency.serialisation, efficiency.transfer), (0.5, 1.0, 300.0 / 310.0));

    let path = Details::of(&run, &summary).path;
    assert_eq!(path.by_activity[&Activity::before(run.ranks[WorldRank(1)].arguments_of(Row(1)).site)], Ns(300 * MS));
    assert_eq!(predicted_ms(&run, Scenario { ideal_network: true, ..Scenario::default() }), 300.0);
    assert_eq!(
        predicted_ms(&run, Scenario { faster: vec![("solver.c:212".into(), 2.0)], ..Scenario::default() }),
        160.0
    );
    assert_eq!(predicted_ms(&run, Scenario { latency: Some(Ns(2 * MS)), ..Scenario::default() }), 340.0);
}

#[test]
fn an_overload_that_moves_shows_per_iteration() {
    let run = steps(2, 10, Allreduce, |step, rank| if (step < 5) == (rank == 0) { 30 } else { 10 });
    let summary = summarise(&run);
    assert_eq!(summary.efficiency.map(|figures| (figures.load_balance, figures.serialisation)), Some((1.0, 2.0 / 3.0)));
    assert_eq!(summary.iterations.as_ref().map(|loop_| (loop_.count, loop_.load_balance)), Some((10, Some(2.0 / 3.0))));
    assert_eq!(
        (summary.findings[0].kind, &summary.findings[0].cause.ranks[..]),
        (FindingKind::Imbalance, &[0, 1].map(WorldRank)[..])
    );
    assert_eq!(predicted_ms(&run, Scenario { balance: true, ..Scenario::default() }), 210.0);

    let second_half = Summary::of(&run, Window::between(&run, Some(Ns(155 * MS)), None));
    assert_eq!(
        (second_half.findings[0].cause.ranks.clone(), second_half.functions[0].usage.calls),
        (vec![WorldRank(1)], 10)
    );
    assert_eq!((second_half.findings[0].prediction.predicted_s * 1e3).round(), 105.0);

    // This ends when only one rank has entered the last reduction.
    let cut = Summary::of(&run, Window::between(&run, None, Some(Ns(295 * MS))));
    assert!((cut.findings[0].prediction.gain() - 0.31).abs() < 0.03, "{:?}", cut.findings);
}

#[test]
fn a_barrier_is_needless_only_if_removing_it_gains() {
    let alternating = steps(2, 10, Barrier, |step, rank| if step % 2 == u64::from(rank) { 30 } else { 10 });
    assert_eq!(summarise(&alternating).findings[0].kind, FindingKind::NeedlessBarrier);
    assert_eq!(
        predicted_ms(&alternating, Scenario { removed_barriers: vec!["residual".into()], ..Scenario::default() }),
        200.0
    );
    assert_eq!(
        summarise(&steps(2, 10, Barrier, |_, rank| 10 + 20 * u64::from(rank))).findings[0].kind,
        FindingKind::Imbalance
    );
}

#[test]
fn work_is_balanced_where_ranks_make_different_calls() {
    let mut job = Job::new(2);
    for step in 0..40 {
        // The ranks swap roles half way, so that each makes each call equally often.
        let (at, light) = (1 + step * 30 * MS, u32::from(step >= 20));
        job.rank(light).call(Ssend, at + 10 * MS..at + 30 * MS + 1).peer(1 - light as i32);
        job.rank(1 - light).call(Recv, at + 30 * MS..at + 30 * MS).peer(light as i32);
    }
    assert_eq!(
        predicted_ms(&load(job.finish(1200 * MS + 2)), Scenario { balance: true, ..Scenario::default() }).round(),
        800.0
    );
}

#[test]
fn latency_is_tolerated_until_it_adds_up_to_the_loss() {
    // Ten reductions of two steps each, in 510 ms.
    let run = steps(4, 10, Allreduce, |_, _| 50);
    let found = Replayer::new(&run, &Window::whole(&run)).latency_tolerance();
    assert_eq!(Vec::from_iter(found.iter().map(|it| (it.added_latency_s * 1e6).round())), [255.0, 1275.0]);
}

#[test]
fn leaving_mpi_init_late_is_no_finding() {
    let rank = |number: u32| {
        let mut rank = Rank::new(Header { rank: number, ranks: 2, ..Header::default() });
        rank.call(Init, 0..1 + u64::from(number) * 40 * MS);
        rank.call(Barrier, 2 + u64::from(number) * 40 * MS..40 * MS + 10);
        rank
    };
    let summary = summarise(&load(Job::of(vec![rank(0), rank(1)]).finish(100 * MS)));
    assert!(summary.findings.is_empty(), "{:?}", summary.findings);
}

#[test]
fn an_even_run_is_healthy() {
    let run = steps(4, 10, Allreduce, |_, _| 50);
    let summary = summarise(&run);
    assert!(SummaryText::of(&run, &summary).all_clear().unwrap().contains("healthy"), "{:?}", summary.findings);
}

#[test]
fn phases_and_slow_iterations_come_from_the_sequence_of_calls() {
    let mut job = Job::new(1);
    let rank = job.rank(0);
    (1..=5).for_each(|index| drop(rank.at("read", "a.c", 1).call(Bcast, index * MS..index * MS + 10)));
    let mut now = 5 * MS + 10;
    for step in 1..=50 {
        for line in [10, 11, 11, 11, 12] {
            now += if line == 12 { MS * if step == 17 { 9 } else { 2 } } else { 1000 };
            rank.at("step", "a.c", line).call(Barrier, now - 10..now);
        }
    }
    let summary = summarise(&load(job.finish(now + 20 * MS)));
    let phases: Vec<_> = summary.phases.iter().map(|phase| (phase.kind, (phase.duration_s * 1e3).round())).collect();
    assert_eq!(phases, [(PhaseKind::StartUp, 5.0), (PhaseKind::MainLoop, 107.0), (PhaseKind::Ending, 20.0)]);
    let iterations = summary.iterations.unwrap();
    assert_eq!(
        (iterations.count, iterations.median_s, iterations.slow_count, iterations.slow[0].number),
        (50, 0.002004, 1, 17)
    );
}

#[test]
fn overlap_tells_the_program_from_the_library() {
    for (work, exposed, verdict) in
        [(9 * MS, 100, Verdict::Hidden), (100, 5 * MS, Verdict::NoAttempt), (9 * MS, 5 * MS, Verdict::NoProgress)]
    {
        let mut job = Job::new(2);
        for rank in 0..2 {
            job.rank(rank).call(Iallreduce, 100..200).bytes(1 << 20).from(CommRank::ANY, 0, 1 << 20).handle(1);
            job.rank(rank).call(Wait, 200 + work..200 + work + exposed).on(1);
        }
        let run = load(job.finish(15 * MS));
        let summary = summarise(&run);
        let [row] = &Details::of(&run, &summary).overlap[..] else { panic!("one site starts operations") };
        assert_eq!((row.verdict, row.exposed_transfer_s), (verdict, 2.0 * exposed as f64 / 1e9));
        let kind = [(Verdict::NoAttempt, FindingKind::NoOverlap), (Verdict::NoProgress, FindingKind::NoProgress)]
            .into_iter()
            .find(|pair| pair.0 == verdict);
        assert_eq!(summary.findings.first().map(|finding| finding.kind), kind.map(|pair| pair.1));
    }
}

#[test]
fn distributions_locate_the_outlier_and_the_slow_pair() {
    let mut job = Job::new(4);
    for round in 1..=100 {
        for sender in 1..4 {
            let at = round * MS + 100_000 * u64::from(sender);
            let flight = if (round, sender) == (40, 1) {
                80_000
            } else if sender == 3 {
                5000
            } else {
                1000
            };
            job.rank(sender).call(Send, at..at + 100).peer(0).bytes(100);
            job.rank(0).call(Recv, at - 500..at + flight).peer(sender as i32);
        }
    }
    let run = load(job.finish(200 * MS));
    let found = Details::of(&run, &summarise(&run)).distributions;
    let one_way = &found.messages[0];
    assert_eq!(
        (one_way.up_to_bytes, one_way.spread.count, one_way.spread.min_s, one_way.spread.max_s),
        (128, 300, 1e-6, 80e-6)
    );
    assert!((one_way.spread.median_s / 1e-6 - 1.0).abs() < 0.01 && (one_way.spread.p90_s / 5e-6 - 1.0).abs() < 0.01);
    assert_eq!((found.outliers[0].moment.call.rank.0, (found.outliers[0].moment.at_s * 1e3).round()), (0, 40.0));
    assert_eq!(
        found.slow_pairs.iter().map(|pair| (pair.sender.0, pair.slowdown.round())).collect::<Vec<_>>(),
        [(3, 5.0)]
    );
}

#[test]
fn time_in_tiny_receives_is_put_down_to_their_sends_and_not_to_a_collective() {
    let mut job = Job::new(2);
    for (rank, now) in (0..2).flat_map(|rank| (1..=1000).map(move |round| (rank, round * 10_000))) {
        job.rank(rank).at("halo", "a.c", 1).call(Send, now..now + 10).peer(1 - rank as i32).bytes(8);
        job.rank(rank).at("halo", "a.c", 2).call(Recv, now + 10..now + 5000).peer(1 - rank as i32);
        for now in [now + 6000, now + 7000] {
            job.rank(rank).at("norm", "a.c", 3).call(Allreduce, now..now + 100).bytes(8);
        }
    }
    let finding = summarise(&load(job.finish(10_010_000))).findings.remove(0);
    assert_eq!(finding.kind, FindingKind::TinyMessages);
    assert_eq!((finding.cause.location.line, finding.waiting_at.unwrap().line), (Some(1), Some(2)));
}
