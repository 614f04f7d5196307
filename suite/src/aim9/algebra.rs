//! Small matrices and linear systems.

use std::array::from_fn;
use std::hint::black_box;

use fastrand::Rng;

use super::common::{CONTROL, SEED, checking};
use super::maths::halvings;
use crate::spec::{Exact, Spec, per_second};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.matrix_rtns",
        label: "Point Transformations",
        unit: per_second(POINTS),
        does: "Multiplies 100 points by 4 by 4 matrices, and scales the results to integers",
        differs: "The results are summed, and the sum is checked",
        exact: Exact::Ops(84),
        prepare: |_| checking(transformations()),
        ..CONTROL
    },
    Spec {
        id: "aim9.array_rtns",
        label: "Linear Systems Solved",
        unit: per_second(SYSTEMS),
        does: "Solves 20 systems of order 5 to 100 by Gauss-Jordan elimination, and checks the residuals",
        differs: "The systems are generated once, from a fixed seed",
        exact: Exact::Ops(1),
        footprint: 1 << 20,
        prepare: |_| checking(linear_systems()),
        ..CONTROL
    },
];

const POINTS: usize = 100;
const SYSTEMS: usize = 20;
const ORDER_STEP: usize = 5;

/// Takes 4 numbers as a point and 16 as a matrix, and gives the point's image on a screen.
#[expect(
    clippy::cast_possible_truncation,
    reason = "the image is in whole pixels"
)]
fn transform(numbers: &[f64; 20]) -> [i32; 3] {
    let (rows, _) = numbers.as_chunks::<4>();
    let (point, rows) = (rows[0], &rows[1..]);
    let image: [f64; 4] =
        from_fn(|row| (0..4).map(|column| rows[row][column] * point[column]).sum());
    let [x, y, z, w] = image;
    [x, y, z].map(|axis| (axis * 1024.0 / (1.0 + w)) as i32)
}

fn transformations() -> impl FnMut() -> bool {
    let table = halvings();
    let pass = move || {
        let (inputs, _) = table.as_chunks::<20>();
        let images = inputs
            .iter()
            .cycle()
            .take(POINTS)
            .map(|numbers| transform(black_box(numbers)));
        images.flatten().fold(0, i32::wrapping_add)
    };
    let expected = pass();
    move || pass() == expected
}

/// Reduces the rows, each of `order` coefficients and a right-hand side, to the solution.
fn gauss_jordan(rows: &mut [f64], order: usize) {
    let width = order + 1;
    for step in 0..order {
        let (above, rest) = rows.split_at_mut(step * width);
        let (pivot_row, below) = rest.split_at_mut(width);
        let pivot = pivot_row[step];
        pivot_row[step..].iter_mut().for_each(|cell| *cell /= pivot);
        for row in above
            .chunks_exact_mut(width)
            .chain(below.chunks_exact_mut(width))
        {
            let factor = row[step];
            for (cell, from_pivot) in row[step..].iter_mut().zip(&pivot_row[step..]) {
                *cell -= factor * from_pivot;
            }
        }
    }
}

fn solves(system: &[f64], reduced: &[f64], order: usize) -> bool {
    system.chunks_exact(order + 1).all(|row| {
        let solution = reduced
            .chunks_exact(order + 1)
            .map(|reduced| reduced[order]);
        let left: f64 = row.iter().zip(solution).map(|(a, x)| a * x).sum();
        (left - row[order]).abs() < 1e-9
    })
}

fn linear_systems() -> impl FnMut() -> bool {
    let mut random = Rng::with_seed(SEED);
    let mut system = |order: usize| {
        // A heavy diagonal makes elimination safe without pivoting.
        let weight = |cell| if cell % (order + 2) == 0 { 200.0 } else { 0.0 };
        let cells = (0..order * (order + 1)).map(|cell| random.f64() + weight(cell));
        (order, cells.collect())
    };
    let systems: [(usize, Vec<f64>); SYSTEMS] = from_fn(|index| system((index + 1) * ORDER_STEP));
    let mut workspace = systems[SYSTEMS - 1].1.clone();
    move || {
        black_box(&systems).iter().all(|(order, system)| {
            let reduced = &mut workspace[..system.len()];
            reduced.copy_from_slice(system);
            gauss_jordan(reduced, *order);
            solves(system, reduced, *order)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_is_moved_and_scaled() {
        let point = [1.0, 2.0, 3.0, 1.0];
        let shift_x = [
            [1.0, 0.0, 0.0, 4.0],
            [0.0, 1.0, 0.0, 0.0],
            [0.0, 0.0, 1.0, 0.0],
            [0.0, 0.0, 0.0, 1.0],
        ];
        let numbers = [&point, shift_x.as_flattened()].concat();
        assert_eq!(transform(&numbers.try_into().unwrap()), [2560, 1024, 1536]);
    }

    #[test]
    fn only_the_solution_passes_the_residual_check() {
        let system = [2.0, 1.0, 5.0, 1.0, 3.0, 10.0];
        assert!(!solves(&system, &system, 2));
        let mut reduced = system;
        gauss_jordan(&mut reduced, 2);
        assert_eq!([reduced[2], reduced[5]], [1.0, 3.0]);
        assert!(solves(&system, &reduced, 2));
    }
}
