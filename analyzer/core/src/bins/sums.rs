//! The pass over each rank that fills the tables. Tests hold it equal to the summary of any run of bins.

use rankscope_format::{Class, Function, Signature};
use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::keys::{Keys, PathKey, ScopeKey};
use super::table::{Cell, Table, only};
use crate::distributions::size_class;
use crate::matching::Kind;
use crate::overlap;
use crate::rank::Rank;
use crate::run::Run;
use crate::waits::Pattern;

/// Columns. Messages use the first four too.
const COUNT: usize = 0;
const TIME: usize = 1;
const WAIT: usize = 2;
const BYTES: usize = 3;
const COMPUTING: usize = 4;

#[derive(Serialize, Deserialize)]
pub struct Sums {
    pub paths: Table<PathKey>,
    pub ranks: Table<u32>,
    pub scopes: Table<ScopeKey>,
    pub collectives: Table<(ScopeKey, Function)>,
    pub files: Table<(ScopeKey, Function)>,
    /// By sender and receiver.
    pub links: Table<(u32, u32)>,
    pub sizes: Table<u64>,
    /// By the power of two at or below a call's nanoseconds.
    pub lengths: Table<(PathKey, u32)>,
    pub overlap: Table<PathKey>,
}

impl Sums {
    pub fn of(run: &Run, grid: &Grid, keys: &Keys) -> Self {
        let add = |sums: &mut Self, _: &Rank, number: u32| Pass::new(run, grid, keys, number, sums).add_all();
        run.ranks.fold(|| Self::new(grid.bins + 1), add, Self::absorb)
    }

    fn new(bins: usize) -> Self {
        Self {
            paths: Table::new(bins),
            ranks: Table::new(bins),
            scopes: Table::new(bins),
            collectives: Table::new(bins),
            files: Table::new(bins),
            links: Table::new(bins),
            sizes: Table::new(bins),
            lengths: Table::new(bins),
            overlap: Table::new(bins),
        }
    }

    fn absorb(&mut self, other: Self) {
        self.paths.absorb(other.paths);
        self.ranks.absorb(other.ranks);
        self.scopes.absorb(other.scopes);
        self.collectives.absorb(other.collectives);
        self.files.absorb(other.files);
        self.links.absorb(other.links);
        self.sizes.absorb(other.sizes);
        self.lengths.absorb(other.lengths);
        self.overlap.absorb(other.overlap);
    }
}

struct Pass<'a> {
    run: &'a Run,
    grid: &'a Grid<'a>,
    keys: &'a Keys,
    number: u32,
    rank: &'a Rank,
    /// By row, the signature that says what the call is about.
    subjects: Vec<u32>,
    sums: &'a mut Sums,
}

impl<'a> Pass<'a> {
    fn new(run: &'a Run, grid: &'a Grid, keys: &'a Keys, number: u32, sums: &'a mut Sums) -> Self {
        let rank = &run.ranks[number as usize];
        Self { run, grid, keys, number, rank, subjects: crate::summary::subjects(rank), sums }
    }

    fn add_all(&mut self) {
        self.add_calls();
        self.add_calls_without_rows();
        self.add_bytes();
        self.add_waits();
        self.add_messages();
        self.add_computing();
        self.add_overlap();
    }

    #[inline]
    fn add_to_site(&mut self, site: u32, cells: &[(usize, Cell)]) {
        if site != Signature::TRACER_SITE {
            self.sums.paths.add(self.keys.sites[site as usize], cells.iter().copied());
            self.sums.ranks.add(self.number / self.keys.ranks_per_row, cells.iter().copied());
        }
    }

    #[inline]
    fn add_to_row(&mut self, row: u32, subject: u32, cells: &[(usize, Cell)]) {
        let (site, subject) = (self.rank.signature_of(row).site, &self.rank.signatures[subject as usize]);
        self.add_to_site(site, cells);
        if subject.scope == Signature::NO_SCOPE {
            return;
        }
        let scope = self.keys.scopes[subject.scope as usize];
        self.sums.scopes.add(scope, cells.iter().copied());
        let table = match self.run.class(subject.site) {
            Class::Collective(_) => &mut self.sums.collectives,
            Class::Read | Class::Write => &mut self.sums.files,
            Class::CollectiveRead | Class::CollectiveWrite | Class::CollectiveFile => &mut self.sums.files,
            _ => return,
        };
        table.add((scope, self.run.function(site)), cells.iter().copied());
    }

    fn add_calls(&mut self) {
        let (rank, grid, mut cells) = (self.rank, self.grid, Vec::new());
        let mut polls = rank.polls.iter().map(|polls| polls.call).peekable();
        for row in rank.rows() {
            let (times, site) = (rank.times(row), rank.signature_of(row).site);
            let (length, bin) = (times.end - times.start, grid.bin_of(times.start));
            let outside = grid.window.counted(times.clone()) - grid.window.overlap(times.clone());
            cells.clear();
            cells.extend(bin.map(|bin| (bin, only(COUNT, 1))));
            cells.extend((outside > 0).then(|| (grid.bins, only(TIME, outside))));
            grid.spread(times, |bin, time| cells.push((bin, only(TIME, time))));
            self.add_to_row(row, self.subjects[row as usize], &cells);

            let has_length = polls.next_if_eq(&row).is_none() && !rank.is_in_progress(row);
            if has_length && !matches!(self.run.class(site), Class::Tracer | Class::Init | Class::Finalize) {
                let key = (self.keys.sites[site as usize], length.max(1).ilog2());
                self.sums.lengths.add(key, bin.map(|bin| (bin, [1, length, 0, 0, 0])));
            }
        }
    }

    fn add_calls_without_rows(&mut self) {
        let rank = self.rank;
        for polls in &rank.polls {
            let bin = self.grid.bin_of(rank.times(polls.call).start);
            let further = bin.map(|bin| (bin, only(COUNT, polls.count.saturating_sub(1))));
            self.add_to_row(polls.call, self.subjects[polls.call as usize], further.as_slice());
        }
        for &(site, total) in rank.totals.iter().filter(|_| self.grid.window.is_whole) {
            let cell = [total.calls, total.ticks, 0, total.bytes, 0];
            self.add_to_site(site, &[(self.grid.bins, cell)]);
        }
    }

    fn add_bytes(&mut self) {
        let rank = self.rank;
        let operations = [Kind::Send, Kind::Collective, Kind::Transfer].map(|kind| rank.operations.of(kind));
        for operation in operations.into_iter().flatten().filter(|operation| !operation.is_void()) {
            let bin = self.grid.bin_of(rank.times(operation.started).start);
            let moved = bin.map(|bin| (bin, only(BYTES, rank.signature_for(operation).bytes)));
            self.add_to_row(operation.started, operation.signature, moved.as_slice());
        }
    }

    fn link(&self, sender: u32, receiver: u32) -> (u32, u32) {
        (sender / self.keys.ranks_per_matrix_row, receiver / self.keys.ranks_per_matrix_row)
    }

    fn add_waits(&mut self) {
        let mut cells = Vec::new();
        for wait in &self.rank.waits {
            cells.clear();
            self.grid.spread(wait.times(), |bin, time| cells.push((bin, only(WAIT, time))));
            self.add_to_row(wait.row, self.subjects[wait.row as usize], &cells);
            let link = match wait.pattern {
                Pattern::LateSender => self.link(wait.culprit.rank, self.number),
                Pattern::LateReceiver => self.link(self.number, wait.culprit.rank),
                _ => continue,
            };
            self.sums.links.add(link, cells.iter().copied());
        }
    }

    fn add_messages(&mut self) {
        for message in self.run.messages_to(self.number) {
            let (sent, bytes) = (self.run.start(message.sent()), message.signature.bytes);
            let time = message.receive.completed().map_or(0, |row| self.rank.times(row).end.saturating_sub(sent));
            let cell = self.grid.bin_of(sent).map(|bin| (bin, [1, time, 0, bytes, 0]));
            self.sums.links.add(self.link(message.sender, self.number), cell);
            self.sums.sizes.add(size_class(bytes), cell);
        }
    }

    fn add_computing(&mut self) {
        let mut by_bin = vec![0; self.grid.bins];
        self.rank.for_each_time_outside_mpi(|times| self.grid.spread(times, |bin, time| by_bin[bin] += time));
        let cells = by_bin.into_iter().map(|time| only(COMPUTING, time));
        self.sums.ranks.add(self.number / self.keys.ranks_per_row, cells.enumerate());
    }

    fn add_overlap(&mut self) {
        overlap::for_each_operation(self.rank, self.grid.window, |completed, site, it| {
            let cell = [it.operations, it.hidden, it.computing, it.wait, it.transfer];
            let bin = self.grid.bin_of(self.rank.times(completed).start);
            self.sums.overlap.add(self.keys.sites[site as usize], bin.map(|bin| (bin, cell)));
        });
    }
}
