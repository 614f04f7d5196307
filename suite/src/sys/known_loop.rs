//! Loops whose length in instructions no compiler can change.

use bootbench_record::counting::IDLE_NOPS;

pub const INSTRUCTIONS_PER_TURN: u64 = 2;
pub const INSTRUCTIONS_PER_IDLE_TURN: u64 = IDLE_NOPS as u64 + INSTRUCTIONS_PER_TURN;

/// Returns false on an architecture for which the loop is not written.
#[inline(never)]
pub fn spin(turns: std::num::NonZeroU32) -> bool {
    let turns = turns.get();
    #[cfg(any(target_arch = "x86_64", target_arch = "x86"))]
    // SAFETY: counts one register down to 0, and touches nothing else but the flags.
    unsafe {
        std::arch::asm!("2: dec {0:e}", "jnz 2b", inout(reg) turns => _, options(nomem, nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("2: subs {0:w}, {0:w}, #1", "b.ne 2b", inout(reg) turns => _, options(nomem, nostack));
    }
    #[cfg(target_arch = "arm")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("2: subs {0}, {0}, #1", "bne 2b", inout(reg) turns => _, options(nomem, nostack));
    }
    cfg!(any(
        target_arch = "x86_64",
        target_arch = "x86",
        target_arch = "aarch64",
        target_arch = "arm"
    ))
}

/// An emulator that runs all CPUs in one thread turns to the next.
pub fn yield_cpu() {
    // On arm64 Rust's own hint is `isb`, which QEMU passes over.
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a hint, which touches nothing.
    unsafe {
        std::arch::asm!("yield", options(nomem, nostack));
    }
    #[cfg(not(target_arch = "aarch64"))]
    std::hint::spin_loop();
}

/// As `spin`, with a row of `nop` in each turn.
#[inline(never)]
pub fn idle(turns: std::num::NonZeroU32) {
    let turns = turns.get();
    #[cfg(any(target_arch = "x86_64", target_arch = "x86"))]
    // SAFETY: counts one register down to 0, and touches nothing else but the flags.
    unsafe {
        std::arch::asm!("2:", ".rept {nops}", "nop", ".endr", "dec {0:e}", "jnz 2b",
            inout(reg) turns => _, nops = const IDLE_NOPS, options(nomem, nostack));
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("2:", ".rept {nops}", "nop", ".endr", "subs {0:w}, {0:w}, #1", "b.ne 2b",
            inout(reg) turns => _, nops = const IDLE_NOPS, options(nomem, nostack));
    }
    #[cfg(target_arch = "arm")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("2:", ".rept {nops}", "nop", ".endr", "subs {0}, {0}, #1", "bne 2b",
            inout(reg) turns => _, nops = const IDLE_NOPS, options(nomem, nostack));
    }
}
