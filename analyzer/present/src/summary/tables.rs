//! The tables of `summary --details` and of the report.

use rankscope_analysis::distributions::{Distribution, Distributions};
use rankscope_analysis::efficiency::Efficiency;
use rankscope_analysis::memory::HostMemory;
use rankscope_analysis::overlap::Verdict;
use rankscope_analysis::sampled::{CallTrees, FunctionTime, TreeRow};
use rankscope_analysis::summary::{TrafficRow, UsageColumns};
use rankscope_analysis::{Details, Summary};
use rankscope_graph::Run;

use crate::describe::{self, call};
use crate::table::TextTable;
use crate::units::{self, bytes, count, duration, percent};

/// Those that have any rows, each cut to its `most` costliest.
pub fn tables(run: &Run, summary: &Summary, details: &Details, most: usize) -> Vec<TextTable> {
    let mut list = List { tables: Vec::new(), most };
    list.add_phases(run, summary);
    list.add_causes(summary, details);
    list.add_code(summary, details);
    list.add_call_trees(&details.call_trees);
    list.add_resources(details);
    list.add_profiles(run, summary, details);
    list.add_traffic(summary, details);
    list.add_distributions(summary, &details.distributions);
    list.tables
}

const PARTS_OF_LOOP: usize = 10;

struct List {
    tables: Vec<TextTable>,
    most: usize,
}

impl List {
    fn add<T>(&mut self, title: &'static str, heads: &[&'static str], items: &[T], row: impl Fn(&T) -> Vec<String>) {
        self.add_whole(title, heads, &items[..items.len().min(self.most)], row);
    }

    fn add_whole<T>(
        &mut self,
        title: &'static str,
        heads: &[&'static str],
        items: &[T],
        row: impl Fn(&T) -> Vec<String>,
    ) {
        self.tables.extend(TextTable::new(title, heads, items.iter().map(row)));
    }

    fn add_phases(&mut self, run: &Run, summary: &Summary) {
        let heads = ["from", "time", "parallel", "balance", "serialisation", "transfer", "phase"];
        self.add_whole("Phases", &heads, &summary.phases, |phase| {
            let times = [phase.start_s, phase.duration_s].map(duration);
            [&times[..], &efficiencies(phase.efficiency), &[describe::phase(run, phase.kind).into()]].concat()
        });
        let Some(iterations) = &summary.iterations else { return };
        let parts = Vec::from_iter(iterations.series.chunks(iterations.series.len().div_ceil(PARTS_OF_LOOP)));
        self.add_whole("Efficiency over time", &["from", "each takes", "parallel", "from iteration"], &parts, |part| {
            let time_s: f64 = part.iter().map(|point| point.duration_s).sum();
            let efficiency = part.iter().map(|point| point.efficiency * point.duration_s).sum::<f64>() / time_s;
            vec![
                duration(part[0].start_s),
                duration(time_s / part.len() as f64),
                percent(efficiency),
                part[0].number.to_string(),
            ]
        });
        self.add("Slow iterations", &["from", "time", "number"], &iterations.slow, |slow| {
            vec![duration(slow.start_s), duration(slow.duration_s), slow.number.to_string()]
        });
    }

    fn add_causes(&mut self, summary: &Summary, details: &Details) {
        self.add_whole("Waits", &["time", "pattern"], &summary.waits, |wait| {
            vec![duration(wait.time_s), wait.pattern.label().into()]
        });
        self.add("Causes of waiting", &["cost", "direct", "activity"], &details.causes.activities, |row| {
            let code = row.code.as_ref().map_or(String::new(), |code| format!("{}, in ", describe::location(code)));
            let what = format!("{code}{}, on {}", describe::activity(&row.what), units::ranks(&row.ranks));
            vec![duration(row.cost_s), duration(row.direct_s), what]
        });
        self.add("Critical path", &["time", "imbalance", "activity"], &details.critical_path.activities, |row| {
            vec![duration(row.time_s), duration(row.imbalance_s), describe::activity(&row.what)]
        });
    }

    fn add_code(&mut self, summary: &Summary, details: &Details) {
        let heads = ["time", "most", "on rank", "function and hottest line"];
        let code = |row: &FunctionTime| {
            vec![duration(row.time_s), duration(row.max_s), row.max_rank.to_string(), describe::location(&row.at)]
        };
        self.add("Code on the critical path", &heads, &details.critical_path.code, code);
        self.add("Code outside MPI", &heads, &details.code, code);
        self.add(
            "Regions",
            &["visits", "time", "waiting", "most work", "on rank", "region"],
            &summary.regions,
            |row| {
                let [time, wait, most] = [row.time_s, row.wait_s, row.max_s].map(duration);
                vec![count(row.visits), time, wait, most, row.max_rank.to_string(), row.name.clone()]
            },
        );
        let teams = summary.threads.as_ref().map_or(&[][..], |teams| &teams.ranks);
        self.add("Threads", &["threads", "busy", "spinning", "idle", "rank"], teams, |team| {
            let [busy, spinning, idle] = [team.busy, team.spinning, team.idle].map(percent);
            vec![team.threads.to_string(), busy, spinning, idle, team.rank.to_string()]
        });
    }

    fn add_call_trees(&mut self, trees: &CallTrees) {
        for (title, rows, arrow) in
            [("Call tree, top-down", &trees.top_down, ""), ("Call tree, bottom-up", &trees.bottom_up, "← ")]
        {
            let rows = &without_library_chains(rows);
            let least_s = least_shown_s(rows, self.most.saturating_mul(3));
            let shown = Vec::from_iter(rows.iter().filter(|row| row.time_s > least_s));
            self.add_whole(title, &["time", "share", "mostly", "function"], &shown, |row| {
                let indent = format!("{}{}", "· ".repeat(row.depth), if row.depth > 0 { arrow } else { "" });
                let state = row.state.map_or("in MPI", describe::state).into();
                let share = percent(row.time_s / trees.total_s);
                vec![duration(row.time_s), share, state, indent + &units::shortened(&describe::location(&row.at))]
            });
        }
    }

    fn add_resources(&mut self, details: &Details) {
        let Some(memory) = &details.memory else { return };
        let mut ranks = Vec::from_iter(&memory.ranks);
        ranks.sort_by_key(|rank| std::cmp::Reverse(rank.peak_bytes));
        self.add("Memory and I/O of ranks", &["peak memory", "read", "written", "rank"], &ranks, |rank| {
            let row = &details.by_rank[rank.rank];
            let [read, written] = [row.read_bytes, row.written_bytes].map(|it| it.map_or("–".into(), bytes));
            vec![bytes(rank.peak_bytes), read, written, format!("{} on {}", row.rank, row.host)]
        });
        let mut hosts = Vec::from_iter(memory.hosts.iter().filter(|host| host.limit_bytes > 0));
        let used = |host: &HostMemory| host.peak_bytes as f64 / host.limit_bytes as f64;
        hosts.sort_by(|a, b| used(b).total_cmp(&used(a)));
        self.add("Memory of hosts", &["ranks' peak", "limit", "used", "host"], &hosts, |host| {
            let limit = if host.is_limited_by_cgroup { ", limited by a control group" } else { "" };
            vec![bytes(host.peak_bytes), bytes(host.limit_bytes), percent(used(host)), format!("{}{limit}", host.host)]
        });
    }

    fn add_profiles(&mut self, run: &Run, summary: &Summary, details: &Details) {
        let heads = |name| ["calls", "time", "waiting", "bytes", name];
        self.add("Functions", &heads("function"), &summary.functions, |row| usage(&row.usage, row.name.name().into()));
        self.add("Call paths", &heads("path"), &details.call_paths, |row| {
            usage(&row.usage, crate::stacks::call_path(run, row.site, 2))
        });
        self.add("Communicators, windows and files", &heads("name"), &details.comms, |row| {
            usage(&row.usage, describe::comm(run, row.comm))
        });
        let mut ranks: Vec<_> = details.by_rank.iter().collect();
        ranks.sort_by(|a, b| b.computing_s.total_cmp(&a.computing_s));
        self.add("Busiest ranks", &heads("rank"), &ranks, |row| {
            usage(&row.usage, format!("{} on {}, outside MPI for {}", row.rank, row.host, duration(row.computing_s)))
        });
    }

    fn add_traffic(&mut self, summary: &Summary, details: &Details) {
        self.add_busiest_pairs("Traffic between ranks", &details.rank_matrix, |rank| rank.to_string());
        if let hosts @ [_, _, ..] = &summary.job.hosts[..] {
            self.add_busiest_pairs("Traffic between hosts", &details.host_matrix, |host| hosts[host as usize].clone());
        }
        self.add("Overlap", &["operations", "hidden", "waiting", "transfer", "started by"], &details.overlap, |row| {
            let what = format!("{}: {}", call(row.function, row.at.as_ref()), overlap_verdict(row.verdict));
            let [wait, transfer] = [row.exposed_wait_s, row.exposed_transfer_s].map(duration);
            vec![count(row.operations), percent(row.hidden), wait, transfer, what]
        });
    }

    fn add_busiest_pairs<End: Copy>(
        &mut self,
        title: &'static str,
        pairs: &[TrafficRow<End>],
        name: impl Fn(End) -> String,
    ) {
        let mut pairs = pairs.to_vec();
        pairs.sort_by_key(|pair| std::cmp::Reverse(pair.bytes));
        self.add(title, &["messages", "bytes", "waiting", "pair"], &pairs, |pair| {
            let names = format!("{} → {}", name(pair.sender), name(pair.receiver));
            vec![count(pair.messages), bytes(pair.bytes), duration(pair.wait_s), names]
        });
    }

    fn add_distributions(&mut self, summary: &Summary, distributions: &Distributions) {
        let heads = ["count", "up to", "min", "median", "90%", "99%", "max", "call"];
        self.add("Call times", &heads, &distributions.calls, distribution);
        self.add("One-way message times", &heads, &distributions.messages, distribution);
        let slow = summary.slow_transfers.as_deref().unwrap_or_default();
        self.add("Slower than the machine", &["messages", "bytes", "took", "machine needs", "sent by"], slow, |row| {
            let what = call(row.function, row.at.as_ref());
            vec![count(row.messages), bytes(row.bytes), duration(row.time_s), duration(row.machine_s), what]
        });
        self.add("Outliers", &["time", "median", "rank", "at", "call"], &distributions.outliers, |row| {
            let [time, median, at] = [row.duration_s, row.median_s, row.moment.at_s].map(duration);
            vec![time, median, row.moment.call.rank.to_string(), at, call(row.function, row.at.as_ref())]
        });
        self.add("Slow pairs", &["slowdown", "worst at", "pair"], &distributions.slow_pairs, |pair| {
            let names = format!("{} → {}", pair.sender, pair.receiver);
            vec![format!("{:.1}×", pair.slowdown), duration(pair.slowest.at_s), names]
        });
    }
}

/// Of library functions that only call one another, the first and the last are enough.
fn without_library_chains(rows: &[TreeRow]) -> Vec<TreeRow> {
    let (mut kept, mut skipped_depths) = (Vec::new(), Vec::new());
    for (index, row) in rows.iter().enumerate() {
        skipped_depths.retain(|&depth| depth < row.depth);
        let passes_on = |outer: &TreeRow, inner: &TreeRow| {
            !outer.is_own && !inner.is_own && inner.depth > outer.depth && inner.time_s >= 0.9 * outer.time_s
        };
        match (index.checked_sub(1).map(|before| &rows[before]), rows.get(index + 1)) {
            (Some(before), Some(after)) if passes_on(before, row) && passes_on(row, after) => {
                skipped_depths.push(row.depth)
            }
            _ => kept.push(TreeRow { depth: row.depth - skipped_depths.len(), ..row.clone() }),
        }
    }
    kept
}

/// At most `most` rows are longer. A row's callers are no shorter than it is, so those rows make a tree.
fn least_shown_s(rows: &[TreeRow], most: usize) -> f64 {
    let mut times = Vec::from_iter(rows.iter().map(|row| row.time_s));
    times.sort_by(|a, b| b.total_cmp(a));
    // A long chain of equal times is shown whole.
    times.iter().skip(most).copied().find(|&time| time < times[0] / 2.0).unwrap_or(0.0)
}

fn efficiencies(efficiency: Option<Efficiency>) -> [String; 4] {
    efficiency.map_or([(); 4].map(|()| "–".into()), |figures| {
        [figures.parallel, figures.load_balance, figures.serialisation, figures.transfer].map(percent)
    })
}

fn usage(usage: &UsageColumns, name: String) -> Vec<String> {
    vec![count(usage.calls), duration(usage.time_s), duration(usage.wait_s), bytes(usage.bytes), name]
}

fn distribution(Distribution { function, at, up_to_bytes, spread, .. }: &Distribution) -> Vec<String> {
    let times = [spread.min_s, spread.median_s, spread.p90_s, spread.p99_s, spread.max_s].map(duration);
    [&[count(spread.count), bytes(*up_to_bytes)][..], &times, &[call(*function, at.as_ref())]].concat()
}

fn overlap_verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Hidden => "hidden behind computation",
        Verdict::PartnerLate => "the partner starts late",
        Verdict::NoAttempt => "the program does not compute meanwhile",
        Verdict::NoProgress => "the library makes no progress on its own",
    }
}
