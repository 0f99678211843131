//! Generated programs with a planted cause. The right gain is that of the fixed program, simulated too.

mod programs;
mod simulator;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rankscope_analysis::findings::{Finding, FindingKind};
use rankscope_format::record::samples::ThreadState;
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_present::SummaryText;
use rankscope_present::terminal::Layout as Terminal;

use self::programs::{Fault, Layout, Program, Shape, layout, program};
use self::simulator::{Action, Statement, simulate};
use crate::summarise;

/// Gives the first finding's gain, or 0.
fn check(program: &Program, layout: &Layout, is_sampled: bool) -> Result<f64, TestCaseError> {
    let (files, planted_s) = simulate(&program.statements(layout, false), &layout.ranks, is_sampled);
    let run = Run::load(Source::Memory(files), &LoadOptions::default()).unwrap();
    let summary = summarise(&run);
    let verdict = Terminal::new(None).verdict(&SummaryText::of(&run, &summary)).to_string();
    if program.fault == Fault::None {
        prop_assert!(summary.findings.is_empty(), "{verdict}");
        return Ok(0.0);
    }
    let [finding] = &summary.findings[..] else { return Err(TestCaseError::fail(verdict)) };
    let guilty = layout.ranks[program.guilty_in(layout)];
    prop_assert_eq!(Vec::from_iter(finding.cause.ranks.iter().map(|rank| rank.index())), [guilty], "{}", verdict);
    if is_sampled {
        let expected = match (program.shape, program.fault) {
            (Shape::Roles, _) => (FindingKind::OverloadedRole, Some("solve_mesh")),
            (_, Fault::Output) => (FindingKind::SerialSection, Some("write_field")),
            (_, Fault::Table) => (FindingKind::SerialSection, Some("tabulate")),
            _ => (FindingKind::Imbalance, Some("relax")),
        };
        prop_assert_eq!((finding.kind, finding.cause.location.function.as_deref()), expected, "{}", verdict);
    }
    // Without samples, output looks like any other work.
    if is_sampled || program.fault != Fault::Output {
        let gain = 1.0 - simulate(&program.statements(layout, true), &layout.ranks, false).1 / planted_s;
        prop_assert!((finding.prediction.gain() - gain).abs() < 0.03, "the fix gains {gain}\n{verdict}");
    }
    Ok(finding.prediction.gain())
}

fn case() -> impl Strategy<Value = (Program, [Layout; 2])> {
    program()
        .prop_flat_map(|program| ([layout(program.processes), layout(program.processes)], Just(program)))
        .prop_map(|(layouts, program)| (program, layouts))
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(17), failure_persistence: None, max_shrink_iters: 30, ..Config::default() })]

    #[test]
    fn the_planted_cause_is_found_with_its_gain_in_any_layout((program, layouts) in case(), is_sampled: bool) {
        let [one, other] = layouts.each_ref().map(|layout| check(&program, layout, is_sampled));
        prop_assert!((one? - other?).abs() < 0.03);
    }
}

/// Each finding's kind, ranks and gain in percent, for 60 steps of four processes.
fn diagnose(step: impl Fn(usize, usize) -> Vec<Statement>) -> Vec<(FindingKind, Vec<u32>, f64)> {
    let programs = Vec::from_iter((0..4).map(|own| Vec::from_iter((0..60).flat_map(|number| step(own, number)))));
    let files = simulate(&programs, &[0, 1, 2, 3], true).0;
    let found = |it: Finding| {
        (it.kind, it.cause.ranks.iter().map(|rank| rank.0).collect(), (100.0 * it.prediction.gain()).round())
    };
    summarise(&crate::load(files)).findings.into_iter().map(found).collect()
}

fn work(function: &'static str, ms: u64) -> Statement {
    (function, Action::Work(ms * 1_000_000, ThreadState::Computing))
}

const REDUCE: Statement = ("residual", Action::Allreduce);

#[test]
fn two_faults_are_ranked_by_their_own_gains() {
    // Of each 40 ms, leaving out the output saves 14, and balancing 12.
    let found = diagnose(|own, _| {
        let write = ("write_field", Action::Work(if own == 0 { 14_000_000 } else { 0 }, ThreadState::Io));
        vec![work("relax", if own == 2 { 26 } else { 10 }), REDUCE, write, ("wait_for_output", Action::Allreduce)]
    });
    assert_eq!(found, [(FindingKind::SerialSection, vec![0], 35.0), (FindingKind::Imbalance, vec![2], 30.0)]);
}

#[test]
fn an_overload_that_moves_is_not_put_down_to_one_ranks_own_work() {
    let found = diagnose(|own, step| {
        vec![
            work("tabulate", if own == 1 { 8 } else { 0 }),
            work("relax", if own == step % 4 { 32 } else { 10 }),
            REDUCE,
        ]
    });
    assert!(found.iter().any(|it| (it.0, &it.1[..]) == (FindingKind::Imbalance, &[0, 1, 2, 3])), "{found:?}");
    assert!(found.iter().all(|it| it.0 == FindingKind::Imbalance || it.1 == [1]), "{found:?}");
}

#[test]
fn equal_work_in_turn_is_a_chain_and_no_imbalance() {
    let found = diagnose(|own, _| {
        let receive = own.checked_sub(1).map(|before| ("pass_on", Action::Recv(before)));
        let send = (own < 3).then_some(("pass_on", Action::Send(own + 1)));
        receive.into_iter().chain([work("sweep", 5)]).chain(send).chain([REDUCE]).collect()
    });
    assert_eq!(Vec::from_iter(found.iter().map(|it| (it.0, it.2))), [(FindingKind::SerialChain, 75.0)]);
}
