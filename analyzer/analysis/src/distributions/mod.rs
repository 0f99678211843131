//! How long calls and messages take, by site and size: not the mean, which hides the slow ones.

mod spread;

use std::hash::Hash;

use rankscope_exec::Transferable;
use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{CallRef, Kind, Message, Ns, SiteId, WorldRank, seconds};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::spread::{Spread, Times};
use crate::location::Location;
use crate::sites::Sites;
use crate::window::Window;

/// The costliest this many sites have distributions, which bounds the memory.
const SITES: usize = 256;
const LISTED: usize = 10;
/// A median of fewer says little.
const LEAST_COUNT: u64 = 20;
const OUTLIER: f64 = 10.0;
const SLOW_PAIR: f64 = 2.0;

#[derive(Clone, Debug, Serialize)]
pub struct Distribution {
    pub function: Function,
    pub at: Option<Location>,
    /// Sizes above half of this, and up to it.
    pub up_to_bytes: u64,
    #[serde(flatten)]
    pub spread: Spread,
    pub slowest: Moment,
    #[serde(skip)]
    pub site: SiteId,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Moment {
    #[serde(flatten)]
    pub call: CallRef,
    /// From the start of the run.
    pub at_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Outlier {
    pub function: Function,
    pub at: Option<Location>,
    pub duration_s: f64,
    pub median_s: f64,
    #[serde(flatten)]
    pub moment: Moment,
}

/// Two ranks whose messages take longer than others of their size, on one host or between hosts alike.
#[derive(Clone, Debug, Serialize)]
pub struct SlowPair {
    pub sender: WorldRank,
    pub receiver: WorldRank,
    pub messages: u64,
    /// The geometric mean of their times over the median.
    pub slowdown: f64,
    pub slowest: Moment,
}

#[derive(Clone, Debug, Serialize)]
pub struct Distributions {
    /// With their waiting. The costliest first.
    pub calls: Vec<Distribution>,
    /// One way, by the send's site, for messages whose receiver was already waiting for just that one.
    pub messages: Vec<Distribution>,
    pub outliers: Vec<Outlier>,
    pub slow_pairs: Vec<SlowPair>,
}

/// A call and its start.
type Started = (CallRef, Ns);
type Slowest = (Ns, Option<Started>);

/// By a key and a class of sizes.
#[derive(Default, Serialize, Deserialize)]
struct Collected<Key: Eq + Hash = SiteId>(FxHashMap<(Key, u64), (Times, Slowest)>);

pub(crate) fn size_class(bytes: u64) -> u64 {
    if bytes == 0 { 0 } else { bytes.next_power_of_two() }
}

fn sent(run: &Run, message: &Message) -> Started {
    (message.sent(), run.start(message.sent()))
}

fn moment(run: &Run, (call, start): Started) -> Moment {
    Moment { call, at_s: seconds(start.saturating_sub(run.span.start)) }
}

impl<Key: Default + Eq + Hash + Transferable> Collected<Key> {
    #[inline]
    fn add(&mut self, key: Key, bytes: u64, time: Ns, call: Started) {
        let (times, slowest) = self.0.entry((key, size_class(bytes))).or_default();
        times.add(time);
        *slowest = (*slowest).max((time, Some(call)));
    }

    fn over_ranks(run: &Run, collect: impl Fn(&mut Self, WorldRank) + Sync) -> Self {
        let absorb = |all: &mut Self, more: Self| {
            for (key, (times, slowest)) in more.0 {
                let own = all.0.entry(key).or_default();
                own.0.merge(&times);
                own.1 = own.1.max(slowest);
            }
        };
        run.ranks.fold(Self::default, |all, _, rank| collect(all, rank), absorb)
    }
}

impl Collected {
    fn rows(self, run: &Run) -> Vec<Distribution> {
        let row = |((site, up_to_bytes), (times, (_, slowest))): (_, (Times, Slowest))| {
            let (function, at) = (run.function(site), run.caller(site).map(Location::from));
            Some(Distribution {
                function,
                at,
                up_to_bytes,
                spread: times.spread(),
                slowest: moment(run, slowest?),
                site,
            })
        };
        let mut rows: Vec<Distribution> = self.0.into_iter().filter_map(row).collect();
        let total = |row: &Distribution| row.spread.mean_s * row.spread.count as f64;
        rows.sort_by(|a, b| total(b).total_cmp(&total(a)).then((a.site, a.up_to_bytes).cmp(&(b.site, b.up_to_bytes))));
        rows
    }
}

impl Distributions {
    pub fn of(run: &Run, window: &Window, profile: &crate::profile::Profile) -> Self {
        let mut sites: Vec<SiteId> = SiteId::up_to(run.sites.len())
            .filter(|&site| !matches!(run.class(site), Class::Tracer | Class::Init | Class::Finalize))
            .collect();
        sites.sort_by_key(|&site| std::cmp::Reverse(profile.by_site[site].time));
        let chosen = Sites::of(run, sites.into_iter().take(SITES));
        let calls = Collected::over_ranks(run, |all, number| {
            let rank = &run.ranks[number];
            let mut polls = rank.polls.iter().map(|polls| polls.call).peekable();
            for row in rank.rows().filter(|row| polls.next_if_eq(row).is_none() && !rank.is_in_progress(*row)) {
                let (arguments, times) = (rank.arguments_of(row), rank.times(row));
                if chosen.has(arguments.site) && window.counts(times.start) {
                    all.add(
                        arguments.site,
                        arguments.bytes,
                        times.end - times.start,
                        (CallRef { rank: number, row }, times.start),
                    );
                }
            }
        });
        let messages = Collected::over_ranks(run, |all, rank| {
            let timed = one_way_times(run, rank, window).filter(|(message, _)| chosen.has(message.arguments.site));
            timed.for_each(|(message, time)| {
                all.add(message.arguments.site, message.arguments.bytes, time, sent(run, &message))
            });
        });
        let calls = calls.rows(run);
        let stands_out =
            |row: &&Distribution| row.spread.count >= LEAST_COUNT && row.spread.max_s >= OUTLIER * row.spread.median_s;
        let outlier = |row: &Distribution| Outlier {
            function: row.function,
            at: row.at.clone(),
            duration_s: row.spread.max_s,
            median_s: row.spread.median_s,
            moment: row.slowest,
        };
        let mut outliers: Vec<Outlier> = calls.iter().filter(stands_out).map(outlier).collect();
        outliers.sort_by(|a, b| b.duration_s.total_cmp(&a.duration_s));
        outliers.truncate(LISTED);
        Self { calls, messages: messages.rows(run), outliers, slow_pairs: slow_pairs(run, window) }
    }
}

/// The messages to a rank whose time of flight is known: the receiver was waiting, and for nothing later.
pub fn one_way_times<'a>(
    run: &'a Run,
    receiver: WorldRank,
    window: &'a Window,
) -> impl Iterator<Item = (Message<'a>, Ns)> {
    let rank = &run.ranks[receiver];
    rank.dependencies.chunk_by(|a, b| a.row == b.row).filter_map(move |dependencies| {
        let last = dependencies
            .iter()
            .max_by_key(|dependency| run.entered(dependency.prerequisite))
            .filter(|dependency| dependency.pattern.kind() == Some(Kind::Receive))?;
        let message = run
            .message(receiver, Kind::Receive, last.operation)
            .filter(|message| message.receive.completed() == Some(last.row))?;
        let sent = run.start(message.sent());
        (sent >= rank.waiting_from(last.row).1 && window.counts(sent))
            .then(|| (message, rank.times(last.row).end.saturating_sub(sent)))
    })
}

fn slow_pairs(run: &Run, window: &Window) -> Vec<SlowPair> {
    let crosses = |message: &Message| run.crosses_hosts(message);
    let usual = Collected::over_ranks(run, |all, rank| {
        one_way_times(run, rank, window)
            .for_each(|(message, time)| all.add(crosses(&message), message.arguments.bytes, time, sent(run, &message)));
    });
    let medians: FxHashMap<_, _> =
        usual.0.into_iter().map(|(key, (times, _))| (key, times.quantile(0.5).0.max(1) as f64)).collect();
    let of_receiver = |_: &rankscope_model::Rank, receiver: WorldRank| {
        let mut by_sender: FxHashMap<WorldRank, (u64, f64, (f64, Started))> = FxHashMap::default();
        for (message, time) in one_way_times(run, receiver, window) {
            let excess =
                (time.0.max(1) as f64 / medians[&(crosses(&message), size_class(message.arguments.bytes))]).ln();
            let (count, sum, worst) =
                by_sender.entry(message.sender).or_insert((0, 0.0, (excess, sent(run, &message))));
            (*count, *sum, *worst) =
                (*count + 1, *sum + excess, if excess > worst.0 { (excess, sent(run, &message)) } else { *worst });
        }
        let pairs = by_sender.into_iter().filter(|(_, (messages, ..))| *messages >= LEAST_COUNT);
        let pairs = pairs.map(|(sender, (messages, sum, (_, worst)))| {
            (sender, receiver, messages, (sum / messages as f64).exp(), worst)
        });
        pairs.filter(|pair| pair.3 >= SLOW_PAIR).collect::<Vec<_>>()
    };
    let pair = |(sender, receiver, messages, slowdown, worst)| SlowPair {
        sender,
        receiver,
        messages,
        slowdown,
        slowest: moment(run, worst),
    };
    let mut pairs: Vec<SlowPair> = run.ranks.map(of_receiver).into_iter().flatten().map(pair).collect();
    pairs.sort_by(|a, b| b.slowdown.total_cmp(&a.slowdown).then((a.sender, a.receiver).cmp(&(b.sender, b.receiver))));
    pairs.truncate(LISTED);
    pairs
}
