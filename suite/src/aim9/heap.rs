//! Moving the program break.

#![allow(unsafe_code)]

use crate::error::{Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::checked;
use crate::workload::repeat;

const ROUNDS: usize = 50;
const GROWTHS: isize = 16;
const STEP: isize = 4096;
const HEADROOM: isize = 1 << 20;

const BREAK: Spec = Spec {
    unit: per_second(17 * ROUNDS),
    syscalls: Some((17 * ROUNDS + 2) as f64),
    ..Spec::BASE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.page_test",
        label: "System Allocations & Pages",
        revision: 2,
        does: "50 times: lowers the break by 64 KiB, then raises it in 16 steps and writes to each new page",
        moved_by: "Page faults, page clearing, TLB flushes and system call entry",
        differs: "The break is restored after 50 rounds, not 100",
        exact: Exact::Varying(1),
        prepare: |_| Ok(repeat(rounds::<true>)),
        ..BREAK
    },
    Spec {
        id: "aim9.brk_test",
        label: "System Memory Allocations",
        revision: 2,
        does: "50 times: lowers the break by 64 KiB, then raises it in 16 steps, touching nothing",
        moved_by: "System call entry and exit, and the kernel's index of mappings",
        differs: "The break is restored after 50 rounds, not 1,000",
        exact: Exact::Varying(1),
        prepare: |_| Ok(repeat(rounds::<false>)),
        ..BREAK
    },
];

/// Ends with the break where it was, and allocates nothing meanwhile: malloc moves the break too.
fn rounds<const TOUCH: bool>() -> Result<()> {
    // SAFETY: the process has one thread, and the break never falls below where it began, so only
    // memory that this function obtained is written to or given back. After an error it stays up.
    unsafe {
        let top = move_break(HEADROOM)?.wrapping_offset(HEADROOM);
        for _ in 0..ROUNDS {
            ensure(move_break(-GROWTHS * STEP)? == top, "the break went astray")?;
            for _ in 0..GROWTHS {
                let page = move_break(STEP)?;
                if TOUCH {
                    for offset in (0..STEP).step_by(128) {
                        page.offset(offset).write_volatile(1);
                    }
                }
            }
        }
        move_break(-HEADROOM).map(drop)
    }
}

/// Returns the old break.
///
/// # Safety
/// Nothing uses the memory that is given back.
unsafe fn move_break(bytes: isize) -> Result<*mut u8> {
    // SAFETY: the caller's promise.
    let old = unsafe { libc::sbrk(bytes) };
    checked(old.addr().cast_signed(), "brk").map(|_| old.cast())
}
