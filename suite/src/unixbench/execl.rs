//! A program that replaces itself again and again, with no fork in between.

use std::io;
use std::path::Path;

use rustix::stdio::{dup2_stdin, dup2_stdout};

use crate::error::{Context, Error, Result};
use crate::helper::Helper;
use crate::spec::{Exact, LOOPS_PER_SECOND, Spec};
use crate::sys::files::pipe;
use crate::sys::process::fork;
use crate::workload::{Setting, Timed, batches, read_whole, write_whole};

pub const SPEC: Spec = Spec {
    id: "unixbench.execl",
    label: "Execl Throughput",
    revision: 2,
    unit: LOOPS_PER_SECOND,
    does: "A program replaces itself with execve",
    moved_by: "Building and tearing down an address space, page faults",
    differs: "The program is static, so no dynamic loader runs; the environment is empty",
    exact: Exact::Varying(2),
    prepare,
    ..Spec::BASE
};

/// Its argument is the number of execs left. At 0 it says so, and reads the next batch's size.
pub const CHAIN: Helper = Helper {
    name: "execl",
    main: next_link,
};

fn prepare(setting: &Setting) -> Result<Timed> {
    let ((orders_out, orders), (answers, answers_in)) = (pipe()?, pipe()?);
    let first = CHAIN.command(setting.program, &["0"])?;
    let chain = fork(move || {
        dup2_stdin(&orders_out)
            .and_then(|()| dup2_stdout(&answers_in))
            .or_fail("dup2")?;
        first.exec()
    })?;
    let await_answer = move || {
        read_whole(&answers, &mut [0]).map_err(|_| Error::failed("the chain of execs broke"))
    };
    await_answer()?;
    Ok(batches(move |count| {
        let _kept_alive = &chain;
        write_whole(&orders, &count.to_ne_bytes())?;
        await_answer()
    }))
}

fn next_link(program: &Path, arguments: &[String]) -> Result<()> {
    let left = arguments.first().and_then(|left| left.parse().ok());
    let mut left: u64 = left.ok_or_else(|| Error::failed("needs a count"))?;
    while left == 0 {
        let mut order = [0; 8];
        write_whole(rustix::stdio::stdout(), &[0])?;
        read_whole(io::stdin(), &mut order)?;
        left = u64::from_ne_bytes(order);
    }
    CHAIN.command(program, &[&(left - 1).to_string()])?.exec()
}
