//! Findings about time inside MPI that is not waiting: I/O, tiny messages, polling, bulk transfer.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::{Class, Form};
use rankscope_model::{CallRef, Ns, Rows, SiteId, WorldRank, seconds};

use super::ranking::{Candidate, Remedy};
use super::{CostlyCalls, Culprit, Evidence, Facts, Finding, FindingKind, queues};
use crate::activity::Activity;
use crate::overlap::{Verdict, overlap};
use crate::profile::Usage;
use crate::replay::Changes;
use crate::sites::Sites;

/// Below this size a message costs its latency, not its bytes.
const TINY_BYTES: u64 = 1024;
/// Calls on all ranks, from which there is something to combine.
const MANY_CALLS: u64 = 1000;
/// Moving data is what MPI is for, so it is a finding only from this share of the run.
const HEAVY_SHARE: f64 = 0.1;

/// From so many entries on, searching a queue takes longer than the rest of a small message.
const LONG_SEARCH: f64 = 200.0;
/// The least that passing one entry takes.
const COMPARISON_NS: f64 = 3.0;

/// The sites that are costly for the same reason.
pub struct MpiCost {
    kind: FindingKind,
    /// The costliest first.
    pub sites: Vec<SiteId>,
    /// The calls' own time, and the waiting that they cause.
    cost: f64,
}

pub fn gather(facts: &Facts) -> Vec<MpiCost> {
    use FindingKind::*;
    let (run, profile) = (facts.run, facts.profile);
    let is_tiny = |usage: &Usage| usage.calls >= MANY_CALLS && usage.bytes / usage.calls <= TINY_BYTES;
    let sent = |tiny: bool| {
        let sends = run
            .sites
            .iter()
            .zip(&profile.by_site)
            .filter(|(site, _)| matches!(site.function.class(), Class::Send | Class::SendReceive | Class::Start));
        sends.filter(|(_, usage)| is_tiny(usage) == tiny).fold(Usage::default(), |mut sum, (_, &usage)| {
            sum += usage;
            sum
        })
    };
    // A receive's size is not recorded, so receives count as tiny if tiny sends cost more than the other sends.
    // Moving 4 kB costs roughly as much as one tiny message.
    let receives_tiny = sent(true).calls > sent(false).calls + sent(false).bytes / (4 * TINY_BYTES);
    let messages = sent(true).calls + sent(false).calls;
    // A call lasts longer when its rank, or the partner that it needs, has no processor.
    let undisturbed = (1.0 - 2.0 * facts.contention.most_stolen()).max(0.0);
    let mut groups: BTreeMap<u8, MpiCost> = BTreeMap::new();
    for ((site, usage), number) in
        run.sites.iter().zip(&profile.by_site).zip(SiteId::in_order()).filter(|((_, usage), _)| usage.calls > 0)
    {
        let kind = match site.function.class() {
            _ if site.function.is_io() => SlowIo,
            Class::Init
            | Class::Finalize
            | Class::Tracer
            | Class::Abort
            | Class::Derive
            | Class::Join
            | Class::Free
            | Class::Name
            | Class::Other => continue,
            _ if site.function.is_poll() && usage.calls > MANY_CALLS + 10 * messages => Polling,
            Class::Send | Class::SendReceive | Class::Start | Class::Access | Class::Collective(_) => {
                if is_tiny(usage) { TinyMessages } else { HeavyTransfers }
            }
            _ if receives_tiny => TinyMessages,
            _ => HeavyTransfers,
        };
        let caused = facts.causes.by_activity.get(&Activity::call(number)).map_or(0.0, |cause| cause.cost.ns());
        let mpi_cost = groups.entry(kind as u8).or_insert(MpiCost { kind, sites: Vec::new(), cost: 0.0 });
        mpi_cost.sites.push(number);
        mpi_cost.cost += usage.own_time().as_f64() * undisturbed + caused;
    }
    let is_worth_reporting = |mpi_cost: &MpiCost| {
        let bytes: u64 = mpi_cost.sites.iter().fold(0, |sum, &site| sum.saturating_add(profile.by_site[site].bytes));
        let calls: u64 = mpi_cost.sites.iter().fold(0, |sum, &site| sum.saturating_add(profile.by_site[site].calls));
        // A few small messages that take long are the scheduler's doing, or the network's; no change of code would help.
        let is_heavy = !facts.contention.is_disturbed()
            && facts.share(mpi_cost.cost) >= HEAVY_SHARE
            && bytes / calls > TINY_BYTES / 4;
        facts.window.length() > Ns::ZERO
            && facts.is_worth_reporting(mpi_cost.cost)
            && (mpi_cost.kind != HeavyTransfers || is_heavy)
    };
    let mut mpi_costs: Vec<MpiCost> = groups.into_values().filter(is_worth_reporting).collect();
    mpi_costs
        .iter_mut()
        .for_each(|mpi_cost| mpi_cost.sites.sort_by_key(|&site| std::cmp::Reverse(profile.by_site[site].own_time())));
    mpi_costs
}

/// A call's size is recorded when it returns.
fn calls_without_size(facts: &Facts, site: SiteId) -> u64 {
    let of_rank = |rank: &rankscope_model::Rank, _| {
        let rows = rank.last_calls.iter().filter(|last| last.in_progress).map(|last| last.row);
        rows.filter(|&row| rank.arguments_of(row).site == site && facts.window.counts(rank.times(row).start)).count()
            as u64
    };
    facts.run.ranks.map(of_rank).into_iter().sum()
}

pub fn candidate(facts: &Facts, MpiCost { mut kind, sites, cost }: MpiCost) -> Option<Candidate> {
    use FindingKind::*;
    let (run, usage) = (facts.run, |site: SiteId| facts.profile.by_site[site]);
    let felt_site = sites[0];
    if kind != SlowIo && is_one_hiccup(facts, felt_site) {
        return None;
    }
    let is_collective = |site| matches!(run.class(site), Class::Collective(_));
    // The site to blame is a collective if the time is lost in one, and point-to-point otherwise.
    let weight = |&&site: &&SiteId| {
        let amount =
            if kind == TinyMessages { usage(site).calls } else { usage(site).own_time().0.max(usage(site).bytes) };
        (is_collective(site) == is_collective(felt_site), amount)
    };
    let mut site = *sites
        .iter()
        .rev()
        .filter(|&&site| kind != Polling && usage(site).bytes > 0)
        .max_by_key(weight)
        .unwrap_or(&felt_site);
    let is_point_to_point = matches!(kind, TinyMessages | HeavyTransfers) && !is_collective(felt_site);
    let messages = facts.profile.traffic.iter().map(|pair| pair.messages as f64).sum::<f64>();
    let may_search = is_point_to_point && cost >= LONG_SEARCH * COMPARISON_NS * messages;
    let search_length = if may_search { queues::mean_search_length(run) } else { 0.0 };
    if search_length >= LONG_SEARCH {
        (kind, site) = (LongQueues, felt_site);
    } else if let Some(scattered) = scattered_site(facts, &sites).filter(|_| kind == HeavyTransfers) {
        (kind, site) = (ScatteredData, scattered);
    }
    let is_split = sites.iter().any(|&site| run.function(site).info().form != Form::Blocking);
    let exposed = (kind == HeavyTransfers && is_split)
        .then(|| overlap(run, facts.window))
        .and_then(|rows| rows.into_iter().next());
    if let Some(row) = exposed.filter(|row| {
        run.class(felt_site) == Class::Complete && matches!(row.verdict, Verdict::NoAttempt | Verdict::NoProgress)
    }) {
        (kind, site) = (if row.verdict == Verdict::NoAttempt { NoOverlap } else { NoProgress }, row.site);
    }

    let Usage { calls, bytes, .. } = usage(site);
    let evidence = Evidence::CostlyCalls(CostlyCalls {
        site,
        calls,
        bytes,
        bytes_per_call: bytes / calls.saturating_sub(calls_without_size(facts, site)).max(1),
        bytes_per_s: bytes as f64 / seconds(usage(site).own_time().max(Ns(1))),
        search_length,
        felt: facts.where_felt(felt_site, Usage::own_time),
    });
    let chosen = Sites::of(run, sites.iter().copied());
    let changes = if matches!(kind, NoOverlap | NoProgress) {
        Changes { overlapped: chosen, ..Changes::default() }
    } else {
        Changes { instant: chosen, ..Changes::default() }
    };
    let remedy = Remedy::new(facts, changes);
    let time_on = |rank: &crate::profile::RankProfile| rank.by_site.get(&site).map_or(Ns::ZERO, Usage::own_time);
    let most = facts.profile.ranks.iter().map(time_on).max().unwrap_or(Ns::ZERO);
    let ranks: Vec<WorldRank> = facts
        .profile
        .ranks
        .iter()
        .zip(WorldRank::in_order())
        .filter(|(rank, _)| time_on(rank) > most / 4)
        .map(|(_, number)| number)
        .collect();
    let longest = |rank: &rankscope_model::Rank| {
        let rows = rank
            .rows()
            .filter(|&row| rank.arguments_of(row).site == site && facts.window.counts(rank.times(row).start));
        rows.max_by_key(|&row| rank.times(row).end - rank.times(row).start)
    };
    let worst = ranks.first().and_then(|&rank| Some(CallRef { rank, row: run.ranks.on(rank, longest)? }));
    let finding = Finding::new(facts, kind, evidence, cost, remedy.prediction, Culprit::at_site(run, ranks, site));
    Some((finding.felt_at(run, felt_site, worst), remedy))
}

/// Whether one ordinary call of many has most of a site's own time, as when a hypervisor takes the processor away.
fn is_one_hiccup(facts: &Facts, site: SiteId) -> bool {
    const MANY: u64 = 20;
    let usage = facts.profile.by_site[site];
    let longest = |rank: &rankscope_model::Rank, _| {
        let is_ordinary = Vec::from_iter(
            rank.argument_sets.iter().map(|it| it.site == site && it.bytes / 4 <= usage.bytes / usage.calls),
        );
        let rows = rank.rows().filter(|&row| is_ordinary[rank.arguments[row] as usize]);
        let long = rows.filter(|&row| {
            facts.window.overlap(rank.times(row)) > usage.own_time() / 2 && rank.polls_at(row).is_none()
        });
        let waited = |row| rank.waits_of(Rows::only(row)).iter().map(|wait| wait.length()).sum();
        long.map(|row| facts.window.overlap(rank.times(row)).saturating_sub(waited(row))).max()
    };
    usage.calls >= MANY && facts.run.ranks.map(longest).into_iter().flatten().any(|time| time > usage.own_time() / 2)
}

/// The site that sends most through datatypes with gaps, if those are most of the data and it moves slowly.
fn scattered_site(facts: &Facts, sites: &[SiteId]) -> Option<SiteId> {
    /// With the time of both ends. Contiguous data is copied several times as fast.
    const SLOW_BYTES_A_NS: f64 = 1.5;
    let usage = |site: &SiteId| facts.profile.by_site[*site];
    let with_gaps = BTreeSet::from_iter(facts.run.ranks.all_metadata().flat_map(|rank| &rank.scattered_sites));
    let scattered = Vec::from_iter(sites.iter().copied().filter(|site| with_gaps.contains(site)));
    let bytes = |sites: &[SiteId]| sites.iter().map(|site| usage(site).bytes as f64).sum::<f64>();
    let time_ns: f64 = sites.iter().map(|site| usage(site).own_time().as_f64()).sum();
    let is_cause = bytes(&scattered) > bytes(sites) / 2.0 && bytes(sites) < SLOW_BYTES_A_NS * time_ns;
    scattered.into_iter().max_by_key(|site| usage(site).bytes).filter(|_| is_cause)
}
