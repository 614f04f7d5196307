//! Child processes that never outlive us. All of this crate's `unsafe` is here.
#![allow(unsafe_code)]

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use rustix::thread::{CpuSet, sched_setaffinity};

pub fn cpu_set(cpus: &[usize]) -> CpuSet {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    set
}

/// Killed and reaped when dropped, and killed by the kernel if this thread dies first.
pub struct OwnedChild(pub Child);

impl OwnedChild {
    /// The child gets a process group of its own, so that Ctrl-C reaches us alone.
    pub fn spawn(command: &mut Command, cpus: &[usize]) -> io::Result<Self> {
        tie_to_us(command, cpus);
        command.process_group(0).spawn().map(Self)
    }
}

/// The child will die with this thread. It is pinned to `cpus`, if there are any.
pub fn tie_to_us(command: &mut Command, cpus: &[usize]) {
    let (parent, pinned) = (getpid(), cpu_set(cpus));
    let prepare = move || {
        if pinned.count() > 0 {
            sched_setaffinity(None, &pinned)?;
        }
        set_parent_process_death_signal(Some(Signal::KILL))?;
        match getppid() == Some(parent) {
            true => Ok(()),
            false => Err(io::ErrorKind::BrokenPipe.into()),
        }
    };
    // SAFETY: between fork and exec the closure only makes system calls, and neither allocates
    // nor takes a lock.
    unsafe { command.pre_exec(prepare) };
}

impl Drop for OwnedChild {
    fn drop(&mut self) {
        // Both fail only if the child is gone already.
        let _gone = self.0.kill().and_then(|()| self.0.wait());
    }
}
