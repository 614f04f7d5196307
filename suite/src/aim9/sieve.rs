//! The sieve of Eratosthenes.

use std::hint::black_box;

use super::common::{CONTROL, checking};
use crate::spec::{Exact, Spec};

pub const TESTS: &[Spec] = &[Spec {
    id: "aim9.sieve",
    label: "Integer Sieves",
    does: "Finds and counts the primes below a million, in a megabyte of flags",
    moved_by: "Caches, the TLB, SSBD and the CPU's clock",
    differs: "The flags are allocated once, so no page fault is timed",
    exact: Exact::Ops(1),
    footprint: 1 << 20,
    prepare: |_| checking(sieve()),
    ..CONTROL
}];

const NUMBERS: usize = 1_000_000;
/// The primes below a million, and 0 and 1, which nothing strikes out.
const SURVIVORS: usize = 78_500;

fn sieve() -> impl FnMut() -> bool {
    let mut standing = vec![true; NUMBERS];
    move || {
        let standing = black_box(&mut standing[..]);
        standing.fill(true);
        let mut survivors = 2;
        for number in 2..standing.len() {
            if standing[number] {
                survivors += 1;
                let mut multiple = 2 * number;
                while let Some(flag) = standing.get_mut(multiple) {
                    *flag = false;
                    multiple += number;
                }
            }
        }
        survivors == SURVIVORS
    }
}
