//! One-sided synchronisation between pairs: post with start, and complete with wait.

use rankscope_format::Class;
use rankscope_model::{Arguments, CallRef, Certainty, Dependency, Pattern, Peer, Rank, Row, Trace, WorldRank};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::order;

/// The calls in which a rank may wait during one epoch.
#[derive(Clone, Default)]
struct Epoch {
    rows: Vec<Row>,
    peers: Vec<WorldRank>,
}

#[derive(Default)]
struct Epochs {
    /// To each partner: the window, which wait this ends, and the row.
    signals: FxHashMap<WorldRank, Vec<(u32, Pattern, Row)>>,
    /// The same, for the signals that this rank expects, with the rows that may wait.
    expected: Vec<(WorldRank, u32, Pattern, Vec<Row>)>,
}

/// By rank of this process's share.
pub fn epoch_dependencies(run: &Trace) -> Vec<Vec<Dependency>> {
    if !run.sites.iter().any(|site| site.function.class() == Class::Post) {
        return vec![Vec::new(); run.ranks.own().len()];
    }
    let all = run.ranks.map_own(|rank, _| find_epochs(run, rank));
    let (signals, expected): (Vec<_>, Vec<_>) =
        all.into_iter().map(|epochs| (Vec::from_iter(epochs.signals), epochs.expected)).unzip();
    let received = run.ranks.exchange(signals).into_par_iter().zip(expected);
    received
        .map(|(inbox, expected)| {
            let mut dependencies = Vec::new();
            let mut queues: FxHashMap<_, std::collections::VecDeque<Row>> = FxHashMap::default();
            for (sender, batch) in inbox {
                batch.into_iter().for_each(|(window, pattern, row)| {
                    queues.entry((sender, window, pattern)).or_default().push_back(row)
                });
            }
            for (sender, window, pattern, rows) in expected {
                let Some(signal) = queues.get_mut(&(sender, window, pattern)).and_then(|queue| queue.pop_front())
                else {
                    continue;
                };
                let prerequisite = CallRef { rank: sender, row: signal }.into();
                dependencies.extend(rows.into_iter().map(|row| Dependency {
                    row,
                    prerequisite,
                    pattern,
                    certainty: Certainty::Likely,
                    operation: 0,
                }));
            }
            dependencies
        })
        .collect()
}

fn find_epochs(run: &Trace, rank: &Rank) -> Epochs {
    let mut found = Epochs::default();
    let (mut access, mut exposure) = (FxHashMap::<u32, Epoch>::default(), FxHashMap::<u32, Epoch>::default());
    for row in order::sound_rows_by_time(rank) {
        let &Arguments { site, comm, peer, .. } = rank.arguments_of(row);
        let group = || {
            let peers = rank
                .operands_of(row)
                .iter()
                .filter_map(|operand| rank.argument_sets[operand.arguments as usize].peer.rank());
            Epoch { rows: vec![row], peers: peers.collect() }
        };
        match run.class(site) {
            _ if peer == Peer::FAILED || comm == Arguments::NO_COMM => {}
            Class::Post => {
                let epoch = exposure.entry(comm).insert_entry(group());
                epoch
                    .get()
                    .peers
                    .iter()
                    .for_each(|&origin| found.signals.entry(origin).or_default().push((comm, Pattern::LatePost, row)));
            }
            Class::StartAccess => drop(access.insert(comm, group())),
            Class::CompleteAccess => {
                let Some(mut epoch) = access.remove(&comm) else { continue };
                epoch.rows.push(row);
                for &target in &epoch.peers {
                    found.signals.entry(target).or_default().push((comm, Pattern::EarlyWait, row));
                    found.expected.push((target, comm, Pattern::LatePost, epoch.rows.clone()));
                }
            }
            Class::WaitExposure if rank.polls_at(row).is_none() => {
                let origins = exposure.remove(&comm).unwrap_or_default().peers;
                found.expected.extend(origins.into_iter().map(|origin| (origin, comm, Pattern::EarlyWait, vec![row])));
            }
            _ => {}
        }
    }
    found
}
