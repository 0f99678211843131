//! Names for the things that results refer to.

use rankscope_analysis::activity::LocatedActivity;
use rankscope_analysis::location::Location;
use rankscope_analysis::phases::PhaseKind;
use rankscope_format::Function;
use rankscope_graph::ClockReport;
use rankscope_model::{Communicator, SiteId, ThreadState, Trace};

use crate::units;

/// As in "halo (halo.c:41)", or with the module where the source is unknown.
pub fn location(Location { function, file, line, module, .. }: &Location) -> String {
    let function = function.as_deref().unwrap_or_default();
    match (file, line) {
        (None, _) if function.starts_with(module) => function.into(),
        (None, _) => format!("{function} ({module})"),
        (Some(file), None) => format!("{function} ({file})"),
        (Some(file), Some(line)) => format!("{function} ({file}:{line})"),
    }
}

/// As in "MPI_Recv in halo (halo.c:41)".
pub fn call(function: Function, at: Option<&Location>) -> String {
    let name = if function == Function::Unknown { "an MPI call" } else { function.name() };
    at.map_or(name.into(), |at| format!("{name} in {}", location(at)))
}

pub fn site(trace: &Trace, site: SiteId) -> String {
    call(trace.function(site), trace.caller(site).map(Location::from).as_ref())
}

pub fn activity(LocatedActivity { computation, function, at }: &LocatedActivity) -> String {
    format!("{}{}", if *computation { "the code before " } else { "" }, call(*function, at.as_ref()))
}

/// The communicator's name, or else how it was made.
pub fn comm(trace: &Trace, comm: u32) -> String {
    match &trace.comms[comm as usize] {
        Communicator { name, .. } if !name.is_empty() => name.clone(),
        Communicator { site: SiteId::TRACER, .. } => format!("unnamed #{comm}"),
        Communicator { site: made_at, .. } => format!("from {}", site(trace, *made_at)),
    }
}

pub fn state(state: ThreadState) -> &'static str {
    match state {
        ThreadState::Computing => "computing",
        ThreadState::Io => "in I/O",
        ThreadState::Sleep => "sleeping",
        ThreadState::Lock => "on locks",
        ThreadState::Child => "on child processes",
        ThreadState::Kernel => "in the kernel",
        ThreadState::Queued => "without a processor",
        ThreadState::Unknown => "unknown",
    }
}

/// A fault's name and meaning. Linux numbers them alike on x86-64 and aarch64.
pub fn signal(number: i32) -> (&'static str, &'static str) {
    match number {
        4 => ("SIGILL", "an illegal instruction"),
        6 => ("SIGABRT", "an abort"),
        7 => ("SIGBUS", "a bus error"),
        8 => ("SIGFPE", "an arithmetic fault"),
        11 => ("SIGSEGV", "a segmentation fault"),
        _ => ("unknown", "a signal"),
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
