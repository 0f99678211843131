//! One pass over all threads, in the order that their dependencies allow.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rankscope_model::{Arrival, CallRef, Dependency, Ns, Prerequisite, Rank, Row, of_rows, prefetch};
use rustc_hash::FxHashMap;

use super::{Schedule, Timing, Walked};

/// A thread, and the call that it has begun and not ended.
struct ThreadCursor<'a> {
    rank: &'a Rank,
    /// Of the rank in this process's share.
    local_index: usize,
    at: CallRef,
    end_row: Row,
    /// What is left of the rank's lists.
    dependencies: &'a [Dependency],
    arrivals: &'a [Arrival],
    exports: &'a [(Row, u32)],
    /// How many of the call's dependencies are met.
    met: usize,
    sleeps_on: Option<Prerequisite>,
    /// The threads that sleep on this one, by row.
    sleepers: BinaryHeap<Reverse<(Row, u32)>>,
}

#[derive(Clone, Copy)]
struct Join {
    time: Ns,
    own_missing: u32,
    all_missing: u32,
}

/// A call's new start; or a join's latest arrival so far, with the number of calls that this stands for.
type Update = (Prerequisite, Ns, u32);

pub struct Walk<'a, F> {
    schedule: &'a Schedule<'a, F>,
    cursors: Vec<ThreadCursor<'a>>,
    first_cursors: Vec<u32>,
    starts: Vec<Vec<Ns>>,
    joins: Vec<Join>,
    /// The starts of other processes' calls.
    received: FxHashMap<Prerequisite, Ns>,
    /// The threads that sleep on those, and on joins.
    sleepers: FxHashMap<Prerequisite, Vec<u32>>,
    awake: VecDeque<u32>,
    /// By process.
    updates: Vec<Vec<Update>>,
    /// Once there has been a cycle: the calls that have gone to sleep, by measured end.
    sleeping: Option<BinaryHeap<Reverse<(Ns, CallRef, u32)>>>,
}

impl<'a, F: Fn(&Dependency) -> bool> Walk<'a, F> {
    pub fn new(schedule: &'a Schedule<'a, F>) -> Self {
        let ranks = &schedule.run.ranks;
        let (mut cursors, mut first_cursors) = (Vec::new(), Vec::new());
        for (local_index, (rank, number)) in ranks.own_numbered().enumerate() {
            first_cursors.push(cursors.len() as u32);
            cursors.extend(rank.threads.iter().map(|rows| ThreadCursor {
                rank,
                local_index,
                at: CallRef { rank: number, row: rows.start },
                end_row: rows.end,
                dependencies: of_rows(schedule.dependencies[local_index], rows.clone(), |dependency| dependency.row),
                arrivals: of_rows(&rank.arrivals, rows.clone(), |arrival| arrival.row),
                exports: of_rows(&schedule.exports[local_index], rows.clone(), |export| export.0),
                met: 0,
                sleeps_on: None,
                sleepers: BinaryHeap::new(),
            }));
        }
        let join = |(&own_missing, &all_missing)| Join { time: Ns::ZERO, own_missing, all_missing };
        let mut walk = Self {
            schedule,
            awake: (0..cursors.len() as u32).collect(),
            cursors,
            first_cursors,
            starts: ranks.own().iter().map(|rank| vec![Ns::ZERO; rank.start.len()]).collect(),
            joins: schedule.own_inputs.iter().zip(&schedule.all_inputs).map(join).collect(),
            received: FxHashMap::default(),
            sleepers: FxHashMap::default(),
            updates: vec![Vec::new(); ranks.workers.size],
            sleeping: None,
        };
        for index in 0..walk.cursors.len() {
            let ThreadCursor { rank, at, .. } = walk.cursors[index];
            walk.begin(index, rank.times(at.row).start);
        }
        walk
    }

    pub fn finish(mut self, timing: &mut impl Timing) -> Walked {
        let workers = self.schedule.run.workers();
        loop {
            while let Some(cursor) = self.awake.pop_front() {
                self.look_ahead(timing);
                self.advance(cursor as usize, timing, false);
            }
            let has_updates = self.updates.iter().any(|updates| !updates.is_empty());
            let sent = self.updates.iter_mut().map(|updates| (has_updates, std::mem::take(updates))).collect();
            let received = workers.all_to_all(sent);
            if received.iter().any(|(has_updates, _)| *has_updates) {
                received.into_iter().flat_map(|(_, updates)| updates).for_each(|updates| self.apply(updates));
                continue;
            }
            let had_cycles = self.sleeping.is_some();
            let own = self.first_sleeper();
            let Some(first) = workers.gather(Vec::from_iter(own)).into_iter().min() else {
                return Walked { starts: self.starts, had_cycles };
            };
            let sleepers = self.cursors.iter().filter_map(|cursor| Some((cursor.at, cursor.sleeps_on?)));
            timing.is_stuck(first.1, || workers.gather(sleepers.collect()));
            if Some(first) == own {
                self.advance(first.2 as usize, timing, true);
            }
        }
    }

    /// Each step fetches what the next one reads, for threads whose turn is near.
    #[inline]
    fn look_ahead(&self, timing: &impl Timing) {
        let ahead = |turns: usize| self.awake.get(turns).map(|&cursor| cursor as usize);
        if let Some(cursor) = ahead(12) {
            prefetch(&self.cursors, cursor);
            prefetch(&self.cursors, cursor + 1);
        }
        if let Some(cursor) = ahead(8).map(|cursor| &self.cursors[cursor]) {
            cursor.rank.prefetch_columns();
            prefetch(&self.starts, cursor.local_index);
        }
        if let Some(cursor) = ahead(4).map(|cursor| &self.cursors[cursor]) {
            for row in [cursor.at.row, cursor.at.row + 8] {
                cursor.rank.prefetch_row(row);
                prefetch(&self.starts[cursor.local_index], row.index());
                timing.prefetch(CallRef { row, ..cursor.at });
            }
            [0, 3].into_iter().for_each(|index| prefetch(cursor.dependencies, index));
            [0, 2, 4].into_iter().for_each(|index| prefetch(&cursor.rank.argument_sets, index));
            prefetch(cursor.arrivals, 1);
        }
    }

    fn first_sleeper(&mut self) -> Option<(Ns, CallRef, u32)> {
        let cursors = &self.cursors;
        let sleeping = self.sleeping.get_or_insert_with(|| {
            let asleep = cursors.iter().zip(0..).filter(|(cursor, _)| cursor.sleeps_on.is_some());
            asleep.map(|(cursor, index)| Reverse((cursor.rank.times(cursor.at.row).end, cursor.at, index))).collect()
        });
        while sleeping.peek().is_some_and(|Reverse((_, call, cursor))| cursors[*cursor as usize].at != *call) {
            sleeping.pop();
        }
        sleeping.peek().map(|first| first.0)
    }

    /// The cursor of one of this process's calls.
    #[inline(always)]
    fn cursor_of(&self, call: CallRef) -> Option<usize> {
        let first = self.first_cursors[self.schedule.run.ranks.local_index(call.rank)?] as usize;
        let is_first = call.row < self.cursors[first].end_row;
        Some(if is_first { first } else { first + self.cursors[first].rank.thread_of(call.row) })
    }

    #[inline(always)]
    fn time_of(&self, prerequisite: Prerequisite) -> Option<Ns> {
        if let Some(join) = prerequisite.join() {
            return (self.joins[join].all_missing == 0).then_some(self.joins[join].time);
        }
        let call = prerequisite.call()?;
        match self.cursor_of(call).map(|cursor| &self.cursors[cursor]) {
            Some(cursor) => (cursor.at.row >= call.row).then(|| self.starts[cursor.local_index][call.row]),
            None => self.received.get(&prerequisite).copied(),
        }
    }

    /// Runs a thread until it must sleep. With `is_forced`, its first call ends whatever it needs.
    fn advance(&mut self, index: usize, timing: &mut impl Timing, mut is_forced: bool) {
        let ThreadCursor { rank, local_index, mut at, end_row, dependencies: mut rest, mut met, .. } =
            self.cursors[index];
        let mut start = self.starts[local_index][at.row];
        let blocker = 'rows: loop {
            while let Some(dependency) = rest.get(met).filter(|dependency| dependency.row == at.row) {
                if !is_forced && (self.schedule.follows)(dependency) && self.time_of(dependency.prerequisite).is_none()
                {
                    break 'rows Some(dependency.prerequisite);
                }
                met += 1;
            }
            let dependencies;
            ((dependencies, rest), met, is_forced) = (rest.split_at(met), 0, false);
            let end = timing
                .end(rank, at, start, dependencies, |prerequisite| self.time_of(prerequisite).unwrap_or(Ns::ZERO));
            at.row += 1;
            self.cursors[index].at = at;
            if at.row == end_row {
                break None;
            }
            let measured = rank.start[at.row] - rank.end[at.row - 1];
            start = end.saturating_add(timing.gap(rank, at, measured, end));
            self.begin(index, start);
        };
        let cursor = &mut self.cursors[index];
        (cursor.dependencies, cursor.met, cursor.sleeps_on) = (rest, met, blocker);
        while let Some(&Reverse((row, sleeper))) =
            self.cursors[index].sleepers.peek().filter(|first| first.0.0 <= at.row)
        {
            self.cursors[index].sleepers.pop();
            self.wake(sleeper, CallRef { row, ..at }.into());
        }
        let Some(prerequisite) = blocker else { return };
        match prerequisite.call().and_then(|call| Some((self.cursor_of(call)?, call.row))) {
            Some((other, row)) => self.cursors[other].sleepers.push(Reverse((row, index as u32))),
            None => self.sleepers.entry(prerequisite).or_default().push(index as u32),
        }
        self.sleeping.iter_mut().for_each(|all| all.push(Reverse((rank.times(at.row).end, at, index as u32))));
    }

    /// Gives a thread's call its start, and tells the joins and processes that need it.
    #[inline(always)]
    fn begin(&mut self, index: usize, start: Ns) {
        let cursor = &mut self.cursors[index];
        let at = cursor.at;
        self.starts[cursor.local_index][at.row] = start;
        while let Some((&(_, process), rest)) = cursor.exports.split_first().filter(|(export, _)| export.0 == at.row) {
            cursor.exports = rest;
            self.updates[process as usize].push((at.into(), start, 1));
        }
        while let Some((arrival, rest)) =
            self.cursors[index].arrivals.split_first().filter(|(arrival, _)| arrival.row == at.row)
        {
            self.cursors[index].arrivals = rest;
            self.feed(arrival.join as usize, start, 1);
            let join = &mut self.joins[arrival.join as usize];
            join.own_missing -= 1;
            if join.own_missing == 0 {
                let updates =
                    (Prerequisite::of_join(arrival.join), join.time, self.schedule.own_inputs[arrival.join as usize]);
                self.schedule.run.workers().others().for_each(|process| self.updates[process].push(updates));
            }
        }
    }

    fn apply(&mut self, (prerequisite, time, calls): Update) {
        match prerequisite.join() {
            Some(join) => self.feed(join, time, calls),
            None => {
                self.received.insert(prerequisite, time);
                self.wake_all(prerequisite);
            }
        }
    }

    #[inline]
    fn feed(&mut self, mut index: usize, mut time: Ns, mut inputs: u32) {
        loop {
            let join = &mut self.joins[index];
            (join.time, join.all_missing) = (join.time.max(time), join.all_missing - inputs);
            if join.all_missing > 0 {
                return;
            }
            time = join.time;
            self.wake_all(Prerequisite::of_join(index as u32));
            (index, inputs) = (index + 1, 1);
            if self.schedule.run.is_chained.get(index) != Some(&true) {
                return;
            }
        }
    }

    fn wake_all(&mut self, prerequisite: Prerequisite) {
        let mut cursors = self.sleepers.remove(&prerequisite).unwrap_or_default();
        // Neighbours lie together in memory, and mostly need each other.
        cursors.sort();
        cursors.into_iter().for_each(|cursor| self.wake(cursor, prerequisite));
    }

    /// Unless it was forced on meanwhile.
    #[inline]
    fn wake(&mut self, cursor: u32, prerequisite: Prerequisite) {
        if self.cursors[cursor as usize].sleeps_on.take_if(|awaited| *awaited == prerequisite).is_some() {
            self.awake.push_back(cursor);
        }
    }
}
