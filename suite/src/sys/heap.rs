//! The program break, for threads that move it side by side.

use std::sync::OnceLock;

use rustix::param::page_size;

use crate::error::{Error, Result, ensure};
use crate::workload::wrapped;

/// An address above all that the C library's allocator has, or ever will have, below the break.
#[derive(Clone, Copy)]
pub struct Break(usize);

impl Break {
    /// From now on the allocator gets its memory from `mmap` alone.
    pub fn take() -> Result<Self> {
        static TAKEN: OnceLock<Option<Break>> = OnceLock::new();
        let take = || {
            // SAFETY: both only set a limit of the allocator, under its lock.
            let is_free = unsafe {
                libc::mallopt(libc::M_MMAP_THRESHOLD, 0) == 1
                    && libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX) == 1
            };
            is_free.then(|| Self(Self(0).set(0).next_multiple_of(page_size())))
        };
        (*TAKEN.get_or_init(take)).ok_or_else(|| Error::failed("mallopt failed"))
    }

    /// A page higher, at the end of a mapping that is this process's own. The kernel grows and
    /// splits such a mapping, where beside one from before a fork it makes and removes another.
    pub fn above_own_page(self) -> Result<Self> {
        static OWNED: OnceLock<Result<()>> = OnceLock::new();
        let own = || {
            self.raise_by(page_size())?;
            // SAFETY: the page has just been mapped, and the allocator does not know of it.
            unsafe { (self.0 as *mut u8).write_volatile(1) };
            Ok(())
        };
        (OWNED.get_or_init(own).clone()).map(|()| Self(self.0 + page_size()))
    }

    /// One `brk`, to this many bytes above where it was taken.
    #[inline]
    pub fn raise_by(self, bytes: usize) -> Result<()> {
        ensure(
            self.set(bytes) == self.0 + bytes,
            "brk: the break did not move",
        )
    }

    fn set(self, bytes: usize) -> usize {
        // SAFETY: nothing uses the memory above `self`, and the address 0 only asks.
        let reached = wrapped(|| unsafe { libc::syscall(libc::SYS_brk, self.0 + bytes) });
        isize::try_from(reached).map_or(0, isize::cast_unsigned)
    }
}
