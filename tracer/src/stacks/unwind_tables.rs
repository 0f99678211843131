//! Finds frame rules without the loader's help, so that a signal handler can.

use std::ops::{ControlFlow, Range};
use std::sync::{PoisonError, RwLock};

use rankscope_abi::loader;

use super::frame_rule::{FrameRule, RuleContext};
use super::memory::Memory;

/// Version 1, with a count and a sorted table of 32-bit offsets: what every linker writes.
const USUAL_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// Of a function's entry together with its common part.
const MOST_ENTRY_BYTES: usize = 64 << 10;
const CACHED_RULES: usize = 1024;

struct Segment {
    code: Range<usize>,
    /// The address of its module's `.eh_frame_hdr`.
    header: Option<usize>,
}

struct Segments {
    loads_and_unloads: (u64, u64),
    /// In order of addresses.
    all: Vec<Segment>,
}

static SEGMENTS: RwLock<Segments> = RwLock::new(Segments { loads_and_unloads: (0, 0), all: Vec::new() });

/// Cheap unless a module has come or gone.
pub fn refresh() {
    let loads_and_unloads = loader::loads_and_unloads();
    if SEGMENTS.read().is_ok_and(|known| known.loads_and_unloads == loads_and_unloads) {
        return;
    }
    let mut all = Vec::new();
    loader::for_each_module(|module| {
        let header = module.segments_of(libc::PT_GNU_EH_FRAME).next().map(|header| header.start);
        let loaded = module.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let executable = loaded.zip(module.segments_of(libc::PT_LOAD)).filter(|(it, _)| it.p_flags & libc::PF_X != 0);
        all.extend(executable.map(|(_, code)| Segment { code, header }));
        ControlFlow::Continue(())
    });
    all.sort_by_key(|segment| segment.code.start);
    *SEGMENTS.write().unwrap_or_else(PoisonError::into_inner) = Segments { loads_and_unloads, all };
}

#[derive(Clone, Copy)]
pub enum Found {
    Rule(FrameRule),
    /// Read from the code itself, which has no table.
    #[cfg(target_arch = "x86_64")]
    Decoded(FrameRule),
    NoRule,
    NoCode,
}

/// It allocates nothing once it is made.
pub struct RuleCache {
    loads_and_unloads: (u64, u64),
    rules: Vec<(usize, Found)>,
    entry: Vec<u8>,
    context: RuleContext,
}

impl Default for RuleCache {
    fn default() -> Self {
        #[cfg(target_arch = "x86_64")]
        super::epilogue::prepare();
        let (rules, entry) = (vec![(0, Found::NoCode); CACHED_RULES], Vec::with_capacity(MOST_ENTRY_BYTES));
        Self { loads_and_unloads: (0, 0), rules, entry, context: RuleContext::new_in() }
    }
}

impl RuleCache {
    /// `memory` reads the tables, whose module may have been unloaded unnoticed.
    /// Hand-written code calls little, so only the innermost frame is worth decoding.
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn at(&mut self, address: usize, is_innermost: bool, memory: &mut impl Memory) -> Found {
        let Ok(segments) = SEGMENTS.try_read() else { return Found::NoCode };
        if std::mem::replace(&mut self.loads_and_unloads, segments.loads_and_unloads) != segments.loads_and_unloads {
            self.rules.fill((0, Found::NoCode));
        }
        let index = (address ^ address >> 10) % CACHED_RULES;
        if self.rules[index].0 != address {
            let next = segments.all.get(segments.all.partition_point(|segment| segment.code.end <= address));
            let found = next.filter(|segment| segment.code.contains(&address)).map_or(Found::NoCode, |segment| {
                match segment.header.and_then(|header| self.read(header, address, memory)) {
                    Some(rule) => Found::Rule(rule),
                    #[cfg(target_arch = "x86_64")]
                    None if is_innermost => {
                        super::epilogue::rule(address, segment.code.end, memory).map_or(Found::NoRule, Found::Decoded)
                    }
                    None => Found::NoRule,
                }
            });
            self.rules[index] = (address, found);
        }
        self.rules[index].1
    }

    /// Copies the entry right behind its common part (CIE), which may lie megabytes before it.
    fn read(&mut self, header: usize, address: usize, memory: &mut impl Memory) -> Option<FrameRule> {
        let entry = search(header, address, memory)?;
        let common = (entry + 4).checked_sub(memory.int(entry + 4)?.try_into().ok()?)?;
        let mut length = |part| Some(usize::try_from(memory.int(part)?).ok()? + 4).filter(|&length| length >= 8);
        let (offset, entry_bytes) = (length(common)?, length(entry)?);
        self.entry.resize(Some(offset + entry_bytes).filter(|&bytes| bytes <= MOST_ENTRY_BYTES)?, 0);
        memory.read(common, &mut self.entry[..offset])?;
        memory.read(entry, &mut self.entry[offset..])?;
        self.entry[offset + 4..offset + 8].copy_from_slice(&(offset as u32 + 4).to_ne_bytes());
        FrameRule::in_entry(&self.entry, entry.checked_sub(offset)?, offset, address, &mut self.context)
    }
}

/// The entry of the last function that starts at or before `address`.
fn search(header: usize, address: usize, memory: &mut impl Memory) -> Option<usize> {
    (memory.bytes(header)? == USUAL_HEADER).then_some(())?;
    let (mut low, mut high) = (0, usize::try_from(memory.int(header + 8)?).ok()?);
    let mut field = |row: usize, column: usize| {
        Some(header.wrapping_add_signed(memory.int(header + 12 + 8 * row + 4 * column)? as isize))
    };
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if field(middle, 0)? <= address { (middle + 1, high) } else { (low, middle) };
    }
    field(low.checked_sub(1)?, 1)
}
