//! Moves a rank onto another clock.

use rankscope_model::{Ns, Rank};

/// Maps all of a rank's times, keeping each thread's in order.
pub fn retime(rank: &mut Rank, map: impl Fn(Ns) -> Ns) {
    for rows in &rank.metadata.threads {
        let mut now = Ns::ZERO;
        for row in rows.indices() {
            for time in [&mut rank.start[row], &mut rank.end[row]] {
                now = map(*time).max(now);
                *time = now;
            }
        }
    }
    rank.polls.iter_mut().for_each(|polls| polls.from = map(polls.from));
    rank.life.iter_mut().for_each(|life| life.time = map(life.time));
    rank.started = rank.started.map(&map);
    rank.samples.iter_mut().for_each(|sample| sample.time = map(sample.time));
    rank.resources.iter_mut().for_each(|reading| reading.time = map(reading.time));
    rank.crash.iter_mut().for_each(|crash| crash.time = map(crash.time));
    rank.queued.iter_mut().chain(&mut rank.probes).for_each(|reading| reading.0 = map(reading.0));
    for times in rank
        .tracks
        .iter_mut()
        .flat_map(|track| &mut track.slices)
        .map(|slice| &mut slice.times)
        .chain(&mut rank.metadata.pauses)
        .chain(&mut rank.metadata.suspensions)
    {
        *times = map(times.start)..map(times.end).max(map(times.start));
    }
    for (_, total) in &mut rank.totals {
        (total.first_end, total.last_start) = (map(total.first_end), map(total.last_start));
    }
    if let Some(lost_calls) = &mut rank.lost_calls {
        *lost_calls = map(lost_calls.start)..if lost_calls.end == Ns::MAX { Ns::MAX } else { map(lost_calls.end) };
    }
}
