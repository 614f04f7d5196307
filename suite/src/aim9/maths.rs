//! The maths library, and two numerical methods that lean on it.

use std::f64::consts::{FRAC_PI_2, LOG10_E};
use std::hint::black_box;

use fastrand::Rng;

use super::clib;
use super::common::{CONTROL, SEED, checking};
use crate::spec::{Exact, Spec, per_second};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.num_rtns_1",
        label: "Numeric Functions",
        unit: per_second(ROUNDS),
        does: "100 rounds of exp, log, log10, pow, sqrt, floor, ceil, modf, frexp, ldexp, fmod, fabs, srand and rand",
        differs: "Results are checked against identities; the compiler inlines the simplest functions",
        exact: Exact::Ops(2),
        prepare: |_| checking(rounds(numeric_round)),
        ..CONTROL
    },
    Spec {
        id: "aim9.trig_rtns",
        label: "Trigonometric Functions",
        unit: per_second(ROUNDS),
        does: "100 rounds of sin, cos, tan, asin, acos, atan, atan2, sinh, cosh and tanh",
        differs: "Results are checked against identities",
        exact: Exact::Ops(7),
        prepare: |_| checking(rounds(trigonometric_round)),
        ..CONTROL
    },
    Spec {
        id: "aim9.new_raph",
        label: "Zeros Found",
        unit: per_second(STARTING_POINTS as usize),
        does: "Newton's method on 1000 sin x cos x, from each of 200 starting points",
        differs: "Each zero is checked",
        exact: Exact::Ops(5),
        prepare: |_| checking(zeros()),
        ..CONTROL
    },
    Spec {
        id: "aim9.series_1",
        label: "Series Evaluations",
        unit: per_second(HALVINGS),
        does: "Sums the Taylor series of 500 sines, and checks each against the library",
        differs: "Takes the whole table of angles at once, so that all operations are alike",
        exact: Exact::Ops(25),
        prepare: |_| checking(series()),
        ..CONTROL
    },
];

/// Rounds in an operation: one of them draws the subnormal number.
const ROUNDS: usize = 100;
const SUBNORMAL: f64 = f64::from_bits(1);
const STARTING_POINTS: u32 = 200;
const HALVINGS: usize = 500;

fn near(value: f64, expected: f64) -> bool {
    (value - expected).abs() <= 1e-9 * (1.0 + expected.abs())
}

/// Works through 10,000 values between -10 and 10, `ROUNDS` at a time.
fn rounds(round: impl Fn(f64) -> bool) -> impl FnMut() -> bool {
    let mut random = Rng::with_seed(SEED);
    let draw = |index| match index % ROUNDS {
        0 => SUBNORMAL,
        _ => random.f64() * 20.0 - 10.0,
    };
    let values: Vec<f64> = (0..10_000).map(draw).collect();
    let mut first = 0;
    move || {
        first = (first + ROUNDS) % values.len();
        values[first..first + ROUNDS].iter().all(|&x| round(x))
    }
}

/// Each function's result goes into an identity, which both checks it and keeps it from being dropped.
fn numeric_round(x: f64) -> bool {
    let (positive, power) = (x + 11.0, x.exp());
    let (mut whole, mut exponent) = (0.0, 0);
    let fraction = clib::modf(x, &mut whole);
    let mantissa = clib::frexp(x, &mut exponent);
    clib::srand(exponent.cast_unsigned());
    near(power.ln(), x)
        & near(power.log10(), x * LOG10_E)
        & near(positive.powf(black_box(0.5)), positive.sqrt())
        & (x.ceil() - x.floor() <= 1.0)
        & (whole + fraction == x)
        & (clib::ldexp(mantissa, exponent) == x)
        & ((x % black_box(1.0)).abs() == fraction.abs())
        & (clib::rand() >= 0)
}

fn trigonometric_round(x: f64) -> bool {
    // A second name for `x`, or the compiler makes one call of `sincos`.
    let (sine, cosine) = (x.sin(), black_box(x).cos());
    let within_one = x / 10.0;
    near(x.tan() * cosine, sine)
        & near(within_one.asin() + within_one.acos(), FRAC_PI_2)
        & near(x.atan(), (2.0 * x).atan2(2.0))
        & near(x.sinh() / x.cosh(), x.tanh())
}

fn find_zero(mut x: f64) -> bool {
    let mut height = f64::NAN;
    for _ in 0..100 {
        let (sine, cosine) = x.sin_cos();
        height = 1000.0 * sine * cosine;
        let next = x - height / (1000.0 * (cosine * cosine - sine * sine));
        if next == x {
            break;
        }
        x = next;
    }
    height.abs() < 1e-6
}

fn zeros() -> impl FnMut() -> bool {
    || (0..STARTING_POINTS).all(|point| find_zero(f64::from(point) * black_box(0.05)))
}

/// 0, 1, the subnormal number, then 1/2, 1/4 and so on.
pub(super) fn halvings() -> Vec<f64> {
    let halves = std::iter::successors(Some(0.5), |half| Some(half / 2.0));
    [0.0, 1.0, SUBNORMAL]
        .into_iter()
        .chain(halves)
        .take(HALVINGS)
        .collect()
}

fn taylor_sine(x: f64) -> f64 {
    let (mut sum, mut term, mut power) = (x, x, 1.0);
    loop {
        term *= -x * x / ((power + 1.0) * (power + 2.0));
        power += 2.0;
        if sum + term == sum {
            return sum;
        }
        sum += term;
    }
}

fn series() -> impl FnMut() -> bool {
    let angles = halvings();
    move || {
        black_box(&angles)
            .iter()
            .all(|&x| (taylor_sine(x) - x.sin()).abs() < 1e-4)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_identities_hold_for_the_whole_table() {
        for round in [numeric_round, trigonometric_round] {
            let mut operation = rounds(round);
            assert!((0..100).all(|_| operation()));
        }
    }

    #[test]
    fn the_series_is_summed_to_full_precision() {
        assert!((taylor_sine(1.0) - 1f64.sin()).abs() < 1e-15);
    }
}
