//! The guest program's `fstat`, in place of the C library's. glibc 2.33 to 2.38 make it a
//! `newfstatat` with `AT_EMPTY_PATH`, which Linux refuses before 2.6.39.
//!
//! With all four of its names defined here, the linker leaves out the library's own.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering};

static IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// A newer kernel still gets the library's call, so that the timed work stays as it was.
unsafe fn either_call(descriptor: libc::c_int, facts: *mut libc::stat) -> libc::c_int {
    if !IS_REFUSED.load(Ordering::Relaxed) && descriptor >= 0 {
        // SAFETY: the caller vouches for `facts`, and the path is a C string.
        match unsafe { libc::fstatat(descriptor, c"".as_ptr(), facts, libc::AT_EMPTY_PATH) } {
            -1 if std::io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL) => {
                IS_REFUSED.store(true, Ordering::Relaxed);
            }
            result => return result,
        }
    }
    // SAFETY: as above. On x86-64 the kernel's `struct stat` is the library's.
    match unsafe { libc::syscall(libc::SYS_fstat, descriptor, facts) } {
        0 => 0,
        _ => -1,
    }
}

macro_rules! define {
    ($($name:ident)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(descriptor: libc::c_int, facts: *mut libc::stat) -> libc::c_int {
            // SAFETY: it asks of its caller what `fstat` does.
            unsafe { either_call(descriptor, facts) }
        }
    )+};
}

define!(fstat fstat64 __fstat __fstat64);
