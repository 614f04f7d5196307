//! Runs in order: where each test stepped, and between which kernels. `docs/statistics.md` has the method.

mod counted;
mod dates;
mod judge;
mod levels;
mod lineage;
mod order;
mod run;
mod series;
mod setting;
mod shared;
mod timed;

use std::collections::BTreeSet;

use bootbench_results::date::Moment;

use self::judge::Judge;
use self::levels::Threshold;
pub use self::order::{OrderError, Ordered, sort_by_date};
pub use self::run::Run;
pub(crate) use self::run::{Lack, Side, Value};
pub(crate) use self::series::{OddRun, Point, Series, Spell, Step, Variant};
pub(crate) use self::setting::Change;

/// The chance of any false step in a whole history.
const ALPHA: f64 = 0.05;
/// Fewer runs between two marks say too little about their noise to find any but a huge step.
pub(crate) const FEWEST_RUNS: usize = 8;

pub struct History {
    pub(crate) runs: Vec<Run>,
    pub(crate) variants: Vec<Variant>,
    pub(crate) series: Vec<Series>,
    pub(crate) threshold_percent: f64,
}

impl History {
    /// `runs` are oldest first, and `threshold` is in percent.
    pub fn of(runs: Vec<Run>, threshold: f64) -> Self {
        let (variants, mut series) = series::gather(&runs, lineage::lineages(&runs));
        let points = series.iter().flat_map(|series| &series.points);
        let with_luck = points.filter(|point| point.in_runs(&runs).has_luck());
        let alpha = ALPHA / with_luck.count().max(1) as f64;
        for series in &mut series {
            let judge = Judge {
                runs: &runs,
                settings: &variants[series.variant].settings,
                threshold: Threshold(threshold / 100.0),
                alpha,
            };
            series.findings = judge.findings(&series.points);
        }
        Self {
            runs,
            variants,
            series,
            threshold_percent: threshold,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub(crate) fn side(&self, point: Point) -> &Side {
        &self.runs[point.run].sides[point.side]
    }

    pub(crate) fn value(&self, point: Point) -> &Value {
        point.in_runs(&self.runs)
    }

    /// The dates of the oldest run and of the newest.
    pub(crate) fn period(&self) -> Option<[Moment; 2]> {
        order::period(&self.runs)
    }

    /// By run.
    pub(crate) fn steps(&self) -> Vec<(&Series, &Step)> {
        let all = (self.series.iter())
            .flat_map(|series| series.findings.steps.iter().map(move |step| (series, step)));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, step)| step.to.run);
        all
    }

    pub(crate) fn odd_runs(&self) -> impl Iterator<Item = (&Series, &OddRun)> {
        (self.series.iter())
            .flat_map(|series| (series.findings.odd_runs.iter()).map(move |odd| (series, odd)))
    }

    /// Each run with a mark, and what changed in it.
    pub(crate) fn all_marks(&self) -> BTreeSet<(usize, Change)> {
        let marks = self.series.iter().flat_map(|series| {
            (series.findings.marks.iter()).map(|&(at, what)| (series.points[at].run, what))
        });
        marks.collect()
    }
}
