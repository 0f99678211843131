//! The buffers that belong to MPI until their operations complete.

use std::collections::BTreeMap;
use std::hash::Hasher;

use rankscope_abi::Handle;
use rankscope_format::record::check::intersect;
use rustc_hash::{FxHashMap, FxHasher};

use super::buffers::Blocks;
use crate::stacks::memory::Probed;

/// Further buffers are not checked.
const MOST_PENDING: usize = 1 << 16;
/// Of the pending buffers that begin near a new one.
const MOST_COMPARED: usize = 256;
const WHOLE_USES: usize = 4;
const PIECE_BYTES: usize = 4096;
const PIECES_PER_SAMPLE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_written: bool,
    start: i64,
    serial: u64,
}

struct Lent {
    blocks: Blocks,
    site: u32,
    /// Of a buffer that MPI only reads.
    checksum: Option<u64>,
    /// Of its site.
    earlier_uses: usize,
}

/// What gives a buffer back.
#[derive(Clone, Copy)]
pub struct Completion {
    pub request: Option<Handle>,
    /// A window and a target, for a one-sided access.
    pub epoch: Option<(Handle, i32)>,
}

#[derive(Default)]
pub struct Pending {
    buffers: BTreeMap<Key, Lent>,
    /// No buffer's end is further from its start.
    longest: i64,
    serial: u64,
    /// By site: how many buffers it has had.
    uses: FxHashMap<u32, usize>,
    by_request: FxHashMap<Handle, Vec<Key>>,
    by_window: FxHashMap<Handle, FxHashMap<i32, Vec<Key>>>,
}

fn end(blocks: &Blocks) -> i64 {
    blocks.iter().map(|block| block.end).max().unwrap_or(0)
}

/// `None` if the processor cannot read it: the application has unmapped it, or it is a device's.
///
/// Reading all of a large message twice would take longer than sending it. So after a site's first few buffers, each
/// gives its first piece and a share of the rest, which moves on from one use to the next.
fn checksum(blocks: &Blocks, earlier_uses: usize) -> Option<u64> {
    let (mut memory, mut hasher, mut passed) = (Probed::default(), FxHasher::default(), 0);
    for block in blocks {
        for start in block.clone().step_by(PIECE_BYTES) {
            let (piece, length) = (passed / PIECE_BYTES, PIECE_BYTES.min((block.end - start) as usize));
            if earlier_uses < WHOLE_USES || piece == 0 || (piece + earlier_uses).is_multiple_of(PIECES_PER_SAMPLE) {
                memory.visit(start as usize, length, |bytes| hasher.write(bytes))?;
            }
            passed += length;
        }
    }
    Some(hasher.finish())
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.buffers.is_empty()
    }

    /// The site of a pending buffer that shares a byte with `blocks`, if either is written.
    pub fn conflict(&self, blocks: &Blocks, is_written: bool) -> Option<u32> {
        let (from, until) = (blocks.first()?.start.saturating_sub(self.longest), end(blocks));
        let near = |is_written| {
            let key = |start| Key { is_written, start, serial: 0 };
            self.buffers.range(key(from)..key(until)).rev().take(MOST_COMPARED)
        };
        let mut candidates = near(true).chain(near(false).take_while(|_| is_written));
        candidates.find(|(_, lent)| intersect(&lent.blocks, blocks)).map(|(_, lent)| lent.site)
    }

    pub fn add(&mut self, blocks: Blocks, is_written: bool, site: u32, until: Completion) {
        if self.buffers.len() == MOST_PENDING {
            return;
        }
        self.serial += 1;
        let key = Key { is_written, start: blocks[0].start, serial: self.serial };
        self.longest = end(&blocks).saturating_sub(key.start).max(if self.is_empty() { 0 } else { self.longest });
        until.request.inspect(|&request| self.by_request.entry(request).or_default().push(key));
        if let Some((window, target)) = until.epoch {
            let keys = self.by_window.entry(window).or_default().entry(target).or_default();
            // Requests may have ended them long ago.
            if keys.len() == 2 * MOST_PENDING {
                keys.retain(|key| self.buffers.contains_key(key));
            }
            keys.push(key);
        }
        let earlier_uses = *self.uses.entry(site).and_modify(|uses| *uses += 1).or_default();
        let checksum = if is_written { None } else { checksum(&blocks, earlier_uses) };
        self.buffers.insert(key, Lent { blocks, site, checksum, earlier_uses });
    }

    /// Returns the sites of the buffers that have changed.
    ///
    /// Sends that were complete at once share one handle. Which of them this is cannot be told, so all end here.
    pub fn complete(&mut self, request: Handle) -> Vec<u32> {
        let keys = self.by_request.remove(&request).unwrap_or_default();
        self.give_back(keys)
    }

    /// The same for the accesses to one target, or to all.
    pub fn synchronise(&mut self, window: Handle, target: Option<i32>) -> Vec<u32> {
        let keys = match target {
            Some(target) => self.by_window.get_mut(&window).and_then(|all| all.remove(&target)).unwrap_or_default(),
            None => self.by_window.remove(&window).unwrap_or_default().into_values().flatten().collect(),
        };
        self.give_back(keys)
    }

    fn give_back(&mut self, keys: Vec<Key>) -> Vec<u32> {
        let has_changed = |lent: &Lent| {
            lent.checksum.is_some_and(|old| checksum(&lent.blocks, lent.earlier_uses).is_some_and(|new| new != old))
        };
        keys.iter().filter_map(|key| self.buffers.remove(key)).filter(has_changed).map(|lent| lent.site).collect()
    }
}
