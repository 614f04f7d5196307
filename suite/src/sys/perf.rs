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
/// Records of new names and of new tasks.
const REPORT_TASKS: u64 = 1 << 9 | 1 << 13;
/// Since Linux 3.7.
const EXCLUDE_USER_CHAIN: u64 = 1 << 22;
/// The address, the thread, and the call chain.
const SAMPLED_FIELDS: u64 = 1 | 1 << 1 | 1 << 5;
const READ_TIMES: u64 = 3;
const ENABLE: u16 = 0x2400;
const DISABLE: u16 = 0x2401;

/// All that happens on one CPU. It starts switched off.
pub struct Event(File);

impl Event {
    /// With a `period` of 0 it only counts.
    pub fn open(source: Source, cpu: usize, period: u64) -> io::Result<Self> {
        let open = |flags| Self::with_flags(source, cpu, period, flags);
        match period {
            0 => open(0),
            _ => open(REPORT_TASKS | EXCLUDE_USER_CHAIN).or_else(|_| open(REPORT_TASKS)),
        }
    }

    fn with_flags(source: Source, cpu: usize, period: u64, flags: u64) -> io::Result<Self> {
        let attributes = Attributes {
            kind: source.0,
            size: 64,
            config: source.1,
            period,
            sample_type: SAMPLED_FIELDS,
            read_format: READ_TIMES,
            // An idle CPU counts no cycles, and some PMUs refuse to be told so.
            flags: DISABLED
                | flags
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

/// Holds a second of samples with the deepest usual chains. A power of two, and of any page size.
const RING_BYTES: usize = 1 << 20;
/// Offsets into the ring's first page.
const HEAD: usize = 1024;
const TAIL: usize = 1032;
const RECORD_LOST: u64 = 2;
const RECORD_NAME: u64 = 3;
const RECORD_FORK: u64 = 7;
const RECORD_SAMPLE: u64 = 9;
const MODE_KERNEL: u64 = 1;
/// In a call chain, the words from here up are no addresses, but say whose addresses follow.
const FIRST_CONTEXT: u64 = 4095_u64.wrapping_neg();
const KERNEL_CONTEXT: u64 = 128_u64.wrapping_neg();

pub enum Sampled<'a> {
    /// With the kernel's call chain, the innermost address first. That is empty in a program's own code.
    Work {
        thread: u32,
        chain: &'a [u64],
    },
    Named {
        thread: u32,
        name: String,
    },
    Forked {
        thread: u32,
        parent: u32,
    },
    Lost,
}

impl<'a> Sampled<'a> {
    /// From a record's header and its other words.
    fn of(header: u64, body: &'a [u64]) -> Option<Self> {
        let halves = |word: u64| {
            [word & 0xffff_ffff, word >> 32].map(|half| u32::try_from(half).unwrap_or(0))
        };
        Some(match (header & 0xffff_ffff, body) {
            (RECORD_SAMPLE, [address, ids, _length, chain @ ..]) => Self::Work {
                thread: halves(*ids)[1],
                chain: match (header >> 32 & 7, chain) {
                    (MODE_KERNEL, [KERNEL_CONTEXT, own @ ..]) if own.first() == Some(address) => {
                        own.split(|&word| word >= FIRST_CONTEXT).next()?
                    }
                    (MODE_KERNEL, _) => std::slice::from_ref(address),
                    _ => &[],
                },
            },
            (RECORD_NAME, [ids, name @ ..]) => {
                let bytes = name.iter().flat_map(|word| word.to_ne_bytes());
                let bytes = Vec::from_iter(bytes.take_while(|&byte| byte != 0));
                Self::Named {
                    thread: halves(*ids)[1],
                    name: String::from_utf8_lossy(&bytes).into(),
                }
            }
            (RECORD_FORK, [_processes, threads, ..]) => {
                let [thread, parent] = halves(*threads);
                Self::Forked { thread, parent }
            }
            (RECORD_LOST, _) => Self::Lost,
            _ => return None,
        })
    }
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
        let mut body = Vec::new();
        while tail < head {
            let header = word(tail);
            let end = tail + (header >> 48).max(8);
            body.clear();
            body.extend((tail + 8..end).step_by(8).map(word));
            Sampled::of(header, &body).into_iter().for_each(&mut take);
            tail = end;
        }
        self.memory.word(TAIL).store(head, Release);
    }
}
