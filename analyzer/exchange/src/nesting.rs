//! One thread's regions and calls as a single, properly nested sequence, which both exports need.

use std::ops::Range;

use rankscope_model::{Ns, Rank, Row};

pub enum Step {
    Enter { region: u32, time: Ns },
    Leave { region: u32, time: Ns },
    Call { row: Row, times: Range<Ns> },
}

/// Times never go back: a region that begins or ends inside a call does so after it.
pub fn steps(rank: &Rank, thread: usize) -> impl Iterator<Item = Step> {
    let (mut marks, mut open) = (Vec::new(), Vec::new());
    for slice in rank.tracks.iter().filter(|track| track.thread() == Some(thread)).flat_map(|track| &track.slices) {
        marks.extend(open.drain(open.len().min(slice.depth as usize)..).rev());
        marks.push((slice.times.start, slice.region, false));
        open.push((slice.times.end, slice.region, true));
    }
    marks.extend(open.into_iter().rev());
    let (mut marks, mut rows, mut now) = (marks.into_iter().peekable(), rank.threads[thread].clone(), Ns::ZERO);
    std::iter::from_fn(move || {
        let next_call = if rows.is_empty() { Ns::MAX } else { rank.times(rows.start).start };
        if let Some((time, region, is_end)) = marks.next_if(|mark| mark.0 <= next_call) {
            now = time.max(now);
            return Some(if is_end { Step::Leave { region, time: now } } else { Step::Enter { region, time: now } });
        }
        let row = rows.next()?;
        let start = rank.times(row).start.max(now);
        now = rank.times(row).end.max(start);
        Some(Step::Call { row, times: start..now })
    })
}
