//! A run of a lane's calls, exactly, with their waits and messages. `viewer/chunk.js` reads it.
//!
//! A chunk is seven tables. A table is its number of rows and then its columns, all in signed LEB128.
//!
//! | table | columns |
//! |---|---|
//! | argument sets | site, communicator, peer, tag, bytes |
//! | calls | gap since the last call (the first: since time 0), duration, argument set |
//! | waits | step, offset into the call, length, pattern, late rank |
//! | polls | step, count |
//! | sent, received | step, the other end's rank and thread, time in flight, the sender's argument set |
//! | collectives | step, the operation's number in the run less that of the last row |
//!
//! A step is how many calls later than the table's last row this one belongs. A message is in the chunks of both its
//! ends, so that either can be drawn alone; it flies from the send's entry to the receive's completion.

use rankscope_graph::Run;
use rankscope_model::{CallRef, Kind, Ns, Operation, Rank, Row, Rows, WorldRank, of_rows};
use rustc_hash::FxHashMap;

use super::lane::Lane;

/// The row and index of each of a rank's sends, completed receives and completed collectives, in order of rows.
pub struct MessageEnds {
    sends: Vec<(Row, u32)>,
    receives: Vec<(Row, u32)>,
    collectives: Vec<(Row, u32)>,
}

impl MessageEnds {
    pub fn of(rank: &Rank) -> Self {
        let by_row = |kind, row_of: fn(&Operation) -> Option<Row>| {
            let operations = rank.operations.of(kind).iter().zip(0..);
            let mut ends: Vec<_> =
                operations.filter_map(|(operation, index)| Some((row_of(operation)?, index))).collect();
            ends.sort();
            ends
        };
        Self {
            sends: by_row(Kind::Send, |send| Some(send.started)),
            receives: by_row(Kind::Receive, Operation::completed),
            collectives: by_row(Kind::Collective, Operation::completed),
        }
    }
}

pub fn encode(run: &Run, lane: &Lane, ends: &MessageEnds, rows: Rows) -> Vec<u8> {
    let mut chunk = Chunk {
        run,
        lane,
        rank: lane.rank(run),
        rows,
        argument_sets: Table::new(0),
        argument_numbers: FxHashMap::default(),
    };
    let calls = chunk.calls();
    let (sent, received) = (chunk.messages(Kind::Send, &ends.sends), chunk.messages(Kind::Receive, &ends.receives));
    let mut bytes = Vec::new();
    chunk.argument_sets.write(&mut bytes);
    calls.write(&mut bytes);
    chunk.waits().write(&mut bytes);
    chunk.polls().write(&mut bytes);
    sent.write(&mut bytes);
    received.write(&mut bytes);
    chunk.collectives(&ends.collectives).write(&mut bytes);
    bytes
}

struct Chunk<'a> {
    run: &'a Run,
    lane: &'a Lane,
    rank: &'a Rank,
    rows: Rows,
    argument_sets: Table<5>,
    argument_numbers: FxHashMap<(WorldRank, u32), i64>,
}

impl Chunk<'_> {
    /// This chunk's number for one of a rank's argument sets.
    #[inline]
    fn arguments(&mut self, rank: WorldRank, index: u32) -> i64 {
        *self.argument_numbers.entry((rank, index)).or_insert_with(|| {
            let arguments = &self.run.ranks[rank].argument_sets[index as usize];
            let (site, comm, bytes) = (arguments.site.0.into(), arguments.comm.into(), arguments.bytes as i64);
            self.argument_sets.push([site, comm, arguments.peer.into(), arguments.tag.into(), bytes]);
            self.argument_sets.rows - 1
        })
    }

    fn calls(&mut self) -> Table<3> {
        let (rank, mut table, mut last_end) = (self.rank, Table::new(self.rows.len()), Ns::ZERO);
        for row in self.rows.clone() {
            let times = rank.times(row);
            let arguments = self.arguments(self.lane.number, rank.arguments[row]);
            table.push([times.start.signed_since(last_end), (times.end - times.start).0 as i64, arguments]);
            last_end = times.end;
        }
        table
    }

    fn waits(&self) -> Table<5> {
        let waits = self.rank.waits_of(self.rows.clone());
        let (mut table, mut step) = (Table::new(waits.len()), self.steps());
        for wait in waits {
            let offset = (wait.from - self.rank.times(wait.row).start).0 as i64;
            table.push([
                step(wait.row),
                offset,
                wait.length().0 as i64,
                wait.pattern as i64,
                wait.culprit.rank.0.into(),
            ]);
        }
        table
    }

    fn polls(&self) -> Table<2> {
        let all = self.within(&self.rank.polls, |polls| polls.call);
        let (mut table, mut step) = (Table::new(all.len()), self.steps());
        all.iter().for_each(|polls| table.push([step(polls.call), polls.count as i64]));
        table
    }

    fn messages(&mut self, kind: Kind, ends: &[(Row, u32)]) -> Table<5> {
        let ends = self.within(ends, |&(row, _)| row);
        let (run, mut table, mut step) = (self.run, Table::new(ends.len()), self.steps());
        for &(row, index) in ends {
            let Some(message) = run.message(self.lane.number, kind, index) else { continue };
            let Some(completed) = message.receive.completed() else { continue };
            let arrival = run.ranks[message.receiver].times(completed).end;
            let flight = arrival.signed_since(run.start(message.sent()));
            let other =
                if kind == Kind::Send { CallRef { rank: message.receiver, row: completed } } else { message.sent() };
            let thread = run.ranks[other.rank].thread_of(other.row) as i64;
            let arguments = self.arguments(message.sender, message.send.arguments);
            table.push([step(row), other.rank.0.into(), thread, flight, arguments]);
        }
        table
    }

    fn collectives(&self, ends: &[(Row, u32)]) -> Table<2> {
        let ends = self.within(ends, |&(row, _)| row);
        let (mut table, mut step, mut last) = (Table::new(ends.len()), self.steps(), 0);
        for &(row, index) in ends {
            let Some(instance) = self.rank.operations.collectives[index as usize].matched() else { continue };
            table.push([step(row), i64::from(instance) - std::mem::replace(&mut last, instance.into())]);
        }
        table
    }

    /// This chunk's part of a list in order of rows.
    fn within<'b, T>(&self, items: &'b [T], row_of: impl Fn(&T) -> Row) -> &'b [T] {
        of_rows(items, self.rows.clone(), row_of)
    }

    fn steps(&self) -> impl FnMut(Row) -> i64 + use<> {
        let mut last_row = self.rows.start;
        move |row| (row.0 - std::mem::replace(&mut last_row, row).0).into()
    }
}

pub struct Table<const COLUMNS: usize> {
    rows: i64,
    columns: [Vec<u8>; COLUMNS],
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(expected_rows: usize) -> Self {
        Self { rows: 0, columns: std::array::from_fn(|_| Vec::with_capacity(2 * expected_rows)) }
    }

    #[inline]
    pub fn push(&mut self, row: [i64; COLUMNS]) {
        self.columns.iter_mut().zip(row).for_each(|(column, value)| put(column, value));
        self.rows += 1;
    }

    pub fn write(&self, bytes: &mut Vec<u8>) {
        put(bytes, self.rows);
        self.columns.iter().for_each(|column| bytes.extend(column));
    }
}

#[inline]
fn put(bytes: &mut Vec<u8>, value: i64) {
    leb128::write::signed(bytes, value).expect("writing to memory cannot fail");
}
