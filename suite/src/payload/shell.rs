//! A shell among a payload's files, for finding out why it fails in a guest.

use std::env;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::Duration;

use bootbench_record::operations::Operations;
use bootbench_record::payload::Payload;
use rustix::process::{geteuid, ioctl_tiocsctty, setsid};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use super::copy::Copy;
use super::ports;
use crate::error::Context;
use crate::sys::process::{allowed_cpus, fork};
use crate::sys::signal;

/// Returns when the shell has ended.
pub fn shell(payload: &Payload, scratch: &Path, terminal: &File) -> Result<(), String> {
    let child = fork(|| {
        setsid()
            .and_then(|_| ioctl_tiocsctty(terminal))
            .or_fail("take the terminal")?;
        (dup2_stdin(terminal)
            .and(dup2_stdout(terminal))
            .and(dup2_stderr(terminal)))
        .or_fail("dup2")?;
        env::set_current_dir(scratch).or_fail("enter the scratch directory")?;
        let copy = Copy {
            payload,
            number: 1,
            copies: 1,
            cpus: &allowed_cpus().or_fail("sched_getaffinity")?,
            port: ports::free(1).ok().map(|ports| ports[0]),
            time: Duration::ZERO,
            hosted: false,
            exact: false,
            operations: &Operations::default(),
            relays: &[],
            as_nobody: payload.runs_as_nobody(true) && geteuid().is_root(),
        };
        let (_workspace, launcher) = copy.enter()?;
        signal::block_only(&[])?;
        let error = launcher
            .prepare(&["/bin/sh".into(), "-i".into()], &Vec::new())?
            .exec();
        Err(error).or_fail("start /bin/sh")
    });
    // The shell exits as its last command did.
    child
        .map(|child| drop(child.wait()))
        .map_err(|error| error.to_string())
}
