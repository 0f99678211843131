//! The pass over each rank that fills the tables. Tests hold it equal to the summary of any run of bins.

use std::ops::Range;

use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Ns, Rank, Row, SiteId, Wait, WorldRank};
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::keys::{CommunicatorKey, Keys, PathKey};
use super::table::{Cell, Table, only};
use crate::distributions::size_class;
use crate::overlap;
use crate::profile::{self, Counter, Usage};

/// Columns, of which the first four are a [`Usage`], for calls and messages alike.
const COUNT: usize = 0;
const TIME: usize = 1;
const WAIT: usize = 2;
const COMPUTING: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Sums {
    pub paths: Table<PathKey>,
    pub ranks: Table<u32>,
    pub comms: Table<CommunicatorKey>,
    pub collectives: Table<(CommunicatorKey, Function)>,
    pub files: Table<(CommunicatorKey, Function)>,
    /// By sender and receiver.
    pub traffic: Table<(u32, u32)>,
    pub sizes: Table<u64>,
    /// By the power of two at or below a call's nanoseconds.
    pub lengths: Table<(PathKey, u32)>,
    pub overlap: Table<PathKey>,
}

impl Sums {
    pub fn of(run: &Run, grid: &Grid, keys: &Keys) -> Self {
        let add = |sums: &mut Self, _: &Rank, number: WorldRank| Pass::new(run, grid, keys, number, sums).add_all();
        run.ranks.fold(|| Self::new(grid.bins + 1), add, Self::absorb)
    }

    fn new(bins: usize) -> Self {
        Self {
            paths: Table::new(bins),
            ranks: Table::new(bins),
            comms: Table::new(bins),
            collectives: Table::new(bins),
            files: Table::new(bins),
            traffic: Table::new(bins),
            sizes: Table::new(bins),
            lengths: Table::new(bins),
            overlap: Table::new(bins),
        }
    }

    fn absorb(&mut self, other: Self) {
        self.paths.absorb(other.paths);
        self.ranks.absorb(other.ranks);
        self.comms.absorb(other.comms);
        self.collectives.absorb(other.collectives);
        self.files.absorb(other.files);
        self.traffic.absorb(other.traffic);
        self.sizes.absorb(other.sizes);
        self.lengths.absorb(other.lengths);
        self.overlap.absorb(other.overlap);
    }
}

struct Pass<'a> {
    run: &'a Run,
    grid: &'a Grid<'a>,
    keys: &'a Keys,
    number: WorldRank,
    rank: &'a Rank,
    /// By row, the argument set that says what the call is about.
    subjects: Vec<u32>,
    /// The first of the rank's polls that is not before the current row.
    next_polls: usize,
    /// Kept between calls for its allocation.
    cells: Vec<(usize, Cell)>,
    sums: &'a mut Sums,
}

fn cell(Usage { calls, time, wait, bytes }: Usage) -> Cell {
    [calls, time.0, wait.0, bytes, 0]
}

impl<'a> Pass<'a> {
    fn new(run: &'a Run, grid: &'a Grid, keys: &'a Keys, number: WorldRank, sums: &'a mut Sums) -> Self {
        let rank = &run.ranks[number];
        Self {
            run,
            grid,
            keys,
            number,
            rank,
            subjects: profile::subjects(rank),
            next_polls: 0,
            cells: Vec::new(),
            sums,
        }
    }

    fn add_all(&mut self) {
        profile::count(self.rank, self.grid.window, self);
        self.add_messages();
        self.add_computing();
        self.add_overlap();
    }

    #[inline]
    fn add_to_site(&mut self, site: SiteId, cells: &[(usize, Cell)]) {
        if site != SiteId::TRACER {
            self.sums.paths.add(self.keys.sites[site], cells.iter().copied());
            self.sums.ranks.add(self.number.0 / self.keys.ranks_per_row, cells.iter().copied());
        }
    }

    #[inline]
    fn add_to_row(&mut self, row: Row, subject: u32, cells: &[(usize, Cell)]) {
        let (site, subject) = (self.rank.arguments_of(row).site, &self.rank.argument_sets[subject as usize]);
        self.add_to_site(site, cells);
        if subject.comm == Arguments::NO_COMM {
            return;
        }
        let comm = self.keys.comms[subject.comm as usize];
        self.sums.comms.add(comm, cells.iter().copied());
        let table = match self.run.class(subject.site) {
            Class::Collective(_) => &mut self.sums.collectives,
            Class::Read | Class::Write => &mut self.sums.files,
            Class::CollectiveRead | Class::CollectiveWrite | Class::CollectiveFile => &mut self.sums.files,
            _ => return,
        };
        table.add((comm, self.run.function(site)), cells.iter().copied());
    }

    /// Rows must be asked for in order.
    fn is_polls(&mut self, row: Row) -> bool {
        self.next_polls += self.rank.polls[self.next_polls..].iter().take_while(|polls| polls.call < row).count();
        self.rank.polls.get(self.next_polls).is_some_and(|polls| polls.call == row)
    }

    fn pair(&self, sender: WorldRank, receiver: WorldRank) -> (u32, u32) {
        (sender.0 / self.keys.ranks_per_matrix_row, receiver.0 / self.keys.ranks_per_matrix_row)
    }

    fn add_messages(&mut self) {
        for (sent, message) in profile::messages_to(self.run, self.number, self.grid.window) {
            let cell = self.grid.bin_of(sent).map(|bin| (bin, [1, message.time.0, 0, message.bytes, 0]));
            self.sums.traffic.add(self.pair(message.sender, message.receiver), cell);
            self.sums.sizes.add(size_class(message.bytes), cell);
        }
    }

    fn add_computing(&mut self) {
        let mut by_bin = vec![0; self.grid.bins];
        self.rank.for_each_time_outside_mpi(|times| self.grid.spread(times, |bin, time| by_bin[bin] += time.0));
        let cells = by_bin.into_iter().map(|time| only(COMPUTING, time));
        self.sums.ranks.add(self.number.0 / self.keys.ranks_per_row, cells.enumerate());
    }

    fn add_overlap(&mut self) {
        overlap::for_each_operation(self.rank, self.grid.window, |completed, site, it| {
            let cell = [it.operations, it.hidden, it.computing.0, it.wait.0, it.transfer.0];
            let bin = self.grid.bin_of(self.rank.times(completed).start);
            self.sums.overlap.add(self.keys.sites[site], bin.map(|bin| (bin, cell)));
        });
    }
}

impl Counter for Pass<'_> {
    #[inline]
    fn call(&mut self, row: Row, times: Range<Ns>) {
        let (grid, site, mut cells) = (self.grid, self.rank.arguments_of(row).site, std::mem::take(&mut self.cells));
        let (length, bin) = (times.end - times.start, grid.bin_of(times.start));
        let outside = grid.window.counted(times.clone()) - grid.window.overlap(times.clone());
        cells.clear();
        cells.extend(bin.map(|bin| (bin, only(COUNT, 1))));
        cells.extend((outside > Ns::ZERO).then(|| (grid.bins, only(TIME, outside.0))));
        grid.spread(times, |bin, time| cells.push((bin, only(TIME, time.0))));
        self.add_to_row(row, self.subjects[row], &cells);
        self.cells = cells;

        let has_length = !self.is_polls(row) && !self.rank.is_in_progress(row);
        if has_length && !matches!(self.run.class(site), Class::Tracer | Class::Init | Class::Finalize) {
            let key = (self.keys.sites[site], length.0.max(1).ilog2());
            self.sums.lengths.add(key, bin.map(|bin| (bin, [1, length.0, 0, 0, 0])));
        }
    }

    fn at_start(&mut self, row: Row, subject: Option<u32>, usage: Usage) {
        let counted = self.grid.bin_of(self.rank.times(row).start).map(|bin| (bin, cell(usage)));
        self.add_to_row(row, subject.unwrap_or(self.subjects[row]), counted.as_slice());
    }

    fn wait(&mut self, wait: &Wait) {
        let mut cells = std::mem::take(&mut self.cells);
        cells.clear();
        self.grid.spread(wait.times(), |bin, time| cells.push((bin, only(WAIT, time.0))));
        self.add_to_row(wait.row, self.subjects[wait.row], &cells);
        if let Some((sender, receiver)) = profile::pair_of(self.number, wait) {
            self.sums.traffic.add(self.pair(sender, receiver), cells.iter().copied());
        }
        self.cells = cells;
    }

    fn total(&mut self, site: SiteId, usage: Usage) {
        self.add_to_site(site, &[(self.grid.bins, cell(usage))]);
    }
}
