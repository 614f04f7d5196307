//! Safe forms of the calls that need `unsafe`.

pub mod files;
pub mod heap;
pub mod ipc;
pub mod known_loop;
pub mod marker;
pub mod memory;
pub mod namespace;
pub mod perf;
pub mod poll;
pub mod process;
pub mod seccomp;
pub mod select;
pub mod signal;
pub mod time;

use std::io;

use crate::error::{Context, Result};

/// Checks a C function that returns -1 and sets `errno`.
#[inline]
pub fn checked<T: PartialEq + From<i8>>(returned: T, operation: &str) -> Result<T> {
    match returned == T::from(-1) {
        true => Err(io::Error::last_os_error()).or_fail(operation),
        false => Ok(returned),
    }
}
