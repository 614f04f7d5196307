//! Additions, multiplications and divisions, in chains where each needs the result before it.

use std::ops::{Add, Div, Mul};

use super::common::{CONTROL, checking};
use super::register::InRegister;
use crate::spec::{Exact, Spec, per_second};

const ROUNDS: usize = 1000;
#[expect(clippy::approx_constant, reason = "the original's operand")]
const ROUGH_PI: f64 = 3.14159;

const CHAIN: Spec = Spec {
    unit: per_second(12 * ROUNDS / 1000),
    does: "1,000 rounds of 12 operations in registers, each on the result of the one before",
    differs: "The compiler can neither merge nor overlap the operations, so rates are lower",
    exact: Exact::Ops(63),
    ..CONTROL
};

/// Compilers divide a small positive 64-bit number with the 32-bit instruction.
const LONG_DIVISION: Spec = Spec {
    differs: "The dividend is negative, which keeps the division at 64 bits",
    ..DIVISION
};

const DIVISION: Spec = Spec {
    exact: Exact::Ops(13),
    ..CHAIN
};

macro_rules! chains {
    ($($name:literal, $label:literal, $base:ident, $start:expr, $step:path, $operands:expr;)+) => {
        &[$(Spec {
            id: concat!("aim9.", $name),
            label: concat!("Thousand ", $label),
            prepare: |_| checking(chain($start, $operands, $step)),
            ..$base
        }),+]
    };
}

pub const TESTS: &[Spec] = chains! {
    "add_double", "Double Precision Additions", CHAIN, 0.0, f64::add, [ROUGH_PI, -ROUGH_PI];
    "add_float", "Single Precision Additions", CHAIN, 0.0, f32::add, [3.5, -3.5];
    "add_long", "Long Integer Additions", CHAIN, 0, i64::add, [3, -3];
    "add_int", "Integer Additions", CHAIN, 0, i32::add, [3, -3];
    "add_short", "Short Integer Additions", CHAIN, 0, i16::add, [3, -3];
    "mul_double", "Double Precision Multiplies", CHAIN, 1.0, f64::mul, [ROUGH_PI, 1.0 / ROUGH_PI];
    "mul_float", "Single Precision Multiplies", CHAIN, 1.0, f32::mul, [4.0, 0.25];
    "mul_long", "Long Integer Multiplies", CHAIN, 12_345_678, i64::mul, [1, 1];
    "mul_int", "Integer Multiplies", CHAIN, 12_345_678, i32::mul, [1, 1];
    "mul_short", "Short Integer Multiplies", CHAIN, 1234, i16::mul, [1, 1];
    "div_double", "Double Precision Divides", CHAIN, 1.0, f64::div, [4.0, 0.25];
    "div_float", "Single Precision Divides", CHAIN, 1.0, f32::div, [4.0, 0.25];
    "div_long", "Long Integer Divides", LONG_DIVISION, -1_234_578, i64::div, [1, 1];
    "div_int", "Integer Divides", DIVISION, 1_234_578, i32::div, [1, 1];
    "div_short", "Short Integer Divides", DIVISION, 1234, i16::div, [1, 1];
};

/// A round applies `step` 12 times, with each operand in turn, and ends on the value it began with.
fn chain<T: InRegister>(
    start: T,
    operands: [T; 2],
    step: impl Fn(T, T) -> T,
) -> impl FnMut() -> bool {
    move || {
        let (there, back) = (operands[0].hidden(), operands[1].hidden());
        let pair = |value| step(step(value, there).hidden(), back).hidden();
        let mut value = start.hidden();
        for _ in 0..ROUNDS {
            value = pair(pair(pair(pair(pair(pair(value))))));
        }
        value == start
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn an_operation_is_twelve_thousand_steps() {
        let steps = Cell::new(0);
        let counted = |value: i32, operand| {
            steps.set(steps.get() + 1);
            value + operand
        };
        assert!(chain(0, [3, -3], counted)());
        assert_eq!(steps.get(), 12_000);
    }

    #[test]
    fn a_chain_that_drifts_is_wrong() {
        assert!(!chain(0, [3, -2], i64::add)());
        assert!(!chain(1.0, [4.0, 0.2501], f64::mul)());
    }
}
