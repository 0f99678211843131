//! The time that ends in each frame, by activity and bin: samples outside MPI, and exact calls inside.

use rankscope_analysis::bins::Grid;
use rankscope_analysis::sampled::in_window;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, WorldRank};
use rankscope_present::views::Row;
use rustc_hash::FxHashMap;

use super::tree::Tree;
use crate::activity::Activity;

/// By frame, activity and bin.
type Cells = FxHashMap<[u32; 3], Ns>;

/// For all ranks together, and for each of the `single` ones. A row's `at` is its frame and activity.
pub fn binned(run: &Run, tree: &Tree, grid: &Grid, single: &[WorldRank]) -> (Vec<Row>, Vec<Vec<Row>>) {
    let site_activities = Activity::of_sites(run);
    let add_rank = |(all, by_rank): &mut (Cells, Vec<Cells>), rank: &Rank, number: WorldRank| {
        let own = of_rank(run, tree, grid, &site_activities, rank);
        absorb(all, &own);
        by_rank.extend(single.contains(&number).then_some(own));
    };
    let (all, by_rank) = run.ranks.fold(Default::default, add_rank, |(all, by_rank), (more, later_ranks)| {
        absorb(all, &more);
        by_rank.extend(later_ranks);
    });
    (rows(all), by_rank.into_iter().map(rows).collect())
}

fn of_rank(run: &Run, tree: &Tree, grid: &Grid, site_activities: &[Activity], rank: &Rank) -> Cells {
    let mut cells = Cells::default();
    for sample in in_window(rank, grid.window) {
        let (code, Some(bin)) = (sample.code as usize, grid.bin_of(sample.time)) else { continue };
        let activity = Activity::of_state(run.codes[code].state);
        add(&mut cells, [tree.of_code[code], activity as u32, bin as u32], Ns(sample.weight_ns.into()));
    }
    Activity::in_calls(rank, rank.rows(), site_activities, |row, activity, times| {
        let Some(frame) = tree.of_site[rank.arguments_of(row).site] else { return };
        grid.spread(times, |bin, time| add(&mut cells, [frame, activity as u32, bin as u32], time));
    });
    cells
}

fn add(cells: &mut Cells, cell: [u32; 3], time: Ns) {
    let sum = cells.entry(cell).or_default();
    *sum = sum.saturating_add(time);
}

fn absorb(cells: &mut Cells, more: &Cells) {
    more.iter().for_each(|(&cell, &time)| add(cells, cell, time));
}

fn rows(cells: Cells) -> Vec<Row> {
    let mut cells = Vec::from_iter(cells);
    cells.sort_unstable();
    let row = |same: &[([u32; 3], Ns)]| {
        let [frame, activity, _] = same[0].0;
        let cells = same.iter().flat_map(|&([.., bin], time)| [bin.into(), time.0]).collect();
        Row { labels: Vec::new(), at: [frame, activity], cells }
    };
    cells.chunk_by(|one, next| one.0[..2] == next.0[..2]).map(row).collect()
}
