//! Calls that do almost nothing but enter and leave the kernel.

use std::fs::File;
use std::sync::atomic::AtomicU32;

use rustix::io::Errno;
use rustix::process::getppid;
use rustix::thread::futex::{self, Flags};
use rustix::thread::sched_yield;

use crate::error::{Context, Result, ensure};
use crate::sampler::clock;
use crate::spec::{Exact, Spec};
use crate::workload::{Setting, Timed, read_whole, repeat, wrapped, write_whole};

const ONE_CALL: Spec = Spec {
    moved_by: "System call entry and exit: PTI, buffer clearing, IBRS, seccomp, audit",
    syscalls: Some(1.0),
    exact: Exact::Ops(890),
    ..Spec::BASE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.getppid",
        label: "Null system call",
        does: "One getppid, which neither the C library nor the vDSO answers",
        exact: Exact::Ops(1800),
        prepare: null_call,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.clock",
        label: "Read the clock",
        does: "One clock_gettime, which the vDSO answers if the clock source allows it",
        moved_by: "The clock source",
        syscalls: None,
        exact: Exact::Ops(6200),
        prepare: read_clock,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.read",
        label: "Read a byte from /dev/zero",
        does: "One read of one byte",
        prepare: read_zero,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.write",
        label: "Write a byte to /dev/null",
        does: "One write of one byte",
        prepare: write_null,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.yield",
        label: "Yield the CPU",
        does: "One sched_yield; a single copy has nobody to yield to",
        moved_by: "System call entry and exit, the scheduler's choice of a task",
        exact: Exact::Ops(440),
        prepare: yield_cpu,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.futex_wake",
        label: "Futex wake, no waiter",
        does: "One FUTEX_WAKE on a private word that nobody waits for",
        prepare: wake_nobody::<true>,
        ..ONE_CALL
    },
    Spec {
        id: "kernel.futex_wait",
        label: "Futex wait, stale value",
        does: "One FUTEX_WAIT that returns at once, since the word has another value",
        prepare: wait_in_vain::<true>,
        ..ONE_CALL
    },
];

pub fn null_call(_: &Setting) -> Result<Timed> {
    let parent = getppid();
    Ok(repeat(move || {
        ensure(wrapped(getppid) == parent, "getppid changed its answer")
    }))
}

fn read_clock(_: &Setting) -> Result<Timed> {
    let mut last = 0;
    Ok(repeat(move || {
        let before = std::mem::replace(&mut last, clock::now());
        ensure(before <= last, "the clock ran backwards")
    }))
}

fn read_zero(_: &Setting) -> Result<Timed> {
    let zero = File::open("/dev/zero").or_skip("open /dev/zero")?;
    Ok(repeat(move || read_whole(&zero, &mut [1])))
}

fn write_null(_: &Setting) -> Result<Timed> {
    let null = File::options()
        .write(true)
        .open("/dev/null")
        .or_skip("open /dev/null")?;
    Ok(repeat(move || write_whole(&null, &[1])))
}

pub fn yield_cpu(_: &Setting) -> Result<Timed> {
    Ok(repeat(|| {
        wrapped(sched_yield);
        Ok(())
    }))
}

const fn flags(is_private: bool) -> Flags {
    if is_private {
        Flags::PRIVATE
    } else {
        Flags::empty()
    }
}

/// A futex on a page of its own, as on a thread's stack. The kernel takes a reference to a shared
/// futex's page, so two threads with their words on one page would contend.
#[derive(Default)]
#[repr(align(4096))]
struct LoneWord(AtomicU32);

pub fn wake_nobody<const PRIVATE: bool>(_: &Setting) -> Result<Timed> {
    let word = Box::<LoneWord>::default();
    Ok(repeat(move || {
        let woken = wrapped(|| futex::wake(&word.0, flags(PRIVATE), 1)).or_fail("futex")?;
        ensure(woken == 0, "futex woke a stranger")
    }))
}

pub fn wait_in_vain<const PRIVATE: bool>(_: &Setting) -> Result<Timed> {
    let word = Box::<LoneWord>::default();
    Ok(repeat(move || {
        match wrapped(|| futex::wait(&word.0, flags(PRIVATE), 1, None)) {
            Err(Errno::AGAIN) => Ok(()),
            other => other
                .or_fail("futex")
                .and(ensure(false, "futex slept on a stale value")),
        }
    }))
}
