//! Findings about the program's own code: serial sections, blocked time and threads.

use rankscope_analysis::findings::{BoundThreads, Culprit, Finding, FindingKind, IdleThreads, SerialSection};
use rankscope_analysis::location::Location;
use rankscope_analysis::sampled::{CodeKind, Spot};
use rankscope_graph::Run;

use super::{Wording, amount, felt, gain};
use crate::units::{self, counted, duration, percent};
use crate::{describe, stacks};

const LESS_IO: &str = "writing or syncing less often, in larger pieces, or to a faster file system";
const LESS_SLEEP: &str = "waiting for the event itself in place of sleeping, or sleeping for less";
const LESS_LOCKING: &str = "holding the lock for less, or giving each thread or rank its own data";
const FEWER_CHILDREN: &str = "doing that work in the program itself, or letting the child run in the background";
const LESS_KERNEL: &str = "reusing memory in place of allocating it anew, and making fewer system calls";

pub fn shared(run: &Run, finding: &Finding, spot: Spot) -> Wording {
    let (subject, remedy) = match finding.kind {
        FindingKind::SlowIo => ("Input and output outside MPI take", LESS_IO),
        FindingKind::Sleeping => ("Sleeping takes", LESS_SLEEP),
        FindingKind::Locks => ("Waiting for locks takes", LESS_LOCKING),
        FindingKind::ChildProcesses => ("Waiting for child processes takes", FEWER_CHILDREN),
        FindingKind::Pickling => (
            "Pickling Python objects for MPI takes",
            "passing NumPy arrays to the upper-case methods, such as Allreduce in place of allreduce",
        ),
        _ => ("Page faults and system calls take", LESS_KERNEL),
    };
    let evidence = match finding.kind {
        FindingKind::Pickling => {
            format!("{} spends that time in mpi4py, outside MPI", describe::location(&finding.cause.location))
        }
        _ => stacks::spot(run, spot),
    };
    Wording {
        title: format!("{subject} {}", amount(run, finding)),
        evidence,
        felt: units::ranks(&finding.cause.ranks),
        remedy,
    }
}

pub fn serial_section(run: &Run, finding: &Finding, section: &SerialSection) -> Wording {
    let Culprit { ranks, location, .. } = &finding.cause;
    let (who, share) = (units::ranks(ranks), percent(section.time_s / finding.prediction.measured_s));
    let others = if run.ranks.traced().count() == 2 { "the other waits" } else { "the others wait" };
    let works = if ranks.len() == 1 { "works" } else { "work" };
    let doing = stacks::doing(run, section.spot).map_or(String::new(), |doing| format!("; it is {doing}"));
    Wording {
        title: format!(
            "{} {works} alone for {share} of the run ({}), while {others}",
            units::capitalised(&who),
            duration(section.time_s)
        ),
        evidence: format!("{} runs only on {who}{doing}", describe::location(location)),
        felt: felt(run, &section.felt),
        remedy: match section.kind {
            CodeKind::Io => "doing that I/O less often, in the background, or from all ranks at once",
            CodeKind::Sleep => LESS_SLEEP,
            CodeKind::Lock | CodeKind::OtherThreads => LESS_LOCKING,
            CodeKind::Child => FEWER_CHILDREN,
            CodeKind::Kernel => LESS_KERNEL,
            CodeKind::Computing | CodeKind::Binding => "dividing that work among the ranks, or doing it less often",
        },
    }
}

/// Both predictions, the finding's own first.
pub fn section_predictions(run: &Run, section: &SerialSection) -> String {
    let root = Location::from(&run.places[section.root as usize]);
    let what = match root.function {
        _ if section.is_line => "that line".into(),
        Some(function) if run.function_at(section.root) != run.function_at(section.spot.place) => {
            units::shortened(&function)
        }
        _ => "it".into(),
    };
    let [divided, removed] = [(String::from("divided"), section.divided), (format!("without {what}"), section.removed)];
    let [(first, own), (second, other)] =
        if section.kind == CodeKind::Computing { [divided, removed] } else { [removed, divided] };
    format!(
        "{first}, replay predicts {}; {second}, {} (gains {})",
        gain(own),
        duration(other.predicted_s),
        percent(other.gain().max(0.0))
    )
}

pub fn idle_threads(run: &Run, finding: &Finding, &IdleThreads { threads, busy, spinning }: &IdleThreads) -> Wording {
    let Culprit { ranks, location, .. } = &finding.cause;
    Wording {
        title: format!("Threads stand idle: {} is lost while one of them works", amount(run, finding)),
        evidence: format!("{} runs mostly on one of {threads} threads", describe::location(location)),
        felt: format!(
            "{}, whose threads are {} busy and {} spinning",
            units::ranks(ranks),
            percent(busy),
            percent(spinning)
        ),
        remedy: "sharing that work among the threads, or running more ranks with fewer threads",
    }
}

pub fn bound_threads(run: &Run, finding: &Finding, &BoundThreads { threads, cpus, usable }: &BoundThreads) -> Wording {
    let Culprit { ranks, location, .. } = &finding.cause;
    Wording {
        title: format!("Threads take turns on too few cores: {} is lost", amount(run, finding)),
        evidence: format!(
            "the binding holds {threads} threads on {}, where the host has {usable} for them; they run {}",
            counted(cpus.into(), "CPU"),
            describe::location(location)
        ),
        felt: units::ranks(ranks),
        remedy: "binding each rank to a core for each thread, as with mpirun --bind-to none or srun --cpus-per-task",
    }
}
