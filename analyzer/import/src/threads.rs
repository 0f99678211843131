//! Gives a rank what was seen of its threads besides their calls: samples, scheduling, regions and pauses.

use rankscope_format::events;
use rankscope_format::record::Region;
use rankscope_format::threads::OsThread;
use rankscope_model::{Ns, Rank, Rows, Sample, SiteId, Track, TrackOwner};

use crate::catalogue::Numbering;
use crate::slices::{Mark, nest};
use crate::ticks::TickScale;

/// A thread that runs for less than this share of its life does not compete for a processor.
const BUSY: f64 = 0.1;

pub fn add_samples(rank: &mut Rank, mut threads: Vec<OsThread>, numbering: &Numbering, scale: TickScale) {
    threads.sort_by_key(|thread| thread.thread_index.unwrap_or(usize::MAX));
    for (thread, number) in threads.iter().zip(0..) {
        let rows = rank.threads.get(thread.thread_index.unwrap_or(0)).cloned().unwrap_or_default();
        for sample in &thread.samples {
            let time = scale.ns(sample.tick);
            let next = rows.start + rank.end[rows.indices()].partition_point(|&end| end <= time) as u32;
            let site = Rows::new(next, rows.end)
                .map(|row| rank.arguments_of(row).site)
                .find(|&site| site != SiteId::TRACER)
                .unwrap_or(SiteId::TRACER);
            let code = numbering.codes.get(&(sample.module, sample.svma));
            rank.samples.extend(code.map(|&code| Sample {
                time,
                weight_ns: sample.weight_ns,
                code,
                site,
                thread: number,
            }));
        }
        if let [first, .., last] = &thread.scheduling[..] {
            let wanted = last
                .running_ns
                .saturating_add(last.queued_ns)
                .saturating_sub(first.running_ns.saturating_add(first.queued_ns));
            rank.busy_threads += u32::from(wanted as f64 > BUSY * scale.length_ns(last.tick - first.tick).as_f64());
        }
    }
    rank.samples.sort_by_key(|sample| sample.time);
    let main = threads.first().filter(|thread| thread.thread_index == Some(0));
    rank.queued = main
        .iter()
        .flat_map(|thread| &thread.scheduling)
        .map(|reading| (scale.ns(reading.tick), Ns(reading.queued_ns)))
        .collect();
}

/// `end` closes whatever is still open.
pub fn add_regions(rank: &mut Rank, marks: &[events::Mark], numbering: &Numbering, scale: TickScale, end: Ns) {
    let threads = rank.threads.len();
    let numbered = |mark: &events::Mark, region| Mark { region, is_end: mark.is_end, time: scale.ns(mark.tick) };
    for same in
        marks.chunk_by(|a, b| a.thread_index == b.thread_index).filter(|same| (same[0].thread_index as usize) < threads)
    {
        let known = same.iter().filter_map(|mark| Some(numbered(mark, *numbering.regions.get(&mark.region)?)));
        rank.tracks.push(Track { owner: TrackOwner::Thread(same[0].thread_index), slices: nest(known, end) });
    }
    // Any thread may pause the rank, and any other resume it.
    let pauses = marks.iter().filter(|mark| mark.region == Region::PAUSE);
    let mut pauses: Vec<Mark> = pauses.map(|mark| numbered(mark, 0)).collect();
    pauses.sort_by_key(|mark| mark.time);
    rank.pauses = nest(pauses, end).into_iter().map(|slice| slice.times).collect();
}
