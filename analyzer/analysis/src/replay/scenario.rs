//! A what-if question in the user's terms, and the changes that it means for one run.

use std::sync::Arc;

use rankscope_format::{Class, Collective};
use rankscope_graph::Run;
use rankscope_model::{Ns, Place, SiteId};

use super::{Changes, Network, Speedup};
use crate::machine_profile::MachineProfile;
use crate::sites::Sites;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub ideal_network: bool,
    /// Either of these alone leaves the other ideal.
    pub latency: Option<Ns>,
    pub bytes_per_s: Option<f64>,
    /// In place of the three above.
    pub machine: Option<Arc<MachineProfile>>,
    pub balance: bool,
    /// A function or `FILE:LINE`, and how many times as fast.
    pub faster: Vec<(String, f64)>,
    /// A function or `FILE:LINE` each; an empty one stands for all.
    pub removed_barriers: Vec<String>,
    pub overlap: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ScenarioError {
    #[error(
        "no code in this trace is at `{0}`. Give a function or FILE:LINE as `trace-analyze summary --details` names it; \
         the line of an MPI call stands for the computation before it"
    )]
    NoSuchCode(String),
    #[error("this trace has no MPI_Barrier{}. `trace-analyze summary --details` lists the calls", if .0.is_empty() { String::new() } else { format!(" at `{}`", .0) })]
    NoSuchBarrier(String),
    #[error(
        "this trace spans several hosts, and the machine was measured on one. Run `trace-analyze bench` on two or more"
    )]
    NoLinkBetweenHosts,
}

fn is_named(place: &Place, name: &str) -> bool {
    match name.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?))) {
        Some((file, line)) => place.line == line && std::path::Path::new(&place.path).ends_with(file),
        None => place.function.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with("::")),
    }
}

impl Scenario {
    /// The questions that need no argument.
    pub fn usual() -> [Self; 4] {
        let none = Self::default;
        [
            Self { balance: true, ..none() },
            Self { ideal_network: true, ..none() },
            Self { overlap: true, ..none() },
            Self { removed_barriers: vec![String::new()], ..none() },
        ]
    }

    pub fn changes(&self, run: &Run) -> Result<Changes, ScenarioError> {
        let sites = || SiteId::up_to(run.sites.len());
        let mut removed = Vec::new();
        for name in &self.removed_barriers {
            let is_there = |site: SiteId| name.is_empty() || run.call_path(site).any(|place| is_named(place, name));
            let barriers: Vec<SiteId> = sites()
                .filter(|&site| run.class(site) == Class::Collective(Collective::Barrier) && is_there(site))
                .collect();
            if barriers.is_empty() {
                return Err(ScenarioError::NoSuchBarrier(name.clone()));
            }
            removed.extend(barriers);
        }
        let mut speedups = Vec::new();
        for (name, factor) in &self.faster {
            let before = speedups.len();
            speedups.extend(Speedup::of_samples(run, |code| is_named(run.sampled_place(code), name), *factor));
            let was_sampled = speedups.len() > before;
            let named =
                sites().filter(|&site| !was_sampled && run.caller(site).is_some_and(|place| is_named(place, name)));
            speedups.extend(named.map(|site| Speedup { site, rank: None, remaining: 1.0 / factor }));
            if speedups.len() == before {
                return Err(ScenarioError::NoSuchCode(name.clone()));
            }
        }
        if run.job.hosts.len() > 1 && self.machine.as_ref().is_some_and(|machine| machine.between_hosts.is_none()) {
            return Err(ScenarioError::NoLinkBetweenHosts);
        }
        let is_linear = self.ideal_network || self.latency.is_some() || self.bytes_per_s.is_some();
        let linear = Network::Linear {
            latency_ns: self.latency.unwrap_or(Ns::ZERO).as_f64(),
            ns_per_byte: self.bytes_per_s.map_or(0.0, |rate| 1e9 / rate),
        };
        let all_if = |wanted| if wanted { Sites::All } else { Sites::None };
        Ok(Changes {
            network: self.machine.clone().map(Network::Measured).or(is_linear.then_some(linear)),
            balanced: all_if(self.balance),
            speedups,
            removed: Sites::of(run, removed),
            overlapped: all_if(self.overlap),
            ..Changes::default()
        })
    }
}
