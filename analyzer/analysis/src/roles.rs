//! Which ranks do the same job, so that only their work is compared.
//!
//! Two ranks differ only if both their calls and their sampled work lie in different code. Either alone also happens
//! among like ranks: at the edge of a domain, or where one of them writes the output.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Row, WorldRank};
use rustc_hash::FxHashSet;

use crate::profile::{Profile, RankProfile, Traffic};
use crate::window::{Window, in_window};

/// Further ranks join the first role.
const MOST_ROLES: usize = 16;
/// Two ranks are alike if this share of either's calls or work is in code that the other runs too.
const ALIKE: f64 = 0.3;
/// With fewer, a rank's work is unknown.
const LEAST_SAMPLES: u32 = 20;
/// A master is at one end of this share of all messages.
const STAR: f64 = 0.9;
/// An idle master has less than this share of its workers' mean work.
const IDLE: f64 = 0.25;

pub(crate) struct Roles {
    /// By rank: the first rank of its role.
    leaders: Vec<WorldRank>,
    /// The one rank that all others exchange their messages with, if it works for one of them at a time.
    pub master: Option<WorldRank>,
    /// The same, if it only hands out work.
    pub idle_master: Option<WorldRank>,
}

/// How many samples each of the program's own functions has, as the innermost.
type Work = BTreeMap<u32, u32>;

impl Roles {
    pub fn of(run: &Run, window: &Window, profile: &Profile) -> Self {
        let master = master(run, profile);
        let workers = Vec::from_iter(run.ranks.traced().filter(|&rank| Some(rank) != master));
        let work_of_workers: f64 = workers.iter().map(|&rank| profile.ranks[rank].useful.as_f64()).sum();
        let idle_master =
            master.filter(|&it| profile.ranks[it].useful.as_f64() * (workers.len() as f64) < IDLE * work_of_workers);

        let (mut leaders, mut found) = (vec![WorldRank(0); run.ranks.count()], Vec::<WorldRank>::new());
        let mut work: Option<Vec<Work>> = None;
        for rank in run.ranks.traced() {
            let mut is_like = |leader: &&WorldRank| {
                let (own, other) = (&profile.ranks[rank], &profile.ranks[**leader]);
                shared_time(own, other).max(shared_time(other, own)) >= ALIKE || {
                    let work = work.get_or_insert_with(|| run.ranks.map(|rank, _| work_of(run, rank, window)));
                    shared_work(&work[rank], &work[**leader]).max(shared_work(&work[**leader], &work[rank])) >= ALIKE
                }
            };
            leaders[rank] = match found.iter().find(&mut is_like) {
                _ if Some(rank) == idle_master => rank,
                Some(&leader) => leader,
                None if found.len() == MOST_ROLES => found[0],
                None => *found.push_mut(rank),
            };
        }
        let master = master.filter(|&centre| run.ranks.on(centre, |rank| serves_one_at_a_time(run, rank)));
        Self { leaders, master, idle_master }
    }

    pub fn are_alike(&self, one: WorldRank, other: WorldRank) -> bool {
        self.leaders[one] == self.leaders[other]
    }

    /// The ranks that could share the work of the `late` ones: the rest of their role, or else all that work.
    pub fn peers(&self, run: &Run, late: &[WorldRank]) -> Vec<WorldRank> {
        let role = Vec::from_iter(run.ranks.traced().filter(|&rank| self.are_alike(rank, late[0])));
        if role.len() > late.len() && late.iter().all(|&rank| self.are_alike(rank, late[0])) {
            return role;
        }
        run.ranks.traced().filter(|rank| Some(*rank) != self.idle_master || late.contains(rank)).collect()
    }
}

/// The share of one rank's calls whose sites the other has too.
fn shared_time(own: &RankProfile, other: &RankProfile) -> f64 {
    let time = |is_shared: bool| {
        let sites = own.by_site.iter().filter(|(site, _)| other.by_site.contains_key(site) == is_shared);
        // A site counts with the computation before it. Those of start-up, which all ranks share, then weigh little.
        let repeated = sites.filter(|(_, usage)| usage.calls > 1);
        let times = repeated
            .map(|(site, usage)| usage.time.saturating_add(own.before_site.get(site).copied().unwrap_or_default()));
        times.fold(Ns::ZERO, Ns::saturating_add).as_f64()
    };
    if time(false) == 0.0 { 1.0 } else { time(true) / (time(true) + time(false)) }
}

fn work_of(run: &Run, rank: &Rank, window: &Window) -> Work {
    let (mut by_code, mut work) = (BTreeMap::<u32, u32>::new(), Work::new());
    in_window(rank, window).for_each(|sample| *by_code.entry(sample.code).or_default() += 1);
    for (code, count) in by_code {
        let own = run.own_places(run.codes[code as usize].stack).next();
        own.into_iter().for_each(|place| *work.entry(run.function_at(place)).or_default() += count);
    }
    work
}

fn shared_work(own: &Work, other: &Work) -> f64 {
    let (all, shared) = (own.values().sum::<u32>(), own.iter().filter(|it| other.contains_key(it.0)).map(|it| it.1));
    if all < LEAST_SAMPLES { 1.0 } else { f64::from(shared.sum::<u32>()) / f64::from(all) }
}

/// A rank with a task of its own answers all others between two long stretches of work.
fn serves_one_at_a_time(run: &Run, rank: &Rank) -> bool {
    let rows = rank.threads.first().cloned().unwrap_or_default().skip(1);
    let gap = |row: Row| rank.times(row).start - rank.times(row - 1).end;
    let mean = rows.clone().map(gap).sum::<Ns>() / rows.clone().count().max(1) as u64;
    let (mut peers, mut stretches, mut contacts) = (FxHashSet::default(), 0, 0);
    for row in rows {
        if gap(row) > mean {
            (stretches, contacts) = (stretches + 1, contacts + peers.drain().count());
        }
        let arguments = rank.arguments_of(row);
        peers.extend(
            arguments.peer.rank().filter(|_| matches!(run.class(arguments.site), Class::Send | Class::SendReceive)),
        );
    }
    (stretches..3 * stretches).contains(&(2 * contacts))
}

fn master(run: &Run, profile: &Profile) -> Option<WorldRank> {
    let pairs = || profile.traffic.iter().filter(|pair| pair.sender != pair.receiver);
    let (mut messages, mut clients) = (vec![0.0; run.ranks.count()], vec![0; run.ranks.count()]);
    for &Traffic { sender, receiver, messages: count, .. } in pairs() {
        [sender, receiver].into_iter().for_each(|end| messages[end] += count as f64);
        clients[receiver] += 1;
    }
    let centre = run.ranks.traced().max_by(|&a, &b| messages[a].total_cmp(&messages[b]))?;
    // In a line of three, the middle rank is at one end of every message too, but it makes the calls of the others.
    let has_own_calls = || {
        let mut others = run.ranks.traced().filter(|&rank| rank != centre);
        others.all(|rank| shared_time(&profile.ranks[centre], &profile.ranks[rank]) < ALIKE)
    };
    let is_star = messages[centre] >= STAR * messages.iter().sum::<f64>() / 2.0;
    (is_star && (clients[centre] >= 3 || (clients[centre] == 2 && has_own_calls()))).then_some(centre)
}
