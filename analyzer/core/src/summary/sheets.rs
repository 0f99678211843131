//! Every table, worded and rounded, for the terminal and the report to lay out.

use super::{Details, LinkRow, Summary, UsageColumns};
use crate::distributions::Distribution;
use crate::efficiency::Efficiency;
use crate::findings::Location;
use crate::format::Function;
use crate::sampled::{FunctionTime, Team};
use crate::units::{self, duration, percent};

/// The last column is text, and the others are numbers.
pub struct Sheet {
    pub title: &'static str,
    pub heads: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

fn add(
    sheets: &mut Vec<Sheet>,
    title: &'static str,
    heads: &[&'static str],
    rows: impl IntoIterator<Item = Vec<String>>,
) {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    sheets.extend((!rows.is_empty()).then(|| Sheet { title, heads: heads.to_vec(), rows }));
}

fn top<T>(most: usize, items: &[T], row: impl Fn(&T) -> Vec<String>) -> Vec<Vec<String>> {
    items.iter().take(most).map(row).collect()
}

pub(super) fn call(function: Function, at: Option<&Location>) -> String {
    at.map_or(function.name().into(), |at| format!("{} in {}", function.name(), at.text))
}

fn usage(usage: &UsageColumns, name: String) -> Vec<String> {
    vec![units::count(usage.calls), duration(usage.time_s), duration(usage.wait_s), units::bytes(usage.bytes), name]
}

fn distribution(row: &Distribution) -> Vec<String> {
    let times =
        [row.spread.min_s, row.spread.median_s, row.spread.p90_s, row.spread.p99_s, row.spread.max_s].map(duration);
    [units::count(row.spread.count), units::bytes(row.up_to_bytes)]
        .into_iter()
        .chain(times)
        .chain([call(row.function, row.at.as_ref())])
        .collect()
}

fn busiest(most: usize, links: &[LinkRow], name: impl Fn(u32) -> String) -> Vec<Vec<String>> {
    let mut links = links.to_vec();
    links.sort_by_key(|link| std::cmp::Reverse(link.bytes));
    top(most, &links, |link| {
        vec![
            units::count(link.messages),
            units::bytes(link.bytes),
            duration(link.wait_s),
            format!("{} → {}", name(link.sender), name(link.receiver)),
        ]
    })
}

/// The sheets that have any rows, each cut to its `most` costliest.
pub fn sheets(summary: &Summary, details: &Details, most: usize) -> Vec<Sheet> {
    let mut sheets = Vec::new();
    let out = &mut sheets;
    let figures = |efficiency: Option<Efficiency>| {
        efficiency.map_or([(); 4].map(|()| "–".into()), |figures| {
            [figures.parallel, figures.load_balance, figures.serialisation, figures.transfer].map(percent)
        })
    };
    let phases = summary.phases.iter().map(|phase| {
        [phase.start_s, phase.duration_s]
            .map(duration)
            .into_iter()
            .chain(figures(phase.efficiency))
            .chain([phase.name.clone()])
            .collect()
    });
    add(out, "Phases", &["from", "time", "parallel", "balance", "serialisation", "transfer", "phase"], phases);
    let slow = summary.iterations.iter().flat_map(|iterations| {
        top(most, &iterations.slow, |slow| {
            vec![duration(slow.start_s), duration(slow.duration_s), slow.number.to_string()]
        })
    });
    add(out, "Slow iterations", &["from", "time", "number"], slow);
    add(
        out,
        "Waits",
        &["time", "pattern"],
        summary.waits.iter().map(|wait| vec![duration(wait.time_s), wait.pattern.label().into()]),
    );
    let causes = top(most, &details.causes.activities, |row| {
        vec![
            duration(row.cost_s),
            duration(row.direct_s),
            format!(
                "{}{}, on {}",
                row.code.as_ref().map_or(String::new(), |code| format!("{}, in ", code.text)),
                row.what.activity,
                units::ranks(&row.ranks)
            ),
        ]
    });
    add(out, "Causes of waiting", &["cost", "direct", "activity"], causes);
    let path = top(most, &details.critical_path.activities, |row| {
        vec![duration(row.time_s), duration(row.imbalance_s), row.what.activity.clone()]
    });
    add(out, "Critical path", &["time", "imbalance", "activity"], path);

    let code = |row: &FunctionTime| {
        vec![duration(row.time_s), duration(row.max_s), row.max_rank.to_string(), row.at.text.clone()]
    };
    let code_heads = ["time", "most", "on rank", "function and hottest line"];
    add(out, "Code on the critical path", &code_heads, top(most, &details.critical_path.code, code));
    add(out, "Code outside MPI", &code_heads, top(most, &details.code, code));
    let regions = top(most, &summary.regions, |row| {
        vec![
            units::count(row.visits),
            duration(row.time_s),
            duration(row.wait_s),
            duration(row.max_s),
            row.max_rank.to_string(),
            row.name.clone(),
        ]
    });
    add(out, "Regions", &["visits", "time", "waiting", "most work", "on rank", "region"], regions);
    let team = |team: &Team| {
        vec![
            team.threads.to_string(),
            percent(team.busy),
            percent(team.spinning),
            percent(team.idle),
            team.rank.to_string(),
        ]
    };
    add(
        out,
        "Threads",
        &["threads", "busy", "spinning", "idle", "rank"],
        summary.threads.iter().flat_map(|teams| top(most, &teams.ranks, team)),
    );

    let heads = |name| ["calls", "time", "waiting", "bytes", name];
    add(
        out,
        "Functions",
        &heads("function"),
        top(most, &summary.functions, |row| usage(&row.usage, row.name.name().into())),
    );
    let with_callers =
        |path: &[Location]| path.iter().skip(1).take(2).map(|caller| format!(" ← {}", caller.text)).collect::<String>();
    add(
        out,
        "Call paths",
        &heads("path"),
        top(most, &details.call_paths, |row| {
            usage(&row.usage, call(row.function, row.path.first()) + &with_callers(&row.path))
        }),
    );
    add(
        out,
        "Communicators, windows and files",
        &heads("name"),
        top(most, &details.scopes, |row| usage(&row.usage, row.name.clone())),
    );
    let mut ranks: Vec<_> = details.by_rank.iter().collect();
    ranks.sort_by(|a, b| b.computing_s.total_cmp(&a.computing_s));
    add(
        out,
        "Busiest ranks",
        &heads("rank"),
        top(most, &ranks, |row| {
            usage(&row.usage, format!("{} on {}, computing for {}", row.rank, row.host, duration(row.computing_s)))
        }),
    );
    add(
        out,
        "Traffic between ranks",
        &["messages", "bytes", "waiting", "pair"],
        busiest(most, &details.rank_matrix, |rank| rank.to_string()),
    );
    if summary.job.hosts.len() > 1 {
        add(
            out,
            "Traffic between hosts",
            &["messages", "bytes", "waiting", "pair"],
            busiest(most, &details.host_matrix, |host| summary.job.hosts[host as usize].clone()),
        );
    }

    let overlap = top(most, &details.overlap, |row| {
        let what = format!("{}: {}", call(row.function, row.at.as_ref()), row.verdict.words());
        vec![
            units::count(row.operations),
            percent(row.hidden),
            duration(row.exposed_wait_s),
            duration(row.exposed_transfer_s),
            what,
        ]
    });
    add(out, "Overlap", &["operations", "hidden", "waiting", "transfer", "started by"], overlap);
    let (spreads, heads) = (&details.distributions, ["count", "up to", "min", "median", "90%", "99%", "max", "call"]);
    add(out, "Call times", &heads, top(most, &spreads.calls, distribution));
    add(out, "One-way message times", &heads, top(most, &spreads.messages, distribution));
    let slow = top(most, summary.slow_transfers.as_deref().unwrap_or_default(), |row| {
        let what = call(row.function, row.at.as_ref());
        vec![units::count(row.messages), units::bytes(row.bytes), duration(row.time_s), duration(row.machine_s), what]
    });
    add(out, "Slower than the machine", &["messages", "bytes", "took", "machine needs", "sent by"], slow);
    let outliers = top(most, &spreads.outliers, |row| {
        vec![
            duration(row.duration_s),
            duration(row.median_s),
            row.moment.call.rank.to_string(),
            duration(row.moment.at_s),
            call(row.function, row.at.as_ref()),
        ]
    });
    add(out, "Outliers", &["time", "median", "rank", "at", "call"], outliers);
    let pairs = top(most, &spreads.slow_pairs, |pair| {
        vec![
            format!("{:.1}×", pair.slowdown),
            duration(pair.slowest.at_s),
            format!("{} → {}", pair.sender, pair.receiver),
        ]
    });
    add(out, "Slow pairs", &["slowdown", "worst at", "pair"], pairs);
    sheets
}
