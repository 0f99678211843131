//! What each anomaly means for the user.

use rankscope_format::record::Shortage;
use rankscope_import::Packed;
use rankscope_model::{Anomalies, Anomaly, Detail, SiteId, Tally, Trace, WorldRank, seconds};
use serde::Serialize;

use crate::{describe, units};

#[derive(Clone, Debug, Serialize)]
pub struct WarningText {
    pub name: Anomaly,
    pub message: String,
    pub count: u64,
}

impl WarningText {
    /// Whether the verdict's part on the state of the job says the same.
    pub fn is_said_by_verdict(&self) -> bool {
        self.name == Anomaly::Unfinished
    }

    /// Whether `status` says the same, in more detail.
    pub fn is_said_by_status(&self) -> bool {
        use Anomaly::*;
        matches!(
            self.name,
            Unfinished | UnmatchedSends | UncompletedRequests | UnmatchedCollectives | MismatchedCollectives
        )
    }
}

/// Those that are known without a summary.
pub fn of_trace(trace: &Trace) -> Vec<WarningText> {
    all(trace, &trace.anomalies)
}

pub fn all(trace: &Trace, anomalies: &Anomalies) -> Vec<WarningText> {
    let warning = |(name, tally): (Anomaly, &Tally)| WarningText {
        name,
        message: message(trace, name, tally),
        count: tally.count.max(1),
    };
    anomalies.iter().map(warning).collect()
}

fn phrase(trace: &Trace, detail: &Detail) -> String {
    match *detail {
        Detail::ReadError(ref text) | Detail::Binary(ref text) | Detail::Interpreter(ref text) => text.clone(),
        Detail::Shortage(Shortage::LowFreeSpace) => "free space ran low".into(),
        Detail::Shortage(Shortage::DiskFull) => "the disk or the quota was full, and room was given back".into(),
        Detail::Shortage(_) => "a trace takes at most a quarter of the free space".into(),
        Detail::Launched { ref variable, processes } => format!("{variable}={processes}"),
        Detail::Duration(time) => units::duration(seconds(time)),
        Detail::Share(share) => units::percent(share),
        Detail::Function(function) => function.name().into(),
        Detail::Entered(ref entries) => {
            let entry =
                |&(rank, site): &(WorldRank, SiteId)| format!("rank {rank} called {}", describe::site(trace, site));
            entries.iter().map(entry).collect::<Vec<_>>().join(", and ")
        }
        Detail::Threads(count) => format!("with {count} threads, the blocked ones were looked at less often"),
        Detail::SamplesLost => "the tracer could not collect them in time".into(),
        Detail::SamplingRefused(ref reason) => format!("a thread was refused, with \"{reason}\""),
        Detail::Sharing { users, are_threads, cpus, host } => format!(
            "{} share {} on {}",
            units::counted(users as u64, if are_threads { "thread" } else { "rank" }),
            units::counted(cpus as u64, "CPU"),
            trace.job.hosts[host as usize]
        ),
        Detail::Transfers { site, time_s, machine_s } => {
            let (took, needed) = (units::duration(time_s), units::duration(machine_s));
            format!("most of all from {}: {took} in place of {needed}", describe::site(trace, site))
        }
    }
}

fn message(trace: &Trace, anomaly: Anomaly, Tally { count, ranks, detail }: &Tally) -> String {
    const ONLY_TOTALS: &str = "Totals per function cover the whole run; everything else covers the time before that.";
    use Anomaly::*;
    let mut ranks = ranks.clone();
    ranks.sort_unstable();
    ranks.dedup();
    let ranks = units::ranks(&ranks);
    // Anonymising takes away only a reader's error, which may hold paths.
    let detail = detail.as_ref().map_or("the file could not be read".into(), |detail| phrase(trace, detail));
    let some = |noun| units::counted(*count, noun);
    match anomaly {
        MissingRanks => format!(
            "There is no file for {ranks}, so waits for them are unknown. Preload the library on every rank, \
             or copy the other hosts' files into this folder."
        ),
        SlowTransfers => format!(
            "{} took far longer than this machine needs, {detail}. Look for other traffic on the network, \
             data that is not contiguous, or a sender that computes before it completes the send.",
            some("message")
        ),
        UnreadableRanks => format!("The analysis leaves out {ranks}: {detail}."),
        Unfinished => format!(
            "MPI_Finalize has not returned on {ranks}: the job is running, or ended early. \
             `trace-analyze status` shows where each rank is."
        ),
        TracingStopped => format!(
            "Tracing stopped early on {ranks}, for the reason given on the job's stderr; later time is left out."
        ),
        Truncated => {
            format!("The end of the trace of {ranks} is missing. Copy the whole folder again, with any .live files.")
        }
        DamagedBlocks => format!(
            "{} could not be read on {ranks}. Their calls are missing, and messages near them stay unmatched. Copy the trace again.",
            some("damaged block")
        ),
        SizeLimit => format!("Events stopped at RANKSCOPE_MAX_SIZE on {ranks}. {ONLY_TOTALS}"),
        NoRoom => format!("Events stopped on {ranks}: {detail}. {ONLY_TOTALS} For more, use a folder with more room."),
        SlowStorage => format!(
            "Events stopped on {ranks}, because the trace's file system could not keep up. {ONLY_TOTALS} \
             For more, use a faster or a node-local folder."
        ),
        UnwrittenEnd => format!(
            "The trace may lack the last 0.2 s of {ranks}, or more if storage was slow. \
             Only a folder on a local ext4, XFS or tmpfs is sure to hold the very last call."
        ),
        WrongLauncher => format!(
            "This rank is alone in MPI_COMM_WORLD, although its launcher started more ({detail}), so each process did \
             the whole work by itself. Use the launcher of the MPI that the program was built with, or srun's --mpi option."
        ),
        Suspended => {
            format!("The job was suspended for {detail}. That time is cut out, except from calls kept only as totals.")
        }
        RanksSuspended => format!(
            "A signal or a debugger stopped {ranks} while others ran. The analysis covers the time in which all ranks ran."
        ),
        RollCallFailed => format!(
            "The clocks of {ranks} were not measured at start-up, and are aligned from the application's messages alone. \
             Either a rank began with MPI_Session_init, or not all were traced into one folder that answered in time."
        ),
        MissedSamples => format!("Samples are missing on {ranks}: {detail}. Time by function is less exact there."),
        ShortStacks => format!(
            "Most sampled stacks are cut on {ranks}, for want of locked memory. Raise `ulimit -l` to 512 kB for each busy thread."
        ),
        UnknownInterpreter => format!(
            "The frames of {detail} cannot be read, so {ranks} show the interpreter's C functions. \
             Use CPython 3.9 to 3.14 with its global lock, or mark regions."
        ),
        Saturated => "A count of calls, bytes or nanoseconds is too large to hold, so some sums are too low.".into(),
        TracerOverhead => format!(
            "The tracer's own pauses, with the waiting that they cause, take {detail} of the run. They are shown apart, \
             and charged to no code. Most come from new call paths and communicators, so a longer run may dilute them."
        ),
        Paused => format!(
            "MPI_Pcontrol paused recording on {ranks}. The analysis covers the time in which all ranks recorded."
        ),
        IncompleteImport => format!(
            "The OTF2 trace does not say whom {} on {ranks} communicated with, first in {detail}. Their waits are \
             missing, and other messages between the same ranks may be paired wrongly. Record with `trace-analyze run`.",
            some("call")
        ),
        Oversubscribed => format!(
            "{detail}, so they take turns. Waiting for a processor is not charged to any code. For true timings, give each a core."
        ),
        SharedCores => format!(
            "The binding puts {ranks} on the same cores: {detail}, which has more. Waiting for a processor is not charged to any code. \
             Bind each rank to its own core."
        ),
        OutsideLoad => format!(
            "Other processes kept {ranks} from running for up to {detail} of the time. That is not charged to any code. \
             Run again on an idle host, or move that load."
        ),
        UnknownCommunicators => format!(
            "{} on {ranks} used a communicator that the trace does not define, and stay unmatched.",
            some("operation")
        ),
        UnknownWildcards => {
            format!("{} on {ranks} had a wildcard and never gave a status, so the sender is unknown.", some("receive"))
        }
        UnmatchedSends => format!("{} from {ranks} had no receive in the trace.", some("message")),
        UnmatchedReceives => format!("{} on {ranks} had no send in the trace.", some("receive")),
        UnmatchedCollectives => format!(
            "{} on {ranks} could not be matched on every member, so waits there are unknown.",
            some("collective call")
        ),
        MismatchedCollectives => {
            format!("Members entered different collectives, or named different roots, at the same point: {detail}.")
        }
        UncompletedRequests => {
            format!("{} on {ranks} never completed; `trace-analyze status` lists them.", some("request"))
        }
        OutsideMessages => format!(
            "{} on {ranks} involved another job, such as a spawned one, which has its own trace.",
            some("transfer")
        ),
        UnalignedClocks => format!(
            "Nothing went both ways between the clock of {ranks} and the others, so it is aligned only at MPI_Init, \
             and waits across it are unknown."
        ),
        ImpossibleOrder => format!(
            "{} returned before what they needed had begun, so some messages are matched wrongly, and waits may be wrong.",
            some("call")
        ),
        ChangedBinaries => format!(
            "{detail} was rebuilt after the run, so its code is not named. Restore it, or point --debug-dir at a copy."
        ),
        MissingBinaries => format!(
            "{detail} is not here, so its code is not named. Analyse the trace once where it ran, or point --debug-dir at a copy."
        ),
    }
}

/// What a new pack lacks.
pub fn of_pack(packed: &Packed) -> Vec<String> {
    let ranks = units::counted(packed.ranks as u64, "rank");
    let of_files = packed.anomalies.iter().filter_map(|(anomaly, tally)| {
        let some = |noun| units::counted(tally.count, noun);
        Some(match (anomaly, &tally.detail) {
            (Anomaly::MissingRanks, _) => {
                format!(
                    "the pack lacks {} of {ranks}. Copy all hosts' files into the folder, and pack again",
                    tally.count
                )
            }
            (_, Some(Detail::ReadError(error))) => {
                format!("the pack has nothing readable for {}: {error}", some("rank"))
            }
            (Anomaly::DamagedBlocks, _) => {
                format!("the pack holds {}. If there is a better copy of the trace, pack that", some("damaged block"))
            }
            _ => return None,
        })
    });
    let of_names = packed.unnamed_binaries.iter().map(|binary| {
        format!(
            "{binary} is gone or was rebuilt, so the pack lacks its names. Pack again where it is, or with --debug-dir"
        )
    });
    of_files.chain(of_names).collect()
}
