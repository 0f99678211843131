//! The stack of a thread that was stopped anywhere: by a sample, a system call or a fault.
//!
//! Where a rule or a register is lacking, the stack is marked as cut. Nothing is guessed from what lies on it.

use super::frame_rule::{FrameRule, RegisterOffset, Saved};
use super::memory::Memory;
use super::python::{self, Instruction};
use super::registers::Registers;
use super::unwind::code_address;
use super::unwind_tables::{Found, RuleCache};

pub const MOST_FRAMES: usize = 256;

/// A frame as this process sees it, before it has the trace's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum RawFrame {
    /// An address inside an instruction.
    Code(usize),
    Python(Instruction),
    Cut,
}

/// It allocates nothing once it is made, so a signal handler may use it.
pub struct Capture {
    rules: RuleCache,
    frames: Vec<RawFrame>,
}

impl Default for Capture {
    fn default() -> Self {
        Self { rules: RuleCache::default(), frames: Vec::with_capacity(MOST_FRAMES + 2) }
    }
}

impl Capture {
    /// The innermost first. If the thread has a `python_state` and runs Python code, that takes the place of the
    /// interpreter's own frames and their callers.
    pub fn stack(
        &mut self,
        registers: Registers,
        python_state: Option<usize>,
        stack: &mut impl Memory,
        other: &mut impl Memory,
    ) -> &[RawFrame] {
        let python = python::interpreter().zip(python_state).filter(|(it, state)| it.is_running(*state, other));
        let Self { rules, frames } = self;
        frames.clear();
        let is_whole = walk(rules, registers, stack, other, |address, _| {
            frames.push(RawFrame::Code(address));
            frames.len() < MOST_FRAMES && python.is_none_or(|(interpreter, _)| !interpreter.evaluates_at(address))
        });
        let address = |frame: &RawFrame| if let RawFrame::Code(address) = *frame { address } else { 0 };
        let beneath = python.and_then(|(interpreter, _)| interpreter.frames_beneath(frames.iter().map(address)));
        match beneath {
            Some(count) => frames.truncate(count),
            None if is_whole => {}
            None => frames.push(RawFrame::Cut),
        }
        if let Some((_, state)) = python {
            self.add_python(state, other);
        }
        &self.frames
    }

    /// For a thread whose registers are not known.
    pub fn python_stack(&mut self, state: usize, memory: &mut impl Memory) -> &[RawFrame] {
        self.frames.clear();
        self.add_python(state, memory);
        &self.frames
    }

    fn add_python(&mut self, state: usize, memory: &mut impl Memory) {
        let (room, frames) = (MOST_FRAMES.saturating_sub(self.frames.len()), &mut self.frames);
        let add = |instruction| frames.push(RawFrame::Python(instruction));
        if python::interpreter().and_then(|it| it.visit_frames(state, room, memory, add)).is_none() {
            self.frames.push(RawFrame::Cut);
        }
    }

    /// Gives each frame's address and stack pointer, for as long as `visit` returns true.
    pub fn walk(
        &mut self,
        registers: Registers,
        memory: [&mut impl Memory; 2],
        visit: impl FnMut(usize, usize) -> bool,
    ) {
        let [stack, tables] = memory;
        walk(&mut self.rules, registers, stack, tables, visit);
    }
}

/// Returns whether it reached the thread's first function.
fn walk(
    rules: &mut RuleCache,
    mut registers: Registers,
    stack: &mut impl Memory,
    tables: &mut impl Memory,
    mut visit: impl FnMut(usize, usize) -> bool,
) -> bool {
    let (mut inside, mut is_innermost) = (registers.program_counter, true);
    loop {
        let found = rules.at(inside, std::mem::take(&mut is_innermost), tables);
        if matches!(found, Found::NoCode) || !visit(inside, registers.stack_pointer) {
            return false;
        }
        let rule = match found {
            Found::Rule(rule) => rule,
            #[cfg(target_arch = "x86_64")]
            Found::Decoded(rule)
                if leave_frame(&rule, &registers, stack)
                    .is_some_and(|caller| super::epilogue::follows_call(caller.program_counter, tables)) =>
            {
                rule
            }
            _ => return false,
        };
        if matches!(rule.return_address, Saved::Undefined) {
            return true;
        }
        let Some(caller) = leave_frame(&rule, &registers, stack) else { return false };
        if caller.program_counter == 0 {
            return false;
        }
        // One byte back from a return address is inside the call.
        (inside, registers) = (caller.program_counter - usize::from(!rule.is_signal_frame), caller);
    }
}

fn leave_frame(rule: &FrameRule, registers: &Registers, stack: &mut impl Memory) -> Option<Registers> {
    let [frame, base] = registers.frame_and_base;
    let sum = |RegisterOffset { register, offset }| {
        Some([Some(registers.stack_pointer), frame, base][register]?.wrapping_add_signed(offset as isize))
    };
    let cfa = if rule.is_cfa_stored { stack.word(sum(rule.cfa)?)? } else { sum(rule.cfa)? };
    let mut restore = |saved, current: Option<usize>| match saved {
        Saved::Unchanged => current,
        // An epilogue has popped it already.
        Saved::FromCfa(offset) if cfa.wrapping_add_signed(offset as isize) < registers.stack_pointer => current,
        Saved::FromCfa(offset) => stack.word(cfa.wrapping_add_signed(offset as isize)),
        Saved::At(slot) => stack.word(sum(slot)?),
        Saved::Unknown | Saved::Undefined => None,
    };
    // A handler may run on a stack of its own.
    (rule.is_signal_frame || cfa >= registers.stack_pointer).then_some(Registers {
        program_counter: code_address(restore(rule.return_address, registers.link)?),
        stack_pointer: cfa,
        frame_and_base: [restore(rule.registers[0], frame), restore(rule.registers[1], base)],
        link: None,
    })
}
