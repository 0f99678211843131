//! Causes that one remedy would cure, taken together.

use std::collections::BTreeMap;

use rankscope_model::{Pattern, SiteId, WorldRank};

use super::Facts;
use crate::activity::Activity;
use crate::causes::{Cause, late_ranks};

pub struct CauseGroup<'a> {
    /// The costliest first.
    pub causes: Vec<(Activity, &'a Cause)>,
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
        self.each().map(|cause| cause.cost.ns()).sum()
    }

    pub fn ranks(&self) -> Vec<WorldRank> {
        late_ranks(self.each())
    }

    pub fn felt_most(&self) -> (SiteId, Pattern) {
        felt(self.each())[0].0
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
pub fn gather<'a>(facts: &Facts<'a>, is_covered: impl Fn(SiteId) -> bool) -> Vec<CauseGroup<'a>> {
    let mut groups: BTreeMap<_, CauseGroup> = BTreeMap::new();
    for (&activity, cause) in &facts.causes.by_activity {
        if !activity.is_computation() && (is_covered(activity.site()) || activity.site() == SiteId::TRACER) {
            continue;
        }
        let (ranks, is_stall) = (late_ranks([cause].into_iter()), felt([cause].into_iter())[0].0.1.is_stall());
        let is_spread = is_stall || facts.is_most_ranks(&ranks);
        let call = (!activity.is_computation()).then_some(activity);
        let group = groups
            .entry((is_stall, call, if is_spread { Vec::new() } else { ranks }))
            .or_insert(CauseGroup { causes: Vec::new() });
        group.causes.push((activity, cause));
    }
    let mut groups: Vec<CauseGroup> = groups.into_values().collect();
    groups.iter_mut().for_each(|group| group.causes.sort_by_key(|(_, cause)| std::cmp::Reverse(cause.cost)));
    groups.sort_by(|a, b| b.cost().total_cmp(&a.cost()));
    groups
}
