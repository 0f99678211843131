//! A network, as a replay needs it.

use std::sync::Arc;

use rankscope_format::Collective;
use rankscope_model::Ns;

use crate::machine_profile::{Link, MachineProfile};

#[derive(Clone, Debug, PartialEq)]
pub enum Network {
    Linear { latency_ns: f64, ns_per_byte: f64 },
    Measured(Arc<MachineProfile>),
}

/// The link for two ranks. A machine that was measured with a rank on each host has only the one between hosts.
pub(super) fn link_of(machine: &MachineProfile, crosses_hosts: bool) -> &Link {
    machine.link(crosses_hosts).or(machine.link(!crosses_hosts)).expect("a machine profile has a link")
}

/// How many messages in a row a collective takes, with the usual tree algorithms.
pub(super) fn steps(kind: Collective, members: usize) -> u32 {
    match kind {
        Collective::NeighbourAllgather | Collective::NeighbourAlltoall => 1,
        _ => members.next_power_of_two().ilog2(),
    }
}

impl Network {
    pub const IDEAL: Self = Self::Linear { latency_ns: 0.0, ns_per_byte: 0.0 };

    #[inline]
    pub fn is_ideal(&self) -> bool {
        matches!(self, Self::Linear { latency_ns: 0.0, ns_per_byte: 0.0 })
    }

    /// From a send's entry to its receive's return, when the receiver is ready.
    pub fn message_ns(&self, bytes: u64, crosses_hosts: bool) -> Ns {
        Ns::from_f64(match self {
            Self::Linear { latency_ns, ns_per_byte } => latency_ns + bytes as f64 * ns_per_byte,
            Self::Measured(machine) => {
                (1e9 * link_of(machine, crosses_hosts).seconds(bytes, |size| size.loop_average_s)).round()
            }
        })
    }

    /// From the last entry that a member needs to its return: as measured, or else with the usual tree algorithms.
    /// `bytes` is the larger of what the member sends and receives.
    pub fn collective_ns(&self, kind: Collective, members: usize, bytes: u64, crosses_hosts: bool) -> Ns {
        if let Self::Measured(machine) = self
            && (crosses_hosts || machine.on_host.is_none()) == (machine.hosts.len() > 1)
            && let Some(seconds) = machine.collective_s(kind, members, bytes)
        {
            return Ns::from_f64((1e9 * seconds).round());
        }
        let steps = f64::from(steps(kind, members));
        let volume = if kind == Collective::Allreduce { steps.min(2.0) } else { 1.0 };
        let [latency, whole] = [0, bytes].map(|bytes| self.message_ns(bytes, crosses_hosts).as_f64());
        Ns::from_f64(steps * latency + volume * (whole - latency).max(0.0))
    }
}
