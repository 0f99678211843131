//! Measures what a machine's MPI can do.
//!
//! Every rank runs every step and sees every sample, so all take the same decisions with no master.

mod buffers;
mod collectives;
mod gather;
mod global_clock;
mod harness;
mod hosts;
mod messages;
mod overlap;
mod slow_pairs;
mod statistics;

use rankscope_abi::{Traffic, World};
use rankscope_analysis::machine_profile::{Link, MachineProfile};

pub use self::buffers::Temperature;
use self::harness::Harness;
pub use self::harness::Settings;
use self::hosts::Pairing;

/// Collective over a world of at least two ranks. `progress` is told the share that is done.
pub fn measure(world: &World, settings: &Settings, progress: &dyn Fn(f64)) -> MachineProfile {
    let mut harness = Harness::new(world, settings);
    let pairings = [harness.hosts.pairs_on_hosts(), harness.hosts.pairs_between_hosts()];
    // Two stages for each link, one for the collectives and one for their overlap.
    let stages = 2 * pairings.iter().flatten().count() + 2;
    let mut stages = (0..stages).map(|done| move |share: f64| progress((done as f64 + share) / stages as f64));
    let mut stage = || stages.next().expect("the stages were counted");

    let mut link = |pairing: Pairing| {
        let eager_limit = messages::eager_limit(&mut harness, &pairing);
        let exchange = pairing.alone(world.rank).map(Traffic::ExchangeWith);
        Link {
            eager_limit_bytes: eager_limit as u64,
            sizes: messages::curve(&mut harness, &pairing, eager_limit, &stage()),
            overlap: overlap::by_size(&mut harness, exchange, settings.largest_bytes, &stage()),
        }
    };
    let [on_host, between_hosts] = pairings.map(|pairing| pairing.map(&mut link));
    let collectives = collectives::all(&mut harness, &stage());
    let slow_pairs = slow_pairs::find(&mut harness);
    let last = stage();
    let iallreduce_overlap =
        overlap::by_size(&mut harness, Some(Traffic::Allreduce), settings.largest_bytes, &|share| last(share / 2.0));
    let per_peer = settings.largest_bytes / world.size;
    let ialltoall_overlap =
        overlap::by_size(&mut harness, Some(Traffic::Alltoall), per_peer, &|share| last(0.5 + share / 2.0));
    progress(1.0);
    MachineProfile {
        version: MachineProfile::VERSION,
        mpi: world.mpi.version(),
        ranks: world.size,
        buffers: settings.buffers.name().into(),
        oversubscribed: harness.hosts.is_oversubscribed,
        hosts: harness.hosts.names,
        clock_error_s: harness.clock.finish() / 1e9,
        on_host,
        between_hosts,
        slow_pairs,
        collectives,
        iallreduce_overlap,
        ialltoall_overlap,
    }
}
