//! Tests modelled on will-it-scale's cases. Each runs with its copies as processes, and as threads.

mod calls;
mod common;
mod files;
mod memory;

use crate::spec::Spec;

pub fn tests() -> Vec<Spec> {
    [memory::TESTS, files::TESTS, calls::TESTS]
        .concat()
        .concat()
}
