//! A frame rule for hand-written x86-64 code that has no unwind table, such as OpenBLAS's kernels.
//!
//! Every way to a `ret` leaves the stack alike. So one is decoded, and what it does to three registers is the rule.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::frame_rule::{FrameRule, RegisterOffset, Saved};
use super::memory::Memory;

const FOLLOWED: [Register; 3] = [Register::RSP, Register::RBP, Register::RBX];
const MOST_INSTRUCTIONS: usize = 20_000;
const LONGEST_INSTRUCTION: usize = 15;

/// In terms of the registers as they are now.
#[derive(Clone, Copy)]
enum Value {
    Is(RegisterOffset),
    At(RegisterOffset),
    Unknown,
}

struct Effects([Value; 3]);

/// The decoder builds its tables on the heap when it is first used, which a signal handler must not.
pub fn prepare() {
    std::hint::black_box(Decoder::new(64, &[], DecoderOptions::NONE).decode());
}

/// `end` is that of the module's code.
pub fn rule(mut address: usize, end: usize, memory: &mut impl Memory) -> Option<FrameRule> {
    let mut effects = Effects([0, 1, 2].map(|register| Value::Is(RegisterOffset { register, offset: 0 })));
    let (mut buffer, mut left) = ([0; 256], MOST_INSTRUCTIONS);
    loop {
        let bytes = &mut buffer[..end.checked_sub(address)?.min(256)];
        memory.read(address, bytes)?;
        let mut decoder = Decoder::with_ip(64, bytes, address as u64, DecoderOptions::NONE);
        loop {
            let instruction = Some(decoder.decode()).filter(|instruction| !instruction.is_invalid())?;
            (address, left) = (instruction.next_ip() as usize, left.checked_sub(1)?);
            if instruction.mnemonic() == Mnemonic::Ret {
                return effects.into_rule();
            }
            effects.apply(&instruction);
            let target = instruction.near_branch_target() as usize;
            let jumps = match instruction.flow_control() {
                FlowControl::IndirectBranch | FlowControl::Exception | FlowControl::Interrupt => return None,
                FlowControl::UnconditionalBranch => true,
                // Taking every branch forwards, and none backwards, leaves the loops soonest.
                FlowControl::ConditionalBranch => target > address,
                _ => false,
            };
            if jumps {
                address = target;
                break;
            }
            if decoder.position() + LONGEST_INSTRUCTION > bytes.len() {
                break;
            }
        }
    }
}

impl Effects {
    fn sum(&self, register: Register, more: i64) -> Option<RegisterOffset> {
        let Value::Is(sum) = self.0[FOLLOWED.iter().position(|&followed| followed == register)?] else { return None };
        Some(RegisterOffset { offset: sum.offset.wrapping_add(more), ..sum })
    }

    fn set(&mut self, register: Register, value: Option<Value>) {
        if let Some(index) = FOLLOWED.iter().position(|&followed| followed == register.full_register()) {
            self.0[index] = value.filter(|_| register.is_gpr64()).unwrap_or(Value::Unknown);
        }
    }

    fn add(&mut self, register: Register, more: i64) {
        self.set(register, self.sum(register, more).map(Value::Is));
    }

    fn pop(&mut self, register: Register) {
        self.set(register, self.sum(Register::RSP, 0).map(Value::At));
        self.add(Register::RSP, 8);
    }

    fn apply(&mut self, instruction: &Instruction) {
        let (target, source) = (instruction.op0_register(), instruction.op1_kind());
        let is_constant = matches!(source, OpKind::Immediate8to64 | OpKind::Immediate32to64);
        let operand = self.sum(instruction.memory_base(), instruction.memory_displacement64() as i64);
        let operand = operand.filter(|_| instruction.memory_index() == Register::None);
        match instruction.mnemonic() {
            Mnemonic::Push => self.add(Register::RSP, -8),
            Mnemonic::Pop => self.pop(target),
            Mnemonic::Leave => {
                self.set(Register::RSP, self.sum(Register::RBP, 0).map(Value::Is));
                self.pop(Register::RBP);
            }
            Mnemonic::Add if is_constant => self.add(target, instruction.immediate(1) as i64),
            Mnemonic::Sub if is_constant => self.add(target, -(instruction.immediate(1) as i64)),
            Mnemonic::Lea => self.set(target, operand.map(Value::Is)),
            Mnemonic::Mov if source == OpKind::Memory => self.set(target, operand.map(Value::At)),
            Mnemonic::Mov => self.set(target, self.sum(instruction.op1_register(), 0).map(Value::Is)),
            Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Call => {}
            _ => self.set(target, None),
        }
    }

    fn into_rule(self) -> Option<FrameRule> {
        let saved = |index: usize| match self.0[index] {
            Value::Is(RegisterOffset { register, offset: 0 }) if register == index => Saved::Unchanged,
            Value::At(slot) => Saved::At(slot),
            _ => Saved::Unknown,
        };
        Some(FrameRule {
            cfa: self.sum(Register::RSP, 8)?,
            is_cfa_stored: false,
            return_address: Saved::FromCfa(-8),
            registers: [saved(1), saved(2)],
            is_signal_frame: false,
        })
    }
}

/// Whether a call ends at this address, which confirms such a rule.
pub fn follows_call(address: usize, memory: &mut impl Memory) -> bool {
    let Some(before) = memory.bytes::<8>(address.wrapping_sub(8)) else { return false };
    (2..=8).any(|length| {
        let call = Decoder::new(64, &before[8 - length..], DecoderOptions::NONE).decode();
        call.mnemonic() == Mnemonic::Call && call.len() == length
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stacks::memory::StackCopy;

    fn cfa(code: &[&[u8]]) -> Option<(usize, i64)> {
        let bytes = code.concat();
        let rule = rule(4096, 4096 + bytes.len(), &mut StackCopy { address: 4096, bytes: &bytes })?;
        Some((rule.cfa.register, rule.cfa.offset))
    }

    #[test]
    fn the_frame_is_found_from_whichever_register_the_epilogue_uses() {
        let (ret, pop_rbx, add_96_to_rsp) = (&[0xc3][..], &[0x5b][..], &[0x48, 0x83, 0xc4, 96][..]);
        let (rsp_from_rbx, rsp_from_r15, jump_back, skip_one) =
            ([0x48, 0x89, 0xdc], [0x4c, 0x89, 0xfc], [0x75, 0xf0], [0x74, 1]);
        assert_eq!(cfa(&[ret]), Some((0, 8)));
        assert_eq!(cfa(&[&jump_back, add_96_to_rsp, pop_rbx, ret]), Some((0, 112)));
        assert_eq!(cfa(&[&skip_one, &[0x06], &rsp_from_rbx, add_96_to_rsp, ret]), Some((2, 104)));
        assert_eq!(cfa(&[&[0xc9], ret]), Some((1, 16)));
        assert_eq!(cfa(&[&rsp_from_r15, ret]), None);
        assert_eq!(cfa(&[add_96_to_rsp]), None);
    }
}
