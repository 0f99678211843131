//! The things that a thread can be doing, as the report colours them.

use std::ops::Range;

use rankscope_format::{Class, Function};
use rankscope_model::{Ns, Rank, Row, Rows, ThreadState, Trace};
use rankscope_present::describe;
use serde::Serialize;

use crate::palette::{self, Colour};

/// In the order in which shares are stacked, from the bottom. Those from `Io` on are outside MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Waiting,
    Stuck,
    PointToPoint,
    Collective,
    OtherMpi,
    Tracer,
    MpiIo,
    Io,
    Sleep,
    Lock,
    Child,
    Kernel,
    Queued,
    Unknown,
    Computing,
}

/// What the viewer knows of an activity.
#[derive(Serialize)]
pub struct ActivityEntry {
    label: &'static str,
    colour: &'static str,
}

impl Activity {
    pub const ALL: [Self; 15] = [
        Self::Waiting,
        Self::Stuck,
        Self::PointToPoint,
        Self::Collective,
        Self::OtherMpi,
        Self::Tracer,
        Self::MpiIo,
        Self::Io,
        Self::Sleep,
        Self::Lock,
        Self::Child,
        Self::Kernel,
        Self::Queued,
        Self::Unknown,
        Self::Computing,
    ];

    /// What each site's calls do while they are not waiting.
    pub fn of_sites(trace: &Trace) -> Vec<Self> {
        trace.sites.iter().map(|site| Self::of_call(site.function)).collect()
    }

    /// Visits the parts of some calls in order: their waits, and what lies around those.
    #[inline]
    pub fn in_calls(rank: &Rank, rows: Rows, site_activities: &[Self], mut visit: impl FnMut(Row, Self, Range<Ns>)) {
        let mut waits = rank.waits_of(rows.clone()).iter().peekable();
        for row in rows {
            let (Range { mut start, end }, site) = (rank.times(row), rank.arguments_of(row).site);
            let activity = if rank.is_in_progress(row) { Self::Stuck } else { site_activities[site] };
            while let Some(wait) = waits.next_if(|wait| wait.row == row) {
                visit(row, activity, start..wait.from);
                visit(row, Self::Waiting, wait.from..wait.until);
                start = wait.until;
            }
            visit(row, activity, start..end);
        }
    }

    pub fn of_call(function: Function) -> Self {
        use Class::*;
        match function.class() {
            _ if function.is_io() => Self::MpiIo,
            Send | Receive | SendReceive | Probe | MatchedReceive | Start | Complete | Inspect => Self::PointToPoint,
            Post | StartAccess | CompleteAccess | WaitExposure | Lock | Unlock | Flush | Access => Self::PointToPoint,
            Collective(_) | Fence => Self::Collective,
            Tracer => Self::Tracer,
            _ => Self::OtherMpi,
        }
    }

    pub fn of_state(state: ThreadState) -> Self {
        match state {
            ThreadState::Computing => Self::Computing,
            ThreadState::Io => Self::Io,
            ThreadState::Sleep => Self::Sleep,
            ThreadState::Lock => Self::Lock,
            ThreadState::Child => Self::Child,
            ThreadState::Kernel => Self::Kernel,
            ThreadState::Queued => Self::Queued,
            ThreadState::Unknown => Self::Unknown,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Stuck => "never returned",
            Self::PointToPoint => "point-to-point",
            Self::Collective => "collective",
            Self::OtherMpi => "other MPI",
            Self::Tracer => "tracer",
            Self::MpiIo | Self::Io => describe::state(ThreadState::Io),
            Self::Sleep => describe::state(ThreadState::Sleep),
            Self::Lock => describe::state(ThreadState::Lock),
            Self::Child => describe::state(ThreadState::Child),
            Self::Kernel => describe::state(ThreadState::Kernel),
            Self::Queued => describe::state(ThreadState::Queued),
            Self::Unknown => "outside MPI, state unknown",
            Self::Computing => describe::state(ThreadState::Computing),
        }
    }

    pub fn colour(self) -> Colour {
        match self {
            Self::Waiting => palette::WAITING,
            Self::Stuck => palette::STUCK,
            Self::PointToPoint => palette::POINT_TO_POINT,
            Self::Collective => palette::COLLECTIVE,
            Self::OtherMpi => palette::OTHER_MPI,
            Self::Tracer => palette::TRACER,
            Self::MpiIo | Self::Io => palette::FILES,
            Self::Sleep => palette::SLEEP,
            Self::Lock => palette::LOCK,
            Self::Child => palette::CHILD,
            Self::Kernel => palette::KERNEL,
            Self::Queued => palette::QUEUED,
            Self::Unknown => palette::UNKNOWN,
            Self::Computing => palette::COMPUTING,
        }
    }

    pub fn entries() -> Vec<ActivityEntry> {
        Self::ALL.map(|it| ActivityEntry { label: it.label(), colour: it.colour().name }).into()
    }
}
