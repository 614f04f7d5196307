//! Allocating, filling, comparing and copying memory.

use std::hint::black_box;

use super::clib;
use super::common::{CONTROL, checking};
use crate::spec::{Exact, Spec, per_second};

const MEMORY: Spec = Spec {
    moved_by: "SSBD, caches and the CPU's clock",
    ..CONTROL
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.mem_rtns_1",
        label: "Dynamic Memory Operations",
        unit: per_second(3 * ROUNDS),
        does: "Allocates 300 blocks of up to 8 KiB with malloc and calloc, touches them and frees them",
        differs: "The allocator keeps freed memory, so it never calls brk",
        exact: Exact::Ops(7),
        prepare: |_| checking(allocations()),
        ..MEMORY
    },
    Spec {
        id: "aim9.mem_rtns_2",
        label: "Block Memory Operations",
        unit: per_second(ROUNDS),
        does: "100 rounds of two memsets, memchr, memcpy, memcmp and memmove, on up to 8 KiB",
        differs: "Results are checked",
        exact: Exact::Ops(7),
        prepare: |_| checking(blocks()),
        ..MEMORY
    },
    Spec {
        id: "aim9.ram_copy",
        label: "Memory to Memory Copy",
        unit: per_second(25_020),
        does: "64 memcpy calls of 1 B to 8 KiB; the rate is in bytes, 25,020 in all",
        differs: "The 52 small sizes have the original's sum, but are not the same",
        exact: Exact::Ops(170),
        prepare: |_| checking(copies()),
        ..MEMORY
    },
];

const SIZES: [usize; 20] = [
    1, 3, 5, 7, 9, 11, 33, 65, 129, 1024, 1025, 1023, 8192, 4096, 4095, 11, 33, 65, 129, 1024,
];
const ROUNDS: usize = 100;
/// Holds the longest block at any of the 8 offsets, and ends half way through a page.
const BUFFER: usize = 8192 + 2048;

#[rustfmt::skip]
const COPIES: [usize; 64] = [
    127, 256, 512, 1001, 1024, 1200, 1492, 1500, 2048, 3172, 4096, 8192,
    8, 8, 8, 16, 16, 16, 32, 32, 32, 64,
    1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7,
    1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7,
];

/// Copies between like offsets in two pages are several times slower on some CPUs, so the layout
/// is not left to the allocator.
#[repr(align(4096))]
struct Buffers([[u8; BUFFER]; 2]);

impl Buffers {
    fn new() -> Box<Self> {
        Box::new(Self([[0; BUFFER]; 2]))
    }
}

fn allocations() -> impl FnMut() -> bool {
    clib::keep_freed_memory();
    let mut held: Vec<[Vec<u8>; 3]> = Vec::with_capacity(ROUNDS);
    move || {
        for &size in SIZES.iter().cycle().take(ROUNDS) {
            let string = black_box(&[b's'; 45]).to_vec();
            let mut plain = Vec::with_capacity(size);
            plain.push(1);
            let mut zeroed = black_box(vec![0; size]);
            zeroed[size - 1] += 1;
            held.push([string, plain, zeroed]);
        }
        black_box(&mut held)
            .drain(..)
            .rev()
            .all(|[string, plain, zeroed]| {
                (string.last(), plain.last(), zeroed.last()) == (Some(&b's'), Some(&1), Some(&1))
            })
    }
}

fn blocks() -> impl FnMut() -> bool {
    let mut buffers = Buffers::new();
    move || {
        let [left, right] = &mut buffers.0;
        SIZES
            .iter()
            .cycle()
            .take(ROUNDS)
            .enumerate()
            .all(|(round, &size)| {
                let (here, there) = (round % 8, round / 8 % 8);
                let (source, target) = (&mut left[here..][..size], &mut right[there..][..size]);
                source.fill(1);
                target.fill(2);
                let absent = !clib::contains_byte(black_box(&*source), 2);
                black_box(&mut *target).copy_from_slice(source);
                let equal = black_box(&*target) == source;
                black_box(&mut *left).copy_within(here..here + size, there);
                absent && equal && left[there] == 1
            })
    }
}

fn copies() -> impl FnMut() -> bool {
    let mut buffers = Buffers::new();
    move || {
        let [source, target] = &mut buffers.0;
        // Only the longest copy reaches this far, so the stamp arrives only if that is made.
        let (longest, stamp) = (11, 8191);
        let (from, to) = (longest % 8 + stamp, longest / 8 + stamp);
        source[from] = source[from].wrapping_add(1);
        for (copy, &size) in black_box(&COPIES).iter().enumerate() {
            target[copy / 8..][..size].copy_from_slice(&source[copy % 8..][..size]);
        }
        black_box(&target)[to] == source[from]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_copies_add_up_to_the_multiplier() {
        assert_eq!(super::COPIES.iter().sum::<usize>(), 25_020);
    }
}
