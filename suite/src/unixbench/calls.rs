//! The tests that are a few system calls in a loop.

use rustix::fs::Mode;
use rustix::process::{getpid, getuid, umask};

use crate::error::{Context, Result, ensure};
use crate::round_trip::{Ends, with_partner};
use crate::spec::{Exact, LOOPS_PER_SECOND, Spec};
use crate::sys::files::pipe;
use crate::sys::process::{close, fork};
use crate::workload::{Setting, Timed, read_whole, repeat, wrapped, write_whole};

pub const SYSCALL: Spec = Spec {
    id: "unixbench.syscall",
    label: "System Call Overhead",
    unit: LOOPS_PER_SECOND,
    does: "dup, close, getpid, getuid and umask",
    moved_by: "System call entry and exit",
    differs: "Always five calls, on a private descriptor; old C libraries cached getpid",
    syscalls: Some(5.0),
    exact: Exact::Ops(280),
    prepare: five_calls,
    ..Spec::BASE
};

pub const PIPE: Spec = Spec {
    id: "unixbench.pipe",
    label: "Pipe Throughput",
    unit: LOOPS_PER_SECOND,
    does: "Writes 512 bytes to a pipe and reads them back, in one process",
    moved_by: "System call entry and exit, copying to and from the kernel",
    differs: "The same calls",
    syscalls: Some(2.0),
    exact: Exact::Ops(280),
    prepare: through_pipe,
    ..Spec::BASE
};

pub const CONTEXT1: Spec = Spec {
    id: "unixbench.context1",
    label: "Pipe-based Context Switching",
    unit: LOOPS_PER_SECOND,
    does: "One round trip of a counter between two processes, over two pipes",
    moved_by: "The scheduler, address space switches, IBPB, RSB filling",
    differs: "Both processes are pinned to one CPU; the original leaves that to chance",
    syscalls: Some(4.0),
    exact: Exact::Varying(24),
    prepare: |setting| with_partner(Ends::of_pipes()?, setting.cpu()),
    ..Spec::BASE
};

pub const SPAWN: Spec = Spec {
    id: "unixbench.spawn",
    label: "Process Creation",
    revision: 2,
    unit: LOOPS_PER_SECOND,
    does: "Forks a child that exits at once, and waits for it",
    moved_by: "Copying and freeing page tables, copy-on-write faults, the scheduler",
    differs: "The parent is a static program, and the child stays on its CPU",
    exact: Exact::Varying(8),
    prepare: |_| Ok(repeat(|| fork(|| Ok(()))?.wait())),
    ..Spec::BASE
};

fn five_calls(_: &Setting) -> Result<Timed> {
    let (reader, _) = pipe()?;
    let mask = Mode::from_raw_mode(0o022);
    umask(mask);
    let expected = (getpid(), getuid(), mask);
    Ok(repeat(move || {
        close(wrapped(|| rustix::io::dup(&reader)).or_fail("dup")?)?;
        let answers = (wrapped(getpid), wrapped(getuid), wrapped(|| umask(mask)));
        ensure(
            answers == expected,
            "getpid, getuid or umask changed its answer",
        )
    }))
}

fn through_pipe(_: &Setting) -> Result<Timed> {
    let (reader, writer) = pipe()?;
    let mut buffer = [0; 512];
    Ok(repeat(move || {
        write_whole(&writer, &buffer)?;
        read_whole(&reader, &mut buffer)
    }))
}
