//! The application's regions: those that it names, and its functions under `-finstrument-functions`.

use std::ops::Range;
use std::sync::Mutex;

use rankscope_format::Ticks;
use rankscope_format::record::{Frame, Record, Region};
use rustc_hash::FxHashMap;

use crate::runtime::trouble::lock;
use crate::stacks::{self, Capture, Modules, Registers};
use crate::storage::Storage;

/// Further names are not recorded.
const MOST_REGIONS: u32 = 1 << 14;

/// The regions that the trace file defines, or is about to.
pub struct Regions {
    storage: &'static Storage,
    modules: &'static Mutex<Modules>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    count: u32,
    capture: Option<Capture>,
    by_name: FxHashMap<Box<[u8]>, u32>,
    by_address: FxHashMap<usize, u32>,
    /// An instrumented function may be a signal handler, where the loader cannot be asked for its module.
    unnamed: Vec<(u32, usize)>,
}

impl Table {
    fn next_id(&mut self) -> Option<u32> {
        self.count += u32::from(self.count <= MOST_REGIONS);
        Some(self.count).filter(|&id| id <= MOST_REGIONS)
    }
}

impl Regions {
    pub fn new(storage: &'static Storage, modules: &'static Mutex<Modules>) -> Self {
        Self { storage, modules, table: Mutex::default() }
    }

    pub fn named(&self, name: &[u8]) -> Option<u32> {
        let mut table = lock(&self.table);
        if !table.by_name.contains_key(name) {
            let (id, function) = (table.next_id()?, String::from_utf8_lossy(name).into_owned());
            let frame = Frame::Named { function, file: String::new(), line: 0 };
            stacks::refresh_unwind_tables();
            let begun_at = stacks::own_stack(table.capture.get_or_insert_default(), Registers::here(), self.modules);
            self.storage.record(&Record::Region(Region { id, frame, begun_at }));
            table.by_name.insert(name.into(), id);
        }
        table.by_name.get(name).copied()
    }

    /// A new region is defined in the trace only by the next [`Self::name_functions`].
    pub fn of_function(&self, address: usize) -> Option<u32> {
        let mut table = lock(&self.table);
        if !table.by_address.contains_key(&address) {
            let id = table.next_id()?;
            table.unnamed.push((id, address));
            table.by_address.insert(address, id);
        }
        table.by_address.get(&address).copied()
    }

    /// Defines the instrumented functions that have been entered since the last time.
    pub fn name_functions(&self) {
        let unnamed = std::mem::take(&mut lock(&self.table).unnamed);
        for (id, address) in unnamed {
            let frame = lock(self.modules).frame_at(address);
            let region = frame.map(|frame| Record::Region(Region { id, frame, begun_at: Vec::new() }));
            region.inspect(|region| self.storage.record(region));
        }
    }

    pub fn keep_functions_in(&self, modules: &[Range<usize>]) {
        lock(&self.table).by_address.retain(|address, _| modules.iter().any(|span| span.contains(address)));
    }
}

/// A lane's count of one function's calls, by which short functions are throttled.
#[derive(Clone, Copy, Default)]
pub struct Instrumented {
    /// `None` once it is throttled.
    pub region: Option<u32>,
    pub calls: u32,
    pub ticks: Ticks,
}

/// One lane's cache of [`Regions`], and its stack of instrumented functions.
#[derive(Default)]
pub struct LaneRegions {
    pub named: FxHashMap<Box<[u8]>, u32>,
    pub functions: FxHashMap<usize, Instrumented>,
    /// The recorded functions that are running: address, region and first tick.
    pub running: Vec<(usize, u32, Ticks)>,
}
