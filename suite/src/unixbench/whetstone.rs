//! The eight modules of Whetstone in double precision. A pass is nominally ten million Whetstone
//! instructions, and must end with the published values.

use std::hint::black_box;

use crate::error::{Result, ensure};
use crate::spec::{Exact, Spec, Unit};
use crate::workload::{Setting, Timed, repeat};

pub const SPEC: Spec = Spec {
    id: "unixbench.whetstone-double",
    label: "Double-Precision Whetstone",
    unit: Unit::rate("MWIPS", 10.0),
    control: true,
    does: "One pass over eight modules of floating-point arithmetic, calls and maths functions",
    moved_by: "The CPU's speed; SSBD and STIBP",
    differs: "Strict arithmetic, no module optimised away, and every result checked",
    syscalls: Some(0.0),
    exact: Exact::Ops(1),
    prepare,
    ..Spec::BASE
};

const T: f64 = 0.49999975;
const T1: f64 = 0.50000025;
const T2: f64 = 2.0;
const PUBLISHED: [f64; 8] = [
    -1.123982556673919,
    -1.121870798892844,
    1.0,
    12.0,
    0.4990293728152,
    0.999999878908028,
    3.0,
    0.7510016301846,
];

fn prepare(_: &Setting) -> Result<Timed> {
    let start = after_nine_tenths();
    Ok(repeat(move || check(pass(black_box(start)))))
}

/// The original runs the first module ten times and counts a tenth of that. We time the last tenth.
fn after_nine_tenths() -> [f64; 4] {
    (0..9).fold([1.0, -1.0, -1.0, -1.0], |vector, _| array_elements(vector))
}

fn pass(start: [f64; 4]) -> [f64; 8] {
    let vector = array_elements(start);
    [
        vector[3],
        array_parameters(vector),
        branches(),
        integers(),
        trigonometry(),
        calls(),
        array_moves(),
        standard_functions(),
    ]
}

fn check(results: [f64; 8]) -> Result<()> {
    let mut pairs = results.iter().zip(PUBLISHED);
    ensure(
        pairs.all(|(got, due)| (got - due).abs() < 1e-10),
        "a module's result is wrong",
    )
}

/// Returns the sum for the fourth element, which the two callers scale differently.
fn mix(e: &mut [f64; 4], t: f64) -> f64 {
    e[0] = (e[0] + e[1] + e[2] - e[3]) * t;
    e[1] = (e[0] + e[1] - e[2] + e[3]) * t;
    e[2] = (e[0] - e[1] + e[2] + e[3]) * t;
    -e[0] + e[1] + e[2] + e[3]
}

fn array_elements(mut vector: [f64; 4]) -> [f64; 4] {
    let t = black_box(T);
    for _ in 0..1200 {
        vector[3] = mix(&mut vector, t) * t;
    }
    vector
}

fn array_parameters(mut vector: [f64; 4]) -> f64 {
    #[inline(never)]
    fn six_times(vector: &mut [f64; 4], t: f64, t2: f64) {
        for _ in 0..6 {
            vector[3] = mix(vector, t) / t2;
        }
    }
    let (t, t2) = black_box((T, T2));
    (0..1400).for_each(|_| six_times(&mut vector, t, t2));
    vector[3]
}

fn branches() -> f64 {
    let mut j = 1;
    for _ in 0..34_500 {
        j = if black_box(j) == 1 { 2 } else { 3 };
        j = if j > 2 { 0 } else { 1 };
        j = if j < 1 { 1 } else { 0 };
    }
    f64::from(j)
}

fn integers() -> f64 {
    let (mut j, mut k, mut l): (u32, u32, u32) = black_box((1, 2, 3));
    let mut slots = [0.0; 2];
    for _ in 0..21_000 {
        j = j * (k - j) * (l - k);
        k = l * k - (l - j) * k;
        l = (l - k) * (k + j);
        slots[l as usize - 2] = f64::from(j + k + l);
        slots[k as usize - 2] = f64::from(j * k * l);
    }
    slots[0] + slots[1]
}

fn trigonometry() -> f64 {
    let (t, t2, mut x, mut y) = black_box((T, T2, 0.5, 0.5));
    let step = |v: f64, x: f64, y: f64| {
        t * (t2 * v.sin() * v.cos() / ((x + y).cos() + (x - y).cos() - 1.0)).atan()
    };
    for _ in 1..3200 {
        x = step(x, x, y);
        y = step(y, x, y);
    }
    y
}

fn calls() -> f64 {
    #[inline(never)]
    fn step([x, y, z]: &mut [f64; 3], (t, t1, t2): (f64, f64, f64)) {
        *x = t * (*y + *z);
        *y = t1 * (*x + *z);
        *z = (*x + *y) / t2;
    }
    let (mut values, constants) = black_box(([1.0; 3], (T, T1, T2)));
    (0..89_900).for_each(|_| step(black_box(&mut values), constants));
    values[2]
}

fn array_moves() -> f64 {
    #[inline(never)]
    fn rotate(array: &mut [f64; 3], (j, k, l): (usize, usize, usize)) {
        array[j] = array[k];
        array[k] = array[l];
        array[l] = array[j];
    }
    let (mut array, places) = black_box(([1.0, 2.0, 3.0], (0, 1, 2)));
    (0..61_600).for_each(|_| rotate(&mut array, places));
    array[2]
}

fn standard_functions() -> f64 {
    let (t1, start) = black_box((T1, 0.75));
    (0..9300).fold(start, |x: f64, _| (x.ln() / t1).exp().sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_ends_with_the_published_values() {
        let results = pass(after_nine_tenths());
        assert_eq!(check(results), Ok(()), "{results:?}");
        assert!(check(pass([1.0, -1.0, -1.0, -1.0])).is_err());
    }
}
