//! Calls through a function pointer.

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::common::{CONTROL, checking};
use crate::spec::{Exact, Spec, per_second};

const CALL: Spec = Spec {
    unit: per_second(CALLS as usize),
    does: "1,600 calls through a pointer, to a function that adds to a counter in memory",
    moved_by: "Limits on branch prediction (STIBP, IBRS), SSBD and the CPU's clock",
    differs: "The counter is checked",
    exact: Exact::Ops(84),
    ..CONTROL
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.fun_cal",
        label: "Function Calls (no arguments)",
        prepare: |_| checking(with_none()),
        ..CALL
    },
    Spec {
        id: "aim9.fun_cal1",
        label: "Function Calls (1 argument)",
        prepare: |_| checking(with_one()),
        ..CALL
    },
    Spec {
        id: "aim9.fun_cal2",
        label: "Function Calls (2 arguments)",
        prepare: |_| checking(with_two()),
        ..CALL
    },
    Spec {
        id: "aim9.fun_cal15",
        label: "Function Calls (15 arguments)",
        exact: Exact::Ops(25),
        prepare: |_| checking(with_fifteen()),
        ..CALL
    },
];

const CALLS: u32 = 1600;

/// Only loaded and stored, which takes no locked instruction.
static COUNTER: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn count(amount: u32) {
    COUNTER.store(COUNTER.load(Relaxed) + amount, Relaxed);
}

extern "C" fn none() {
    count(1);
}

extern "C" fn one(a: u32) {
    count(a);
}

extern "C" fn two(a: u32, b: u32) {
    count(a + b);
}

#[rustfmt::skip]
extern "C" fn fifteen(
    first: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32,
    _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, last: u32,
) {
    count(first + last);
}

/// Repeats `call`, which must add `each` to the counter, `UNROLLED` times a lap.
fn calls<const UNROLLED: u32>(each: u32, call: impl Fn()) -> impl FnMut() -> bool {
    move || {
        COUNTER.store(0, Relaxed);
        for _ in 0..CALLS / UNROLLED {
            for _ in 0..UNROLLED {
                call();
            }
        }
        COUNTER.load(Relaxed) == CALLS * each
    }
}

fn with_none() -> impl FnMut() -> bool {
    let callee = black_box(none as extern "C" fn());
    calls::<16>(1, move || callee())
}

fn with_one() -> impl FnMut() -> bool {
    let callee = black_box(one as extern "C" fn(u32));
    calls::<16>(2, move || callee(2))
}

fn with_two() -> impl FnMut() -> bool {
    let callee = black_box(two as extern "C" fn(u32, u32));
    calls::<16>(3, move || callee(1, 2))
}

fn with_fifteen() -> impl FnMut() -> bool {
    let callee: extern "C" fn(_, _, _, _, _, _, _, _, _, _, _, _, _, _, _) = fifteen;
    let callee = black_box(callee);
    calls::<1>(16, move || {
        callee(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
    })
}
