//! The interposed symbols: `MPI_X` and `PMPI_X` for each row of the function table.
//!
//! Both names are exported because Fortran layers and other tools call `PMPI_X`. Each forwards to the next
//! definition of the same name, so that another tool works whether it is loaded before or after us.
//!
//! A symbol is a few instructions that pass what unwinding needs, and its own [`Export`],
//! in floating-point registers, which no MPI function uses. The arguments stay where they are.

use std::ffi::c_int;

use rankscope_format::function::MAX_ARGUMENTS;
use rankscope_format::{Class, Function};

use crate::linking::forwarding::{EXPORTS, Export};
use crate::linking::invocation::Invocation;
use crate::wrappers;

#[cfg(target_arch = "x86_64")]
mod arch {
    pub const REGISTER_ARGUMENTS: usize = 6;
    /// The return address lies between the stack pointer and the remaining arguments.
    pub const STACK_ARGUMENTS_AT: usize = 1;

    macro_rules! stub {
        ($($operands:tt)*) => {
            std::arch::naked_asm!(
                "movq xmm0, rsp",
                "movq xmm1, [rsp]",
                "lea r11, [rip + {exports} + {offset}]",
                "movq xmm2, r11",
                "movq xmm3, rbp",
                "movq xmm4, rbx",
                "jmp {enter}",
                $($operands)*
            )
        };
    }
    pub(super) use stub;
}

#[cfg(target_arch = "aarch64")]
mod arch {
    pub const REGISTER_ARGUMENTS: usize = 8;
    pub const STACK_ARGUMENTS_AT: usize = 0;

    macro_rules! stub {
        ($($operands:tt)*) => {
            std::arch::naked_asm!(
                "mov x9, sp",
                "fmov d0, x9",
                "fmov d1, x30",
                "adrp x9, {exports} + {offset}",
                "add x9, x9, :lo12:{exports} + {offset}",
                "fmov d2, x9",
                "fmov d3, x29",
                "fmov d4, x19",
                "b {enter}",
                $($operands)*
            )
        };
    }
    pub(super) use stub;
}

/// C++ error handlers may throw through this.
extern "C-unwind" fn enter<const FUNCTION: usize>(
    a0: usize,
    a1: usize,
    a2: usize,
    a3: usize,
    a4: usize,
    a5: usize,
    #[cfg(target_arch = "aarch64")] a6: usize,
    #[cfg(target_arch = "aarch64")] a7: usize,
    stack_pointer: f64,
    return_address: f64,
    export: f64,
    frame_pointer: f64,
    base_pointer: f64,
) -> c_int {
    #[cfg(target_arch = "x86_64")]
    let registers = [a0, a1, a2, a3, a4, a5];
    #[cfg(target_arch = "aarch64")]
    let registers = [a0, a1, a2, a3, a4, a5, a6, a7];
    let function = const { Function::EXPORTED[FUNCTION] };
    let stack_pointer = stack_pointer.to_bits() as usize;
    let mut words = [0; MAX_ARGUMENTS];
    for (index, argument) in words.iter_mut().enumerate().take(function.info().argument_count) {
        *argument = match index.checked_sub(arch::REGISTER_ARGUMENTS) {
            None => registers[index],
            // SAFETY: the caller put the function's remaining arguments there, a word each.
            Some(slot) => unsafe { (stack_pointer as *const usize).add(arch::STACK_ARGUMENTS_AT + slot).read() },
        };
    }
    // SAFETY: the stub passed an element of `EXPORTS`.
    let export = unsafe { &*(export.to_bits() as *const Export) };
    let [return_address, frame_pointer, base_pointer] =
        [return_address.to_bits() as usize, frame_pointer.to_bits() as usize, base_pointer.to_bits() as usize];
    let call: Invocation<FUNCTION> =
        Invocation { function, words, export, stack_pointer, return_address, frame_pointer, base_pointer };
    if const { wrappers::is_hot(Function::EXPORTED[FUNCTION]) } {
        wrappers::record_hot(call)
    } else if const { matches!(Function::EXPORTED[FUNCTION].class(), Class::Local) } {
        wrappers::pass_local(call.retyped())
    } else {
        wrappers::record_shared(call.retyped())
    }
}

macro_rules! export {
    ($prefix:literal, $slot:literal, $name:ident) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn stub() {
                arch::stub!(
                    exports = sym EXPORTS,
                    offset = const (2 * Function::$name as usize + $slot) * size_of::<Export>(),
                    enter = sym enter::<{ Function::$name as usize }>,
                )
            }
        };
    };
}

macro_rules! export_all {
    ($($class:tt { $($($name:ident),+ [$($role:tt)*])* })*) => {
        $($($(
            export!("MPI_", 0, $name);
            export!("PMPI_", 1, $name);
        )+)*)*
    };
}

rankscope_format::with_function_table!(export_all);
