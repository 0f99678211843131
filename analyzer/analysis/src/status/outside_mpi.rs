//! What became of a rank outside MPI: where it loops or is blocked, and whether it crashed or ran out of memory.

use rankscope_graph::Run;
use rankscope_model::{Crash, Ending, Ns, Rank, RankMetadata, Resources};

use super::position::Position;
use super::standing::State;
use crate::sampled::{Hot, Spot};

/// Samples this much older than a thread's last say where it was, and not where it is.
const RECENT: Ns = Ns(2_000_000_000);
/// Memory is read every second, so an older reading is not the latest.
const CURRENT: Ns = Ns(2_000_000_000);
/// A rank that lived on for this long has survived its SIGABRT.
const RECOVERED: Ns = Ns(2_000_000_000);

/// Gives each thread that is outside MPI the place of its latest samples.
pub(super) fn add_spots(run: &Run, positions: &mut [Position]) {
    let of_rank = |rank: &Rank, _| {
        let threads = if rank.ending == Ending::Open && rank.has_thread_states() { &rank.threads[..] } else { &[] };
        let spot = |(rows, thread): (&rankscope_model::Rows, u32)| {
            let own = rank.samples_in(&(rank.end[rows.end - 1]..Ns::MAX)).iter().rev().filter(|it| it.thread == thread);
            let since = own.clone().next()?.time.saturating_sub(RECENT);
            Spot::of_times(run, &Hot::of_all_states(own.take_while(|sample| sample.time >= since)).0)
        };
        threads.iter().zip(0..).map(spot).collect::<Vec<_>>()
    };
    let spots = if positions.is_empty() { Vec::new() } else { run.ranks.map(of_rank) };
    for position in positions.iter_mut().filter(|position| position.state == State::Computing) {
        position.spot = spots[position.rank].get(position.thread).copied().flatten();
    }
}

pub(super) fn crash(rank: &RankMetadata) -> Option<Crash> {
    let is_final = |crash: &Crash| crash.is_certain || rank.life.is_none_or(|life| life.time <= crash.time + RECOVERED);
    rank.crash.filter(|crash| rank.ending != Ending::Finalized && is_final(crash))
}

/// A rank's last reading, if that leaves no room for much more growth.
pub(super) fn shortage_of_memory(rank: &Rank) -> Option<Resources> {
    const NEARLY_FULL: u64 = 30;
    let (&last, earlier) = rank.resources.split_last()?;
    let is_recent = |&(index, reading): &(usize, &Resources)| index == 0 || reading.time + CURRENT >= last.time;
    let recent = earlier.iter().rev().enumerate().take_while(is_recent).map(|(_, reading)| reading);
    // From one reading to the next, and the kill may come just before the next one.
    let sizes = Vec::from_iter([&last].into_iter().chain(recent).map(|reading| reading.resident));
    let growth = sizes.windows(2).map(|pair| pair[0].saturating_sub(pair[1])).max().unwrap_or(0);
    let is_current = rank.life.is_some_and(|life| life.time <= last.time + CURRENT);
    let room = growth.saturating_mul(2).max(last.memory_limit / NEARLY_FULL);
    (is_current && last.memory_limit > 0 && last.memory_available < room).then_some(last)
}
