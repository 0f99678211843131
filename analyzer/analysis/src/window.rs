//! The time that an analysis covers: the whole run, a stretch of it, or the time in a region.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Sample, overlap};

#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// From the start of the first part to the end of the last.
    pub times: Range<Ns>,
    /// Nothing was cut off by request, so profiles also count start-up, shut-down and totals without events.
    pub is_whole: bool,
    /// In order, and apart.
    parts: Vec<Range<Ns>>,
    /// The length of the parts up to and including each.
    lengths: Vec<Ns>,
    /// When some rank was stopped. Even a whole window leaves that out of the calls in progress.
    suspensions: Vec<Range<Ns>>,
}

/// In order, with those that touch joined.
fn merged(mut ranges: Vec<Range<Ns>>) -> Vec<Range<Ns>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        kept.end = if touches { kept.end.max(next.end) } else { kept.end };
        touches
    });
    ranges
}

impl Window {
    fn of_parts(parts: Vec<Range<Ns>>, if_empty: Ns, is_whole: bool) -> Self {
        let times = parts.first().zip(parts.last()).map_or(if_empty..if_empty, |(first, last)| first.start..last.end);
        let lengths = parts.iter().scan(Ns::ZERO, |sum, part| {
            *sum += part.end - part.start;
            Some(*sum)
        });
        Self { times, is_whole, lengths: lengths.collect(), parts, suspensions: Vec::new() }
    }

    /// The run, for as long as every rank ran and recorded events.
    pub fn whole(run: &Run) -> Self {
        let without_events = run.ranks.all_metadata().filter(|rank| rank.has_stopped_events());
        let stopped =
            without_events.filter_map(|rank| rank.lost_calls.as_ref()).map(|lost_calls| lost_calls.start..Ns::MAX);
        let unrecorded = merged(
            stopped
                .chain(run.ranks.all_metadata().flat_map(|rank| rank.pauses.iter().chain(&rank.suspensions).cloned()))
                .collect(),
        );
        let starts = [Ns::ZERO].into_iter().chain(unrecorded.iter().map(|range| range.end));
        let recorded = starts.zip(unrecorded.iter().map(|range| range.start).chain([Ns::MAX]));
        let parts = recorded.map(|(start, end)| start.max(run.span.start)..end.min(run.span.end));
        let suspensions = merged(run.ranks.all_metadata().flat_map(|rank| rank.suspensions.clone()).collect());
        Self { suspensions, ..Self::of_parts(merged(parts.collect()), run.span.start, true) }
    }

    /// Between two times counted from the start of the run.
    pub fn between(run: &Run, from: Option<Ns>, to: Option<Ns>) -> Self {
        let at = |offset: Ns| run.span.start.saturating_add(offset);
        let whole = Self::whole(run);
        if from.is_none() && to.is_none() {
            whole
        } else {
            whole.during(from.map_or(Ns::ZERO, at)..to.map_or(Ns::MAX, at))
        }
    }

    /// The part of this window that lies within `times`.
    pub fn during(&self, times: Range<Ns>) -> Self {
        Self::of_parts(self.clipped(times).collect(), self.times.start, false)
    }

    /// The part of this window in which any rank is in a region.
    pub fn in_region(&self, run: &Run, region: u32) -> Self {
        let own = run.ranks.own().iter().flat_map(|rank| rank.slices()).filter(|slice| slice.region == region);
        let visits = run.workers().gather(merged(own.map(|slice| slice.times.clone()).collect()));
        let parts = merged(visits).into_iter().flat_map(|times| self.clipped(times));
        Self::of_parts(parts.collect(), self.times.start, false)
    }

    fn clipped(&self, times: Range<Ns>) -> impl Iterator<Item = Range<Ns>> {
        let from = &self.parts[self.parts.partition_point(|part| part.end <= times.start)..];
        from.iter()
            .map(move |part| part.start.max(times.start)..part.end.min(times.end))
            .take_while(|part| !part.is_empty())
    }

    pub fn parts(&self) -> &[Range<Ns>] {
        &self.parts
    }

    pub fn length(&self) -> Ns {
        self.lengths.last().copied().unwrap_or(Ns::ZERO)
    }

    fn length_before(&self, time: Ns) -> Ns {
        let index = self.parts.partition_point(|part| part.end <= time);
        self.parts.get(index).map_or(self.length(), |part| self.lengths[index] - (part.end - time.max(part.start)))
    }

    /// How much of `times` lies inside.
    #[inline]
    pub fn overlap(&self, times: Range<Ns>) -> Ns {
        if self.parts.len() <= 1 { overlap(&self.times, times) } else { self.overlap_with_parts(times) }
    }

    /// Kept out of line, so that the usual case is small enough to be inlined into every pass.
    #[inline(never)]
    fn overlap_with_parts(&self, times: Range<Ns>) -> Ns {
        self.length_before(times.end).saturating_sub(self.length_before(times.start))
    }

    /// Whether something that starts at `time` is counted.
    #[inline]
    pub fn counts(&self, time: Ns) -> bool {
        self.is_whole || self.overlap(time..time + Ns(1)) > Ns::ZERO
    }

    /// The part of a call's time that a profile counts.
    #[inline]
    pub fn counted(&self, times: Range<Ns>) -> Ns {
        match &self.suspensions[..] {
            _ if !self.is_whole => self.overlap(times),
            [] => times.end - times.start,
            all => {
                let later = all[all.partition_point(|stopped| stopped.end <= times.start)..].iter();
                let touching = later.take_while(|stopped| stopped.start < times.end);
                times.end - times.start - touching.map(|stopped| overlap(stopped, times.clone())).sum::<Ns>()
            }
        }
    }
}

pub fn in_window<'a>(rank: &'a Rank, window: &'a Window) -> impl Iterator<Item = &'a Sample> {
    window.parts().iter().flat_map(|part| rank.samples_in(part))
}
