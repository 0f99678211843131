//! Gives a rank what was seen of its threads besides their calls: samples, scheduling, regions and pauses.

use std::collections::BTreeMap;

use rankscope_format::events::Mark;
use rankscope_format::record::Region;
use rankscope_format::threads::OsThread;
use rankscope_model::{Ns, Rank, Sample, Visit};

use crate::catalogue::Numbering;
use crate::ticks::TickScale;

/// A thread that runs for less than this share of its life does not compete for a processor.
const BUSY: f64 = 0.1;

pub fn add_samples(rank: &mut Rank, mut threads: Vec<OsThread>, numbering: &Numbering, scale: TickScale) {
    threads.sort_by_key(|thread| thread.lane.unwrap_or(usize::MAX));
    for (thread, number) in threads.iter().zip(0..) {
        let rows = rank.threads.get(thread.lane.unwrap_or(0)).cloned().unwrap_or_default();
        for sample in &thread.samples {
            let time = scale.ns(sample.tick);
            let next = rows.start
                + rank.end[rows.start as usize..rows.end as usize].partition_point(|&end| end <= time) as u32;
            let site = (next..rows.end).map(|row| rank.signature_of(row).site).find(|&site| site != 0).unwrap_or(0);
            let code = numbering.codes.get(&(sample.module, sample.svma));
            rank.samples.extend(code.map(|&code| Sample {
                time,
                weight: sample.weight_ns,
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
            rank.busy_threads += u32::from(wanted as f64 > BUSY * scale.length_ns(last.tick - first.tick) as f64);
        }
    }
    rank.samples.sort_by_key(|sample| sample.time);
    let main = threads.first().filter(|thread| thread.lane == Some(0));
    rank.queued = main
        .iter()
        .flat_map(|thread| &thread.scheduling)
        .map(|reading| (scale.ns(reading.tick), reading.queued_ns))
        .collect();
}

/// `end` closes whatever is still open.
pub fn add_regions(rank: &mut Rank, marks: &[Mark], numbering: &Numbering, scale: TickScale, end: Ns) {
    let threads = rank.threads.len();
    for same in marks.chunk_by(|a, b| a.lane == b.lane).filter(|same| (same[0].lane as usize) < threads) {
        let known = |mark: &Mark| Some((*numbering.regions.get(&mark.region)?, mark.is_end, scale.ns(mark.tick)));
        rank.visits.extend(visits(same[0].lane, same.iter().filter_map(known), end));
    }
    // Any thread may pause the rank, and any other resume it.
    let mut pauses: Vec<_> = marks
        .iter()
        .filter(|mark| mark.region == Region::PAUSE)
        .map(|mark| (0, mark.is_end, scale.ns(mark.tick)))
        .collect();
    pauses.sort_by_key(|mark| mark.2);
    rank.pauses = visits(0, pauses.into_iter(), end).into_iter().map(|visit| visit.times).collect();
}

/// Pairs one thread's marks: region, whether it is an end, and time. An end closes all that began inside it,
/// an end without a beginning is dropped, and what never ends lasts until `end`.
fn visits(thread: u32, marks: impl Iterator<Item = (u32, bool, Ns)>, end: Ns) -> Vec<Visit> {
    let (mut visits, mut open): (Vec<Visit>, Vec<usize>) = Default::default();
    let mut open_counts: BTreeMap<u32, u32> = BTreeMap::new();
    for (region, is_end, time) in marks {
        if !is_end {
            let count = open_counts.entry(region).or_default();
            visits.push(Visit {
                region,
                thread,
                depth: open.len() as u32,
                is_recursive: *count > 0,
                times: time..end.max(time),
            });
            open.push(visits.len() - 1);
            *count += 1;
            continue;
        }
        while let Some(index) = open.pop_if(|_| open_counts.get(&region).is_some_and(|&count| count > 0)) {
            let visit = &mut visits[index];
            visit.times.end = time.max(visit.times.start);
            open_counts.entry(visit.region).and_modify(|count| *count -= 1);
            if visit.region == region {
                break;
            }
        }
    }
    visits
}
