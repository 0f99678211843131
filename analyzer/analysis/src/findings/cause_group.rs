//! Causes that one remedy would cure, taken together.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_model::{CallRef, Pattern, SiteId, WorldRank};

use super::Facts;
use crate::activity::Activity;
use crate::causes::{Cause, costs_by_rank, late_ranks};

pub struct CauseGroup<'a> {
    /// The costliest first.
    pub causes: Vec<(Activity, &'a Cause)>,
    /// It has only the part of them during which transfers stand still.
    pub are_stalls: bool,
    /// The cost of other causes that the same remedy makes vanish.
    knock_on: f64,
}

/// By site and pattern, the costliest first.
fn felt<'a>(causes: impl Iterator<Item = &'a Cause>) -> Vec<((SiteId, Pattern), f64)> {
    let mut felt: BTreeMap<(SiteId, Pattern), f64> = BTreeMap::new();
    causes.flat_map(|cause| &cause.felt).for_each(|(&key, cost)| *felt.entry(key).or_default() += cost.ns());
    let mut felt: Vec<_> = felt.into_iter().collect();
    felt.sort_by(|a, b| b.1.total_cmp(&a.1));
    felt
}

impl<'a> CauseGroup<'a> {
    fn each(&self) -> impl Iterator<Item = &'a Cause> {
        self.causes.iter().map(|&(_, cause)| cause)
    }

    pub fn cost(&self) -> f64 {
        if self.are_stalls { self.stall_cost() } else { self.each().map(|cause| cause.cost.ns()).sum() }
    }

    fn stall_cost(&self) -> f64 {
        self.each().flat_map(|cause| cause.stalls_by_rank.values()).map(|cost| cost.ns()).sum()
    }

    pub fn all_cost(&self) -> f64 {
        self.cost() + self.knock_on
    }

    pub fn add_knock_on(&mut self, other: &Self) {
        self.knock_on += other.cost() - if self.are_stalls { other.stall_cost() } else { 0.0 };
    }

    pub fn worst(&self) -> Option<CallRef> {
        self.causes[0].1.worst()
    }

    pub fn ranks(&self) -> Vec<WorldRank> {
        late_ranks(&self.costs_by_rank())
    }

    pub fn costs_by_rank(&self) -> BTreeMap<WorldRank, f64> {
        costs_by_rank(self.each().map(|cause| if self.are_stalls { &cause.stalls_by_rank } else { &cause.by_rank }))
    }

    pub fn felt_most(&self) -> (SiteId, Pattern) {
        let all = felt(self.each());
        all.iter().find(|((_, pattern), _)| pattern.is_stall() || !self.are_stalls).unwrap_or(&all[0]).0
    }

    pub fn sites_felt(&self, is_wanted: impl Fn(SiteId, Pattern) -> bool) -> Vec<SiteId> {
        felt(self.each())
            .into_iter()
            .filter(|&((site, pattern), _)| is_wanted(site, pattern))
            .map(|((site, _), _)| site)
            .collect()
    }

    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.causes.iter().map(|(activity, _)| activity.site())
    }

    pub fn absorb(&mut self, other: Self) {
        self.causes.extend(other.causes);
        self.causes.sort_by_key(|(_, cause)| std::cmp::Reverse(cause.cost));
    }
}

/// Groups the causes by their late ranks. `is_covered` says which calls another finding reports already.
///
/// Computation during which transfers stand still is also in a group of its own, since either may be the fault.
pub fn gather<'a>(facts: &Facts<'a>, is_covered: impl Fn(SiteId) -> bool) -> Vec<CauseGroup<'a>> {
    let mut groups: BTreeMap<_, CauseGroup> = BTreeMap::new();
    for (&activity, cause) in &facts.causes.by_activity {
        // No program can choose when its ranks come out of MPI_Init.
        let is_beyond_help = matches!(facts.run.class(activity.site()), Class::Init | Class::Tracer);
        if !activity.is_computation() && (is_covered(activity.site()) || is_beyond_help) {
            continue;
        }
        let ranks = Some(late_ranks(&costs_by_rank([&cause.by_rank]))).filter(|ranks| !facts.is_most_ranks(ranks));
        let call = (!activity.is_computation()).then_some(activity);
        let stalls = (!cause.stalls_by_rank.is_empty()).then_some((true, None, None));
        for key in stalls.into_iter().chain([(false, call, ranks)]) {
            let empty = CauseGroup { causes: Vec::new(), are_stalls: key.0, knock_on: 0.0 };
            groups.entry(key).or_insert(empty).causes.push((activity, cause));
        }
    }
    let mut groups: Vec<CauseGroup> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.causes.sort_by_key(|(_, cause)| std::cmp::Reverse(cause.cost)));
    groups.sort_by_cached_key(|group| std::cmp::Reverse(group.cost() as u64));
    groups
}
