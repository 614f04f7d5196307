//! New processes, threads and programs.

use std::thread;

use super::memory::separate_mappings;
use crate::error::{Context, Result, ensure};
use crate::helper::Helper;
use crate::spec::{Exact, Spec};
use crate::sys::process::fork;
use crate::workload::{Setting, Timed, repeat};

const BIG_MAPPINGS: usize = 1000;

pub const NOTHING: Helper = Helper {
    name: "nothing",
    main: |_, _| Ok(()),
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.fork",
        label: "Fork a small process",
        revision: 2,
        does: "fork, exit and wait",
        moved_by: "Copying and freeing page tables, copy-on-write faults, the scheduler",
        exact: Exact::Varying(8),
        prepare: |_| fork_holding(0),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.fork_big",
        label: "Fork a big process",
        revision: 2,
        does: "fork, exit and wait, with 1000 more mappings of one written page each",
        moved_by: "Copying and freeing mappings and page tables",
        exact: Exact::Ops(1),
        footprint: BIG_MAPPINGS as u64 * 5000,
        prepare: |_| fork_holding(BIG_MAPPINGS),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.thread",
        label: "Start and join a thread",
        revision: 2,
        does: "Starts a thread that ends at once, and joins it",
        moved_by: "clone and exit, kernel stacks, the scheduler",
        exact: Exact::Varying(8),
        prepare: |_| Ok(repeat(start_and_join)),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.exec",
        label: "Fork and execute a program",
        revision: 2,
        does: "fork, execve of a static program that exits at once, and wait",
        moved_by: "Building and tearing down two address spaces, page faults",
        exact: Exact::Varying(2),
        prepare: fork_and_exec,
        ..Spec::BASE
    },
];

fn fork_holding(mappings: usize) -> Result<Timed> {
    let held = separate_mappings(mappings, 1)?;
    Ok(repeat(move || {
        let _kept_alive = &held;
        fork(|| Ok(()))?.wait()
    }))
}

fn start_and_join() -> Result<()> {
    let thread = thread::Builder::new().stack_size(64 << 10).spawn(|| ());
    ensure(
        thread.or_fail("start a thread")?.join().is_ok(),
        "the thread panicked",
    )
}

fn fork_and_exec(setting: &Setting) -> Result<Timed> {
    let nothing = NOTHING.command(setting.program, &[])?;
    Ok(repeat(move || nothing.spawn()?.wait()))
}
