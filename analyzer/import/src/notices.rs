//! Turns how each rank ended, and what its tracer noticed, into anomalies.

use rankscope_format::record::{Notice, Shortage};
use rankscope_model::{Anomalies, Anomaly, Detail, Ending, RankMetadata, Ranks, WorldRank};

pub fn anomalies(ranks: &Ranks, clocks: usize) -> Anomalies {
    let mut anomalies = Anomalies::default();
    for (rank, number) in ranks.all_metadata().zip(WorldRank::in_order()) {
        anomalies.add(Anomaly::Paused, number, (!rank.pauses.is_empty()).into());
        anomalies.add(Anomaly::UnwrittenEnd, number, (rank.is_behind && rank.ending == Ending::Open).into());
        match rank.ending {
            Ending::Open => anomalies.add(Anomaly::Unfinished, number, 1),
            Ending::Stopped => anomalies.add(Anomaly::TracingStopped, number, 1),
            Ending::Truncated => anomalies.add(Anomaly::Truncated, number, 1),
            Ending::Missing | Ending::Finalized => {}
        }
        add_shortage(&mut anomalies, rank, number);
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
                Notice::ManyThreads(threads) => (Anomaly::MissedSamples, 1, Some(Detail::Threads(*threads))),
                Notice::ShortStackCopies => (Anomaly::ShortStacks, 1, None),
                Notice::UnknownInterpreter(name) => {
                    (Anomaly::UnknownInterpreter, 1, Some(Detail::Interpreter(name.clone())))
                }
                _ => continue,
            };
            anomalies.add(anomaly, number, count);
            detail.into_iter().for_each(|detail| anomalies.explain(anomaly, detail));
        }
    }
    anomalies
}

fn add_shortage(anomalies: &mut Anomalies, rank: &RankMetadata, number: WorldRank) {
    if rank.totals.is_empty() {
        return;
    }
    let shortage = |notice: &Notice| if let Notice::EventsEnded(shortage) = notice { Some(*shortage) } else { None };
    match rank.notices.iter().rev().find_map(shortage) {
        None | Some(Shortage::SizeLimit) => anomalies.add(Anomaly::SizeLimit, number, 1),
        Some(Shortage::SlowStorage) => anomalies.add(Anomaly::SlowStorage, number, 1),
        Some(shortage) => {
            anomalies.add(Anomaly::NoRoom, number, 1);
            anomalies.explain(Anomaly::NoRoom, Detail::Shortage(shortage));
        }
    }
}
