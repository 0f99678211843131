//! Matching by order, where calls may have been lost.
//!
//! Whatever precedes the first loss is counted from the start. Whatever follows the last is counted from the
//! end, provided that every rank involved ran to its end. What lies between is unknown. If the job did not end, ranks
//! that only paused are assumed to have resumed at the same point of the program, with no message under way.

use rankscope_model::{Rank, Resumed, Row};
use serde::{Deserialize, Serialize};

/// Where an operation lies, relative to its rank's lost calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    Among,
    After,
}

#[inline]
fn side(rank: &Rank, row: Row) -> Side {
    match &rank.lost_calls {
        None => Side::Before,
        Some(lost_calls) if rank.start[row] < lost_calls.start => Side::Before,
        Some(lost_calls) if rank.start[row] >= lost_calls.end => Side::After,
        Some(_) => Side::Among,
    }
}

/// The rows of all threads that precede the first loss, in the order entered.
pub fn sound_rows_by_time(rank: &Rank) -> Vec<Row> {
    let mut rows: Vec<Row> = rank.rows().filter(|&row| side(rank, row) == Side::Before).collect();
    rows.sort_by_key(|&row| rank.times(row).start);
    rows
}

/// How many operations a rank has on a channel: in all, before its lost calls and after them.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub all: u32,
    before: u32,
    after: u32,
}

impl Counts {
    pub fn absorb(&mut self, other: Self) {
        *self = Self { all: self.all + other.all, before: self.before + other.before, after: self.after + other.after };
    }

    #[inline]
    pub fn add(&mut self, rank: &Rank, row: Row) {
        let side = side(rank, row);
        self.all += 1;
        self.before += u32::from(side == Side::Before);
        self.after += u32::from(side == Side::After || rank.lost_calls.is_none());
    }
}

/// What some of the ranks on a channel have in common.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ChannelCounts {
    fewest: u32,
    pub most: u32,
    before: u32,
    after: u32,
    /// One lost nothing, or only what the application left out, and messages are not meant to cross a pause.
    is_trusted: bool,
    /// How many each had when it last resumed, if all lost nothing but pauses and had equally many.
    at_resumption: Option<u32>,
    all_reached_end: bool,
}

/// How many operations match counting from the start, and how many counting from the end.
#[derive(Clone, Copy)]
pub struct Matchable {
    pub first: u32,
    pub last: u32,
}

impl ChannelCounts {
    pub fn of_messages(rank: &Rank, counts: Counts) -> Self {
        Self::one(rank, counts, rank.resumed == Resumed::InStep)
    }

    pub fn of_collectives(rank: &Rank, counts: Counts) -> Self {
        Self::one(rank, counts, rank.resumed != Resumed::OutOfStep)
    }

    fn one(rank: &Rank, Counts { all, before, after }: Counts, is_in_step: bool) -> Self {
        let reached_end = rank.has_recorded_its_end();
        let is_trusted = reached_end && (rank.lost_calls.is_none() || rank.is_only_paused);
        let at_resumption = (rank.is_only_paused && is_in_step).then_some(all - after);
        let after = if reached_end { after } else { 0 };
        Self { fewest: all, most: all, before, after, is_trusted, at_resumption, all_reached_end: reached_end }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            fewest: self.fewest.min(other.fewest),
            most: self.most.max(other.most),
            before: self.before.min(other.before),
            after: self.after.min(other.after),
            is_trusted: self.is_trusted || other.is_trusted,
            at_resumption: self.at_resumption.filter(|_| self.at_resumption == other.at_resumption),
            all_reached_end: self.all_reached_end && other.all_reached_end,
        }
    }

    /// Whether all were in step after their pauses, and differ only in how far they got before the job ended.
    pub fn are_in_step(self) -> bool {
        self.at_resumption.is_some() && !self.all_reached_end
    }

    pub fn matchable(self) -> Matchable {
        // If everyone has as many as a rank that lost nothing, then nobody lost any.
        if (self.is_trusted && self.fewest == self.most) || self.are_in_step() {
            return Matchable { first: self.fewest, last: 0 };
        }
        Matchable { first: self.before, last: self.after.min(self.fewest - self.before) }
    }
}

impl Matchable {
    /// Where the `nth` of `own` operations lies among another rank's `theirs`.
    #[inline]
    pub fn counterpart(self, nth: u32, own: u32, theirs: u32) -> Option<u32> {
        if nth < self.first { Some(nth) } else { (own - nth <= self.last).then(|| theirs - (own - nth)) }
    }
}
