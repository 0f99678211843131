use rankscope_format::Function::*;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::synthetic::Job;
use rankscope_format::{Arguments, CommRank};
use rankscope_graph::Run;
use rankscope_model::{Anomaly, Pattern, WorldRank};

use crate::{load, summarise, waits, warnings};

/// Each message to `rank`, as its sender, its bytes and the time at which the completing call began.
fn received(run: &Run, rank: u32) -> Vec<(u32, u64, Option<u64>)> {
    let completed = |row| run.ranks[WorldRank(rank)].times(row).start.0;
    run.messages_to(WorldRank(rank))
        .map(|message| (message.sender.0, message.arguments.bytes, message.receive.completed().map(completed)))
        .collect()
}

#[test]
fn receives_match_in_the_order_posted_not_completed() {
    let mut job = Job::new(2);
    job.rank(0).call(Irecv, 10..20).peer(CommRank::ANY).tag(Arguments::ANY_TAG).handle(1);
    job.rank(0).call(Irecv, 20..30).peer(1).tag(7).handle(2);
    job.rank(0).call(Wait, 300..310).on(2);
    job.rank(0).call(Wait, 400..410).on_with_status(1, 1, 7);
    job.rank(1).call(Send, 100..110).peer(0).tag(7).bytes(1);
    job.rank(1).call(Send, 200..210).peer(0).tag(7).bytes(2);
    assert_eq!(received(&load(job.finish(1000)), 0), [(1, 1, Some(400)), (1, 2, Some(300))]);
}

#[test]
fn cancelled_failed_and_null_operations_are_not_messages() {
    let mut job = Job::new(2);
    job.rank(0).call(Irecv, 10..20).peer(1).handle(1);
    job.rank(0).call(Cancel, 20..30).on(1);
    job.rank(0).call(Wait, 30..40).on_with_status(1, CommRank::CANCELLED, 0);
    job.rank(0).call(Recv, 40..50).peer(CommRank::PROC_NULL);
    job.rank(0).call(Irecv, 50..60).peer(1).handle(1);
    job.rank(0).call(Request_free, 60..70).on(1);
    job.rank(1).call(Send, 90..95).peer(CommRank::FAILED);
    job.rank(1).call(Send, 100..110).peer(0).bytes(5);
    let run = load(job.finish(1000));
    assert_eq!(received(&run, 0), [(1, 5, None)]);
    assert_eq!(warnings(&summarise(&run)), []);
}

#[test]
fn peers_are_ranks_of_the_comm_or_of_its_remote_group() {
    let mut job = Job::new(3);
    let reversed = job.comm(CommunicatorKind::Communicator, &[2, 1, 0], &[]);
    let inter = job.comm(CommunicatorKind::Communicator, &[0], &[2, 1]);
    job.rank(2).call(Send, 10..20).comm(reversed).peer(2).bytes(1);
    job.rank(1).call(Send, 10..20).comm(inter).peer(0).bytes(2);
    job.rank(0).call(Recv, 100..110).comm(reversed).peer(0);
    job.rank(0).call(Recv, 200..210).comm(inter).peer(1);
    assert_eq!(received(&load(job.finish(1000)), 0), [(2, 1, Some(100)), (1, 2, Some(200))]);
}

#[test]
fn a_handle_may_be_reused_by_another_thread_before_the_wait_returns() {
    let mut job = Job::new(2);
    job.rank(0).call(Irecv, 20..30).peer(1).tag(1).handle(5);
    job.rank(0).call(Wait, 100..900).on(5);
    job.rank(0).thread(1).call(Irecv, 10..210).peer(1).tag(2).handle(5);
    job.rank(0).call(Wait, 300..420).on(5);
    job.rank(0).thread(0);
    job.rank(1).call(Send, 150..160).peer(0).tag(1).bytes(1);
    job.rank(1).call(Send, 400..410).peer(0).tag(2).bytes(2);
    assert_eq!(received(&load(job.finish(1000)), 0), [(1, 1, Some(100)), (1, 2, Some(300))]);
}

#[test]
fn loose_ends_are_counted() {
    let mut job = Job::new(2);
    job.rank(0).call(Send, 10..20).peer(1).tag(1);
    job.rank(1).call(Irecv, 10..20).peer(0).tag(2).handle(1);
    let summary = summarise(&load(job.finish(1000)));
    assert_eq!((summary.messages.matched, summary.messages.unmatched_sends), (0, 1));
    assert_eq!(warnings(&summary), [Anomaly::UnmatchedSends, Anomaly::UncompletedRequests]);
}

#[test]
fn a_damaged_block_costs_only_its_own_messages() {
    let mut job = Job::new(2);
    let mut blocks = Vec::new();
    for round in 1..=5 {
        let at = 1000 * round;
        job.rank(0).call(Send, at + 100 * round..at + 600).peer(1).bytes(round);
        job.rank(0).call(Barrier, at + 700..at + 900);
        job.rank(1).call(Recv, at..at + 600).peer(0);
        job.rank(1).call(Barrier, at + 700..at + 900);
        blocks.push(job.rank(0).end_block());
    }
    let mut files = job.finish(9000);
    files[0].trace[blocks[2].end - 1] ^= 1;
    let run = load(files);
    let expected: Vec<_> = [1, 2, 4, 5].map(|round| (1, Pattern::LateSender, 1000 * round, 1100 * round, 0)).into();
    assert_eq!(waits(&run), expected);
    assert_eq!(
        warnings(&summarise(&run)),
        [Anomaly::DamagedBlocks, Anomaly::UnmatchedReceives, Anomaly::UnmatchedCollectives]
    );
    assert_eq!(run.collectives.iter().filter(|instance| instance.function == Barrier).count(), 4);
}

#[test]
fn an_unreadable_rank_is_named_and_the_rest_is_analysed() {
    let mut job = Job::new(3);
    job.rank(0).call(Recv, 100..520).peer(1);
    job.rank(1).call(Send, 500..510).peer(0);
    let mut files = job.finish(1000);
    files[2].trace.truncate(20);
    let run = load(files);
    assert_eq!(waits(&run), [(0, Pattern::LateSender, 100, 500, 1)]);
    let summary = summarise(&run);
    assert!(!summary.complete && crate::first_warning(&run, &summary).contains("rank 2"));
}
