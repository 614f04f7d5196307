//! System V objects, which outlive the processes that made them.

use std::ffi::c_int;
use std::{fs, ptr};

use libc::IPC_RMID;

use super::checked;
use crate::error::Result;

/// Removes every segment, message queue and semaphore set of the system. Only for a guest.
pub fn remove_all() -> Result<()> {
    for id in ids("shm") {
        // SAFETY: `IPC_RMID` takes no buffer.
        let returned = unsafe { libc::shmctl(id, IPC_RMID, ptr::null_mut()) };
        checked(returned, "shmctl")?;
    }
    for id in ids("msg") {
        // SAFETY: `IPC_RMID` takes no buffer.
        let returned = unsafe { libc::msgctl(id, IPC_RMID, ptr::null_mut()) };
        checked(returned, "msgctl")?;
    }
    for id in ids("sem") {
        // SAFETY: `IPC_RMID` takes no further argument.
        checked(unsafe { libc::semctl(id, 0, IPC_RMID) }, "semctl")?;
    }
    Ok(())
}

/// A kernel without System V IPC has no such lists.
fn ids(kind: &str) -> Vec<c_int> {
    let list = fs::read_to_string(format!("/proc/sysvipc/{kind}")).unwrap_or_default();
    let id = |line: &str| line.split_whitespace().nth(1)?.parse().ok();
    list.lines().filter_map(id).collect()
}
