//! A what-if question in the user's terms, and the changes that it means for one run.

use std::sync::Arc;

use rankscope_format::{Class, Collective};
use rankscope_graph::Run;
use rankscope_model::{Code, Ns, Place, SiteId};

use super::{Balance, Changes, Network, Speedup};
use crate::machine_profile::MachineProfile;
use crate::sites::Sites;
use crate::window::Window;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scenario {
    pub ideal_network: bool,
    /// Either of these alone leaves the other ideal.
    pub latency: Option<Ns>,
    pub bytes_per_s: Option<f64>,
    /// In place of the three above.
    pub machine: Option<Arc<MachineProfile>>,
    pub balance: bool,
    /// A function with all that it calls, a region or `FILE:LINE`, and how many times as fast.
    pub faster: Vec<(String, f64)>,
    /// A function or `FILE:LINE` each; an empty one stands for all.
    pub removed_barriers: Vec<String>,
    pub overlap: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ScenarioError {
    #[error(
        "no code in this trace is at `{0}`. Give a function, a region or FILE:LINE as `trace-analyze summary --details` names it; \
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

fn file_and_line(name: &str) -> Option<(&str, u32)> {
    name.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)))
}

fn is_named(place: &Place, name: &str) -> bool {
    match file_and_line(name) {
        Some((file, line)) => place.line == line && std::path::Path::new(&place.path).ends_with(file),
        None => place.function.strip_suffix(name).is_some_and(|scope| scope.is_empty() || scope.ends_with([':', '.'])),
    }
}

fn speedups_of(run: &Run, window: &Window, name: &str, factor: f64) -> Option<Vec<Speedup>> {
    if let Some(region) = run.regions.iter().position(|region| region.name == name && !region.is_throttled) {
        return Some(Speedup::of_region(run, region as u32, factor));
    }
    let is_chosen: Vec<bool> = run.places.iter().map(|place| is_named(place, name)).collect();
    let sampled = || {
        let is_inside = |code: &Code| run.stacks.places(code.stack).any(|place| is_chosen[place as usize]);
        Speedup::of_samples(run, window, &Vec::from_iter(run.codes.iter().map(is_inside)), factor)
    };
    let sites = SiteId::up_to(run.sites.len());
    let calling = sites.filter(|&site| run.sites[site].caller.is_some_and(|place| is_chosen[place as usize]));
    let before_calls = Vec::from_iter(calling.map(|site| Speedup { site, rank: None, remaining: 1.0 / factor }));
    if file_and_line(name).is_some() && !before_calls.is_empty() {
        return Some(before_calls);
    }
    [sampled(), before_calls].into_iter().find(|speedups| !speedups.is_empty())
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

    pub fn changes(&self, run: &Run, window: &Window) -> Result<Changes, ScenarioError> {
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
            speedups.extend(
                speedups_of(run, window, name, *factor).ok_or_else(|| ScenarioError::NoSuchCode(name.clone()))?,
            );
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
            balance: self.balance.then(|| Balance { sites: Sites::All, ranks: run.ranks.traced().collect() }),
            speedups,
            removed: Sites::of(run, removed),
            overlapped: all_if(self.overlap),
            ..Changes::default()
        })
    }
}
