//! Wait states: the part of a call that passed before its partner was ready. `docs/metrics.md` defines each.
//!
//! A new one is a row of the table below, and code in the `graph` crate that makes dependencies with it.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ids::{CallRef, Row};
use crate::operations::Kind::{self, Collective, Receive, Send};
use crate::time::Ns;

/// Why the partner holds a call up.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Partner {
    /// It has yet to enter its own call.
    Late,
    /// It has started its side, and is outside MPI while the transfer needs it there.
    Absent,
}

macro_rules! patterns {
    ($($variant:ident $name:literal $label:literal $partner:ident $kind:expr,)*) => {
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

            /// Whether a started transfer stands still. Only the partner's last stay outside MPI is then waited for,
            /// and a faster network or an overlap removes the wait.
            #[inline]
            pub fn is_stall(self) -> bool {
                match self { $(Self::$variant => Partner::$partner == Partner::Absent,)* }
            }

            /// Whether it is a wait for the other end of a message.
            #[inline]
            pub fn is_for_message(self) -> bool {
                matches!(self.kind(), Some(Send | Receive))
            }

            /// The list that a dependency's `operation` indexes, where the pattern tells.
            #[inline]
            pub fn kind(self) -> Option<Kind> {
                match self { $(Self::$variant => $kind,)* }
            }
        }
    };
}

patterns! {
    LateSender "late_sender" "late sender" Late Some(Receive),
    LateReceiver "late_receiver" "late receiver" Late Some(Send),
    WaitAtBarrier "wait_at_barrier" "wait at barrier" Late Some(Collective),
    WaitAtNxn "wait_at_nxn" "wait at N×N collective" Late Some(Collective),
    LateBroadcast "late_broadcast" "late broadcast" Late Some(Collective),
    EarlyReduce "early_reduce" "early reduce" Late Some(Collective),
    HeldByLateMember "held_by_late_member" "held by a late member" Late Some(Collective),
    EarlyScan "early_scan" "early scan" Late Some(Collective),
    WaitAtFence "wait_at_fence" "wait at fence" Late Some(Collective),
    LatePost "late_post" "late post" Late None,
    EarlyWait "early_wait" "early wait" Late None,
    LockContention "lock_contention" "lock contention" Late None,
    WaitAtIo "wait_at_io" "wait at collective I/O" Late Some(Collective),
    WaitAtCreate "wait_at_create" "wait at creation" Late Some(Collective),
    WaitAtFree "wait_at_free" "wait at free" Late Some(Collective),
    WaitAtFinalize "wait_at_finalize" "wait at finalize" Late Some(Collective),
    NoProgress "no_progress" "no progress" Absent None,
}

/// Never empty, never beyond its call, and never overlapping another of its thread.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub row: Row,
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
