//! Tells a callback which emulated CPU runs. The plugin is compiled with this module.
//!
//! Under `-icount` all CPUs share their translated code, and from 10.0 on QEMU writes into it the number
//! of the CPU that translated it. But such code always keeps the address of the running CPU's state in
//! one register of the host, and calls back directly.
#![allow(unsafe_code)]

use std::ffi::c_uint;

pub trait Callback {
    type Data;

    /// `cpu` means nothing, but is the same for one CPU and differs between two.
    extern "C" fn call(cpu: usize, data: &Self::Data);
}

// SAFETY: it replaces the first argument with a register that it only reads, and jumps to a function
// of the same convention, which then returns to QEMU.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
pub extern "C" fn with_running_cpu<C: Callback>(_: c_uint, _: &C::Data) {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("mov rdi, rbp", "jmp {}", sym C::call);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x0, x19", "b {}", sym C::call);
}

/// Other hosts have only QEMU's word. Where that is wrong, the tally shows that a CPU was not heard.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub extern "C" fn with_running_cpu<C: Callback>(cpu: c_uint, data: &C::Data) {
    C::call(cpu as usize, data);
}
