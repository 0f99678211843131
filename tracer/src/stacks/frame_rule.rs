//! How to get from one frame to its caller's, as the module's unwind table says.
//!
//! Only three registers are followed, because compilers locate a frame by no others at a call: the stack pointer, the
//! frame pointer, and the base pointer that Intel's use for aligned frames. At any other the call path ends.

use std::ffi::c_void;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, NativeEndian, Operation, Register, RegisterRule, UnwindContext,
    UnwindContextStorage, UnwindExpression, UnwindSection, UnwindTableRow,
};
use rankscope_abi::loader;

#[cfg(target_arch = "x86_64")]
const FOLLOWED: [Register; 3] = [gimli::X86_64::RSP, gimli::X86_64::RBP, gimli::X86_64::RBX];
#[cfg(target_arch = "aarch64")]
const FOLLOWED: [Register; 3] = [gimli::AArch64::SP, gimli::AArch64::X29, gimli::AArch64::X19];

/// A followed register, by its index, plus an offset.
#[derive(Clone, Copy)]
pub struct RegisterOffset {
    pub register: usize,
    pub offset: i64,
}

/// Where the caller's value of a register is.
#[derive(Clone, Copy)]
pub enum Saved {
    Unchanged,
    FromCfa(i64),
    At(RegisterOffset),
    Unknown,
    /// There is none: the mark of a thread's first function.
    Undefined,
}

#[derive(Clone, Copy)]
pub struct FrameRule {
    /// The canonical frame address, which is the caller's stack pointer.
    pub cfa: RegisterOffset,
    /// The CFA is not that sum, but stored there.
    pub is_cfa_stored: bool,
    pub return_address: Saved,
    /// The frame pointer and the base pointer.
    pub registers: [Saved; 2],
    /// Its caller was interrupted, so that address is not one after a call.
    pub is_signal_frame: bool,
}

unsafe extern "C" {
    /// libgcc's search, which also knows the frames that just-in-time compilers register.
    fn _Unwind_Find_FDE(address: usize, bases: *mut [*mut c_void; 3]) -> *const u32;
}

/// Room for the rules of a signal frame, on the heap. gimli's default would put 30 KB on the stack, which may be small.
pub struct FewRules;

impl UnwindContextStorage<usize> for FewRules {
    type Rules = [(Register, RegisterRule<usize>); if cfg!(target_arch = "x86_64") { 20 } else { 40 }];
    type Stack = Box<[UnwindTableRow<usize, Self>; 4]>;
}

pub type RuleContext = UnwindContext<usize, FewRules>;

impl FrameRule {
    /// `address` is inside an instruction of a frame on this thread's stack, so its module stays loaded meanwhile.
    pub fn at(address: usize) -> Option<Self> {
        let (bytes, offset) = entry_for(address)?;
        Self::in_entry(bytes, bytes.as_ptr() as usize, offset, address, &mut RuleContext::new_in())
    }

    /// `bytes` begin with a common part (CIE) and hold an entry at `offset`, which was found at `start + offset`.
    pub fn in_entry(
        bytes: &[u8],
        start: usize,
        offset: usize,
        address: usize,
        context: &mut RuleContext,
    ) -> Option<Self> {
        let mut table = EhFrame::new(bytes, NativeEndian);
        if cfg!(target_arch = "aarch64") {
            table.set_vendor(gimli::Vendor::AArch64);
        }
        let bases = BaseAddresses::default().set_eh_frame(start as u64);
        let entry = table.fde_from_offset(&bases, EhFrameOffset(offset), EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&table, &bases, context, address as u64).ok()?;
        let evaluate = |expression: &UnwindExpression<usize>| {
            let mut operations = expression.get(&table).ok()?.operations(entry.cie().encoding());
            match [operations.next().ok()?, operations.next().ok()?, operations.next().ok()?] {
                [
                    Some(Operation::RegisterOffset { register, offset, .. }),
                    then @ (None | Some(Operation::Deref { .. })),
                    None,
                ] => Some((sum(register, offset)?, then.is_some())),
                // A stub of the linker's (PLT) has pushed one more word from its eleventh byte on.
                [
                    Some(Operation::RegisterOffset { register, offset, .. }),
                    Some(Operation::RegisterOffset { register: gimli::X86_64::RA, .. }),
                    Some(_),
                ] if cfg!(target_arch = "x86_64") => {
                    Some((sum(register, offset + if address % 16 >= 11 { 8 } else { 0 })?, false))
                }
                _ => None,
            }
        };
        let saved = |register| match row.register(register) {
            None | Some(RegisterRule::SameValue) => Saved::Unchanged,
            Some(RegisterRule::Offset(offset)) => Saved::FromCfa(offset),
            Some(RegisterRule::Expression(expression)) => match evaluate(&expression) {
                Some((sum, false)) => Saved::At(sum),
                _ => Saved::Unknown,
            },
            Some(RegisterRule::Undefined) => Saved::Undefined,
            Some(_) => Saved::Unknown,
        };
        let (cfa, is_cfa_stored) = match row.cfa() {
            &CfaRule::RegisterAndOffset { register, offset } => (sum(register, offset)?, false),
            CfaRule::Expression(expression) => evaluate(expression)?,
        };
        Some(Self {
            cfa,
            is_cfa_stored,
            return_address: saved(entry.cie().return_address_register()),
            registers: [saved(FOLLOWED[1]), saved(FOLLOWED[2])],
            is_signal_frame: entry.is_signal_trampoline(),
        })
    }
}

fn sum(register: Register, offset: i64) -> Option<RegisterOffset> {
    Some(RegisterOffset { register: FOLLOWED.iter().position(|&followed| followed == register)?, offset })
}

/// The part of the unwind table from an entry's common part (CIE) to its own end, and the entry's offset in it.
fn entry_for(address: usize) -> Option<(&'static [u8], usize)> {
    let mut bases = [std::ptr::null_mut(); 3];
    // SAFETY: `bases` has the size that libgcc fills.
    let entry = loader::walking(|| unsafe { _Unwind_Find_FDE(address, &raw mut bases) });
    if entry.is_null() {
        return None;
    }
    // SAFETY: an entry begins with its length, and with the distance from that second word back to its CIE.
    let (bytes, offset) = unsafe {
        let (length, back) = (entry.read_unaligned() as usize, entry.add(1).read_unaligned() as i32);
        let offset = usize::try_from(back).ok()?.checked_sub(4)?;
        (std::slice::from_raw_parts(entry.cast::<u8>().sub(offset), offset + 4 + length), offset)
    };
    Some((bytes, offset))
}
