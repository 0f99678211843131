//! Which ranks share a host, and who talks to whom.

use rankscope_abi::World;

use crate::gather::{gather, gather_text};

pub struct Hosts {
    pub names: Vec<String>,
    /// By rank; indexes `names`.
    pub of_rank: Vec<usize>,
    /// By host.
    pub ranks: Vec<Vec<usize>>,
    pub is_oversubscribed: bool,
}

/// Pairs that have no rank in common. There is at least one.
pub struct Pairing(pub Vec<[usize; 2]>);

impl Hosts {
    pub fn of(world: &World) -> Self {
        let mut hosts = Self { names: Vec::new(), of_rank: Vec::new(), ranks: Vec::new(), is_oversubscribed: false };
        for (rank, name) in gather_text(world, &rankscope_clock::host_name()).into_iter().enumerate() {
            let host = hosts.names.iter().position(|known| *known == name).unwrap_or_else(|| {
                hosts.names.push(name);
                hosts.ranks.push(Vec::new());
                hosts.names.len() - 1
            });
            hosts.of_rank.push(host);
            hosts.ranks[host].push(rank);
        }
        // SAFETY: `sysconf` only reads a setting.
        let processors = gather(world, &[unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) } as f64]);
        hosts.is_oversubscribed = hosts.ranks.iter().any(|ranks| ranks.len() as f64 > processors[ranks[0]][0]);
        hosts
    }

    pub fn pairs_on_hosts(&self) -> Option<Pairing> {
        Pairing::of(self.ranks.iter().flat_map(|ranks| ranks.as_chunks().0).copied())
    }

    pub fn pairs_between_hosts(&self) -> Option<Pairing> {
        Pairing::of(self.ranks.as_chunks().0.iter().flat_map(|[near, far]| near.iter().zip(far).map(|(&a, &b)| [a, b])))
    }
}

impl Pairing {
    pub fn of(pairs: impl Iterator<Item = [usize; 2]>) -> Option<Self> {
        Some(Self(pairs.collect())).filter(|pairing| !pairing.0.is_empty())
    }

    /// A rank's partner when all pairs talk.
    pub fn partner(&self, rank: usize) -> Option<usize> {
        self.0.iter().find(|pair| pair.contains(&rank)).map(|[a, b]| a + b - rank)
    }

    /// A rank's partner when only the first pair talks.
    pub fn alone(&self, rank: usize) -> Option<usize> {
        self.partner(rank).filter(|_| self.0[0].contains(&rank))
    }
}
