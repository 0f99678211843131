//! One-sided accesses held against each other, and against the bounds of their windows.
//!
//! Between fences, or in one exposure epoch, all accesses are concurrent. Under shared locks, two are if they were under
//! way at once, since then nothing can have ordered them.

use std::collections::BTreeMap;
use std::ops::Range;

use rankscope_format::record::check::{Annotation, AnnotationKind};
use rankscope_format::{Class, Form, Function};
use rankscope_graph::Run;
use rankscope_model::{Ns, Prerequisite, Rank, Row, Rows, SiteId, WorldRank};
use serde::{Deserialize, Serialize};

use super::problem::{Call, Fact, Kind, Problem, Problems};
use crate::epochs;

/// Each block is compared with so many that begin before it, and each call with so many beside it. That keeps the
/// work linear.
const MOST_COMPARED: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Epoch {
    Fence(u32),
    /// The origin's number for it, and later the target's.
    Exposure(usize),
    Lock,
}

#[derive(Clone, Serialize, Deserialize)]
struct Access {
    window: u32,
    origin: WorldRank,
    site: SiteId,
    epoch: Epoch,
    is_exclusive: bool,
    /// Where it begins, and what it does there.
    annotations: [Annotation; 2],
    /// Until it was complete.
    times: Range<Ns>,
    /// From when the origin last heard from another rank, until it next told one anything.
    unordered: Range<Ns>,
}

impl Access {
    fn is_local(&self) -> bool {
        self.annotations[0].kind == AnnotationKind::OwnOffset
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        use AnnotationKind::*;
        let kinds = [self, other].map(|access| access.annotations[1].kind);
        kinds.iter().any(|kind| matches!(kind, Write | AtomicWrite))
            && kinds.iter().any(|kind| matches!(kind, Read | Write))
            && !(self.is_local() && other.is_local())
    }
}

pub fn find(run: &Run) -> Problems {
    if run.ranks.all_metadata().all(|rank| rank.checked.is_none()) {
        return Problems::default();
    }
    let (sent, epochs): (Vec<_>, Vec<_>) =
        run.ranks.map_own(|rank, number| made_by(run, rank, number)).into_iter().unzip();
    let received = run.ranks.exchange(sent);
    Problems::of_ranks(run, |_, target, found| {
        let (mut groups, local_index) = (BTreeMap::<_, Vec<&Access>>::new(), run.ranks.own_index(target));
        for access in received[local_index].iter().flat_map(|(_, accesses)| accesses) {
            let exposure =
                |nth: usize| epochs[local_index].get(&access.window)?.posts_for.get(&access.origin)?.get(nth).copied();
            let epoch = match access.epoch {
                Epoch::Exposure(nth) => exposure(nth).map(|number| Epoch::Exposure(number as usize)),
                epoch => Some(epoch),
            };
            epoch.into_iter().for_each(|epoch| groups.entry((access.window, epoch)).or_default().push(access));
        }
        for ((_, epoch), mut accesses) in groups {
            accesses.sort_by_key(|access| access.unordered.start);
            let mut until = Ns::ZERO;
            let goes_on = |earlier: &&Access, later: &&Access| {
                until = until.max(earlier.unordered.end);
                epoch != Epoch::Lock || later.unordered.start < until
            };
            accesses.chunk_by(goes_on).for_each(|together| compare(run, target, together, found));
        }
    })
}

type ByTarget = Vec<(WorldRank, Vec<Access>)>;

fn made_by(run: &Run, rank: &Rank, origin: WorldRank) -> (ByTarget, BTreeMap<u32, epochs::Epochs>) {
    let mut all: Vec<(WorldRank, Access)> = Vec::new();
    // Indexes `all`: by window, whether local completion is enough, and the rank that is locked.
    let mut open = BTreeMap::<(u32, bool), BTreeMap<WorldRank, Vec<usize>>>::new();
    let epochs = epochs::follow(run, rank, |row, epochs| {
        let (arguments, times) = (rank.arguments_of(row), rank.times(row));
        let (window, function) = (arguments.comm, run.function(arguments.site));
        if matches!(function.class(), Class::Flush | Class::Unlock) && function != Function::Win_sync {
            let is_local = matches!(function, Function::Win_flush_local | Function::Win_flush_local_all);
            for ends_locally in [true, is_local] {
                let lists = open.entry((window, ends_locally)).or_default();
                let ended = match arguments.peer.rank() {
                    Some(target) => lists.remove(&target).unwrap_or_default(),
                    None => std::mem::take(lists).into_values().flatten().collect(),
                };
                let told = next_told(run, rank, row);
                ended
                    .into_iter()
                    .for_each(|index| (all[index].1.times.end, all[index].1.unordered.end) = (times.end, told));
            }
        }
        let Some(peer) = arguments.peer.rank().filter(|it| it.index() < run.ranks.count()) else { return };
        let epoch = match epochs.lock_on(peer) {
            Some(_) => Epoch::Lock,
            None if epochs.has_started_on(peer) => Epoch::Exposure(epochs.completions_for(peer)),
            None => Epoch::Fence(epochs.fences),
        };
        for &annotations in Vec::from_iter(rank.annotations_of(row)).as_chunks::<2>().0 {
            let is_local = annotations[0].kind == AnnotationKind::OwnOffset;
            let ends_locally =
                is_local || matches!(annotations[1].kind, AnnotationKind::Read | AnnotationKind::AtomicRead);
            // Its request may end it at any time.
            if epoch == Epoch::Lock && !(ends_locally && function.info().form == Form::Immediate) {
                open.entry((window, ends_locally)).or_default().entry(peer).or_default().push(all.len());
            }
            let is_exclusive = epochs.lock_on(peer).is_some_and(|lock| lock.is_exclusive);
            let (site, unordered) = (arguments.site, last_heard(run, rank, row)..times.end);
            let access =
                Access { window, origin, site, epoch, is_exclusive, annotations, times: times.clone(), unordered };
            all.extend(
                (!is_local || !matches!(epoch, Epoch::Exposure(_)))
                    .then_some((if is_local { origin } else { peer }, access)),
            );
        }
    });
    let mut by_target = BTreeMap::<WorldRank, Vec<Access>>::new();
    all.into_iter().for_each(|(target, access)| by_target.entry(target).or_default().push(access));
    (by_target.into_iter().collect(), epochs)
}

/// Whether a call neither tells another rank anything nor learns anything from one, apart from its own epoch.
fn is_silent(run: &Run, rank: &Rank, row: Row, class: Class) -> bool {
    let arguments = rank.arguments_of(row);
    rank.is_tracer_work(row)
        || (run.class(arguments.site) == class && arguments.tag != rankscope_model::Arguments::EXCLUSIVE)
}

fn last_heard(run: &Run, rank: &Rank, row: Row) -> Ns {
    let earlier = Rows::new(rank.threads[0].start, row)
        .rev()
        .take(MOST_COMPARED)
        .find(|&row| !is_silent(run, rank, row, Class::Lock));
    let Some(earlier) = earlier.filter(|_| rank.threads.len() == 1) else { return rank.start[row] };
    // A collective tells nothing of what has happened since its last member came.
    let collectives = &rank.operations.collectives;
    let own = collectives.binary_search_by_key(&earlier, |it| it.started).ok().map(|index| collectives[index]);
    let instance = own.filter(|it| it.completed() == Some(earlier)).and_then(|it| it.matched());
    instance.map_or(Ns::MAX, |it| run.entered(Prerequisite::of_join(it))).min(rank.end[earlier])
}

fn next_told(run: &Run, rank: &Rank, row: Row) -> Ns {
    let later =
        Rows::new(row + 1, rank.rows().end).take(MOST_COMPARED).find(|&row| !is_silent(run, rank, row, Class::Unlock));
    later.filter(|_| rank.threads.len() == 1).map_or(rank.end[row], |later| rank.start[later])
}

/// `None` if they are unknown.
fn blocks(run: &Run, target: WorldRank, access: &Access) -> Option<Vec<Range<i64>>> {
    let [place, what] = access.annotations;
    let memory = run.ranks.metadata(target).checked.as_ref()?.windows.get(&access.window)?;
    let layout = run.ranks.metadata(access.origin).checked.as_ref()?.layouts.get(&what.id)?;
    let (unit, mut blocks) = (if access.is_local() { 1 } else { memory.unit }, Vec::new());
    layout.place((place.value as i64).checked_mul(unit.into())?, what.value, &mut blocks).map(|()| blocks)
}

fn compare(run: &Run, target: WorldRank, accesses: &[&Access], found: &mut dyn FnMut(Problem)) {
    let call = |access: &Access| Call::at(access.origin, access.site).with(Fact::Rank(target));
    let mut all = Vec::new();
    for (index, access) in accesses.iter().enumerate() {
        let own = blocks(run, target, access).unwrap_or_default();
        let bytes = run.ranks.metadata(target).checked.as_ref().and_then(|it| it.windows.get(&access.window)?.bytes);
        if !access.is_local() && bytes.is_some_and(|bytes| own.iter().any(|it| it.start < 0 || it.end as u64 > bytes)) {
            found(Problem::new(Kind::AccessOutsideWindow, true, [call(access)]));
        }
        all.extend(own.into_iter().map(|block| (block.start, index, block.end)));
    }
    all.sort_unstable();
    let (mut reaching, mut is_reported) = (Vec::<(usize, i64)>::new(), vec![false; accesses.len()]);
    for (start, index, end) in all {
        reaching.retain(|&(_, end)| end > start);
        for &(other, _) in reaching.iter().filter(|it| it.0 != index) {
            let (earlier, later) = (accesses[other.min(index)], accesses[other.max(index)]);
            if let Some(is_certain) = are_concurrent(run, earlier, later).filter(|_| later.conflicts_with(earlier))
                && !std::mem::replace(&mut is_reported[other.max(index)], true)
            {
                found(Problem::new(Kind::AccessConflict, is_certain, [call(later), call(earlier)]));
            }
        }
        if reaching.len() == MOST_COMPARED {
            reaching.remove(0);
        }
        reaching.push((index, end));
    }
}

/// `Some(false)` if no MPI call orders them, though something else may have.
fn are_concurrent(run: &Run, one: &Access, other: &Access) -> Option<bool> {
    let error = run.clock_error(run.ranks.metadata(one.origin), run.ranks.metadata(other.origin));
    let overlap =
        |a: &Range<Ns>, b: &Range<Ns>| a.start.saturating_add(error) < b.end && b.start.saturating_add(error) < a.end;
    match one.epoch {
        // The trace does not show which thread's flush has ended an access.
        _ if [one, other].iter().any(|it| run.ranks.metadata(it.origin).threads.len() > 1)
            && one.epoch == Epoch::Lock =>
        {
            None
        }
        Epoch::Fence(_) | Epoch::Exposure(_) => Some(true),
        Epoch::Lock if one.origin == other.origin => overlap(&one.times, &other.times).then_some(true),
        Epoch::Lock if one.is_exclusive || other.is_exclusive => None,
        Epoch::Lock => overlap(&one.unordered, &other.unordered).then(|| overlap(&one.times, &other.times)),
    }
}
