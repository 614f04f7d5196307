//! Tests modelled on AIM9 1.1, with its names, labels and units.
//!
//! AIM9 reports iterations per second times a multiplier. Where an iteration is long, an operation
//! here is a fraction of it, with the same fraction of the multiplier.

mod algebra;
mod arithmetic;
mod calls;
mod clib;
mod disk;
mod enquiries;
mod heap;
mod jump;
mod library;
mod maths;
mod memory;
mod messages;
mod names;
mod processes;
mod register;
mod shared_memory;
mod sieve;

pub use self::processes::HELPERS;
use crate::spec::{Spec, Unit};
use crate::stop::{Result, ensure};
use crate::workload::{Timed, repeat};

/// Every boot draws the same numbers.
const SEED: u64 = 9;

const CONTROL: Spec = Spec {
    unit: per_second(1),
    control: true,
    moved_by: "The CPU's clock, and time lost to interrupts or to a sibling thread",
    syscalls: Some(0.0),
    ..Spec::BASE
};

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
        enquiries::TESTS,
        names::TESTS,
        disk::TESTS,
        shared_memory::TESTS,
        messages::TESTS,
    ]
    .concat()
}

const fn per_second(multiplier: usize) -> Unit {
    Unit::rate("/s", multiplier as f64)
}

/// The workload of an operation that says whether its result was right.
fn checking(mut operation: impl FnMut() -> bool + 'static) -> Result<Timed> {
    Ok(repeat(move || {
        ensure(operation(), "the computation gave a wrong result")
    }))
}
