//! From ticks to nanoseconds, on each clock by itself.

use rankscope_format::Ticks;
use rankscope_format::record::{Anchor, PingPong};
use rankscope_model::{Clocks, Ns, Number, Numbered};

use crate::read::RankPreamble;

/// 104 days. Later times in a file are cut off here, where a float still holds every nanosecond.
pub const LATEST_NS: Ns = Ns(1 << 53);

#[derive(Clone, Copy, Default)]
pub struct TickScale {
    origin: Ticks,
    /// Nanoseconds a tick, with 32 bits after the point.
    factor: u64,
}

impl TickScale {
    #[inline]
    pub fn length_ns(self, ticks: Ticks) -> Ns {
        Ns(((u128::from(ticks.0) * u128::from(self.factor)) >> 32).min(LATEST_NS.0.into()) as u64)
    }

    #[inline]
    pub fn ns(self, tick: Ticks) -> Ns {
        self.length_ns(tick.saturating_sub(self.origin))
    }
}

pub struct TickScales {
    scales: Vec<TickScale>,
    clock_of_rank: Vec<Option<u32>>,
    ping_pongs: Vec<(u32, PingPong)>,
}

impl TickScales {
    pub fn of(preambles: &[Option<RankPreamble>]) -> Self {
        let mut names = Numbered::default();
        let clock_of_rank: Vec<Option<u32>> = preambles
            .iter()
            .map(|preamble| preamble.as_ref().map(|preamble| names.number(&preamble.header.clock)))
            .collect();
        let mut extremes: Vec<Option<(Anchor, Anchor)>> = vec![None; names.len()];
        let mut origins = vec![Ticks(u64::MAX); names.len()];
        let mut ping_pongs = Vec::new();
        for (preamble, &clock) in preambles.iter().flatten().zip(clock_of_rank.iter().flatten()) {
            for &anchor in &preamble.anchors {
                let (first, last) = extremes[clock as usize].get_or_insert((anchor, anchor));
                *first = std::cmp::min_by_key(*first, anchor, |anchor| anchor.tick);
                *last = std::cmp::max_by_key(*last, anchor, |anchor| anchor.tick);
            }
            origins[clock as usize] = preamble.first_tick.into_iter().fold(origins[clock as usize], Ticks::min);
            ping_pongs.extend(preamble.ping_pongs.iter().map(|&ping_pong| (clock, ping_pong)));
        }
        let factor = |extremes: &Option<(Anchor, Anchor)>| {
            let (first, last) = (*extremes)?;
            let ns = u128::from(last.monotonic_ns.checked_sub(first.monotonic_ns)?);
            (ns << 32).checked_div((last.tick - first.tick).0.into())?.try_into().ok()
        };
        // A clock whose anchors are lost is most likely of the same make as the others.
        let usual = extremes.iter().find_map(factor).unwrap_or(1 << 32);
        let scales = extremes
            .iter()
            .zip(origins)
            .map(|(extremes, origin)| TickScale { origin, factor: factor(extremes).unwrap_or(usual) })
            .collect();
        Self { scales, clock_of_rank, ping_pongs }
    }

    pub fn of_rank(&self, rank: usize) -> (u32, TickScale) {
        self.clock_of_rank[rank].map_or_else(Default::default, |clock| (clock, self.scales[clock as usize]))
    }

    pub fn clocks(&self) -> Clocks {
        let legs = |&(own, ping_pong): &(u32, PingPong)| {
            let other = (*self.clock_of_rank.get(ping_pong.partner as usize)?)?;
            let at = |clock: u32, tick| (clock, self.scales[clock as usize].ns(tick));
            let turn = at(other, ping_pong.answered);
            Some([[at(own, ping_pong.sent), turn], [turn, at(own, ping_pong.received)]])
        };
        Clocks { count: self.scales.len(), legs: self.ping_pongs.iter().filter_map(legs).flatten().collect() }
    }
}
