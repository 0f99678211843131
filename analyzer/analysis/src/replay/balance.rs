//! The computation between calls, spread evenly over the ranks in each [step](Steps).

use rankscope_graph::Run;
use rankscope_model::{Cursor, Ns, Rank, Rows, WorldRank};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::steps::Steps;
use crate::sites::Sites;
use crate::window::Window;

/// With less of a step's mean work than this, a rank takes no part in that work.
const TAKES_PART: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Balance {
    /// A step is balanced if most of its busiest rank's work comes before these.
    pub sites: Sites,
    /// In order. They share the work.
    pub ranks: Vec<WorldRank>,
}

/// The work of all ranks in one step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Load {
    sum: Ns,
    /// The busiest rank's work, and whether that comes before the chosen sites and ends in the window.
    most: (Ns, bool),
}

impl Load {
    fn absorb(&mut self, other: Self) {
        *self = Self { sum: self.sum.saturating_add(other.sum), most: self.most.max(other.most) };
    }
}

impl Balance {
    /// `gaps` has the computation before each row, by rank of this process's share.
    pub(super) fn apply(&self, run: &Run, window: &Window, gaps: &mut [Vec<Ns>]) {
        if self.ranks.len() < 2 {
            return;
        }
        let (steps, takes_part) = (Steps::of(run, &self.ranks), |rank| self.ranks.binary_search(&rank).is_ok());
        let add = |loads: &mut Vec<Load>, rank: &Rank, number: WorldRank| {
            let gaps = &gaps[run.ranks.own_index(number)];
            if takes_part(number) {
                steps.for_each(rank, number, |step, rows| {
                    let work: Ns = gaps[rows.indices()].iter().copied().sum();
                    let chosen = rows.clone().filter(|&row| self.sites.has(rank.arguments_of(row).site));
                    let (chosen, last) = (chosen.map(|row| gaps[row]).sum::<Ns>(), rank.start[rows.end - 1]);
                    let is_inside = window.overlap(last.saturating_sub(Ns(1))..last) > Ns::ZERO;
                    loads[step].absorb(Load { sum: work, most: (work, is_inside && chosen >= work - chosen) });
                });
            }
        };
        let absorb =
            |all: &mut Vec<Load>, more: Vec<Load>| all.iter_mut().zip(more).for_each(|(all, it)| all.absorb(it));
        let loads = run.ranks.fold(|| vec![Load::default(); steps.count], add, absorb);
        let own = Vec::from_iter(run.ranks.own_numbered());
        gaps.par_iter_mut().zip(own).filter(|(_, own)| takes_part(own.1)).for_each(|(gaps, (rank, number))| {
            let mut waits = Cursor::default();
            steps.for_each(rank, number, |step, rows| {
                if let Load { sum, most: (_, true) } = loads[step] {
                    resize(rank, rows, sum.as_f64() / self.ranks.len() as f64, gaps, &mut waits);
                }
            });
        });
    }
}

/// Makes the work before some calls sum to `mean`.
///
/// One stretch of the same code grows where it is. Otherwise new work goes where the rank was waiting, or else evenly.
fn resize(rank: &Rank, rows: Rows, mean: f64, gaps: &mut [Ns], waits: &mut Cursor) {
    let own = &mut gaps[rows.indices()];
    if let [only] = own {
        return *only = Ns::from_f64(mean);
    }
    let (work, longest) = (own.iter().copied().sum::<Ns>().as_f64(), own.iter().max().map_or(0.0, |it| it.as_f64()));
    if work > mean || (work > TAKES_PART * mean && longest > work / 2.0) {
        return own.iter_mut().for_each(|gap| *gap = Ns::from_f64(gap.as_f64() * mean / work));
    }
    let waits = waits.within(&rank.waits, rows.start..rows.end, |wait| wait.row);
    let room: f64 = waits.iter().map(|wait| wait.length().as_f64()).sum();
    if waits.is_empty() {
        let share = Ns::from_f64((mean - work) / own.len() as f64);
        own.iter_mut().for_each(|gap| *gap = gap.saturating_add(share));
    }
    for wait in waits {
        gaps[wait.row] = gaps[wait.row].saturating_add(Ns::from_f64((mean - work) * wait.length().as_f64() / room));
    }
}
