//! Messages through System V shared memory, under a System V semaphore.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::{io, mem, ptr, slice};

use libc::{IPC_PRIVATE, IPC_RMID};

use super::messages::{LONGEST, Messages};
use crate::error::{Context, Result};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::checked;
use crate::workload::{Setting, Timed, repeat};

const MESSAGES: usize = 100;
const OWNER_ONLY: c_int = 0o600;

pub const TESTS: &[Spec] = &[Spec {
    id: "aim9.shared_memory",
    label: "Shared Memory Operations",
    revision: 2,
    unit: per_second(MESSAGES),
    does: "Copies 100 messages into and out of a new System V segment, each copy under a semaphore",
    moved_by: "System call entry and exit, and System V semaphores",
    differs: "On a running system it works in an IPC namespace of its own, where that is allowed",
    syscalls: Some(407.0),
    exact: Exact::Ops(2),
    prepare,
    ..Spec::BASE
}];

fn prepare(setting: &Setting) -> Result<Timed> {
    if setting.hosted {
        isolate();
    }
    Segment::new().or_skip("System V shared memory")?.detach()?;
    Semaphore::new().or_skip("System V semaphores")?.remove()?;
    let mut messages = Messages::new();
    Ok(repeat(move || {
        let mut segment = Segment::new().or_fail("System V shared memory")?;
        let semaphore = Semaphore::new().or_fail("semget")?;
        semaphore.add(1)?;
        messages.pass(MESSAGES, |sent, received| {
            let shared = &mut segment.bytes()[..sent.len()];
            semaphore.holding(|| shared.copy_from_slice(sent))?;
            semaphore.holding(|| received.copy_from_slice(shared))
        })?;
        semaphore.remove()?;
        segment.detach()
    }))
}

/// A semaphore outlives a process that is killed, but not its namespace. Without one, only a test
/// that is interrupted leaves its semaphore behind.
fn isolate() {
    for flags in [libc::CLONE_NEWIPC, libc::CLONE_NEWIPC | libc::CLONE_NEWUSER] {
        // SAFETY: neither namespace affects memory or descriptors.
        if unsafe { libc::unshare(flags) } == 0 {
            return;
        }
    }
}

fn os_result(returned: c_int) -> io::Result<c_int> {
    match returned {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}

/// Is marked for removal as soon as it is attached, so it ends with the process at the latest.
struct Segment(*mut u8);

impl Segment {
    fn new() -> io::Result<Self> {
        // SAFETY: the kernel chooses a free address, and `IPC_RMID` takes no buffer.
        unsafe {
            let id = os_result(libc::shmget(IPC_PRIVATE, LONGEST, OWNER_ONLY))?;
            let attached = match libc::shmat(id, ptr::null(), 0) {
                address if address.addr() == usize::MAX => Err(io::Error::last_os_error()),
                address => Ok(Self(address.cast())),
            };
            os_result(libc::shmctl(id, IPC_RMID, ptr::null_mut()))?;
            attached
        }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the segment has this length, and is attached here alone until `detach`.
        unsafe { slice::from_raw_parts_mut(self.0, LONGEST) }
    }

    fn detach(self) -> Result<()> {
        // SAFETY: `self` is gone, and every borrow of its bytes with it.
        checked(unsafe { libc::shmdt(self.0.cast()) }, "shmdt").map(drop)
    }
}

struct Semaphore(c_int);

impl Semaphore {
    /// Linux starts it at 0.
    fn new() -> io::Result<Self> {
        // SAFETY: takes no pointer.
        os_result(unsafe { libc::semget(IPC_PRIVATE, 1, OWNER_ONLY) }).map(Self)
    }

    fn add(&self, amount: i16) -> Result<()> {
        let mut change = libc::sembuf {
            sem_num: 0,
            sem_op: amount,
            sem_flg: 0,
        };
        // SAFETY: points to the one operation that it announces.
        checked(unsafe { libc::semop(self.0, &raw mut change, 1) }, "semop").map(drop)
    }

    fn holding(&self, work: impl FnOnce()) -> Result<()> {
        self.add(-1)?;
        work();
        self.add(1)
    }

    fn remove(self) -> Result<()> {
        mem::ManuallyDrop::new(self).destroy()
    }

    fn destroy(&self) -> Result<()> {
        // SAFETY: `IPC_RMID` takes no further argument.
        checked(unsafe { libc::semctl(self.0, 0, IPC_RMID) }, "semctl").map(drop)
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // Only reached after another error, which is the one to report.
        let _ = self.destroy();
    }
}
