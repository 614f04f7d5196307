//! Looks for reasons to doubt a comparison.

mod likeness;
mod rows;
mod setting;
mod skips;
mod steadiness;
mod switches;

use super::grid::Grid;
use super::{Comparison, Remark, Warning};
use bootbench_results::ProblemKind;

pub fn all(grid: &Grid, comparison: &Comparison) -> Vec<Remark> {
    let mut remarks = switches::check(grid, &comparison.variants);
    remarks.extend(grid.problems.iter().map(|problem| match problem.kind {
        ProblemKind::Notice => Warning::Input.says(&problem.message),
        _ => Warning::Fault.says(&problem.message),
    }));
    remarks.extend(likeness::check(grid));
    remarks.extend(rows::check(comparison));
    remarks.extend(steadiness::check(
        grid,
        comparison.threshold_percent / 100.0,
    ));
    remarks.extend(setting::check(grid));
    remarks.extend(skips::check(grid, &comparison.skipped));
    remarks.sort_by_key(|remark| remark.level);
    remarks
}
