//! What a test gives the sampler to time. A workload holds no clock, pinning or statistics, and
//! checks what every call returns: a call that fails quickly looks like a speed-up.

use std::os::fd::AsFd;
use std::path::Path;

use crate::error::{Context, Error, Result};

/// Where one copy of a test runs.
pub struct Setting<'a> {
    /// The guest program, for `helper::Helper::command`.
    pub program: &'a Path,
    /// This copy's number, from 0.
    pub copy: u32,
    pub copies: u32,
    /// The CPUs that the copies are dealt to, in turn.
    pub cpus: &'a [usize],
    /// For the far side of a test with `Spec::cross_cpu`.
    pub other_cpu: usize,
    /// The copies are threads, and share their working directory too.
    pub threads: bool,
    pub exact: bool,
    /// On a running system: change nothing outside the working directory and its parent.
    pub hosted: bool,
}

impl Setting<'_> {
    pub fn cpu(&self) -> usize {
        self.cpus[self.copy as usize % self.cpus.len()]
    }
}

pub type Timed = Box<dyn Workload>;

/// Clean up in `Drop`. Files in the working directory and child processes need no clean-up.
pub trait Workload {
    /// Timed: does `count` operations, at least 1 and at most `available`.
    fn run(&mut self, count: u64) -> Result<()>;

    /// How many operations can be done before the next `refill`.
    fn available(&self) -> u64 {
        u64::MAX
    }

    /// Untimed: called whenever `available` is 0, to make more operations possible.
    fn refill(&mut self) -> Result<()> {
        Ok(())
    }

    /// Timed: the closing step, such as an fsync. It also ends the warm-up, so `run` must still
    /// work after it.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Untimed, once at the end: checks the work, and gives facts for the record. The first copy's
    /// facts are kept. `per_second` is the rate of operations of this copy.
    fn conclude(&mut self, _per_second: f64) -> Result<Facts> {
        Ok(Facts::new())
    }
}

pub type Facts = Vec<(&'static str, String)>;

/// A workload of one operation. It is generic, so dynamic dispatch is paid once per batch.
pub fn repeat(mut operation: impl FnMut() -> Result<()> + 'static) -> Timed {
    batches(move |count| (0..count).try_for_each(|_| operation()))
}

/// A workload that has its own loop over the count.
pub fn batches(run: impl FnMut(u64) -> Result<()> + 'static) -> Timed {
    struct Batches<F>(F);

    impl<F: FnMut(u64) -> Result<()>> Workload for Batches<F> {
        fn run(&mut self, count: u64) -> Result<()> {
            self.0(count)
        }
    }

    Box::new(Batches(run))
}

/// Makes a timed system call from a function of its own, as programs do through the C library.
/// Some mitigations leave the return from it to be mispredicted, and an inlined call would hide that.
#[inline(never)]
pub fn wrapped<T>(system_call: impl FnOnce() -> T) -> T {
    system_call()
}

/// One `read` that must fill the buffer.
#[inline]
pub fn read_whole(fd: impl AsFd, buffer: &mut [u8]) -> Result<()> {
    let wanted = buffer.len();
    match wrapped(|| rustix::io::read(fd, buffer)).or_fail("read")? {
        got if got == wanted => Ok(()),
        got => Err(Error::failed(format!("read: got {got} of {wanted} bytes"))),
    }
}

/// One `write` that must take the whole buffer.
#[inline]
pub fn write_whole(fd: impl AsFd, buffer: &[u8]) -> Result<()> {
    match wrapped(|| rustix::io::write(&fd, buffer)).or_fail("write")? {
        taken if taken == buffer.len() => Ok(()),
        taken => {
            // A short write does not say why; the next one does.
            rustix::io::write(&fd, &buffer[taken..]).or_fail("write")?;
            let wanted = buffer.len();
            Err(Error::failed(format!(
                "write: took {taken} of {wanted} bytes"
            )))
        }
    }
}
