//! Calls that do almost nothing but enter and leave the kernel.

use rustix::process::getppid;

use crate::spec::{Exact, Spec};
use crate::stop::{Result, ensure};
use crate::workload::{Setting, Timed, repeat};

pub const TESTS: &[Spec] = &[Spec {
    id: "kernel.getppid",
    label: "Null system call",
    does: "One getppid, which neither the C library nor the vDSO answers",
    moved_by: "System call entry and exit: PTI, buffer clearing, IBRS, seccomp, audit",
    syscalls: Some(1.0),
    exact: Exact::Ops(100_000),
    prepare: null_call,
    ..Spec::BASE
}];

fn null_call(_: &Setting) -> Result<Timed> {
    let parent = getppid();
    Ok(repeat(move || {
        ensure(getppid() == parent, "getppid changed its answer")
    }))
}
