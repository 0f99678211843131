//! What unwinding needs of a thread's registers.

use std::arch::asm;

#[derive(Clone, Copy, PartialEq)]
pub struct Registers {
    pub program_counter: usize,
    pub stack_pointer: usize,
    /// The frame pointer and the base pointer. The kernel tells neither for a blocked thread.
    pub frame_and_base: [Option<usize>; 2],
    /// On aarch64, where a function that calls no other keeps its return address.
    pub link: Option<usize>,
}

impl Registers {
    pub fn interrupted(context: &libc::ucontext_t) -> Self {
        let machine = &context.uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let (values, link) =
            ([libc::REG_RIP, libc::REG_RSP, libc::REG_RBP, libc::REG_RBX].map(|it| machine.gregs[it as usize]), None);
        #[cfg(target_arch = "aarch64")]
        let (values, link) =
            ([machine.pc, machine.sp, machine.regs[29], machine.regs[19]], Some(machine.regs[30] as usize));
        Self::new(values.map(|value| value as usize), link)
    }

    /// Valid until the function that calls this returns.
    #[inline(always)]
    pub fn here() -> Self {
        let (counter, stack, frame, base);
        // SAFETY: it only copies registers.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", "mov rsi, rbx",
                out("rax") counter, out("rcx") stack, out("rdx") frame, out("rsi") base,
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "adr x0, .", "mov x1, sp", "mov x2, x29", "mov x3, x19",
                out("x0") counter, out("x1") stack, out("x2") frame, out("x3") base,
            );
        }
        Self::new([counter, stack, frame, base], None)
    }

    pub fn new([program_counter, stack_pointer, frame, base]: [usize; 4], link: Option<usize>) -> Self {
        Self { program_counter, stack_pointer, frame_and_base: [Some(frame), Some(base)], link }
    }
}
