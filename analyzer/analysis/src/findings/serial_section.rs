//! The finding about work that only one rank does, while its peers wait.

use rankscope_model::{Ns, SiteId, WorldRank};

use super::cause_group::CauseGroup;
use super::ranking::{Candidate, Remedy};
use super::{Culprit, Evidence, Facts, Finding, FindingKind, SerialSection};
use crate::causes::late_ranks;
use crate::replay::{Changes, Prediction, Speedup};
use crate::sampled::{CodeKind, Contrast, Hot, Section, heaviest, in_window};
use crate::sites::Sites;

const MOST_SECTIONS: usize = 3;

/// The sections on a group's late ranks, each with the codes that it has. `peers` could share them.
/// `is_reported` says by code what other sections have.
pub fn all(
    facts: &Facts,
    group: &CauseGroup,
    peers: &[WorldRank],
    is_reported: &[bool],
) -> Vec<(Candidate, Vec<bool>)> {
    let (run, costs, is_few) =
        (facts.run, group.costs_by_rank(), |ranks: usize| ranks == 1 || 4 * ranks <= peers.len());
    // Where chance makes many ranks late, the worst of them may still have work of its own.
    let late = Some(late_ranks(&costs)).filter(|late| is_few(late.len()));
    let late = late.unwrap_or_else(|| Vec::from_iter(heaviest(costs.iter().map(|(&rank, &cost)| (rank, cost)))));
    let (mut contrast, mut cost_left) =
        (Contrast::of(run, facts.window, &late, peers).without(is_reported), group.cost());
    let found = || {
        let section = contrast.take_section(facts.kinds)?;
        let codes = section.codes(run);
        let times: Vec<f64> = run.ranks.map(|rank, _| {
            let calling = in_window(rank, facts.window).filter(|it| (it.thread as usize) < rank.threads.len());
            Hot::of_all_states(calling.filter(|sample| codes[sample.code as usize])).total()
        });
        let most = times.iter().copied().fold(0.0, f64::max);
        let ranks = Vec::from_iter(peers.iter().copied().filter(|&rank| times[rank] > most / 4.0));
        let time_ns = ranks.iter().map(|&rank| times[rank]).sum::<f64>() / ranks.len() as f64;
        let most_cost = cost_left.min(time_ns * (peers.len() - ranks.len()) as f64);
        (!ranks.is_empty() && is_few(ranks.len()) && facts.is_worth_reporting(most_cost)).then_some(())?;
        let candidate =
            candidate(facts, group, &ranks, &Section { time_ns, ..section }, &codes, most_cost, peers.len());
        cost_left -= 1e9 * candidate.0.cost_s;
        facts.is_worth_reporting(1e9 * candidate.0.cost_s).then_some((candidate, codes))
    };
    std::iter::from_fn(found).take(MOST_SECTIONS).collect()
}

/// `most_cost` bounds the waiting that the section causes, and `peers` how many ranks could share it.
fn candidate(
    facts: &Facts,
    group: &CauseGroup,
    late: &[WorldRank],
    section: &Section,
    codes: &[bool],
    most_cost: f64,
    peers: usize,
) -> Candidate {
    let run = facts.run;
    // Output goes together with the calls that gather it.
    let gathers = |&site: &SiteId| section.kind == CodeKind::Io && section.holds(run, run.sites[site].stack);
    let own_time = |site: SiteId| facts.profile.by_site[site].own_time();
    let mut gathering = Vec::from_iter(SiteId::up_to(run.sites.len()).filter(gathers));
    if gathering.iter().copied().map(own_time).fold(Ns::ZERO, Ns::saturating_add).as_f64() > most_cost {
        gathering.clear();
    }
    let speedups = Speedup::of_samples(run, facts.window, codes, f64::INFINITY);
    let without = |removed| Remedy::new(facts, Changes { speedups: speedups.clone(), removed, ..Changes::default() });
    let remedy = without(if gathering.is_empty() { Sites::None } else { Sites::of(run, gathering.iter().copied()) });
    let removed = remedy.prediction;
    // Divided, it takes all ranks a share of its time at once.
    let share_s = section.time_ns / 1e9 * late.len() as f64 / peers as f64;
    let with_calls_s =
        if gathering.is_empty() { removed.predicted_s } else { without(Sites::None).prediction.predicted_s };
    let divided = Prediction { predicted_s: with_calls_s + share_s, ..removed };

    let (site, Section { spot, root, is_line, kind, time_ns }) = (group.felt_most().0, *section);
    let evidence = Evidence::SerialSection(SerialSection {
        spot,
        root,
        is_line,
        kind,
        time_s: time_ns / 1e9,
        divided,
        removed,
        felt: facts.where_felt(site, |usage| usage.wait),
    });
    // Part of it may pass while other ranks are busy anyway.
    let cost = most_cost.min(1e9 * removed.gain_s() * (peers - late.len()) as f64);
    let prediction = if kind == CodeKind::Computing { divided } else { removed };
    let finding = Finding::new(
        facts,
        FindingKind::SerialSection,
        evidence,
        cost,
        prediction,
        Culprit::at_spot(run, late.into(), spot),
    );
    (finding.felt_at(run, site, group.worst()), remedy)
}
