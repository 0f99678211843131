//! Which row each site, communicator and rank counts for. Where there are too many, some share a row, so totals stay exact.

use std::cmp::Reverse;

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::{Arguments, SiteId};
use rustc_hash::FxHashMap;

use crate::summary::{CommunicatorRow, Summary};

const MOST_SITES: usize = 1000;
const MOST_COMMS: usize = 500;
const MOST_RANK_ROWS: usize = 4096;
const MOST_MATRIX_SIDE: usize = 64;
/// One in the profile, and several for the lengths of its calls.
const ROWS_PER_SITE: usize = 6;

/// A function and its site. No site stands for all of the function's sites past the limit.
pub type PathKey = (Function, Option<SiteId>);
/// The first of some communicators that share a row. `None` stands for all communicators past the limit.
pub type CommunicatorKey = Option<u32>;

pub struct Keys {
    pub sites: Vec<PathKey>,
    pub comms: Vec<CommunicatorKey>,
    pub ranks_per_row: u32,
    pub ranks_per_matrix_row: u32,
    pub rows_expected: usize,
}

impl Keys {
    pub fn of(run: &Run, summary: &Summary) -> Self {
        let mut sites: Vec<PathKey> = run.sites.iter().map(|site| (site.function, None)).collect();
        let mut by_cost: Vec<usize> = (0..sites.len()).collect();
        by_cost.sort_by_key(|&site| Reverse(summary.profile.by_site[site].time));
        by_cost.into_iter().take(MOST_SITES).for_each(|site| sites[site].1 = Some(SiteId(site as u32)));

        let mut firsts = FxHashMap::default();
        let comm_key = |comm: u32| {
            let has_room = firsts.len() < MOST_COMMS;
            let likeness = CommunicatorRow::likeness(run, comm);
            match comm {
                Arguments::NO_COMM => None,
                _ if has_room => Some(*firsts.entry(likeness).or_insert(comm)),
                _ => firsts.get(&likeness).copied(),
            }
        };
        let comms = (0..run.comms.len() as u32).map(comm_key).collect();

        let ranks = run.ranks.count();
        let rows_expected = ROWS_PER_SITE * sites.len().min(MOST_SITES)
            + 3 * firsts.len()
            + ranks.min(MOST_RANK_ROWS)
            + summary.profile.traffic.len().min(MOST_MATRIX_SIDE.pow(2));
        Self {
            sites,
            comms,
            ranks_per_row: ranks.div_ceil(MOST_RANK_ROWS) as u32,
            ranks_per_matrix_row: ranks.div_ceil(MOST_MATRIX_SIDE) as u32,
            rows_expected,
        }
    }
}
