//! A loop whose length in instructions no compiler can change.

pub const INSTRUCTIONS_PER_TURN: u64 = 2;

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
