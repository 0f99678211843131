//! The encoder and the reader against a plain list of what was written.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rankscope_format::synthetic::Job;
use rankscope_format::{Function, RankTrace, Ticks, read_rank};

#[derive(Clone, Debug, PartialEq)]
struct Written {
    gap: u64,
    duration: u64,
    peer: i32,
    tag: i32,
    bytes: u64,
}

fn written() -> impl Strategy<Value = Written> {
    let size = || (0..40u32).prop_flat_map(|bits| 0..1u64 << bits);
    (size(), size(), -7..4, prop_oneof![0..3, any::<i32>()], size())
        .prop_map(|(gap, duration, peer, tag, bytes)| Written { gap, duration: duration + 1, peer, tag, bytes })
}

fn read_back(trace: &RankTrace) -> Vec<Written> {
    let events = &trace.events;
    let row = |row: usize| {
        let arguments = events.argument_sets[events.arguments[row] as usize];
        let (gap, duration) = (events.start[row] - events.end[row - 1], events.end[row] - events.start[row]);
        Written { gap: gap.0, duration: duration.0, peer: arguments.peer.0, tag: arguments.tag, bytes: arguments.bytes }
    };
    (1..events.len()).map(row).collect()
}

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn calls_come_back_across_blocks_whether_closed_or_killed(pattern in prop::collection::vec(written(), 1..300), killed: bool) {
        let calls: Vec<Written> = pattern.into_iter().cycle().take(30_000).collect();
        let mut job = Job::new(1);
        let mut now = 1;
        for (call, handle) in calls.iter().zip(0u64..) {
            let start = now + call.gap;
            now = start + call.duration;
            job.rank(0).call(Function::Isend, start..now).peer(call.peer).tag(call.tag).bytes(call.bytes).handle(handle % 5000 * 4096);
        }
        let trace = read_rank(&if killed { job.kill() } else { job.close() }[0]).unwrap();
        prop_assert!(read_back(&trace) == calls);
        prop_assert!(trace.events.operands.iter().zip(0..).all(|(operand, index)| operand.handle == index % 5000));
        prop_assert_eq!((trace.finished, trace.damaged_frames, trace.gaps.len()), (!killed, 0, 0));
    }
}

#[test]
fn a_kill_keeps_the_open_polls_and_the_call_in_progress() {
    let mut job = Job::new(1);
    job.rank(0).poll(Function::Iprobe, 100..100_100, 100, 30);
    job.rank(0).enter(Function::Recv, 200_000, &[]).peer(0).tag(9);
    let trace = read_rank(&job.kill()[0]).unwrap();
    assert_eq!(trace.events.polls.iter().map(|polls| polls.count).sum::<u64>(), 1000);
    let [last] = &trace.last_calls[..] else { panic!("one thread has one last call") };
    assert!(last.in_progress);
    assert_eq!(
        (trace.events.start[last.row as usize], trace.events.argument_sets[last.arguments as usize].tag),
        (Ticks(200_000), 9)
    );
}

#[test]
fn polls_from_several_lines_fold_into_one_run() {
    let mut job = Job::new(1);
    for start in (1000..2_001_000).step_by(200) {
        job.rank(0).poll(Function::Test, start..start + 1, 1, 50);
        job.rank(0).poll(Function::Iprobe, start + 100..start + 101, 1, 50);
    }
    let trace = read_rank(&job.close()[0]).unwrap();
    assert_eq!(trace.events.polls.iter().map(|polls| polls.count).sum::<u64>(), 20_000);
    assert_eq!(trace.events.polls.iter().map(|polls| polls.spinning).collect::<Vec<_>>(), [false, false, true, true]);
}
