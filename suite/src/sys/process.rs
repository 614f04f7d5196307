//! Real fork and execve. `std::process` may use vfork or posix_spawn, which cost something else.

use std::ffi::{CString, OsStr, c_char};
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::Duration;
use std::{io, iter, mem, ptr};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, waitpid};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

use super::checked;
use crate::error::{Context, Error, Result, ensure, print_error};

/// Runs `body` in a child, which then exits without running any destructor of its parent's. An
/// error goes to standard error, which the supervisor adds to the reason of a failure.
///
/// The caller must have no other threads: the child could find their locks taken for ever.
pub fn fork(body: impl FnOnce() -> Result<()>) -> Result<Child> {
    // SAFETY: the child has a copy of all memory and never returns into the caller's frames.
    let pid = checked(unsafe { libc::fork() }, "fork")?;
    if let Some(pid) = Pid::from_raw(pid) {
        return Ok(Child(pid));
    }
    let run = || body().inspect_err(print_error).is_ok();
    let succeeded = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_or(false);
    // SAFETY: ends the process; nothing is used afterwards.
    unsafe { libc::_exit((!succeeded).into()) }
}

/// Is killed and reaped when dropped.
pub struct Child(Pid);

impl Child {
    pub fn pid(&self) -> Pid {
        self.0
    }

    /// One `wait4`. Fails unless the child exited with 0.
    pub fn wait(self) -> Result<()> {
        let status = reap(self.disown())?;
        match status.exit_status() {
            Some(0) => Ok(()),
            _ => Err(Error::failed(format!("a child {}", describe_exit(status)))),
        }
    }

    /// Leaves killing and reaping to the caller.
    pub fn disown(self) -> Pid {
        mem::ManuallyDrop::new(self).0
    }
}

impl From<std::process::Child> for Child {
    fn from(child: std::process::Child) -> Self {
        Self(Pid::from_child(&child))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if kill_process(self.0, Signal::KILL).is_ok() {
            // The supervisor reaps whatever is left.
            let _ = reap(self.0);
        }
    }
}

fn reap(pid: Pid) -> Result<WaitStatus> {
    let ended = retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty())).or_fail("wait")?;
    let (_, status) = ended.ok_or_else(|| Error::failed("wait: no child ended"))?;
    Ok(status)
}

/// How a process ended, as the rest of a sentence.
pub fn describe_exit(status: WaitStatus) -> String {
    let name = match status.terminating_signal() {
        None => return format!("exited with status {}", status.exit_status().unwrap_or(-1)),
        Some(libc::SIGKILL) => "SIGKILL, most likely for lack of memory",
        Some(libc::SIGSEGV) => "SIGSEGV",
        Some(libc::SIGBUS) => "SIGBUS",
        Some(libc::SIGILL) => "SIGILL",
        Some(libc::SIGFPE) => "SIGFPE",
        Some(libc::SIGABRT) => "SIGABRT",
        Some(libc::SIGSYS) => "SIGSYS",
        Some(other) => return format!("was killed by signal {other}"),
    };
    format!("was killed by {name}")
}

/// A program and its arguments, converted beforehand so that `exec` is nothing but the call.
pub struct Command {
    words: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Command {
    pub fn new<'a>(program: &'a Path, arguments: impl Iterator<Item = &'a OsStr>) -> Result<Self> {
        let words = iter::once(program.as_os_str())
            .chain(arguments)
            .map(|word| CString::new(word.as_bytes()).or_fail("an argument"))
            .collect::<Result<Vec<_>>>()?;
        let pointers = words.iter().map(|word| word.as_ptr());
        let pointers = pointers.chain([ptr::null()]).collect();
        Ok(Self { words, pointers })
    }

    /// Replaces this process, and returns only if that fails. The environment is empty, because
    /// the kernel puts unknown boot parameters there, and copying them would be timed.
    pub fn exec(&self) -> Result<()> {
        let (program, environment) = (&self.words[0], [ptr::null()]);
        // SAFETY: both arrays end in a null pointer, and `words` keeps the strings alive.
        unsafe {
            libc::execve(
                program.as_ptr(),
                self.pointers.as_ptr(),
                environment.as_ptr(),
            )
        };
        Err(io::Error::last_os_error()).or_fail(&format!("execve {}", program.to_string_lossy()))
    }

    /// A fork and an execve.
    pub fn spawn(&self) -> Result<Child> {
        fork(|| self.exec())
    }
}

/// Those that this process may run on.
pub fn allowed_cpus() -> rustix::io::Result<Vec<usize>> {
    let allowed = sched_getaffinity(None)?;
    Ok((0..CpuSet::MAX_CPU)
        .filter(|&cpu| allowed.is_set(cpu))
        .collect())
}

/// Keeps the calling thread, and what it starts from now on, on these CPUs.
pub fn pin(cpus: &[usize]) -> Result<()> {
    let mut set = CpuSet::new();
    for &cpu in cpus {
        ensure(cpu < CpuSet::MAX_CPU, "cannot pin to a CPU beyond 1023")?;
        set.set(cpu);
    }
    sched_setaffinity(None, &set).or_fail("sched_setaffinity")
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub user: Duration,
    pub system: Duration,
    pub involuntary_switches: u64,
}

impl Usage {
    pub fn own() -> Self {
        Self::of(libc::RUSAGE_SELF)
    }

    /// Of all descendants that have been waited for.
    pub fn children() -> Self {
        Self::of(libc::RUSAGE_CHILDREN)
    }

    fn of(who: libc::c_int) -> Self {
        // SAFETY: `rusage` is plain integers, and the call writes only to it. It fails only for a
        // bad `who` or pointer.
        let usage = unsafe {
            let mut usage = mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        let duration = |time: libc::timeval| {
            Duration::from_secs(time.tv_sec.try_into().unwrap_or(0))
                + Duration::from_micros(time.tv_usec.try_into().unwrap_or(0))
        };
        Self {
            user: duration(usage.ru_utime),
            system: duration(usage.ru_stime),
            involuntary_switches: usage.ru_nivcsw.try_into().unwrap_or(0),
        }
    }
}

/// Dropping a descriptor closes it too, but hides a failure.
#[inline]
pub fn close(fd: OwnedFd) -> Result<()> {
    // SAFETY: the descriptor is owned, and is given up here.
    checked(unsafe { libc::close(fd.into_raw_fd()) }, "close").map(drop)
}

/// Puts the calling thread under `SCHED_FIFO`.
pub fn become_real_time(priority: libc::c_int) -> io::Result<()> {
    set_policy(libc::SCHED_FIFO, priority)
}

/// Puts the calling thread, and what it starts from now on, under `SCHED_BATCH`.
pub fn become_batch() -> io::Result<()> {
    set_policy(libc::SCHED_BATCH, 0)
}

fn set_policy(policy: libc::c_int, priority: libc::c_int) -> io::Result<()> {
    // SAFETY: `sched_param` is plain integers, and the call only reads it.
    let error = unsafe {
        let mut parameters: libc::sched_param = mem::zeroed();
        parameters.sched_priority = priority;
        libc::pthread_setschedparam(libc::pthread_self(), policy, &parameters)
    };
    match error {
        0 => Ok(()),
        error => Err(io::Error::from_raw_os_error(error)),
    }
}
