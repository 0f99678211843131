//! Turns how each rank ended, and what its tracer noticed, into anomalies.

use rankscope_format::record::{Notice, Shortage};
use rankscope_model::{Anomaly, Detail, Ending, Outline, Quality, Ranks};

pub fn anomalies(ranks: &Ranks, clocks: usize) -> Quality {
    let mut quality = Quality::default();
    for (rank, number) in ranks.outlines().zip(0..) {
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
                Notice::RollCallFailed if clocks > 1 => (Anomaly::RollCallFailed, 1, None),
                Notice::StartedAlone { variable, launched } => (
                    Anomaly::WrongLauncher,
                    1,
                    Some(Detail::Launched { variable: variable.clone(), processes: *launched }),
                ),
                Notice::SamplesLost(count) => {
                    (Anomaly::MissedSamples, (*count).min(1 << 32), Some(Detail::SamplesLost))
                }
                Notice::ThreadUnsampled(reason) => {
                    (Anomaly::MissedSamples, 1, Some(Detail::SamplingRefused(reason.clone())))
                }
                _ => continue,
            };
            quality.add(anomaly, number, count);
            detail.into_iter().for_each(|detail| quality.explain(anomaly, detail));
        }
    }
    quality
}

fn add_shortage(quality: &mut Quality, rank: &Outline, number: u32) {
    if rank.totals.is_empty() {
        return;
    }
    let shortage = |notice: &Notice| if let Notice::EventsEnded(shortage) = notice { Some(*shortage) } else { None };
    match rank.notices.iter().rev().find_map(shortage) {
        None | Some(Shortage::SizeLimit) => quality.add(Anomaly::SizeLimit, number, 1),
        Some(Shortage::SlowStorage) => quality.add(Anomaly::SlowStorage, number, 1),
        Some(shortage) => {
            quality.add(Anomaly::NoRoom, number, 1);
            quality.explain(Anomaly::NoRoom, Detail::Shortage(shortage));
        }
    }
}
