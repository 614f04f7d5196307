//! Keeps glibc's resolver out of the guest program.
//!
//! Rust's library names these functions, and a name alone makes a static link take all that they
//! need. The guest looks up no host and no user, so they only fail.
#![allow(unsafe_code)]

use libc::{EAI_FAIL, ENOSYS, c_int};

// SAFETY: it is the only definition that is linked. C's callers remove their own arguments, so it may
// ignore them, and after a failure they read no result.
#[unsafe(no_mangle)]
extern "C" fn getaddrinfo() -> c_int {
    EAI_FAIL
}

// SAFETY: as above. It is only called on a result.
#[unsafe(no_mangle)]
extern "C" fn freeaddrinfo() {}

// SAFETY: as above.
#[unsafe(no_mangle)]
extern "C" fn getpwuid_r() -> c_int {
    ENOSYS
}
