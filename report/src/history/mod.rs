//! Runs in order: where each test stepped, and between which kernels. `docs/statistics.md` has the method.

mod run;
mod steps;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use bootbench_record::catalogue::{Better, EXACT_UNIT};

pub use self::run::Run;
use self::run::{Circumstances, Side, Value};
use crate::compare::Verdict;
use crate::compare::estimate::typical;
use crate::compare::judge::ROUNDING;

/// The chance of any false step in a whole history.
const ALPHA: f64 = 0.05;
/// Fewer runs between two marks say too little about their noise to find any but a huge step.
pub(crate) const FEWEST_RUNS: usize = 8;

pub struct History {
    pub(crate) runs: Vec<Run>,
    pub(crate) series: Vec<Series>,
    pub(crate) threshold_percent: f64,
}

/// One test at one copy count in one variant.
pub(crate) struct Series {
    pub test: String,
    pub copies: Option<u32>,
    pub points: Vec<Point>,
    /// The first point after each change of circumstances, with what changed.
    pub marks: Vec<(usize, &'static str)>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// Indices: of the run, of its variant, and of that one's value.
    pub run: usize,
    side: usize,
    place: usize,
    pub value: f64,
}

pub(crate) struct Step {
    /// The last point at the old level, and the first at the new.
    pub from: Point,
    pub to: Point,
    pub before: f64,
    pub after: f64,
    pub verdict: Verdict,
}

impl Step {
    pub fn ratio(&self) -> f64 {
        self.after / self.before
    }
}

impl History {
    /// `threshold` is in percent.
    pub fn of(runs: Vec<Run>, threshold: f64) -> Self {
        let mut series = gather(&runs);
        let history = Self {
            runs,
            series: Vec::new(),
            threshold_percent: threshold,
        };
        series
            .iter_mut()
            .for_each(|series| series.marks = history.marks(series));
        let points = series.iter().flat_map(|series| &series.points);
        let timed = points.filter(|&&point| !history.is_counted(point)).count();
        let alpha = ALPHA / timed.max(1) as f64;
        for series in &mut series {
            let stretches = series.stretches();
            series.steps = stretches
                .flat_map(|stretch| history.steps_in(&series.points[stretch], alpha))
                .collect();
        }
        Self { series, ..history }
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub(crate) fn side(&self, point: Point) -> &Side {
        &self.runs[point.run].sides[point.side]
    }

    pub(crate) fn value(&self, point: Point) -> &Value {
        &self.side(point).values[point.place]
    }

    pub(crate) fn is_counted(&self, point: Point) -> bool {
        self.value(point).unit == EXACT_UNIT
    }

    /// By run.
    pub(crate) fn steps(&self) -> Vec<(&Series, &Step)> {
        let all = self
            .series
            .iter()
            .flat_map(|series| series.steps.iter().map(move |step| (series, step)));
        let mut all = Vec::from_iter(all);
        all.sort_by_key(|(_, step)| step.to.run);
        all
    }

    /// Each run with a mark, and what changed in it.
    pub(crate) fn all_marks(&self) -> BTreeSet<(usize, &'static str)> {
        let of = |series: &Series| {
            Vec::from_iter(
                series
                    .marks
                    .iter()
                    .map(|&(at, what)| (series.points[at].run, what)),
            )
        };
        self.series.iter().flat_map(of).collect()
    }

    fn marks(&self, series: &Series) -> Vec<(usize, &'static str)> {
        let (mut marks, mut known, mut revision) = (Vec::new(), Circumstances::default(), None);
        for (index, &point) in series.points.iter().enumerate() {
            let (value, last) = (
                self.value(point),
                self.value(series.points[index.saturating_sub(1)]),
            );
            let changes = known.update(&self.side(point).circumstances, self.is_counted(point));
            let is_revised = revision
                .zip(value.revision)
                .is_some_and(|(old, new)| old != new);
            let is_other_test =
                is_revised || (&value.unit, value.better) != (&last.unit, last.better);
            marks.extend(
                changes
                    .into_iter()
                    .chain(is_other_test.then_some("a test"))
                    .map(|what| (index, what)),
            );
            revision = value.revision.or(revision);
        }
        marks
    }

    /// `alpha` is the chance of a false step that each point may take.
    fn steps_in(&self, points: &[Point], alpha: f64) -> Vec<Step> {
        let Some(better) = self.value(points[0]).better else {
            return Vec::new();
        };
        let values = Vec::from_iter(points.iter().map(|point| point.value));
        let cuts = match self.is_counted(points[0]) {
            true => (1..values.len())
                .filter(|&at| values[at] != values[at - 1])
                .collect(),
            false => steps::find(
                &Vec::from_iter(values.iter().map(|value| value.ln())),
                alpha,
            ),
        };
        let edges = [&[0], &cuts[..], &[points.len()]].concat();
        let step = |edges: &[usize]| {
            let [before, after] = [0, 1].map(|side| typical(&values[edges[side]..edges[side + 1]]));
            let is_slower = (after > before) == (better == Better::Lower);
            Step {
                from: points[edges[1] - 1],
                to: points[edges[1]],
                before,
                after,
                verdict: if is_slower {
                    Verdict::Slower
                } else {
                    Verdict::Faster
                },
            }
        };
        let counts =
            |step: &Step| (step.ratio() - 1.0).abs() > self.threshold_percent / 100.0 + ROUNDING;
        edges.windows(3).map(step).filter(counts).collect()
    }
}

impl Series {
    /// The points between marks.
    pub fn stretches(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let marks = self.marks.iter().map(|(at, _)| *at);
        let edges = Vec::from_iter(BTreeSet::from_iter(marks.chain([0, self.points.len()])));
        (1..edges.len()).map(move |index| edges[index - 1]..edges[index])
    }
}

/// A variant through the runs, known by the run and the place at which it began.
type Line = (usize, usize);

/// A variant goes on from its namesake. Nightly kernels change their names, so a new name goes on
/// from the variant that had its place in the last run, if that one is gone.
fn gather(runs: &[Run]) -> Vec<Series> {
    let (mut lines, mut last) = (HashMap::new(), Vec::<(&str, Line)>::new());
    let (mut series, mut places) = (Vec::<Series>::new(), HashMap::new());
    for (run, Run { sides, .. }) in runs
        .iter()
        .enumerate()
        .filter(|(_, run)| !run.sides.is_empty())
    {
        let mut now: Vec<(&str, Line)> = Vec::new();
        for (side, own) in sides.iter().enumerate() {
            let is_gone = |(name, _): &&(&str, Line)| sides.iter().all(|other| other.name != *name);
            let heir = last
                .get(side)
                .filter(is_gone)
                .filter(|_| last.len() == sides.len());
            let candidates = [
                lines.get(own.name.as_str()).copied(),
                heir.map(|(_, line)| *line),
            ];
            let mut free = candidates
                .into_iter()
                .flatten()
                .filter(|line| now.iter().all(|(_, taken)| taken != line));
            let line = free.next().unwrap_or((run, side));
            lines.insert(own.name.as_str(), line);
            now.push((&own.name, line));
            for (place, value) in own.values.iter().enumerate() {
                let index = *places
                    .entry((line, &value.test, value.copies))
                    .or_insert(series.len());
                if index == series.len() {
                    let (test, copies) = (value.test.clone(), value.copies);
                    series.push(Series {
                        test,
                        copies,
                        points: Vec::new(),
                        marks: Vec::new(),
                        steps: Vec::new(),
                    });
                }
                series[index].points.push(Point {
                    run,
                    side,
                    place,
                    value: value.value,
                });
            }
        }
        last = now;
    }
    series
}
