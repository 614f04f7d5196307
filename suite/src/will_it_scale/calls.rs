//! Futexes, signals, the scheduler and messages.

use std::os::fd::OwnedFd;
use std::thread;

use rustix::event::{EventfdFlags, eventfd};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use rustix::process::Signal;

use super::common::{CASE, both};
use crate::error::{Context, Result};
use crate::kernel::entry::{null_call, wait_in_vain, wake_nobody, yield_cpu};
use crate::spec::{Exact, Spec};
use crate::sys::files::pipe;
use crate::sys::process::fork;
use crate::sys::signal;
use crate::workload::{Setting, Timed, read_whole, repeat, write_whole};

const FUTEX: Spec = Spec {
    moved_by: "System call entry and exit, the table of futexes; for a shared one, finding its page",
    exact: Exact::Ops(620),
    ..CASE
};

const MESSAGE: Spec = Spec {
    moved_by: "System call entry and exit, wait queues, security modules",
    syscalls: Some(2.0),
    exact: Exact::Ops(190),
    ..CASE
};

pub const TESTS: &[[Spec; 2]] = &[
    both!(
        "futex1",
        "Futex wake, shared",
        Spec {
            does: "One FUTEX_WAKE on a word that nobody waits for",
            prepare: wake_nobody::<false>,
            revision: 2,
            ..FUTEX
        }
    ),
    both!(
        "futex2",
        "Futex wait, shared",
        Spec {
            does: "One FUTEX_WAIT that returns at once, since the word has another value",
            prepare: wait_in_vain::<false>,
            revision: 2,
            ..FUTEX
        }
    ),
    both!(
        "futex3",
        "Futex wake, private",
        Spec {
            does: "As futex1, with FUTEX_PRIVATE_FLAG",
            prepare: wake_nobody::<true>,
            ..FUTEX
        }
    ),
    both!(
        "futex4",
        "Futex wait, private",
        Spec {
            does: "As futex2, with FUTEX_PRIVATE_FLAG",
            prepare: wait_in_vain::<true>,
            ..FUTEX
        }
    ),
    both!(
        "getppid1",
        "getppid",
        Spec {
            does: "One getppid",
            moved_by: "System call entry and exit",
            exact: Exact::Ops(1800),
            prepare: null_call,
            ..CASE
        }
    ),
    both!(
        "sched_yield",
        "sched_yield",
        Spec {
            does: "One sched_yield",
            moved_by: "System call entry and exit, the scheduler's choice of a task",
            exact: Exact::Ops(440),
            prepare: yield_cpu,
            ..CASE
        }
    ),
    both!(
        "signal1",
        "Raise and catch a signal",
        Spec {
            does: "The C library's raise of SIGUSR1, the handler, and the return from it",
            moved_by: "Kernel entry and exit, the FPU's state; between threads, the lock on their handlers",
            syscalls: None,
            exact: Exact::Ops(120),
            prepare: |_| signal::raiser(Signal::USR1).map(repeat),
            ..CASE
        }
    ),
    both!(
        "eventfd1",
        "eventfd",
        Spec {
            does: "Writes to an eventfd, and reads it back",
            prepare: |_| count_events(),
            ..MESSAGE
        }
    ),
    both!(
        "pipe1",
        "Pipe",
        Spec {
            does: "Writes a byte to a pipe, and reads it back",
            prepare: |_| pipe().map(to_itself),
            ..MESSAGE
        }
    ),
    both!(
        "unix1",
        "Unix socket",
        Spec {
            does: "Writes a byte to one of a pair of Unix sockets, and reads it from the other",
            prepare: |_| {
                let pair = socketpair(
                    AddressFamily::UNIX,
                    SocketType::STREAM,
                    SocketFlags::empty(),
                    None,
                );
                pair.or_skip("socketpair").map(to_itself)
            },
            ..MESSAGE
        }
    ),
    both!(
        "context_switch1",
        "Context switch",
        Spec {
            does: "Half of a byte's round trip through two pipes, with a partner of the same kind on the same CPU",
            moved_by: "The scheduler, switching address spaces, system call entry and exit",
            exact: Exact::Varying(48),
            prepare: with_partner,
            ..MESSAGE
        }
    ),
];

fn count_events() -> Result<Timed> {
    let counter = eventfd(0, EventfdFlags::empty()).or_skip("eventfd")?;
    Ok(repeat(move || {
        write_whole(&counter, &1_u64.to_ne_bytes())?;
        read_whole(&counter, &mut [0; 8])
    }))
}

fn to_itself((reader, writer): (OwnedFd, OwnedFd)) -> Timed {
    repeat(move || {
        write_whole(&writer, &[1])?;
        read_whole(&reader, &mut [0])
    })
}

fn with_partner(setting: &Setting) -> Result<Timed> {
    let ((heard, to_partner), (from_partner, answer)) = (pipe()?, pipe()?);
    let echo = move || -> Result<()> {
        loop {
            read_whole(&heard, &mut [0])?;
            write_whole(&answer, &[1])?;
        }
    };
    // A thread ends when its pipe is closed.
    let process = match setting.threads {
        true => thread::Builder::new()
            .spawn(echo)
            .map(|_| None)
            .or_fail("start a thread")?,
        false => Some(fork(echo)?),
    };
    // The partner's start is no part of the work.
    write_whole(&to_partner, &[1])?;
    read_whole(&from_partner, &mut [0])?;
    let mut is_away = false;
    Ok(repeat(move || {
        let _kept_alive = &process;
        is_away = !is_away;
        match is_away {
            true => write_whole(&to_partner, &[1]),
            false => read_whole(&from_partner, &mut [0]),
        }
    }))
}
