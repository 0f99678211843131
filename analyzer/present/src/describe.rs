//! Names for the things that results refer to.

use rankscope_analysis::activity::LocatedActivity;
use rankscope_analysis::location::Location;
use rankscope_analysis::phases::PhaseKind;
use rankscope_format::Function;
use rankscope_graph::ClockReport;
use rankscope_model::{Scope, Trace};

use crate::units;

/// As in "MPI_Recv in halo (halo.c:41)".
pub fn call(function: Function, at: Option<&Location>) -> String {
    at.map_or(function.name().into(), |at| format!("{} in {}", function.name(), at.text))
}

pub fn site(trace: &Trace, site: u32) -> String {
    call(trace.function(site), trace.caller(site).map(Location::from).as_ref())
}

pub fn activity(LocatedActivity { computation, function, at }: &LocatedActivity) -> String {
    format!("{}{}", if *computation { "the code before " } else { "" }, call(*function, at.as_ref()))
}

/// The scope's name, or else how it was made.
pub fn scope(trace: &Trace, scope: u32) -> String {
    match &trace.scopes[scope as usize] {
        Scope { name, .. } if !name.is_empty() => name.clone(),
        Scope { site: 0, .. } => format!("unnamed #{scope}"),
        Scope { site: made_at, .. } => format!("from {}", site(trace, *made_at)),
    }
}

pub fn phase(trace: &Trace, kind: PhaseKind) -> &str {
    match kind {
        PhaseKind::StartUp => "start-up",
        PhaseKind::MainLoop => "main loop",
        PhaseKind::Ending => "ending",
        PhaseKind::Region(region) => &trace.regions[region as usize].name,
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
