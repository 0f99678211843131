//! A measured machine in words and tables, for the terminal and the page to lay out.

use rankscope_analysis::distributions::Spread;
use rankscope_analysis::machine_profile::{Link, MachineProfile, Overlap, Progress};

use crate::table::TextTable;
use crate::units::{self, duration, percent, rate};

fn size(bytes: u64) -> String {
    format!("{} B", units::count(bytes))
}

fn percentiles(spread: &Spread) -> [String; 4] {
    [spread.min_s, spread.median_s, spread.p90_s, spread.p99_s]
        .map(|time| if spread.count == 0 { "–".into() } else { duration(time) })
}

fn link_in_words(link: &Link) -> String {
    let best = link.sizes.iter().map(|size| size.bytes as f64 / size.loop_average_s).fold(0.0, f64::max);
    let eager = match link.sizes.last() {
        Some(largest) if largest.bytes <= link.eager_limit_bytes => "no send waits for its receiver".into(),
        _ => format!("sends above {} wait for their receiver", size(link.eager_limit_bytes)),
    };
    format!(
        "latency {}, bandwidth up to {}; {eager}",
        duration(link.seconds(0, |size| size.loop_average_s)),
        rate(best)
    )
}

/// The links that were measured, by name.
pub fn links(machine: &MachineProfile) -> impl Iterator<Item = (&'static str, &Link)> {
    [("on one host", false), ("between hosts", true)]
        .into_iter()
        .filter_map(|(name, crosses_hosts)| Some((name, machine.link(crosses_hosts)?)))
}

pub fn headline(machine: &MachineProfile) -> String {
    let (ranks, hosts) =
        (units::counted(machine.ranks as u64, "rank"), units::counted(machine.hosts.len() as u64, "host"));
    format!("{}, {ranks} on {hosts}, {} buffers", machine.mpi, machine.buffers)
}

/// Each operation whose overlap was measured, by name.
pub fn overlaps(machine: &MachineProfile) -> impl Iterator<Item = (String, &[Overlap])> {
    let collectives = [("MPI_Iallreduce", &machine.iallreduce_overlap), ("MPI_Ialltoall", &machine.ialltoall_overlap)];
    let messages = links(machine).map(|(name, link)| (format!("MPI_Isend {name}"), &link.overlap[..]));
    messages.chain(collectives.map(|(name, all)| (name.into(), &all[..])))
}

pub fn conclusions(machine: &MachineProfile) -> Vec<String> {
    let mut lines: Vec<String> =
        links(machine).map(|(name, link)| format!("{}: {}.", units::capitalised(name), link_in_words(link))).collect();
    lines.extend(overlaps(machine).filter_map(|(name, all)| Some(format!("{name}: {}.", progress(all)?))));
    lines.extend(machine.slow_pairs.iter().map(|pair| {
        let ([a, b], [on_a, on_b], bytes) = (pair.ranks, &pair.hosts, units::bytes(pair.bytes));
        format!("Slow pair: ranks {a} ({on_a}) and {b} ({on_b}) take {:.1}× the usual time for {bytes}.", pair.slowdown)
    }));
    if machine.clock_error_s > 0.0 {
        lines.push(format!("One-way times between hosts are right to within {}.", duration(machine.clock_error_s)));
    }
    if machine.oversubscribed {
        lines.push("There are more ranks than processors, so these times are the scheduler's. Use fewer ranks.".into());
    }
    lines
}

/// With `is_brief`, a few sizes and no detail of the overlap.
pub fn tables(machine: &MachineProfile, is_brief: bool) -> Vec<TextTable> {
    let is_shown = |bytes: u64| !is_brief || [0, 8, 1 << 9, 1 << 15, 1 << 21].contains(&bytes);
    let mut tables = vec![messages(machine, is_shown), collectives(machine, is_shown)];
    tables.extend(overlap_tables(machine).into_iter().filter(|_| !is_brief));
    tables
}

fn messages(machine: &MachineProfile, is_shown: impl Fn(u64) -> bool) -> TextTable {
    let mut rows = Vec::new();
    for (name, link) in links(machine) {
        for row in link.sizes.iter().filter(|row| is_shown(row.bytes)) {
            let times = [row.loop_average_s, row.all_pairs.median_s, row.all_pairs.p99_s].map(duration);
            let what = format!("{} {name}{}", size(row.bytes), if row.steady { "" } else { " (unsteady)" });
            rows.push([&percentiles(&row.one_way)[..], &times, &[what]].concat());
        }
    }
    let heads = vec!["min", "median", "90%", "99%", "loop average", "all pairs", "their 99%", "message"];
    TextTable { title: "One-way times", heads, rows }
}

fn collectives(machine: &MachineProfile, is_shown: impl Fn(u64) -> bool) -> TextTable {
    let mut rows = Vec::new();
    for times in &machine.collectives {
        for row in times.sizes.iter().filter(|row| is_shown(row.bytes)) {
            let what = format!("MPI_{:?}, {}", times.operation, size(row.bytes));
            let rest = [duration(row.loop_average_s), row.last_rank_s.map_or("–".into(), duration), what];
            rows.push([&percentiles(&row.calls)[..], &rest].concat());
        }
    }
    TextTable {
        title: "Collectives",
        heads: vec!["min", "median", "90%", "99%", "loop average", "last rank", "call"],
        rows,
    }
}

fn overlap_tables(machine: &MachineProfile) -> [TextTable; 2] {
    let (mut phases, mut polls) = (Vec::new(), Vec::new());
    for (name, all) in overlaps(machine) {
        for overlap in all {
            let what = || format!("{name}, {}", size(overlap.bytes));
            for row in &overlap.post_work_wait {
                phases.push(vec![duration(row.post_s), duration(row.work_s), duration(row.wait_s), what()]);
            }
            for row in &overlap.polling {
                polls.push(vec![duration(row.interval_s), rate(row.bytes_per_s), percent(row.availability), what()]);
            }
        }
    }
    [
        TextTable { title: "Overlap: post, work, wait", heads: vec!["post", "work", "wait", "call"], rows: phases },
        TextTable {
            title: "Overlap: polling",
            heads: vec!["interval", "bandwidth", "availability", "call"],
            rows: polls,
        },
    ]
}

pub(crate) fn overlap_advice(overlap: &Overlap) -> String {
    let size = units::bytes(overlap.bytes);
    match overlap.best_polling().filter(|_| overlap.stalls()) {
        Some(polling) => format!(
            "at {size}, MPI_Test every {} keeps the transfer moving and leaves {} of the processor meanwhile",
            duration(polling.interval_s),
            percent(polling.availability)
        ),
        None => {
            format!("at {size}, enough work leaves {} inside MPI, with no MPI_Test", duration(overlap.exposed_s()[1]))
        }
    }
}

/// For one operation's sizes, smallest first.
fn progress(all: &[Overlap]) -> Option<String> {
    let start = match Overlap::progress(all)? {
        Progress::StallsFrom { bytes } => format!("no progress on its own from {} up", units::bytes(bytes)),
        Progress::TooQuickToTell => "too quick to tell".into(),
        Progress::Asynchronous => "progresses on its own".into(),
    };
    Some(format!("{start}; {}", overlap_advice(all.last()?)))
}
