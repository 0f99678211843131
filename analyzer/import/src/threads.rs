//! Gives a rank what was seen of its threads besides their calls: samples, scheduling, regions and pauses.

use rankscope_format::events;
use rankscope_format::record::Region;
use rankscope_format::record::samples::is_path;
use rankscope_format::threads::OsThread;
use rankscope_model::{Code, Ns, Rank, Row, Rows, Sample, SiteId, ThreadState, Track, TrackOwner};

use crate::catalogue::Numbering;
use crate::definitions::Definitions;
use crate::slices::{Mark, nest};
use crate::ticks::TickScale;

/// A thread that runs for less than this share of its life does not compete for a processor.
const BUSY: f64 = 0.1;

/// A sample that stands for a long block or system call is split into pieces of this length, or else this many.
const PIECE_NS: u64 = 6_000_000;
const MOST_PIECES: u64 = 64;

pub fn add_samples(
    rank: &mut Rank,
    mut threads: Vec<OsThread>,
    numbering: &Numbering,
    run: &Definitions,
    scale: TickScale,
) {
    threads.sort_by_key(|thread| thread.thread_index.unwrap_or(usize::MAX));
    let mut further_numbers = rank.threads.len().max(1) as u32..;
    for thread in &threads {
        let number = thread.thread_index.map(|index| index as u32).or_else(|| further_numbers.next()).unwrap_or(0);
        let rows = rank.threads.get(thread.thread_index.unwrap_or(0)).cloned().unwrap_or_default();
        let mut taken = Vec::with_capacity(thread.samples.len());
        for sample in &thread.samples {
            let (time, code) = (scale.ns(sample.tick), numbering.codes[sample.code as usize]);
            let next = rows.start + rank.end[rows.indices()].partition_point(|&end| end <= time) as u32;
            let found = &run.codes[code as usize];
            if thread.thread_index.is_some() || is_work(found, &run.files) {
                let is_span = !matches!(found.state, ThreadState::Computing | ThreadState::Queued);
                taken.push(Taken { time, weight_ns: sample.weight_ns, code, next, is_span });
            }
        }
        taken.dedup_by(|later, earlier| earlier.extend(later));
        for Taken { time, weight_ns, code, next, is_span } in taken {
            let mut sites = Rows::new(next, rows.end).map(|row| rank.arguments_of(row).site);
            let site = sites.find(|&site| site != SiteId::TRACER).unwrap_or(SiteId::TRACER);
            let pieces = if is_span { (weight_ns / PIECE_NS).clamp(1, MOST_PIECES) } else { 1 };
            let gap_start = if next > rows.start { rank.end[next - 1] } else { Ns::ZERO };
            let step = time.saturating_sub(gap_start).min(Ns(weight_ns)) / pieces;
            let weight_ns = (weight_ns / pieces).min(u32::MAX.into()) as u32;
            let times = (0..pieces).map(|piece| if pieces > 1 { time - step * piece - step / 2 } else { time });
            rank.samples.extend(times.map(|time| Sample { time, weight_ns, code, site, thread: number }));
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

struct Taken {
    time: Ns,
    weight_ns: u64,
    code: u32,
    /// The row of the next call.
    next: Row,
    /// The thread was in that state for all of its weight, and not only for that share of the time around.
    is_span: bool,
}

impl Taken {
    /// Takes in a later sample that goes on where this one ends, so that a long hang costs little memory.
    fn extend(&mut self, later: &Self) -> bool {
        let weight_ns = self.weight_ns.saturating_add(later.weight_ns);
        let goes_on = self.is_span
            && (self.code, self.next) == (later.code, later.next)
            && (later.time - self.time).0 <= later.weight_ns.saturating_add(PIECE_NS)
            && weight_ns <= MOST_PIECES * 1_000_000_000;
        if goes_on {
            (self.time, self.weight_ns) = (later.time, weight_ns);
        }
        goes_on
    }
}

/// A thread that never calls MPI is idle whenever it neither runs nor waits for a file.
fn is_work(code: &Code, files: &[String]) -> bool {
    let is_regular = |file: u32| is_path(&files[file as usize]) && !files[file as usize].starts_with("/dev/");
    code.state.uses_processor() || (code.state == ThreadState::Io && code.file.is_some_and(is_regular))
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
