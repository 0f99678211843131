//! The times of one run that a comparison looks at, under keys that other runs have too.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Pattern, Rank, SiteId, ThreadState, WorldRank, seconds};

use super::digest::{Amount, Aspect, Item, Key, Subject};
use crate::activity::{Activity, LocatedActivity};
use crate::causes::ExcessFunction;
use crate::location::Location;
use crate::profile::RankProfile;
use crate::sampled::{candidates, heaviest, in_window, noise};
use crate::summary::Summary;

/// A rank, a place, and the sums of its samples' seconds and of their squares.
type SampledLine = (usize, u32, [f64; 2]);

pub(super) fn all(run: &Run, summary: &Summary) -> BTreeMap<Key, Vec<Item>> {
    let mut items = Items { run, summary, ranks: run.ranks.traced().count().max(1) as f64, all: BTreeMap::new() };
    items.add_sites();
    items.add_code();
    for state in ThreadState::ALL {
        items.add(
            Aspect::State,
            state.name().into(),
            Subject::State(state),
            items.over_ranks(|rank| rank.states[state]),
        );
    }
    for &pattern in Pattern::ALL {
        let amount = items.over_ranks(|rank| rank.by_pattern.get(&pattern).copied().map_or(0.0, seconds));
        items.add(Aspect::Wait, pattern.name().into(), Subject::Wait(pattern), amount);
    }
    items.all
}

/// The name of stripped code is an address, which moves too.
fn lasting_name(place: &rankscope_model::Place) -> &str {
    if place.function.contains("+0x") { &place.module } else { &place.function }
}

struct Items<'a> {
    run: &'a Run,
    summary: &'a Summary,
    ranks: f64,
    all: BTreeMap<Key, Vec<Item>>,
}

impl Items<'_> {
    fn add(&mut self, aspect: Aspect, key: String, subject: Subject, amount: Amount) {
        self.all.entry((aspect, key)).or_default().push(Item { subject, amount });
    }

    fn over_ranks(&self, time_s: impl Fn(&RankProfile) -> f64) -> Amount {
        Amount::over(self.summary.profile.ranks.iter().map(time_s), self.ranks)
    }

    fn add_sites(&mut self) {
        let run = self.run;
        let mut sites: Vec<SiteId> = SiteId::up_to(run.sites.len()).filter(|&site| site > SiteId::UNKNOWN).collect();
        sites.sort_by_cached_key(|&site| {
            let mut lines: Vec<u32> = run.call_path(site).map(|place| place.line).collect();
            lines.reverse();
            lines
        });
        // By function: a place in it, and the waiting that it causes by late rank.
        let mut blamed: BTreeMap<&str, (u32, BTreeMap<WorldRank, f64>)> = BTreeMap::new();
        for site in sites {
            let key =
                run.call_path(site).fold(run.function(site).name().to_owned(), |key, it| key + "<" + lasting_name(it));
            let callers = run.call_path(site).skip_while(|&place| Some(place) != run.caller(site)).skip(1);
            let subject = |activity| {
                Subject::Activity(LocatedActivity::new(run, activity), callers.clone().map(Location::from).collect())
            };
            for activity in [Activity::call(site), Activity::before(site)] {
                let cause = self.summary.causes.by_activity.get(&activity);
                let mut costs_s = BTreeMap::from_iter(
                    cause.iter().flat_map(|it| &it.by_rank).map(|(&rank, cost)| (rank, cost.ns() / 1e9)),
                );
                if let Some(excess) = cause.and_then(|cause| ExcessFunction::of(run, &[(activity, cause)])) {
                    let place = excess.spot.place;
                    let (_, sums) =
                        blamed.entry(&run.places[place as usize].function).or_insert((place, BTreeMap::new()));
                    std::mem::take(&mut costs_s)
                        .into_iter()
                        .for_each(|(rank, cost)| *sums.entry(rank).or_default() += cost);
                }
                let key = format!("{} {key}", activity.is_computation());
                self.add(Aspect::Cause, key, subject(activity), Amount::over(costs_s.into_values(), self.ranks));
            }
            let before = self.over_ranks(|rank| rank.before_site.get(&site).copied().map_or(0.0, seconds));
            self.add(Aspect::Computation, key.clone(), subject(Activity::before(site)), before);
            if !matches!(run.class(site), Class::Init | Class::Finalize) {
                let inside = self.over_ranks(|rank| rank.by_site.get(&site).map_or(0.0, |usage| seconds(usage.time)));
                self.add(Aspect::Call, key, subject(Activity::call(site)), inside);
            }
        }
        for (function, (place, costs_s)) in blamed {
            let subject = Subject::Code(Location::from(&run.places[place as usize]), ThreadState::Computing);
            self.add(Aspect::Cause, function.into(), subject, Amount::over(costs_s.into_values(), self.ranks));
        }
    }

    fn add_code(&mut self) {
        let (run, window) = (self.run, &self.summary.window);
        let own = |code: &rankscope_model::Code| {
            Some((*candidates(run, code, 1).first()?, if code.is_io() { ThreadState::Io } else { code.state }))
        };
        let own = Vec::from_iter(run.codes.iter().map(own));
        let of_rank = |rank: &Rank, _| {
            // By line and state: the sums of the weights and of their squares.
            let mut sums: BTreeMap<(u32, ThreadState), [f64; 2]> = BTreeMap::new();
            for sample in in_window(rank, window).filter(|sample| sample.thread == 0) {
                let (Some(key), weight_s) = (own[sample.code as usize], f64::from(sample.weight_ns) / 1e9) else {
                    continue;
                };
                let [sum, squares] = sums.entry(key).or_default();
                (*sum, *squares) = (*sum + weight_s, *squares + weight_s * weight_s);
            }
            sums
        };
        let mut functions: BTreeMap<(&str, ThreadState), Vec<SampledLine>> = BTreeMap::new();
        for (rank, sums) in run.ranks.map(of_rank).into_iter().enumerate() {
            for ((place, state), sums) in sums {
                functions.entry((&run.places[place as usize].function, state)).or_default().push((rank, place, sums));
            }
        }
        let squares = |lines: &[SampledLine]| lines.iter().map(|line| line.2[1]).sum::<f64>();
        let all_squares = functions.values().map(|lines| squares(lines)).sum();
        for ((function, state), lines) in functions {
            let by_rank = lines.chunk_by(|a, b| a.0 == b.0).map(|same| same.iter().map(|line| line.2[0]).sum());
            let amount = Amount {
                noise_s: noise(squares(&lines), all_squares) / self.ranks,
                ..Amount::over(by_rank, self.ranks)
            };
            let Some(place) = heaviest(lines.iter().map(|line| (line.1, line.2[0]))) else { continue };
            let subject = Subject::Code(Location::from(&run.places[place as usize]), state);
            self.add(Aspect::Code, format!("{} {function}", state.name()), subject, amount);
        }
    }
}
