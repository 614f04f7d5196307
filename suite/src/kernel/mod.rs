//! Latencies of single kernel operations, in nanoseconds.

mod entry;

use crate::helper::Helper;
use crate::spec::Spec;

pub const HELPERS: &[Helper] = &[];

pub fn tests() -> Vec<Spec> {
    [entry::TESTS].concat()
}
