//! Turns how each rank ended, and what its tracer noticed, into warnings.

use rankscope_format::record::{Notice, Shortage};

use crate::quality::{Anomaly, Quality};
use crate::rank::{Ending, Outline};
use crate::run::Run;
use crate::units;

pub fn warnings(run: &Run) -> Quality {
    let mut quality = Quality::default();
    for (rank, number) in run.ranks.outlines().zip(0..) {
        quality.add(Anomaly::Paused, number, (!rank.pauses.is_empty()).into());
        quality.add(Anomaly::UnwrittenEnd, number, (rank.is_behind && rank.ending == Ending::Open).into());
        match rank.ending {
            Ending::Open => quality.add(Anomaly::Unfinished, number, 1),
            Ending::Stopped => quality.add(Anomaly::TracingStopped, number, 1),
            Ending::Truncated => quality.add(Anomaly::Truncated, number, 1),
            Ending::Missing | Ending::Finalized => {}
        }
        add_shortage(&mut quality, rank, number);
        for notice in &rank.notices {
            let (anomaly, count, detail) = match notice {
                // With one clock there was nothing to measure.
                Notice::RollCallFailed if run.clock.clocks > 1 => (Anomaly::RollCallFailed, 1, String::new()),
                Notice::StartedAlone { variable, launched } => {
                    (Anomaly::WrongLauncher, 1, format!("{variable}={launched}"))
                }
                Notice::SamplesLost(count) => {
                    (Anomaly::MissedSamples, (*count).min(1 << 32), "the tracer could not collect them in time".into())
                }
                Notice::ThreadUnsampled(reason) => {
                    (Anomaly::MissedSamples, 1, format!("a thread was refused, with \"{reason}\"; see `ulimit -l`"))
                }
                _ => continue,
            };
            quality.add(anomaly, number, count);
            quality.explain(anomaly, || detail);
        }
        quality.add(Anomaly::RanksSuspended, number, rank.suspensions.len() as u64);
    }
    if run.suspended > 0 {
        quality.explain(Anomaly::Suspended, || units::duration(units::seconds(run.suspended)));
    }
    quality
}

fn add_shortage(quality: &mut Quality, rank: &Outline, number: u32) {
    if rank.totals.is_empty() {
        return;
    }
    let shortage = |notice: &Notice| if let Notice::EventsEnded(shortage) = notice { Some(*shortage) } else { None };
    let (anomaly, detail) = match rank.notices.iter().rev().find_map(shortage) {
        None | Some(Shortage::SizeLimit) => (Anomaly::SizeLimit, ""),
        Some(Shortage::SlowStorage) => (Anomaly::SlowStorage, ""),
        Some(Shortage::ShareOfDisk) => (Anomaly::NoRoom, "a trace takes at most a quarter of the free space"),
        Some(Shortage::LowFreeSpace) => (Anomaly::NoRoom, "free space ran low"),
        Some(Shortage::DiskFull) => (Anomaly::NoRoom, "the disk or the quota was full, and room was given back"),
    };
    quality.add(anomaly, number, 1);
    quality.explain(anomaly, || detail.into());
}
