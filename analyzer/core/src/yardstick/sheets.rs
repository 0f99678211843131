//! A yardstick in words and tables, for the terminal and the page to lay out.

use super::{Link, Overlap, Yardstick};
use crate::distributions::Spread;
use crate::summary::Sheet;
use crate::units::{self, duration, percent};

fn rate(bytes_per_s: f64) -> String {
    format!("{}/s", units::bytes(bytes_per_s as u64))
}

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

impl Yardstick {
    pub fn headline(&self) -> String {
        let (ranks, hosts) =
            (units::counted(self.ranks as u64, "rank"), units::counted(self.hosts.len() as u64, "host"));
        format!("{}, {ranks} on {hosts}, {} buffers", self.mpi, self.buffers)
    }

    /// Each operation whose overlap was measured, by name.
    pub fn overlaps(&self) -> impl Iterator<Item = (String, &[Overlap])> {
        let collectives = [("MPI_Iallreduce", &self.iallreduce_overlap), ("MPI_Ialltoall", &self.ialltoall_overlap)];
        let messages = self.links().map(|(name, link)| (format!("MPI_Isend {name}"), &link.overlap[..]));
        messages.chain(collectives.map(|(name, all)| (name.into(), &all[..])))
    }

    pub fn conclusions(&self) -> Vec<String> {
        let mut lines: Vec<String> = self
            .links()
            .map(|(name, link)| format!("{}: {}.", units::capitalised(name), link_in_words(link)))
            .collect();
        lines.extend(self.overlaps().filter_map(|(name, all)| Some(format!("{name}: {}.", Overlap::verdict(all)?))));
        lines.extend(self.slow_pairs.iter().map(|pair| {
            let ([a, b], [on_a, on_b], bytes) = (pair.ranks, &pair.hosts, units::bytes(pair.bytes));
            format!(
                "Slow pair: ranks {a} ({on_a}) and {b} ({on_b}) take {:.1}× the usual time for {bytes}.",
                pair.slowdown
            )
        }));
        if self.clock_error_s > 0.0 {
            lines.push(format!("One-way times between hosts are right to within {}.", duration(self.clock_error_s)));
        }
        if self.oversubscribed {
            lines.push(
                "There are more ranks than processors, so these times are the scheduler's. Use fewer ranks.".into(),
            );
        }
        lines
    }

    /// With `is_brief`, a few sizes and no detail of the overlap.
    pub fn sheets(&self, is_brief: bool) -> Vec<Sheet> {
        let is_shown = |bytes: u64| !is_brief || [0, 8, 1 << 9, 1 << 15, 1 << 21].contains(&bytes);
        let mut sheets = vec![self.messages(is_shown), self.collective_sheet(is_shown)];
        sheets.extend(self.overlap_sheets().into_iter().filter(|_| !is_brief));
        sheets
    }

    fn messages(&self, is_shown: impl Fn(u64) -> bool) -> Sheet {
        let mut rows = Vec::new();
        for (name, link) in self.links() {
            for row in link.sizes.iter().filter(|row| is_shown(row.bytes)) {
                let times = [row.loop_average_s, row.all_pairs.median_s, row.all_pairs.p99_s].map(duration);
                let what = format!("{} {name}{}", size(row.bytes), if row.steady { "" } else { " (unsteady)" });
                rows.push([&percentiles(&row.one_way)[..], &times, &[what]].concat());
            }
        }
        let heads = vec!["min", "median", "90%", "99%", "loop average", "all pairs", "their 99%", "message"];
        Sheet { title: "One-way times", heads, rows }
    }

    fn collective_sheet(&self, is_shown: impl Fn(u64) -> bool) -> Sheet {
        let mut rows = Vec::new();
        for times in &self.collectives {
            for row in times.sizes.iter().filter(|row| is_shown(row.bytes)) {
                let what = format!("MPI_{:?}, {}", times.operation, size(row.bytes));
                let rest = [duration(row.loop_average_s), row.last_rank_s.map_or("–".into(), duration), what];
                rows.push([&percentiles(&row.calls)[..], &rest].concat());
            }
        }
        Sheet {
            title: "Collectives",
            heads: vec!["min", "median", "90%", "99%", "loop average", "last rank", "call"],
            rows,
        }
    }

    fn overlap_sheets(&self) -> [Sheet; 2] {
        let (mut phases, mut polls) = (Vec::new(), Vec::new());
        for (name, all) in self.overlaps() {
            for overlap in all {
                let what = || format!("{name}, {}", size(overlap.bytes));
                for row in &overlap.post_work_wait {
                    phases.push(vec![duration(row.post_s), duration(row.work_s), duration(row.wait_s), what()]);
                }
                for row in &overlap.polling {
                    polls.push(vec![
                        duration(row.interval_s),
                        rate(row.bytes_per_s),
                        percent(row.availability),
                        what(),
                    ]);
                }
            }
        }
        [
            Sheet { title: "Overlap: post, work, wait", heads: vec!["post", "work", "wait", "call"], rows: phases },
            Sheet {
                title: "Overlap: polling",
                heads: vec!["interval", "bandwidth", "availability", "call"],
                rows: polls,
            },
        ]
    }
}
