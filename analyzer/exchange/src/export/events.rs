//! One thread's events.

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Cursor, Ns, Peer, Rank, Row, WorldRank};
use rustc_hash::FxHashMap;

use super::definitions::Definitions;
use super::operations::{self, End, Extras};
use crate::nesting::{self, Step};
use crate::otf2::vocabulary::{self as words, Extra};
use crate::otf2::{Event, Location, Result};

pub fn thread(
    run: &Run,
    number: WorldRank,
    thread: usize,
    ends: &[End],
    definitions: &mut Definitions,
    location: &mut Location,
) -> Result<()> {
    let rank = &run.ranks[number];
    if rank.threads.is_empty() {
        return Ok(());
    }
    let mut switches = switches(rank).into_iter().filter(|_| thread == 0).peekable();
    let mut cursor = Cursor::default();
    let (mut epochs, mut now) = (Epochs::default(), Ns::ZERO);
    for step in nesting::steps(rank, thread) {
        let (start, end) = match step {
            Step::Enter { time, .. } | Step::Leave { time, .. } => (time, time),
            Step::Call { ref times, .. } => (times.start, times.end),
        };
        while let Some((time, mode)) = switches.next_if(|&(time, _)| time <= start) {
            location.write(time.max(now), Event::MeasurementOnOff { mode }, &[])?;
        }
        now = end;
        let row = match step {
            Step::Enter { region, .. } => {
                location.write(start, Event::Enter { region: definitions.user_region(region) }, &[])?;
                continue;
            }
            Step::Leave { region, .. } => {
                location.write(start, Event::Leave { region: definitions.user_region(region) }, &[])?;
                continue;
            }
            Step::Call { row, .. } => row,
        };
        let site = rank.arguments_of(row).site;
        if run.function(site) == Function::Tracer {
            location.write(start, Event::BufferFlush { until: end.0 }, &[])?;
            continue;
        }
        let (region, context) = definitions.site(site);
        let mut extras = extras_of(run, rank, row, definitions);
        extras.extend(context.map(|context| (Extra::CallPath, context.into())));
        location.write(start, Event::Enter { region }, &extras)?;
        for &own in cursor.within(ends, row..row + 1, |end| end.row) {
            if let Some((event, extras)) = operations::event(run, number, own, definitions) {
                location.write(if own.is_completion { end } else { start }, event, &extras)?;
            }
        }
        if let Some(event) = epochs.event(run, rank, row, definitions) {
            location.write(end, event, &[])?;
        }
        location.write(end, Event::Leave { region }, &[])?;
    }
    switches.take(1).try_for_each(|(_, mode)| location.write(now, Event::MeasurementOnOff { mode }, &[]))
}

/// Measurement is off wherever calls are missing, so that no reader matches across the gap unwarned.
fn switches(rank: &Rank) -> Vec<(Ns, u8)> {
    let gaps = if rank.is_only_paused { &rank.pauses[..] } else { rank.lost_calls.as_slice() };
    let all = gaps.iter().flat_map(|gap| [(gap.start, words::MEASUREMENT_OFF), (gap.end, words::MEASUREMENT_ON)]);
    all.filter(|&(time, _)| time != Ns::MAX).collect()
}

/// What OTF2 has no record for: runs of polls, probes, flushes and file access.
fn extras_of(run: &Run, rank: &Rank, row: Row, definitions: &mut Definitions) -> Extras {
    let arguments = rank.arguments_of(row);
    if let Some(polls) = rank.polls_at(row) {
        return [(Extra::Polls, polls.count)]
            .into_iter()
            .chain(polls.spinning.then_some((Extra::Spinning, 1)))
            .collect();
    }
    let is_on_file = run.comms[arguments.comm as usize].kind == CommunicatorKind::File;
    let is_unrecorded = is_on_file || matches!(run.class(arguments.site), Class::Probe | Class::Flush);
    let has_happened = is_effective(arguments.peer) && !rank.is_in_progress(row);
    if is_unrecorded && has_happened { operations::envelope(arguments, definitions) } else { Vec::new() }
}

/// False for a call that failed, or went to `MPI_PROC_NULL` or to another job.
fn is_effective(peer: Peer) -> bool {
    peer == Peer::NONE || peer.rank().is_some()
}

/// The group of each open epoch, by window and by whether it is one of exposure.
#[derive(Default)]
struct Epochs(FxHashMap<(u32, bool), u32>);

impl Epochs {
    /// The event of a call that opens or closes an epoch.
    fn event(&mut self, run: &Run, rank: &Rank, row: Row, definitions: &mut Definitions) -> Option<Event> {
        let arguments = rank.arguments_of(row);
        let window = definitions.comm(arguments.comm)?.window.filter(|_| is_effective(arguments.peer))?;
        let peer = definitions.position(arguments.comm, arguments.peer).unwrap_or(words::UNDEFINED);
        let class = run.class(arguments.site);
        let epoch = (window, matches!(class, Class::Post | Class::WaitExposure));
        let group = match class {
            Class::Lock => {
                let kind =
                    if arguments.tag == Arguments::EXCLUSIVE { words::LOCK_EXCLUSIVE } else { words::LOCK_SHARED };
                return Some(Event::RmaRequestLock { window, peer, lock: 0, kind });
            }
            Class::Unlock => return Some(Event::RmaReleaseLock { window, peer, lock: 0 }),
            Class::Post | Class::StartAccess => {
                let ranks = rank
                    .operands_of(row)
                    .iter()
                    .map(|operand| rank.argument_sets[operand.arguments as usize].peer.into());
                *self.0.entry(epoch).insert_entry(definitions.group(ranks)).get()
            }
            Class::CompleteAccess | Class::WaitExposure if rank.polls_at(row).is_none() => *self.0.get(&epoch)?,
            _ => return None,
        };
        Some(Event::RmaGroupSync { level: words::SYNC_PROCESS_AND_MEMORY, window, group })
    }
}
