//! Gives each stack and state that samples find a number, and collects the definitions that the trace still lacks.

use std::ops::Range;
use std::sync::Mutex;

use rankscope_abi::loader;
use rankscope_format::record::samples::{SampledCode, Samples, StackNode, ThreadState};
use rustc_hash::FxHashMap;

use crate::runtime::trouble::lock;
use crate::stacks::{Modules, RawFrame};

/// Of nodes and codes together, which bounds the memory.
const MOST_DEFINITIONS: usize = 1 << 15;

pub struct SampleTable {
    modules: &'static Mutex<Modules>,
    tracer: Range<usize>,
    /// By caller and frame.
    nodes: FxHashMap<(u32, RawFrame), u32>,
    codes: FxHashMap<SampledCode, u32>,
    unwritten: Samples,
}

impl SampleTable {
    pub fn new(modules: &'static Mutex<Modules>) -> Self {
        let (nodes, codes, unwritten) = Default::default();
        Self { modules, tracer: loader::own_span(), nodes, codes, unwritten }
    }

    /// `None` for a stack that leads through the tracer, and so is inside an MPI call.
    pub fn stack(&mut self, frames: &[RawFrame]) -> Option<u32> {
        if frames.iter().any(|frame| matches!(frame, RawFrame::Code(address) if self.tracer.contains(address))) {
            return None;
        }
        let Self { modules, nodes, unwritten, .. } = self;
        Some(frames.iter().rfold(0, |caller, &frame| {
            *nodes.entry((caller, frame)).or_insert_with(|| {
                unwritten.nodes.push(StackNode { caller, frame: lock(modules).frame_of(frame) });
                unwritten.earlier_nodes + unwritten.nodes.len() as u32
            })
        }))
    }

    pub fn code(&mut self, stack: u32, state: ThreadState, file: String) -> u32 {
        let number = self.codes.len() as u32;
        *self.codes.entry(SampledCode { stack, state, file }).or_insert_with_key(|code| {
            self.unwritten.codes.push(code.clone());
            number
        })
    }

    /// Other code may come to lie at the addresses of a library that was closed.
    pub fn forget_addresses(&mut self) {
        self.nodes.clear();
    }

    /// A record with the new definitions, and whether all numbers given so far become void after it.
    pub fn take_definitions(&mut self) -> (Samples, bool) {
        let taken = std::mem::take(&mut self.unwritten);
        let is_full = self.nodes.len() + self.codes.len() > MOST_DEFINITIONS;
        if is_full {
            (self.nodes, self.codes) = Default::default();
        } else {
            self.unwritten.earlier_nodes = taken.earlier_nodes + taken.nodes.len() as u32;
            self.unwritten.earlier_codes = self.codes.len() as u32;
        }
        self.unwritten.generation = taken.generation + u32::from(is_full);
        (taken, is_full)
    }
}
