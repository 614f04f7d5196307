//! Signal handlers: installed, entered by a signal, and entered by a fault.

use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use rustix::process::{Signal, getpid, kill_process};

use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::memory::Mapping;
use crate::sys::signal;
use crate::workload::{Setting, Timed, repeat, wrapped};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.signal_install",
        label: "Install a signal handler",
        does: "One sigaction",
        moved_by: "System call entry and exit",
        syscalls: Some(1.0),
        exact: Exact::Ops(800),
        prepare: |_| Ok(repeat(|| signal::count(Signal::USR1))),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.signal",
        label: "Send and catch a signal",
        does: "Sends itself SIGUSR1, runs the handler and returns from it",
        moved_by: "Kernel entry and exit, saving and restoring the FPU's state",
        syscalls: Some(2.0),
        exact: Exact::Ops(140),
        prepare: send_and_catch,
        ..Spec::BASE
    },
    Spec {
        id: "kernel.protection_fault",
        label: "Catch a protection fault",
        does: "Makes a page read-only and stores to it; the SIGSEGV handler makes it writable",
        moved_by: "Exception entry and exit, signal delivery, TLB flushes",
        syscalls: Some(3.0),
        exact: Exact::Ops(53),
        prepare: fault_and_catch,
        ..Spec::BASE
    },
];

fn send_and_catch(_: &Setting) -> Result<Timed> {
    signal::count(Signal::USR1)?;
    let own = getpid();
    Ok(each_caught(move || {
        wrapped(|| kill_process(own, Signal::USR1)).or_fail("kill")
    }))
}

fn fault_and_catch(_: &Setting) -> Result<Timed> {
    let page = Mapping::of_small_pages(1)?.unprotect_on_fault()?;
    Ok(each_caught(move || {
        page.set_writable(false).map(|()| page.store(0, 1))
    }))
}

fn each_caught(raise: impl Fn() -> Result<()> + 'static) -> Timed {
    repeat(move || {
        let before = signal::caught();
        compiler_fence(SeqCst);
        raise()?;
        compiler_fence(SeqCst);
        ensure(
            signal::caught() == before.wrapping_add(1),
            "the handler did not run",
        )
    })
}
