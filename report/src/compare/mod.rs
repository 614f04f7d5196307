//! What changed between variants, by how much and how surely. `docs/statistics.md` has the method.

mod checks;
mod configuration;
pub(crate) mod count;
mod curves;
pub(crate) mod estimate;
mod gate;
pub(crate) mod grid;
pub(crate) mod judge;
mod model;
pub(crate) mod pairs;
pub(crate) mod parameters;
mod pooling;
mod refills;
pub(crate) mod sharing;
pub(crate) mod side;
pub(crate) mod states;
mod summaries;
mod ticks;
mod warning;

use bootbench_record::catalogue::TestInfo;
use bootbench_results::{ProblemKind, Results};

pub use gate::Allowance;
use grid::Grid;
pub use model::*;
pub use warning::{Level, Warning, WarningKind};

pub const DEFAULT_THRESHOLD: f64 = 2.0;

#[derive(Clone, Debug)]
pub struct Options<'a> {
    /// The first variant if absent.
    pub baseline: Option<&'a str>,
    /// In percent.
    pub threshold: f64,
    /// The loss, in percent, beyond which the gate fails.
    pub fail_on_regression: Option<f64>,
    /// Limits of their own for some tests. The last match counts.
    pub allowances: &'a [Allowance],
    pub catalogue: &'a [TestInfo],
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self {
            baseline: None,
            threshold: DEFAULT_THRESHOLD,
            fail_on_regression: None,
            allowances: &[],
            catalogue: &[],
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there are no results to compare; check the inputs with `bootbench collect`")]
    NoResults,
    #[error("no variant is called `{asked}`; give --baseline one of: {known}")]
    UnknownBaseline { asked: String, known: String },
}

pub fn compare(results: &Results, options: &Options) -> Result<Comparison, Error> {
    let mut order: Vec<_> = (0..results.variants.len()).collect();
    order[..=baseline_index(results, options)?].rotate_right(1);
    let grid = Grid::new(results, &order, options.catalogue);
    let limit = options.fail_on_regression;
    let limits = options.allowances.iter().map(|allowance| allowance.percent);
    let threshold = limits.chain(limit).fold(options.threshold, f64::min);
    let (mut rows, left_out) = judge::rows(&grid, threshold / 100.0, judge::Noise::OfItsOwn);
    Allowance::apply(options.allowances, &mut rows);
    let variants = states::variants(&grid);
    let mut comparison = Comparison {
        format: FORMAT,
        baseline: grid.variants[0].name.clone(),
        threshold_percent: threshold,
        alpha: grid.alpha.now(),
        skipped: summaries::skipped(&grid),
        fault: worst_fault(results),
        gate: None,
        warnings: Vec::new(),
        families: summaries::families(&grid),
        scaling: summaries::scaling(&grid),
        state_differences: states::differences(variants.iter().map(|variant| &variant.state)),
        config_differences: Vec::new(),
        values: summaries::values(&grid),
        sweeps: curves::sweeps(&grid, &rows),
        latencies: curves::latencies(&grid),
        variants,
        rows,
        left_out,
    };
    comparison.gate = limit.map(|limit| gate::decide(&comparison, limit));
    comparison.warnings = checks::all(&grid, &comparison);
    Ok(comparison)
}

/// What decides the exit code, before any gate.
pub(crate) fn worst_fault(results: &Results) -> Option<ProblemKind> {
    let kinds = results.problems.iter().map(|problem| problem.kind);
    kinds.filter(|&kind| kind != ProblemKind::Notice).max()
}

fn baseline_index(results: &Results, options: &Options) -> Result<usize, Error> {
    let first = results.variants.first().ok_or(Error::NoResults)?;
    let asked = options.baseline.unwrap_or(&first.name);
    let found = (results.variants.iter()).position(|variant| variant.name == asked);
    found.ok_or_else(|| Error::UnknownBaseline {
        asked: asked.into(),
        known: variant_names(results),
    })
}

pub(crate) fn variant_names(results: &Results) -> String {
    let names = results.variants.iter().map(|variant| variant.name.as_str());
    Vec::from_iter(names).join(", ")
}
