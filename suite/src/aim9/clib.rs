//! Safe doors to the C library routines that AIM9 times.
//!
//! Rust's own equivalents are other algorithms, or are inlined and folded.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::hint::black_box;
use std::mem::MaybeUninit;

mod c {
    use std::ffi::{c_char, c_int};

    unsafe extern "C" {
        pub safe fn modf(value: f64, whole: &mut f64) -> f64;
        pub safe fn frexp(value: f64, exponent: &mut c_int) -> f64;
        pub safe fn ldexp(fraction: f64, exponent: c_int) -> f64;
        pub safe fn srand(seed: u32);
        pub safe fn rand() -> c_int;
        pub fn asctime_r(time: *const libc::tm, text: *mut c_char) -> *mut c_char;
    }
}

pub(super) use c::{frexp, ldexp, modf, rand, srand};

/// Stops `free` from handing memory back, which would take a control into the kernel.
pub(super) fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets a parameter of the allocator. It cannot fail for this one.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, c_int::MAX);
    }
}

/// Whether the call worked.
pub(super) fn times() -> bool {
    // SAFETY: the call only writes to the structure.
    let ticks = unsafe { libc::times(MaybeUninit::uninit().as_mut_ptr()) };
    ticks != -1
}

pub(super) fn contains_byte(bytes: &[u8], byte: u8) -> bool {
    // SAFETY: the pointer and the length are those of one slice.
    !unsafe { libc::memchr(bytes.as_ptr().cast(), byte.into(), bytes.len()) }.is_null()
}

unsafe extern "C" fn compare<const DESCENDING: bool>(a: *const c_void, b: *const c_void) -> c_int {
    // SAFETY: `sort` and `search` hand the C library nothing but pointers to `i32`.
    let (a, b) = unsafe { (*a.cast::<i32>(), *b.cast::<i32>()) };
    (if DESCENDING { b.cmp(&a) } else { a.cmp(&b) }) as c_int
}

pub(super) fn sort<const DESCENDING: bool>(numbers: &mut [i32]) {
    let (base, count) = (numbers.as_mut_ptr().cast(), numbers.len());
    // SAFETY: the base, count and size describe the slice, and `compare` reads its elements.
    unsafe { libc::qsort(base, count, size_of::<i32>(), Some(compare::<DESCENDING>)) }
}

pub(super) fn search(ascending: &[i32], key: i32) -> bool {
    let (key, base) = ((&raw const key).cast(), ascending.as_ptr().cast());
    let (count, size) = (ascending.len(), size_of::<i32>());
    // SAFETY: as in `sort`; the key is an `i32` too.
    !unsafe { libc::bsearch(key, base, count, size, Some(compare::<false>)) }.is_null()
}

/// How many of the 11 classes of `<ctype.h>` a byte is in.
pub(super) fn classes_of(byte: u8) -> usize {
    use libc::{isalnum, isalpha, iscntrl, isdigit, isgraph, islower};
    use libc::{isprint, ispunct, isspace, isupper, isxdigit};
    let classes: [unsafe extern "C" fn(c_int) -> c_int; 11] = [
        isalnum, isalpha, iscntrl, isdigit, isgraph, islower, isprint, ispunct, isspace, isupper,
        isxdigit,
    ];
    // SAFETY: each of them is defined for every value of an unsigned char.
    let is_in = |class: &&unsafe extern "C" fn(c_int) -> c_int| unsafe { class(byte.into()) } != 0;
    classes.iter().filter(is_in).count()
}

/// Prints both numbers, and parses them again.
pub(super) fn through_text(integer: c_int, real: f64) -> (libc::c_long, f64) {
    let mut buffer: [c_char; 64] = [0; 64];
    let (text, mut rest) = (buffer.as_mut_ptr(), std::ptr::null_mut());
    // SAFETY: the arguments match the format, `snprintf` ends the text within the buffer, and
    // `strtol` leaves `rest` inside that text.
    unsafe {
        libc::snprintf(text, 64, c"%d %f".as_ptr(), integer, real);
        let integer = libc::strtol(text, &raw mut rest, 10);
        (integer, libc::strtod(rest, std::ptr::null_mut()))
    }
}

/// Whether `seconds` after the epoch read as `expected` in UTC, which needs no time zone file.
pub(super) fn date_is(seconds: i32, expected: &CStr) -> bool {
    let (mut parts, mut text) = (MaybeUninit::uninit(), [0; 32]);
    // SAFETY: `parts` is read only once `gmtime_r` has filled it, and a 32-bit time has a year of
    // four digits, so its text needs 26 bytes.
    unsafe {
        !libc::gmtime_r(&seconds.into(), parts.as_mut_ptr()).is_null()
            && !c::asctime_r(parts.as_ptr(), text.as_mut_ptr()).is_null()
            && CStr::from_ptr(text.as_ptr()) == expected
    }
}

/// A C string of up to 1,023 bytes.
pub(super) struct Text {
    bytes: [c_char; 1024],
    length: usize,
}

impl Text {
    pub(super) fn new() -> Self {
        Self {
            bytes: [0; 1024],
            length: 0,
        }
    }

    pub(super) fn clear(&mut self) {
        (self.bytes[0], self.length) = (0, 0);
    }

    /// Appends `piece` and compares the tail with it. False if it does not fit or match.
    pub(super) fn append(&mut self, piece: &CStr) -> bool {
        let (tail, length) = (self.length, self.length + piece.count_bytes());
        if length >= self.bytes.len() {
            return false;
        }
        self.length = length;
        let (text, piece) = (self.bytes.as_mut_ptr(), black_box(piece.as_ptr()));
        // SAFETY: `text` holds a string of `tail` bytes, and has room for the piece and its end.
        unsafe { libc::strcmp(libc::strcat(text, piece).add(tail), piece) == 0 }
    }

    /// Whether four searches, a span and a collation all agree that `absent` is absent.
    /// It must sort after the text, and have no byte in common with it.
    pub(super) fn lacks(&self, absent: &CStr) -> bool {
        let (text, absent) = (self.bytes.as_ptr(), black_box(absent.as_ptr()));
        // SAFETY: both are terminated strings, so the first byte of each can be read.
        unsafe {
            libc::strchr(text, (*absent).into()).is_null()
                && libc::strrchr(text, (*absent).into()).is_null()
                && libc::strpbrk(text, absent).is_null()
                && libc::strstr(text, absent).is_null()
                && libc::strcspn(text, absent) == self.length
                && libc::strcoll(text, absent) < 0
        }
    }
}
