//! Mappings whose every access really happens.

use std::fs::File;
use std::ptr;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, MremapFlags, ProtFlags};
use rustix::param::page_size;

use super::signal;
use crate::error::{Context, Result, ensure};
use crate::workload::wrapped;

const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

/// Readable and writable at first; unmapped when dropped. Only atomic references to it are given out.
pub struct Mapping {
    start: *mut u8,
    length: usize,
}

impl Mapping {
    /// One `mmap`. `sharing` is `PRIVATE` or `SHARED`.
    pub fn anonymous(length: usize, sharing: MapFlags) -> Result<Self> {
        // SAFETY: the kernel chooses an unused address.
        let start =
            wrapped(|| unsafe { mm::mmap_anonymous(ptr::null_mut(), length, READ_WRITE, sharing) });
        let start = start.or_fail("mmap")?.cast();
        Ok(Self { start, length })
    }

    pub fn of_file(file: &File, length: usize, sharing: MapFlags) -> Result<Self> {
        // SAFETY: the kernel chooses an unused address.
        let start =
            wrapped(|| unsafe { mm::mmap(ptr::null_mut(), length, READ_WRITE, sharing, file, 0) });
        let start = start.or_fail("mmap")?.cast();
        Ok(Self { start, length })
    }

    /// Private, and never backed by huge pages, which come and go with the state of memory.
    pub fn of_small_pages(length: usize) -> Result<Self> {
        let mapping = Self::anonymous(length, MapFlags::PRIVATE)?;
        match mapping.advise(Advice::LinuxNoHugepage) {
            // The kernel has no huge pages.
            Err(Errno::INVAL) => Ok(mapping),
            advised => advised.or_fail("madvise").map(|()| mapping),
        }
    }

    #[inline]
    pub fn load(&self, offset: usize) -> u8 {
        assert!(offset < self.length);
        // SAFETY: within the mapping, which is always readable.
        unsafe { self.start.add(offset).read_volatile() }
    }

    /// Raises SIGSEGV while the mapping is read-only.
    #[inline]
    pub fn store(&self, offset: usize, byte: u8) {
        assert!(offset < self.length);
        // SAFETY: within the mapping.
        unsafe { self.start.add(offset).write_volatile(byte) }
    }

    /// For memory that the kernel writes too.
    pub fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8) && offset + 8 <= self.length);
        // SAFETY: aligned and within the mapping, which outlives the reference.
        unsafe { AtomicU64::from_ptr(self.start.add(offset).cast()) }
    }

    pub fn touch_every_page(&self) {
        (0..self.length)
            .step_by(page_size())
            .for_each(|offset| self.store(offset, 1));
    }

    /// One `mprotect`.
    pub fn set_writable(&self, writable: bool) -> Result<()> {
        // SAFETY: the range is this mapping's.
        unsafe { protect(self.start, self.length, writable) }.or_fail("mprotect")
    }

    /// One `madvise`: frees the pages, which read as zeroes afterwards.
    pub fn discard(&self) -> Result<()> {
        self.advise(Advice::LinuxDontNeed).or_fail("madvise")
    }

    /// As `discard`, for whole pages.
    pub fn discard_part(&self, offset: usize, length: usize) -> Result<()> {
        (self.advise_on(offset, length, Advice::LinuxDontNeed)).or_fail("madvise")
    }

    /// One `madvise` of whole pages, which only sets or clears a flag.
    pub fn expect_random_access(
        &self,
        offset: usize,
        length: usize,
        is_random: bool,
    ) -> Result<()> {
        let advice = if is_random {
            Advice::Random
        } else {
            Advice::Normal
        };
        self.advise_on(offset, length, advice).or_fail("madvise")
    }

    fn advise(&self, advice: Advice) -> rustix::io::Result<()> {
        self.advise_on(0, self.length, advice)
    }

    #[inline]
    fn advise_on(&self, offset: usize, length: usize, advice: Advice) -> rustix::io::Result<()> {
        assert!(offset + length <= self.length);
        // SAFETY: the range is within this mapping, and nothing borrows its contents.
        wrapped(|| unsafe { mm::madvise(self.start.add(offset).cast(), length, advice) })
    }

    /// One `mremap`, which fails if the mapping cannot grow where it is.
    pub fn resize(&mut self, length: usize) -> Result<()> {
        let (start, stay) = (self.start.cast(), MremapFlags::empty());
        // SAFETY: the range is this mapping's, and nothing borrows its contents.
        wrapped(|| unsafe { mm::mremap(start, self.length, length, stay) }).or_fail("mremap")?;
        self.length = length;
        Ok(())
    }

    /// One `mremap`, which puts these pages in the place of `target`.
    pub fn move_onto(&mut self, target: Self) -> Result<()> {
        let (start, flags) = (self.start.cast(), MremapFlags::MAYMOVE);
        // SAFETY: both ranges are the two mappings', and nothing borrows their contents.
        wrapped(|| unsafe {
            mm::mremap_fixed(
                start,
                self.length,
                target.length,
                flags,
                target.start.cast(),
            )
        })
        .or_fail("mremap")?;
        // The old range is unmapped now, and the target's is this mapping's.
        std::mem::forget(std::mem::replace(self, target));
        Ok(())
    }

    /// One `munmap`, checked.
    pub fn unmap(self) -> Result<()> {
        let this = std::mem::ManuallyDrop::new(self);
        // SAFETY: the range is this mapping's, which is given up here.
        wrapped(|| unsafe { mm::munmap(this.start.cast(), this.length) }).or_fail("munmap")
    }

    /// From now on a store to this mapping while it is read-only makes it writable again, in a
    /// signal handler. The mapping stays for the life of the process.
    pub fn unprotect_on_fault(self) -> Result<&'static Self> {
        ensure(
            FAULTING.swap(self.start, Relaxed).is_null(),
            "two mappings cannot both heal",
        )?;
        FAULTING_LENGTH.store(self.length, Relaxed);
        signal::install(libc::SIGSEGV, unprotect)?;
        Ok(Box::leak(Box::new(self)))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this mapping's. If the call fails, the memory is only leaked.
        let _ = unsafe { mm::munmap(self.start.cast(), self.length) };
    }
}

/// A word that forked processes and threads share, for the life of the process.
pub fn shared_word() -> Result<&'static AtomicU32> {
    let mapping = std::mem::ManuallyDrop::new(Mapping::anonymous(4, MapFlags::SHARED)?);
    // SAFETY: aligned, zeroed, never unmapped, and reached in no other way.
    Ok(unsafe { AtomicU32::from_ptr(mapping.start.cast()) })
}

pub fn meminfo_mebibytes(field: &str) -> Option<u64> {
    let info = std::fs::read_to_string("/proc/meminfo").ok()?;
    let rest = info.lines().find_map(|line| line.strip_prefix(field))?;
    Some(rest.split_whitespace().next()?.parse::<u64>().ok()? >> 10)
}

static FAULTING: AtomicPtr<u8> = AtomicPtr::new(ptr::null_mut());
static FAULTING_LENGTH: AtomicUsize = AtomicUsize::new(0);

extern "C" fn unprotect(signal: libc::c_int) {
    // SAFETY: the range is a mapping that is never unmapped.
    if unsafe { protect(FAULTING.load(Relaxed), FAULTING_LENGTH.load(Relaxed), true) }.is_err() {
        std::process::abort();
    }
    signal::counting(signal);
}

/// # Safety
/// The range must be that of a `Mapping`.
unsafe fn protect(start: *mut u8, length: usize, writable: bool) -> rustix::io::Result<()> {
    let mut flags = MprotectFlags::READ;
    flags.set(MprotectFlags::WRITE, writable);
    // SAFETY: nothing borrows the contents of a `Mapping`.
    wrapped(|| unsafe { mm::mprotect(start.cast(), length, flags) })
}
