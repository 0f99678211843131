//! A datatype's signature and the bytes that it touches, worked out once for each handle.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rankscope_abi::{Combiner, Contents, Handle, Mpi};
use rankscope_format::Ticks;
use rankscope_format::record::Record;
use rankscope_format::record::check::{BasicRun, CheckRecord, Layout, Signature};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::recorder::process::Process;

/// Types beyond these limits are not checked.
const MOST_RUNS: usize = 1024;
const MOST_DEPTH: usize = 32;
const MOST_STORED_BLOCKS: usize = 4096;
const MOST_STORED: usize = 1 << 14;

pub struct Datatype {
    pub size: u64,
    /// Its number in the trace, or 0 if it is unknown.
    pub signature: u32,
    pub layout: Option<Layout>,
}

#[derive(Default)]
pub struct Datatypes {
    known: FxHashMap<Handle, Arc<Datatype>>,
    /// The signatures and layouts that the trace has.
    stored: FxHashSet<u32>,
    last_freed: Ticks,
}

impl Datatypes {
    /// Only for a type that the real call, begun at `start`, has accepted.
    pub fn get(&mut self, process: &Process, datatype: Handle, start: Ticks) -> Option<Arc<Datatype>> {
        // Another thread or a callback may have freed this very type during the call.
        if !self.known.contains_key(&datatype) && self.last_freed < start {
            let (runs, layout) = describe(process.mpi, datatype, 0);
            let signature =
                runs.and_then(|runs| self.store(process, runs, |id, runs| CheckRecord::Signature { id, runs }));
            let described =
                Datatype { size: process.mpi.type_size(datatype), signature: signature.unwrap_or(0), layout };
            self.known.insert(datatype, Arc::new(described));
        }
        self.known.get(&datatype).cloned()
    }

    pub fn forget(&mut self, datatype: Handle, now: Ticks) {
        self.known.remove(&datatype);
        self.last_freed = now;
    }

    /// Returns its number in the trace.
    pub fn store_layout(&mut self, process: &Process, datatype: &Datatype) -> Option<u32> {
        let layout = datatype.layout.as_ref().filter(|layout| layout.blocks.len() <= MOST_STORED_BLOCKS)?;
        self.store(process, layout, |id, layout| CheckRecord::Layout { id, layout: layout.clone() })
    }

    fn store<T: Hash>(
        &mut self,
        process: &Process,
        value: T,
        record: impl FnOnce(u32, T) -> CheckRecord,
    ) -> Option<u32> {
        let mut hasher = DefaultHasher::new();
        value.hash(&mut hasher);
        let id = (hasher.finish() as u32).max(1);
        if self.stored.len() < MOST_STORED && self.stored.insert(id) {
            process.storage.record_with_events(&Record::Check(record(id, value)));
        }
        self.stored.contains(&id).then_some(id)
    }
}

type Description = (Option<Signature>, Option<Layout>);

fn describe(mpi: &Mpi, datatype: Handle, depth: usize) -> Description {
    if depth == MOST_DEPTH {
        return (None, None);
    }
    let Some(contents) = mpi.contents(datatype) else { return basic(mpi, datatype) };
    let mut by_handle: FxHashMap<Handle, Description> = FxHashMap::default();
    for &part in &contents.types {
        by_handle.entry(part).or_insert_with(|| describe(mpi, part, depth + 1));
    }
    let parts = Vec::from_iter(contents.types.iter().map(|part| &by_handle[part]));
    let signature = match contents.combiner {
        _ if parts.len() == 1 => parts[0].0.clone(),
        Combiner::Struct => joined_signature(mpi, &contents, &parts),
        _ => None,
    };
    let layout = || Some(Layout { blocks: blocks(&contents, &parts)?, extent: mpi.extent(datatype)? });
    (signature, layout())
}

fn basic(mpi: &Mpi, datatype: Handle) -> Description {
    let (size, name) = (mpi.type_size(datatype), mpi.type_name(datatype));
    let run = |name: &str, size: u64| BasicRun { name: name.into(), size: size as u32, count: 1 };
    // The pairs for `MPI_MINLOC` match their parts.
    let signature = match name.as_str() {
        _ if size == 0 => Some(Vec::new()),
        name if !name.starts_with("MPI_") => None,
        "MPI_FLOAT_INT" | "MPI_DOUBLE_INT" | "MPI_LONG_INT" | "MPI_SHORT_INT" | "MPI_LONG_DOUBLE_INT" => {
            Some(vec![run(name.trim_end_matches("_INT"), size - 4), run("MPI_INT", 4)])
        }
        pair if pair.starts_with("MPI_2") => Some(vec![run(&pair.replace("_2", "_"), size / 2)]),
        name => Some(vec![run(name, size)]),
    };
    let blocks = Vec::from_iter((size > 0).then_some(0..size as i64));
    let extent = mpi.extent(datatype).filter(|_| size == 0 || mpi.true_extent(datatype) == Some(size));
    (signature, extent.map(|extent| Layout { blocks, extent }))
}

fn joined_signature(mpi: &Mpi, contents: &Contents, parts: &[&Description]) -> Option<Signature> {
    let mut runs = Signature::new();
    for ((part, &handle), &length) in parts.iter().zip(&contents.types).zip(&contents.numbers[1..]) {
        let own = part.0.as_ref()?;
        let period: u64 = own.iter().map(|run| u64::from(run.size) * run.count).sum();
        let repeats = mpi.type_size(handle).checked_div(period).unwrap_or(0).checked_mul(length as u64)?;
        let (rounds, factor) = if own.len() == 1 { (repeats.min(1), repeats) } else { (repeats, 1) };
        for run in (0..rounds).flat_map(|_| own) {
            let count = run.count.checked_mul(factor)?;
            match runs.last_mut() {
                Some(last) if last.name == run.name => last.count = last.count.checked_add(count)?,
                _ => (runs.len() < MOST_RUNS).then(|| runs.push(BasicRun { count, ..run.clone() }))?,
            }
        }
    }
    // So it equals the signature of the basic type.
    if let [only] = &mut runs[..] {
        only.count = 1;
    }
    Some(runs)
}

fn blocks(contents: &Contents, parts: &[&Description]) -> Option<Vec<std::ops::Range<i64>>> {
    use Combiner::*;
    let (numbers, mut blocks) = (&contents.numbers, Vec::new());
    let first = parts.first()?.1.as_ref()?;
    let number = |index: i64| numbers.get(index as usize).copied();
    let count = number(0).unwrap_or(0);
    // For each of `count` pieces: its length in elements, and its displacement in so many bytes.
    let mut pieces = |unit: i64, piece: &dyn Fn(i64) -> Option<(i64, i64)>| {
        (count <= Layout::MOST_BLOCKS as i64).then_some(())?;
        (0..count).try_for_each(|index| {
            let (length, displacement) = piece(index)?;
            let layout = parts.get(index as usize).map_or(Some(first), |part| part.1.as_ref())?;
            layout.place(displacement.checked_mul(unit)?, length as u64, &mut blocks)
        })
    };
    let unit = if matches!(contents.combiner, Vector | Indexed | IndexedBlock) { first.extent } else { 1 };
    match contents.combiner {
        Vector | Hvector => pieces(unit, &|index| Some((number(1)?, index.checked_mul(number(2)?)?)))?,
        Indexed | Hindexed | Struct => pieces(unit, &|index| Some((number(1 + index)?, number(1 + count + index)?)))?,
        IndexedBlock | HindexedBlock => pieces(unit, &|index| Some((number(1)?, number(2 + index)?)))?,
        Same => blocks.clone_from(&first.blocks),
        Contiguous => first.place(0, count as u64, &mut blocks)?,
        Subarray { is_c_order } => {
            let dimension =
                |index| Some([number(1 + index)?, number(1 + count + index)?, number(1 + 2 * count + index)?]);
            // Each dimension, from the one that varies fastest, repeats all those before it.
            let mut inner = first.clone();
            for nth in 0..count {
                let [size, length, start] = dimension(if is_c_order { count - 1 - nth } else { nth })?;
                inner.place(start.checked_mul(inner.extent)?, length as u64, &mut blocks)?;
                inner = Layout { blocks: std::mem::take(&mut blocks), extent: inner.extent.checked_mul(size)? };
            }
            blocks = inner.blocks;
        }
        Other => return None,
    }
    Some(blocks)
}
