//! The little of `perf_event_open` that profiles need, in the form that Linux 2.6.32 already had.
//! <https://man7.org/linux/man-pages/man2/perf_event_open.2.html>

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::mm::MapFlags;
use rustix::param::page_size;

use super::memory::Mapping;
use crate::error::Result;

/// The type and the configuration of an event.
#[derive(Clone, Copy, PartialEq)]
pub struct Source(u32, u64);

impl Source {
    pub const CYCLES: Self = Self(0, 0);
    pub const INSTRUCTIONS: Self = Self(0, 1);
    pub const CACHE_MISSES: Self = Self(0, 3);
    pub const BRANCH_MISSES: Self = Self(0, 5);
    pub const CPU_CLOCK: Self = Self(1, 0);

    pub fn tracepoint(id: u64) -> Self {
        Self(2, id)
    }
}

#[repr(C)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    unused: [u64; 2],
}

const DISABLED: u64 = 1;
const EXCLUDE_IDLE: u64 = 1 << 7;
const SAMPLE_IP: u64 = 1;
const READ_TIMES: u64 = 3;
const ENABLE: u16 = 0x2400;
const DISABLE: u16 = 0x2401;

/// All that happens on one CPU. It starts switched off.
pub struct Event(File);

impl Event {
    /// With a `period` of 0 it only counts.
    pub fn open(source: Source, cpu: usize, period: u64) -> io::Result<Self> {
        let attributes = Attributes {
            kind: source.0,
            size: 64,
            config: source.1,
            period,
            sample_type: SAMPLE_IP,
            read_format: READ_TIMES,
            // An idle CPU counts no cycles, and some PMUs refuse to be told so.
            flags: DISABLED
                | if source == Source::CPU_CLOCK {
                    EXCLUDE_IDLE
                } else {
                    0
                },
            unused: [0; 2],
        };
        // SAFETY: the kernel reads 64 bytes of `attributes`, which has as many.
        let fd =
            unsafe { libc::syscall(libc::SYS_perf_event_open, &attributes, -1, cpu, -1, 0usize) };
        let Ok(fd @ 0..) = i32::try_from(fd) else {
            return Err(io::Error::last_os_error());
        };
        // SAFETY: the descriptor is new, and nothing else owns it.
        let file = unsafe { File::from_raw_fd(fd) };
        fcntl_setfd(&file, FdFlags::CLOEXEC)?;
        Ok(Self(file))
    }

    /// It cannot fail on an open event.
    pub fn switch(&self, on: bool) {
        let request = if on { ENABLE } else { DISABLE };
        // SAFETY: neither request takes a pointer.
        unsafe { libc::ioctl(self.0.as_raw_fd(), request.into(), 0usize) };
    }

    /// Absent if it had to share its hardware counter, and so missed some.
    pub fn count(&self) -> Option<u64> {
        let mut bytes = [0; 24];
        (&self.0).read_exact(&mut bytes).ok()?;
        let [count, enabled, running] = bytes.as_chunks().0 else {
            return None;
        };
        (enabled == running).then(|| u64::from_ne_bytes(*count))
    }
}

/// Holds five seconds of samples. A power of two, and of any page size.
const RING_BYTES: usize = 256 << 10;
/// Offsets into the ring's first page.
const HEAD: usize = 1024;
const TAIL: usize = 1032;
const RECORD_LOST: u64 = 2;
const RECORD_SAMPLE: u64 = 9;
const MODE_KERNEL: u64 = 1;

pub enum Sampled {
    Kernel(u64),
    User,
    Lost,
}

pub struct Ring {
    pub event: Event,
    memory: Mapping,
}

impl Ring {
    pub fn of(event: Event) -> Result<Self> {
        let memory = Mapping::of_file(&event.0, page_size() + RING_BYTES, MapFlags::SHARED)?;
        Ok(Self { event, memory })
    }

    pub fn drain(&self, mut take: impl FnMut(Sampled)) {
        let word = |at: u64| {
            let offset = usize::try_from(at % RING_BYTES as u64).unwrap_or(0);
            self.memory.word(page_size() + offset).load(Relaxed)
        };
        let head = self.memory.word(HEAD).load(Acquire);
        let mut tail = self.memory.word(TAIL).load(Relaxed);
        while tail < head {
            let header = word(tail);
            match (header & 0xffff_ffff, header >> 32 & 7) {
                (RECORD_SAMPLE, MODE_KERNEL) => take(Sampled::Kernel(word(tail + 8))),
                (RECORD_SAMPLE, _) => take(Sampled::User),
                (RECORD_LOST, _) => take(Sampled::Lost),
                _ => {}
            }
            tail += (header >> 48).max(8);
        }
        self.memory.word(TAIL).store(head, Release);
    }
}
