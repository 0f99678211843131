//! Names for sites, scopes and the clock.

use rankscope_graph::ClockReport;
use rankscope_model::{Scope, Trace};

use crate::causes::Activity;
use crate::units;

pub trait Describe {
    /// As in "MPI_Recv in halo (halo.c:41)".
    fn describe_site(&self, site: u32) -> String;
    fn describe_activity(&self, activity: Activity) -> String;
    /// The scope's name, or else how it was made.
    fn describe_scope(&self, scope: u32) -> String;
}

impl Describe for Trace {
    fn describe_site(&self, site: u32) -> String {
        let name = self.function(site).name();
        self.caller(site).map_or(name.into(), |caller| format!("{name} in {caller}"))
    }

    fn describe_activity(&self, activity: Activity) -> String {
        format!(
            "{}{}",
            if activity.is_computation() { "the code before " } else { "" },
            self.describe_site(activity.site())
        )
    }

    fn describe_scope(&self, scope: u32) -> String {
        match &self.scopes[scope as usize] {
            Scope { name, .. } if !name.is_empty() => name.clone(),
            Scope { site: 0, .. } => format!("unnamed #{scope}"),
            Scope { site, .. } => format!("from {}", self.describe_site(*site)),
        }
    }
}

pub fn clock(clock: &ClockReport) -> String {
    let mut text = match (clock.clocks, clock.error_bound_s) {
        (1, _) => "all ranks read one clock".into(),
        (clocks, Some(bound)) => format!("{clocks} clocks, aligned to within {}", units::duration(bound)),
        (clocks, None) => format!("{clocks} clocks, not all of which could be aligned"),
    };
    if clock.violations_before_repair > 0 {
        let calls = units::counted(clock.violations_before_repair, "call");
        text += &format!("; {calls} moved by up to {}, ", units::duration(clock.largest_repair_s));
        text += &match clock.violations_after_repair {
            0 => "so that nothing arrives before it was sent".into(),
            left => format!("which leaves {} in an impossible order", units::counted(left, "call")),
        };
    }
    if clock.uncertain_wait_s > 0.0 {
        text += &format!("; {} of waits are within the error, and left out", units::duration(clock.uncertain_wait_s));
    }
    text
}
