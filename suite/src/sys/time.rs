//! Clocks, read through the C library: in a static program rustix does not find the vDSO, and
//! makes a system call instead.

use std::mem;

/// In nanoseconds; 0 for a clock that the kernel does not have.
#[inline]
pub fn read(clock: libc::clockid_t) -> u64 {
    ask(libc::clock_gettime, clock)
}

/// The clock's step, in the same way.
pub fn resolution(clock: libc::clockid_t) -> u64 {
    ask(libc::clock_getres, clock)
}

type Call = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int;

#[inline(always)]
fn ask(call: Call, clock: libc::clockid_t) -> u64 {
    // SAFETY: `timespec` is plain integers, and both calls write only to it.
    let time = unsafe {
        let mut time = mem::zeroed();
        call(clock, &mut time);
        time
    };
    let whole = |part: i128| u64::try_from(part).unwrap_or(0);
    whole(time.tv_sec.into()) * 1_000_000_000 + whole(time.tv_nsec.into())
}
