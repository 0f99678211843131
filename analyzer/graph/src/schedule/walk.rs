//! One pass over all threads, in the order that their needs allow.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rankscope_model::{CallRef, Entry, Need, Ns, Rank, Source, of_rows, prefetch};
use rustc_hash::FxHashMap;

use super::{Schedule, Timing, Walked};

/// A thread, and the call that it has begun and not ended.
struct Lane<'a> {
    rank: &'a Rank,
    /// Of the rank in this process's share.
    place: usize,
    at: CallRef,
    end_row: u32,
    /// What is left of the rank's lists.
    needs: &'a [Need],
    entries: &'a [Entry],
    exports: &'a [(u32, u32)],
    /// How many of the call's needs are met.
    met: usize,
    sleeps_on: Option<Source>,
    /// The lanes that sleep on this one, by row.
    sleepers: BinaryHeap<Reverse<(u32, u32)>>,
}

#[derive(Clone, Copy)]
struct Gate {
    time: Ns,
    own_missing: u32,
    all_missing: u32,
}

/// A call's new start; or a gate's latest so far, with the number of calls that this stands for.
type News = (Source, Ns, u32);

pub struct Walk<'a, F> {
    schedule: &'a Schedule<'a, F>,
    lanes: Vec<Lane<'a>>,
    first_lanes: Vec<u32>,
    starts: Vec<Vec<Ns>>,
    gates: Vec<Gate>,
    /// The starts of other processes' calls.
    heard: FxHashMap<Source, Ns>,
    /// The lanes that sleep on those, and on gates.
    sleepers: FxHashMap<Source, Vec<u32>>,
    awake: VecDeque<u32>,
    /// By process.
    news: Vec<Vec<News>>,
    /// Once there has been a cycle: the calls that have gone to sleep, by measured end.
    sleeping: Option<BinaryHeap<Reverse<(Ns, CallRef, u32)>>>,
}

impl<'a, F: Fn(&Need) -> bool> Walk<'a, F> {
    pub fn new(schedule: &'a Schedule<'a, F>) -> Self {
        let ranks = &schedule.run.ranks;
        let (mut lanes, mut first_lanes) = (Vec::new(), Vec::new());
        for ((place, rank), number) in ranks.own().iter().enumerate().zip(ranks.share()) {
            first_lanes.push(lanes.len() as u32);
            lanes.extend(rank.threads.iter().map(|rows| Lane {
                rank,
                place,
                at: CallRef { rank: number, row: rows.start },
                end_row: rows.end,
                needs: of_rows(&rank.needs, rows.clone(), |need| need.row),
                entries: of_rows(&rank.entries, rows.clone(), |entry| entry.row),
                exports: of_rows(&schedule.exports[place], rows.clone(), |export| export.0),
                met: 0,
                sleeps_on: None,
                sleepers: BinaryHeap::new(),
            }));
        }
        let gate = |(&own_missing, &all_missing)| Gate { time: 0, own_missing, all_missing };
        let mut walk = Self {
            schedule,
            awake: (0..lanes.len() as u32).collect(),
            lanes,
            first_lanes,
            starts: ranks.own().iter().map(|rank| vec![0; rank.start.len()]).collect(),
            gates: schedule.own_inputs.iter().zip(&schedule.all_inputs).map(gate).collect(),
            heard: FxHashMap::default(),
            sleepers: FxHashMap::default(),
            news: vec![Vec::new(); ranks.team.size],
            sleeping: None,
        };
        for index in 0..walk.lanes.len() {
            let Lane { rank, at, .. } = walk.lanes[index];
            walk.begin(index, rank.times(at.row).start);
        }
        walk
    }

    pub fn finish(mut self, timing: &mut impl Timing) -> Walked {
        let team = self.schedule.run.team();
        loop {
            while let Some(lane) = self.awake.pop_front() {
                self.look_ahead(timing);
                self.advance(lane as usize, timing, false);
            }
            let has_news = self.news.iter().any(|news| !news.is_empty());
            let sent = self.news.iter_mut().map(|news| (has_news, std::mem::take(news))).collect();
            let received = team.swap(sent);
            if received.iter().any(|(has_news, _)| *has_news) {
                received.into_iter().flat_map(|(_, news)| news).for_each(|news| self.hear(news));
                continue;
            }
            let had_cycles = self.sleeping.is_some();
            let own = self.first_sleeper();
            match team.gather(Vec::from_iter(own)).into_iter().min() {
                None => return Walked { starts: self.starts, had_cycles },
                Some(first) if Some(first) == own => self.advance(first.2 as usize, timing, true),
                Some(_) => {}
            }
        }
    }

    /// Each step fetches what the next one reads, for lanes whose turn is near.
    #[inline]
    fn look_ahead(&self, timing: &impl Timing) {
        let ahead = |turns: usize| self.awake.get(turns).map(|&lane| lane as usize);
        if let Some(lane) = ahead(12) {
            prefetch(&self.lanes, lane);
            prefetch(&self.lanes, lane + 1);
        }
        if let Some(lane) = ahead(8).map(|lane| &self.lanes[lane]) {
            lane.rank.prefetch_columns();
            prefetch(&self.starts, lane.place);
        }
        if let Some(lane) = ahead(4).map(|lane| &self.lanes[lane]) {
            for row in [lane.at.row, lane.at.row + 8] {
                lane.rank.prefetch_row(row);
                prefetch(&self.starts[lane.place], row as usize);
                timing.prefetch(CallRef { row, ..lane.at });
            }
            [0, 3].into_iter().for_each(|index| prefetch(lane.needs, index));
            [0, 2, 4].into_iter().for_each(|index| prefetch(&lane.rank.signatures, index));
            prefetch(lane.entries, 1);
        }
    }

    fn first_sleeper(&mut self) -> Option<(Ns, CallRef, u32)> {
        let lanes = &self.lanes;
        let sleeping = self.sleeping.get_or_insert_with(|| {
            let asleep = lanes.iter().zip(0..).filter(|(lane, _)| lane.sleeps_on.is_some());
            asleep.map(|(lane, index)| Reverse((lane.rank.times(lane.at.row).end, lane.at, index))).collect()
        });
        while sleeping.peek().is_some_and(|Reverse((_, call, lane))| lanes[*lane as usize].at != *call) {
            sleeping.pop();
        }
        sleeping.peek().map(|first| first.0)
    }

    /// The lane of one of this process's calls.
    #[inline(always)]
    fn lane_of(&self, call: CallRef) -> Option<usize> {
        let first = self.first_lanes[self.schedule.run.ranks.place(call.rank)?] as usize;
        let is_first = call.row < self.lanes[first].end_row;
        Some(if is_first { first } else { first + self.lanes[first].rank.thread_of(call.row) })
    }

    #[inline(always)]
    fn time_of(&self, source: Source) -> Option<Ns> {
        if let Some(gate) = source.gate() {
            return (self.gates[gate].all_missing == 0).then_some(self.gates[gate].time);
        }
        let call = source.call()?;
        match self.lane_of(call).map(|lane| &self.lanes[lane]) {
            Some(lane) => (lane.at.row >= call.row).then(|| self.starts[lane.place][call.row as usize]),
            None => self.heard.get(&source).copied(),
        }
    }

    /// Runs a lane until it must sleep. With `is_forced`, its first call ends whatever it needs.
    fn advance(&mut self, index: usize, timing: &mut impl Timing, mut is_forced: bool) {
        let Lane { rank, place, mut at, end_row, needs: mut rest, mut met, .. } = self.lanes[index];
        let mut start = self.starts[place][at.row as usize];
        let blocker = 'rows: loop {
            while let Some(need) = rest.get(met).filter(|need| need.row == at.row) {
                if !is_forced && (self.schedule.follows)(need) && self.time_of(need.source).is_none() {
                    break 'rows Some(need.source);
                }
                met += 1;
            }
            let needs;
            ((needs, rest), met, is_forced) = (rest.split_at(met), 0, false);
            let end = timing.end(rank, at, start, needs, |source| self.time_of(source).unwrap_or(0));
            at.row += 1;
            self.lanes[index].at = at;
            if at.row == end_row {
                break None;
            }
            let measured = rank.start[at.row as usize] - rank.end[at.row as usize - 1];
            start = end.saturating_add(timing.gap(rank, at, measured, end));
            self.begin(index, start);
        };
        let lane = &mut self.lanes[index];
        (lane.needs, lane.met, lane.sleeps_on) = (rest, met, blocker);
        while let Some(&Reverse((row, sleeper))) = self.lanes[index].sleepers.peek().filter(|first| first.0.0 <= at.row)
        {
            self.lanes[index].sleepers.pop();
            self.wake(sleeper, CallRef { row, ..at }.into());
        }
        let Some(source) = blocker else { return };
        match source.call().and_then(|call| Some((self.lane_of(call)?, call.row))) {
            Some((other, row)) => self.lanes[other].sleepers.push(Reverse((row, index as u32))),
            None => self.sleepers.entry(source).or_default().push(index as u32),
        }
        self.sleeping.iter_mut().for_each(|all| all.push(Reverse((rank.times(at.row).end, at, index as u32))));
    }

    /// Gives a lane's call its start, and tells the gates and processes that need it.
    #[inline(always)]
    fn begin(&mut self, index: usize, start: Ns) {
        let lane = &mut self.lanes[index];
        let at = lane.at;
        self.starts[lane.place][at.row as usize] = start;
        while let Some((&(_, process), rest)) = lane.exports.split_first().filter(|(export, _)| export.0 == at.row) {
            lane.exports = rest;
            self.news[process as usize].push((at.into(), start, 1));
        }
        while let Some((entry, rest)) = self.lanes[index].entries.split_first().filter(|(entry, _)| entry.row == at.row)
        {
            self.lanes[index].entries = rest;
            self.feed(entry.gate as usize, start, 1);
            let gate = &mut self.gates[entry.gate as usize];
            gate.own_missing -= 1;
            if gate.own_missing == 0 {
                let news = (Source::of_gate(entry.gate), gate.time, self.schedule.own_inputs[entry.gate as usize]);
                self.schedule.run.team().others().for_each(|process| self.news[process].push(news));
            }
        }
    }

    fn hear(&mut self, (source, time, calls): News) {
        match source.gate() {
            Some(gate) => self.feed(gate, time, calls),
            None => {
                self.heard.insert(source, time);
                self.wake_all(source);
            }
        }
    }

    #[inline]
    fn feed(&mut self, mut index: usize, mut time: Ns, mut inputs: u32) {
        loop {
            let gate = &mut self.gates[index];
            (gate.time, gate.all_missing) = (gate.time.max(time), gate.all_missing - inputs);
            if gate.all_missing > 0 {
                return;
            }
            time = gate.time;
            self.wake_all(Source::of_gate(index as u32));
            (index, inputs) = (index + 1, 1);
            if self.schedule.run.is_chained.get(index) != Some(&true) {
                return;
            }
        }
    }

    fn wake_all(&mut self, source: Source) {
        let mut lanes = self.sleepers.remove(&source).unwrap_or_default();
        // Neighbours lie together in memory, and mostly need each other.
        lanes.sort();
        lanes.into_iter().for_each(|lane| self.wake(lane, source));
    }

    /// Unless it was forced on meanwhile.
    #[inline]
    fn wake(&mut self, lane: u32, source: Source) {
        if self.lanes[lane as usize].sleeps_on.take_if(|awaited| *awaited == source).is_some() {
            self.awake.push_back(lane);
        }
    }
}
