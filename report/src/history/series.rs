//! One test at one copy count in one variant, run by run: its values, and where it has none.

use std::collections::HashMap;
use std::ops::Range;

use super::lineage::Lineage;
use super::run::{Lack, Run, Value};
use super::setting::{Change, Setting};
use crate::compare::Verdict;
use crate::words;

pub(crate) struct Series {
    pub test: String,
    pub copies: Option<u32>,
    /// The index of its variant among the history's.
    pub variant: usize,
    /// Never empty.
    pub points: Vec<Point>,
    /// From its first value on.
    pub absences: Vec<(Spell, Lack)>,
    pub findings: Findings,
}

#[derive(Clone, Copy)]
pub(crate) struct Point {
    /// Indices: of the run, of its variant, and of that one's value.
    pub run: usize,
    pub(super) side: usize,
    place: usize,
    /// The index of the run among those in which its variant booted.
    pub(super) turn: usize,
    pub value: f64,
}

impl Point {
    pub(super) fn in_runs(self, runs: &[Run]) -> &Value {
        &runs[self.run].sides[self.side].values[self.place]
    }
}

/// Runs in a row, by their indices.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Spell {
    pub first: usize,
    /// `None` if it has not ended.
    pub last: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Findings {
    /// The first point after each lasting change of circumstances, with what changed.
    pub marks: Vec<(usize, Change)>,
    /// Whether some circumstances came back after others.
    pub has_turns: bool,
    /// The most points that were judged together.
    pub longest_stretch: usize,
    pub steps: Vec<Step>,
    pub odd_runs: Vec<OddRun>,
}

pub(crate) struct Step {
    /// The last point at the old level, and the first at the new.
    pub from: Point,
    pub to: Point,
    pub before: f64,
    pub after: f64,
    pub verdict: Verdict,
    /// It sums up changes that are each within the threshold.
    pub is_creep: bool,
}

impl Step {
    pub fn ratio(&self) -> f64 {
        self.after / self.before
    }

    /// The change in words. Sharing can rise from 0.
    pub fn growth(&self) -> String {
        match self.before {
            0.0 => "from 0".into(),
            _ => words::growth(self.ratio()),
        }
    }
}

/// A timed run that is far from the runs around it.
pub(crate) struct OddRun {
    pub point: Point,
    /// Its value over theirs.
    pub ratio: f64,
    /// No later run has come back to their level yet, so it may be the start of a step.
    pub is_open: bool,
}

/// One variant through the runs.
pub(crate) struct Variant {
    /// Its last.
    pub name: String,
    /// For each run in which it booted.
    pub(super) settings: Vec<Setting>,
    /// From its first boot on, the runs that have other variants' results and not its own.
    pub absences: Vec<Spell>,
}

/// The variants that ever booted, and the series of all their tests.
pub(super) fn gather(runs: &[Run], lineages: Vec<Lineage>) -> (Vec<Variant>, Vec<Series>) {
    let with_results = Vec::from_iter((0..runs.len()).filter(|&run| !runs[run].is_gap()));
    let (mut variants, mut series) = (Vec::new(), Vec::new());
    for mut lineage in lineages {
        lineage.retain(|&(run, side)| runs[run].sides[side].has_booted);
        let sides = Vec::from_iter(lineage.iter().map(|&(run, side)| &runs[run].sides[side]));
        let Some(last) = sides.last() else {
            continue;
        };
        let circumstances = Vec::from_iter(sides.iter().map(|side| &side.circumstances));
        let present = (lineage.iter()).map(|(run, _)| with_results.partition_point(|at| at < run));
        let absences = holes(present, with_results.len()).into_iter();
        series.extend(of_variant(runs, &lineage, variants.len()));
        variants.push(Variant {
            name: last.name.clone(),
            settings: Setting::of_each(&circumstances),
            absences: absences.map(|hole| spell(&with_results, hole)).collect(),
        });
    }
    (variants, series)
}

fn of_variant(runs: &[Run], lineage: &Lineage, variant: usize) -> Vec<Series> {
    let (mut all, mut places) = (Vec::<Series>::new(), HashMap::new());
    let mut blanks: HashMap<usize, Vec<(usize, &Lack)>> = HashMap::new();
    for (turn, &(run, side)) in lineage.iter().enumerate() {
        let own = &runs[run].sides[side];
        for (place, value) in own.values.iter().enumerate() {
            let index = *places
                .entry((&value.test, value.copies))
                .or_insert(all.len());
            all.extend((index == all.len()).then(|| Series {
                test: value.test.clone(),
                copies: value.copies,
                variant,
                points: Vec::new(),
                absences: Vec::new(),
                findings: Findings::default(),
            }));
            all[index].points.push(Point {
                run,
                side,
                place,
                turn,
                value: value.value,
            });
        }
        for blank in &own.blanks {
            if let Some(&index) = places.get(&(&blank.test, blank.copies)) {
                blanks.entry(index).or_default().push((turn, &blank.why));
            }
        }
    }
    let own_runs = Vec::from_iter(lineage.iter().map(|(run, _)| *run));
    for (index, series) in all.iter_mut().enumerate() {
        let blanks = blanks.remove(&index).unwrap_or_default();
        series.absences = absences(&series.points, &blanks, &own_runs);
    }
    all
}

/// `blanks` are by turn, and `runs` holds each turn's run.
fn absences(points: &[Point], blanks: &[(usize, &Lack)], runs: &[usize]) -> Vec<(Spell, Lack)> {
    // A failure's reason may differ from night to night, and the last one is kept.
    let is_alike = |a: &Lack, b: &Lack| match (a, b) {
        (Lack::Status(a, _), Lack::Status(b, _)) => a == b,
        _ => a == b,
    };
    let spells = blanks.chunk_by(|a, b| a.0 + 1 == b.0 && is_alike(a.1, b.1));
    let spells = spells.map(|blanks| {
        let (last, why) = blanks[blanks.len() - 1];
        (blanks[0].0..last + 1, why.clone())
    });
    let turns = points.iter().map(|point| point.turn);
    let mut with_rows = Vec::from_iter(turns.chain(blanks.iter().map(|(turn, _)| *turn)));
    with_rows.sort_unstable();
    let without_rows = holes(with_rows.into_iter(), runs.len()).into_iter();
    let mut all = Vec::from_iter(spells.chain(without_rows.map(|hole| (hole, Lack::Absent))));
    all.sort_by_key(|(turns, _)| turns.start);
    (all.into_iter()
        .map(|(turns, why)| (spell(runs, turns), why)))
    .collect()
}

/// The ranges between ascending numbers, and from the last of them up to `end`.
fn holes(present: impl Iterator<Item = usize>, end: usize) -> Vec<Range<usize>> {
    let edges = Vec::from_iter(present.chain([end]));
    let between = edges.windows(2).map(|pair| pair[0] + 1..pair[1]);
    between.filter(|hole| !hole.is_empty()).collect()
}

fn spell(runs: &[usize], places: Range<usize>) -> Spell {
    Spell {
        first: runs[places.start],
        last: (places.end < runs.len()).then(|| runs[places.end - 1]),
    }
}
