//! Signal handlers and masks.

use std::cell::Cell;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{mem, ptr};

use libc::c_int;
use rustix::process::Signal;

use super::checked;
use crate::error::{Result, ensure};

static CAUGHT: AtomicUsize = AtomicUsize::new(0);

/// How many signals the handlers below have caught. It wraps.
pub fn caught() -> usize {
    CAUGHT.load(Relaxed)
}

/// One `rt_sigaction`: installs a handler that only counts.
pub fn count(signal: Signal) -> Result<()> {
    install(signal.as_raw(), counting)
}

/// As `count`, with a handler that also installs itself again, as System V programs did.
pub fn count_and_reinstall(signal: Signal) -> Result<()> {
    install(signal.as_raw(), reinstalling)
}

pub(super) extern "C" fn counting(_: c_int) {
    CAUGHT.store(caught().wrapping_add(1), Relaxed);
}

extern "C" fn reinstalling(signal: c_int) {
    let handler: extern "C" fn(c_int) = reinstalling;
    if set_action(signal, handler as usize) == 0 {
        counting(signal);
    }
}

thread_local!(static CAUGHT_HERE: Cell<bool> = const { Cell::new(false) });

/// Returns a call of the C library's `raise`, which checks that the handler ran. Threads share nothing.
pub fn raiser(signal: Signal) -> Result<impl Fn() -> Result<()>> {
    extern "C" fn note(_: c_int) {
        CAUGHT_HERE.set(true);
    }
    install(signal.as_raw(), note)?;
    Ok(move || {
        // SAFETY: the handler only sets a flag of this thread.
        checked(unsafe { libc::raise(signal.as_raw()) }, "raise")?;
        ensure(CAUGHT_HERE.take(), "the handler did not run")
    })
}

/// `handler` must be async-signal-safe.
pub(super) fn install(signal: c_int, handler: extern "C" fn(c_int)) -> Result<()> {
    checked(set_action(signal, handler as usize), "sigaction").map(drop)
}

fn set_action(signal: c_int, handler: libc::sighandler_t) -> c_int {
    // SAFETY: all zeroes are a valid `sigaction`, and the handlers of `sys` are async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler;
        libc::sigaction(signal, &action, ptr::null_mut())
    }
}

/// Drops the handlers that a forked process must not share with its parent.
pub fn forget_handlers() -> Result<()> {
    [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGTERM]
        .into_iter()
        .try_for_each(|signal| checked(set_action(signal, libc::SIG_DFL), "sigaction").map(drop))
}

/// One `rt_sigprocmask`: blocks these signals and no others.
pub fn block_only(signals: &[Signal]) -> Result<()> {
    // SAFETY: the set is initialised, and the old one is not asked for.
    let returned = unsafe { libc::sigprocmask(libc::SIG_SETMASK, &set(signals), ptr::null_mut()) };
    checked(returned, "sigprocmask").map(drop)
}

/// A descriptor that is readable once a child has ended. Blocks SIGCHLD.
pub fn child_events() -> Result<OwnedFd> {
    block_only(&[Signal::CHILD])?;
    let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
    // SAFETY: the set is initialised.
    let fd = checked(
        unsafe { libc::signalfd(-1, &set(&[Signal::CHILD]), flags) },
        "signalfd",
    )?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
}

fn set(signals: &[Signal]) -> libc::sigset_t {
    // SAFETY: a `sigset_t` is plain integers, and these calls write only to it.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal.as_raw());
        }
        set
    }
}
