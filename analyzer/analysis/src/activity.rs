//! The unit to which time and waiting are charged.

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::SiteId;
use serde::{Deserialize, Serialize};

use crate::location::Location;

/// What a thread does: the calls of a site, or the computation that leads up to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Activity(u32);

impl Activity {
    pub fn call(site: SiteId) -> Self {
        Self(2 * site.0)
    }

    pub fn before(site: SiteId) -> Self {
        Self(2 * site.0 + 1)
    }

    pub fn site(self) -> SiteId {
        SiteId(self.0 / 2)
    }

    pub fn is_computation(self) -> bool {
        self.0 % 2 == 1
    }

    /// By [`index`](Self::index), without end.
    pub(crate) fn in_order() -> impl Iterator<Item = Self> {
        (0..).map(Self)
    }

    /// Below twice the number of sites.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An activity with its function and source location, which needs no run to be read.
#[derive(Clone, Debug, Serialize)]
pub struct LocatedActivity {
    /// The computation before the call, and not the call.
    pub computation: bool,
    pub function: Function,
    pub at: Option<Location>,
}

impl LocatedActivity {
    pub fn new(run: &Run, activity: Activity) -> Self {
        let (function, at) = (run.function(activity.site()), run.caller(activity.site()).map(Location::from));
        Self { computation: activity.is_computation(), function, at }
    }
}
