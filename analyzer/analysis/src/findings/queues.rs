//! How far MPI must search its queues to match messages.

use rankscope_graph::Run;
use rankscope_model::{Kind, Ns, Rank, WorldRank};
use rustc_hash::FxHashMap;

/// How many entries a match passes, as a mean over all messages.
///
/// Each pair of one sender's messages that is received in the opposite order costs one comparison, whether the
/// messages wait or the receives. The sum of all displacements is one to two times the number of such pairs.
pub fn mean_search_length(run: &Run) -> f64 {
    let of_rank = |rank: &Rank, number: WorldRank| {
        // The times at which each message was sent and its receive was posted.
        let mut by_sender: FxHashMap<(WorldRank, u32), Vec<[Ns; 2]>> = FxHashMap::default();
        for message in
            (0..rank.operations.receives.len() as u32).filter_map(|it| run.message(number, Kind::Receive, it))
        {
            let times = [message.sent(), message.posted()].map(|call| run.start(call));
            by_sender.entry((message.sender, message.arguments.comm)).or_default().push(times);
        }
        by_sender.into_values().fold([0, 0], |[messages, displaced], mut times| {
            times.sort_by_key(|[sent, _]| *sent);
            let mut received = Vec::from_iter(0..times.len());
            received.sort_by_key(|&sent| times[sent][1]);
            let moved: usize = received.iter().enumerate().map(|(nth, sent)| sent.abs_diff(nth)).sum();
            [messages + times.len(), displaced + moved]
        })
    };
    let [messages, displaced] =
        run.ranks.map(of_rank).into_iter().fold([0, 0], |sum, it| [sum[0] + it[0], sum[1] + it[1]]);
    displaced as f64 / messages.max(1) as f64
}
