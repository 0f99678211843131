//! Walks the stack by the frames' rules, and writes down the loads that it made as steps that can be repeated.
//!
//! Frames of fixed size lie at fixed offsets from one base address. A frame of variable size starts a new base, which
//! is loaded from where its frame pointer was saved. So the steps depend on the return addresses alone.

use rustc_hash::FxHashMap;

use super::frame_rule::{FrameRule, RegisterOffset, Saved};
use crate::linking::invocation::Invocation;

pub const MAX_DEPTH: usize = 128;
/// The three registers at the call, and two loads a frame; rounded up so that an index needs no check.
pub const MAX_BASES: usize = 512;
/// x86-64 has pushed the return address by the time of our entry.
const CALLERS_STACK_AT: i64 = if cfg!(target_arch = "x86_64") { 8 } else { 0 };
/// A frame this large is a jump to another stack.
const MAX_FRAME_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The word at the base plus `offset` is the return address `value`.
    Check,
    /// The path is that of the site `value`.
    End,
    /// The steps that follow have another base, whose number is `value`.
    Rebase,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    pub value: usize,
    pub offset: i32,
    /// The new base is the word at the old one plus `offset`. Otherwise it is one that applied before.
    pub loads_base: bool,
}

impl Step {
    pub fn new(action: Action, value: usize, offset: i32) -> Self {
        Self { action, value, offset, loads_base: false }
    }
}

/// Without the signature that aarch64 may put in the top bits.
#[inline(always)]
pub fn code_address(word: usize) -> usize {
    if cfg!(target_arch = "aarch64") { word & ((1 << 48) - 1) } else { word }
}

/// # Safety
/// The unwind tables must lead to this address.
#[inline(always)]
pub unsafe fn stack_word(base: usize, offset: i32) -> usize {
    // SAFETY: the caller's promise.
    unsafe { (base.wrapping_add_signed(offset as isize) as *const usize).read_volatile() }
}

/// The bases with which every walk begins.
#[inline(always)]
pub fn first_bases<const F: usize>(call: &Invocation<F>) -> [usize; 3] {
    [call.stack_pointer, call.frame_pointer, call.base_pointer]
}

#[derive(Clone, Copy)]
struct Address {
    base: u16,
    offset: i64,
}

impl Address {
    fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

#[derive(Clone, Copy)]
enum Register {
    Is(Address),
    SavedAt(Address),
    Unknown,
}

pub struct Walk {
    /// The call's own first.
    pub return_addresses: Vec<usize>,
    pub steps: Vec<Step>,
    /// For each return address, how many steps it takes to have checked it.
    pub steps_until: Vec<usize>,
    bases: Vec<usize>,
    current_base: u16,
    registers: [Register; 3],
    stack_pointer: usize,
}

/// The rule at each address, since finding one takes a hundred times as long as following it.
#[derive(Default)]
pub struct Unwinder(FxHashMap<usize, Option<FrameRule>>);

impl Unwinder {
    pub fn walk(&mut self, call: &Invocation) -> Walk {
        let register = |base, offset| Register::Is(Address { base, offset });
        let mut walk = Walk {
            return_addresses: Vec::with_capacity(MAX_DEPTH + 1),
            steps: Vec::with_capacity(MAX_DEPTH),
            steps_until: Vec::with_capacity(MAX_DEPTH + 1),
            bases: first_bases(call).into(),
            current_base: 0,
            registers: [register(0, CALLERS_STACK_AT), register(1, 0), register(2, 0)],
            stack_pointer: call.stack_pointer,
        };
        walk.return_addresses.push(call.return_address);
        walk.steps_until.push(0);
        // One byte back from a return address is inside the call.
        let mut inside = call.return_address - 1;
        while walk.return_addresses.len() <= MAX_DEPTH
            && let Some(rule) = *self.0.entry(inside).or_insert_with(|| FrameRule::at(inside))
            && let Some(caller) = walk.leave_frame(&rule)
        {
            inside = caller - usize::from(!rule.is_signal_frame);
        }
        walk.steps.truncate(walk.steps_until[walk.steps_until.len() - 1]);
        walk
    }
}

impl Walk {
    /// Returns the caller's address.
    fn leave_frame(&mut self, rule: &FrameRule) -> Option<usize> {
        // The outermost frame says so here, and its other rules may lead off the stack.
        if matches!(rule.return_address, Saved::Unchanged | Saved::Unknown | Saved::Undefined) {
            return None;
        }
        let cfa = self.sum(rule.cfa)?;
        let cfa = if rule.is_cfa_stored { self.load(cfa)? } else { cfa };
        let callers_stack = self.bases[cfa.base as usize].wrapping_add_signed(cfa.offset as isize);
        if !(1..MAX_FRAME_BYTES).contains(&callers_stack.wrapping_sub(self.stack_pointer)) {
            return None;
        }
        let Some(Register::SavedAt(slot)) = self.locate(rule.return_address, cfa) else { return None };
        let [frame, base] = rule.registers.map(|saved| self.locate(saved, cfa));
        self.registers = [Register::Is(cfa), frame.unwrap_or(self.registers[1]), base.unwrap_or(self.registers[2])];
        self.stack_pointer = callers_stack;
        let (offset, word) = self.read(slot)?;
        let caller = Some(code_address(word)).filter(|&caller| caller != 0)?;
        self.steps.push(Step::new(Action::Check, caller, offset));
        self.return_addresses.push(caller);
        self.steps_until.push(self.steps.len());
        Some(caller)
    }

    /// `None` for a register that the frame leaves alone.
    fn locate(&mut self, saved: Saved, cfa: Address) -> Option<Register> {
        match saved {
            Saved::Unchanged => None,
            Saved::FromCfa(offset) => Some(Register::SavedAt(cfa.plus(offset))),
            Saved::At(sum) => Some(self.sum(sum).map_or(Register::Unknown, Register::SavedAt)),
            Saved::Unknown | Saved::Undefined => Some(Register::Unknown),
        }
    }

    fn sum(&mut self, RegisterOffset { register, offset }: RegisterOffset) -> Option<Address> {
        let value = match self.registers[register] {
            Register::Is(value) => value,
            Register::SavedAt(slot) => self.load(slot)?,
            Register::Unknown => return None,
        };
        self.registers[register] = Register::Is(value);
        Some(value.plus(offset))
    }

    fn load(&mut self, slot: Address) -> Option<Address> {
        let base = Some(self.bases.len()).filter(|&base| base < MAX_BASES)? as u16;
        let (offset, word) = self.read(slot)?;
        self.steps.push(Step { loads_base: true, ..Step::new(Action::Rebase, base.into(), offset) });
        self.bases.push(word);
        self.current_base = base;
        Some(Address { base, offset: 0 })
    }

    /// Gives the slot's offset and its word, unless the slot is not on this stack.
    fn read(&mut self, slot: Address) -> Option<(i32, usize)> {
        let (base, offset) = (self.bases[slot.base as usize], i32::try_from(slot.offset).ok()?);
        let address = base.wrapping_add_signed(offset as isize);
        if address < self.bases[0] || address.saturating_sub(self.stack_pointer) > MAX_FRAME_BYTES || address % 8 != 0 {
            return None;
        }
        if std::mem::replace(&mut self.current_base, slot.base) != slot.base {
            self.steps.push(Step::new(Action::Rebase, slot.base.into(), 0));
        }
        // SAFETY: the rules lead here.
        Some((offset, unsafe { stack_word(base, offset) }))
    }
}

/// Whether the instruction before `return_address` calls a computed address, rather than a function by name.
pub fn follows_call_through_pointer(return_address: usize) -> bool {
    // SAFETY: the bytes are code of a loaded module, whose headers come before its first instruction.
    let before = unsafe { ((return_address - 6) as *const [u8; 6]).read() };
    if cfg!(target_arch = "x86_64") {
        !matches!(before, [_, 0xe8, ..] | [0xff, 0x15, ..])
    } else {
        before[5] & 0xfc != 0x94
    }
}
