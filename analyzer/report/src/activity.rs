//! The few things that a thread can be doing, as the report colours them.

use rankscope_format::Class;

use crate::palette::{self, Colour};

/// In the order in which shares are stacked, from the bottom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Waiting,
    Stuck,
    PointToPoint,
    Collective,
    Files,
    OtherMpi,
    Tracer,
    Computing,
}

impl Activity {
    pub const ALL: [Self; 8] = [
        Self::Waiting,
        Self::Stuck,
        Self::PointToPoint,
        Self::Collective,
        Self::Files,
        Self::OtherMpi,
        Self::Tracer,
        Self::Computing,
    ];

    /// What a call does while it is not waiting.
    pub fn of(class: Class) -> Self {
        use Class::*;
        match class {
            Send | Receive | SendReceive | Probe | MatchedReceive | Start | Complete | Inspect => Self::PointToPoint,
            Post | StartAccess | CompleteAccess | WaitExposure | Lock | Unlock | Flush | Access => Self::PointToPoint,
            Collective(_) | Fence => Self::Collective,
            Read | Write | CollectiveRead | CollectiveWrite | CollectiveFile => Self::Files,
            Tracer => Self::Tracer,
            _ => Self::OtherMpi,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            Self::Stuck => "never returned",
            Self::PointToPoint => "point-to-point",
            Self::Collective => "collective",
            Self::Files => "file I/O",
            Self::OtherMpi => "other MPI",
            Self::Tracer => "tracer",
            Self::Computing => "computing",
        }
    }

    pub fn colour(self) -> Colour {
        match self {
            Self::Waiting => palette::WAITING,
            Self::Stuck => palette::STUCK,
            Self::PointToPoint => palette::POINT_TO_POINT,
            Self::Collective => palette::COLLECTIVE,
            Self::Files => palette::FILES,
            Self::OtherMpi => palette::OTHER_MPI,
            Self::Tracer => palette::TRACER,
            Self::Computing => palette::COMPUTING,
        }
    }
}
