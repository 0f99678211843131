//! Wait states: the part of a call that passed before its partner was ready. `docs/metrics.md` defines each.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::matching::Kind;
use crate::needs::Need;
use crate::run::{CallRef, Ns, Run};
use crate::units::seconds;

macro_rules! patterns {
    ($($variant:ident $name:literal $label:literal,)*) => {
        /// Where two patterns cover the same time in one call, the earlier one here gets it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Pattern { $(#[serde(rename = $name)] $variant,)* }

        impl Pattern {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As in the JSON and the tables.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// As in a sentence.
            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }
        }
    };
}

patterns! {
    LateSender "late_sender" "late sender",
    LateReceiver "late_receiver" "late receiver",
    WaitAtBarrier "wait_at_barrier" "wait at barrier",
    WaitAtNxn "wait_at_nxn" "wait at N×N collective",
    LateBroadcast "late_broadcast" "late broadcast",
    EarlyReduce "early_reduce" "early reduce",
    HeldByLateMember "held_by_late_member" "held by a late member",
    EarlyScan "early_scan" "early scan",
    WaitAtFence "wait_at_fence" "wait at fence",
    LatePost "late_post" "late post",
    EarlyWait "early_wait" "early wait",
    LockContention "lock_contention" "lock contention",
    WaitAtIo "wait_at_io" "wait at collective I/O",
    WaitAtCreate "wait_at_create" "wait at creation",
    WaitAtFree "wait_at_free" "wait at free",
    WaitAtFinalize "wait_at_finalize" "wait at finalize",
    NoProgress "no_progress" "no progress",
}

impl Pattern {
    /// The list that a need's `operation` indexes, where the pattern tells.
    pub(crate) fn kind(self) -> Option<Kind> {
        match self {
            Self::LateSender => Some(Kind::Receive),
            Self::LateReceiver => Some(Kind::Send),
            Self::LatePost | Self::EarlyWait | Self::LockContention | Self::NoProgress => None,
            _ => Some(Kind::Collective),
        }
    }
}

/// Never empty, never beyond its call, and never overlapping another of its thread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub row: u32,
    pub pattern: Pattern,
    /// A late sender, while a message that was sent earlier lay ready and was received later.
    pub wrong_order: bool,
    pub from: Ns,
    pub until: Ns,
    /// The call whose entry ended the wait.
    pub culprit: CallRef,
}

impl Wait {
    pub fn times(&self) -> Range<Ns> {
        self.from..self.until
    }

    pub fn length(&self) -> Ns {
        self.until - self.from
    }
}

pub(crate) fn find(run: &mut Run) {
    let (waits, uncertain): (Vec<_>, Vec<Ns>) = run.ranks.map_own(|_, number| find_on(run, number)).into_iter().unzip();
    run.clock.uncertain_wait_s = run.team().gather(uncertain).into_iter().fold(0.0, |sum, time| sum + seconds(time));
    run.ranks.update(waits, |rank, waits| rank.waits = waits);
}

/// Also returns the time in waits that are shorter than the clock's error.
fn find_on(run: &Run, number: u32) -> (Vec<Wait>, Ns) {
    let rank = &run.ranks[number as usize];
    let (mut waits, mut uncertain) = (Vec::new(), 0);
    let mut latest: Vec<(Pattern, Ns, CallRef)> = Vec::new();
    for needs in rank.needs.chunk_by(|a, b| a.row == b.row) {
        let row = needs[0].row;
        let (first_row, mut cursor) = rank.waiting_from(row);
        latest.clear();
        let entry = |need: &Need| (need.pattern, run.entered(need.source), run.culprit(need.source));
        latest.extend(needs.iter().map(entry).filter(|&(_, entered, _)| entered > cursor));
        latest.sort_unstable_by_key(|&(pattern, entered, _)| (pattern, std::cmp::Reverse(entered)));
        for &(pattern, entered, culprit) in &latest {
            let until = entered.min(rank.times(row).end);
            if pattern == Pattern::NoProgress {
                cursor = cursor.max(run.ranks[culprit.rank as usize].times(culprit.row - 1).end);
            }
            if until <= cursor {
                continue;
            }
            if until - cursor <= run.clock.error_between(rank, run.ranks.outline(culprit.rank)) {
                uncertain += until - cursor;
            } else {
                let in_row = |row: u32| Wait {
                    row,
                    pattern,
                    wrong_order: false,
                    from: cursor.max(rank.times(row).start),
                    until: until.min(rank.times(row).end),
                    culprit,
                };
                waits.extend(
                    rank.spin_rows(first_row..row).chain([row]).map(in_row).filter(|wait| wait.from < wait.until),
                );
            }
            cursor = until;
        }
    }
    waits.shrink_to_fit();
    mark_wrong_order(run, number, &mut waits);
    (waits, uncertain)
}

fn mark_wrong_order(run: &Run, number: u32, waits: &mut [Wait]) {
    let rank = &run.ranks[number as usize];
    if !waits.iter().any(|wait| wait.pattern == Pattern::LateSender) {
        return;
    }
    let mut later_needs = rank.needs.iter().rev().filter(|need| need.pattern == Pattern::LateSender).peekable();
    let (mut earliest_send, mut thread) = (Ns::MAX, usize::MAX);
    for wait in waits.iter_mut().rev().filter(|wait| wait.pattern == Pattern::LateSender) {
        if std::mem::replace(&mut thread, rank.thread_of(wait.row)) != thread {
            earliest_send = Ns::MAX;
        }
        while let Some(need) = later_needs.next_if(|need| need.row > wait.row) {
            if let Some(message) =
                run.message(number, Kind::Receive, need.operation).filter(|_| need.row < rank.threads[thread].end)
            {
                earliest_send = earliest_send.min(run.start(message.sent()));
            }
        }
        wait.wrong_order = earliest_send < wait.from;
    }
}
