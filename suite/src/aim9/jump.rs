//! The C library's `setjmp` and `longjmp`.

use super::common::CONTROL;
use crate::spec::{Exact, Spec, per_second};

const JUMPS: usize = 100;

pub const TESTS: &[Spec] = &[Spec {
    id: "aim9.jmp_test",
    label: "Non-local gotos",
    unit: per_second(JUMPS),
    does: "100 times: setjmp, 11 nested calls, and a longjmp out of them",
    moved_by: "Branch and return prediction, SSBD and the CPU's clock",
    differs: "The nested calls go through a pointer, so that the compiler keeps them",
    exact: Exact::Ops(42),
    prepare: |_| {
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"))]
        return super::common::checking(setjmp::jumps::<JUMPS>());
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm")))]
        Err(crate::error::Error::skipped(
            "setjmp cannot be called on this architecture",
        ))
    },
    ..CONTROL
}];

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "arm"))]
#[allow(unsafe_code)]
mod setjmp {
    use std::arch::asm;
    use std::ffi::c_int;
    use std::hint::black_box;

    const NESTED_CALLS: u32 = 11;

    /// Larger than the `jmp_buf` of any C library.
    #[repr(C, align(16))]
    struct JumpBuffer([u8; 1024]);

    unsafe extern "C" {
        fn _setjmp(buffer: *mut JumpBuffer) -> c_int;
        fn _longjmp(buffer: *mut JumpBuffer, value: c_int) -> !;
    }

    /// Calls itself until the calls are nested deep enough, then jumps out with their number.
    ///
    /// # Safety
    /// `buffer` was set by a caller that has not returned, and no frame since has anything to drop.
    unsafe extern "C" fn descend(buffer: *mut JumpBuffer, depth: u32) {
        if depth == NESTED_CALLS {
            // SAFETY: the caller's promise.
            unsafe { _longjmp(buffer, depth.cast_signed()) }
        }
        // Unless the callee is hidden and something follows the call, the calls become a loop.
        let deeper = black_box(descend as unsafe extern "C" fn(_, _));
        // SAFETY: this frame has nothing to drop.
        unsafe { deeper(buffer, depth + 1) };
        black_box(());
    }

    /// Returns the value that came with the jump.
    ///
    /// Rust cannot call a function that returns twice, so both returns stay within one `asm!`.
    fn set_and_jump(buffer: &mut JumpBuffer) -> u32 {
        let buffer = std::ptr::from_mut(buffer);
        let set = _setjmp as unsafe extern "C" fn(_) -> _;
        let descend = descend as unsafe extern "C" fn(_, _);
        let value;
        // SAFETY: both calls follow the C ABI, with their inputs in registers that a callee preserves.
        // `descend` comes back only by the jump, which restores those registers and the stack pointer,
        // so the block is left once and as it was entered.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!(
                "mov rdi, r12", "call r13", "test eax, eax", "jnz 2f",
                "mov rdi, r12", "mov esi, 1", "call r14", "2:",
                in("r12") buffer, in("r13") set, in("r14") descend, out("eax") value, clobber_abi("C"),
            );
            #[cfg(target_arch = "aarch64")]
            asm!(
                "mov x0, x20", "blr x21", "cbnz w0, 2f",
                "mov x0, x20", "mov w1, #1", "blr x22", "2:",
                in("x20") buffer, in("x21") set, in("x22") descend, out("w0") value, clobber_abi("C"),
            );
            #[cfg(target_arch = "arm")]
            asm!(
                "mov r0, r4", "blx r5", "cmp r0, #0", "bne 2f",
                "mov r0, r4", "movs r1, #1", "blx r8", "2:",
                in("r4") buffer, in("r5") set, in("r8") descend, out("r0") value, clobber_abi("C"),
            );
        }
        value
    }

    pub fn jumps<const JUMPS: usize>() -> impl FnMut() -> bool {
        let mut buffer = Box::new(JumpBuffer([0; 1024]));
        move || (0..JUMPS).all(|_| set_and_jump(&mut buffer) == NESTED_CALLS)
    }
}
