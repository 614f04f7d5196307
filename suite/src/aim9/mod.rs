//! Tests modelled on AIM9 1.1, with its names, labels and units.
//!
//! AIM9 reports iterations per second times a multiplier. Where an iteration is long, an operation
//! here is a fraction of it, with the same fraction of the multiplier.

mod algebra;
mod arithmetic;
mod calls;
mod clib;
mod common;
mod disk;
mod heap;
mod jump;
mod library;
mod maths;
mod memory;
mod messages;
mod names;
mod process_info;
mod processes;
mod register;
mod shared_memory;
mod sieve;

pub use self::processes::HELPERS;
use crate::spec::Spec;

pub fn tests() -> Vec<Spec> {
    [
        arithmetic::TESTS,
        calls::TESTS,
        jump::TESTS,
        sieve::TESTS,
        maths::TESTS,
        algebra::TESTS,
        library::TESTS,
        memory::TESTS,
        heap::TESTS,
        processes::TESTS,
        process_info::TESTS,
        names::TESTS,
        disk::TESTS,
        shared_memory::TESTS,
        messages::TESTS,
    ]
    .concat()
}
