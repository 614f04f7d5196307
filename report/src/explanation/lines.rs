//! Takes one side's profiles from the other's.

use std::collections::BTreeSet;

use bootbench_record::profile::{Method, OTHERS};

use super::model::{Kind, Line, Section};
use super::sides::Reading;
use crate::compare::estimate::Moments;
use crate::compare::pairs::groups_of;
use crate::compare::side::{LogValue, LogsByMachine};
use crate::words;

/// A counted difference below this, per operation, is a timer tick's, and is not pointed out.
pub const LEAST_COUNTED: f64 = 0.05;
/// Nor is a fraction of an event that is under this share of its count: the scheduler chose otherwise.
const LEAST_EVENT_SHARE: f64 = 0.02;
/// A sampled function is tested if it has this share of both sides' work together. That choice does
/// not look at the difference, so it raises no false alarms.
const LEAST_SHARE: f64 = 0.01;
/// A counter is tested from this count in a boot, and from `LEAST_COUNTED` per operation.
const LEAST_COUNT: f64 = 20.0;

/// The first holds other functions on each side. The second is mostly the tick's and the sampler's own
/// interrupts, which grow with an operation's time.
const NEVER_MARKED: [&str; 2] = [OTHERS, "intr"];

pub type Sides<'a> = [Vec<Reading<'a>>; 2];

/// With the chance that noise alone gives such a difference, if the line was sampled and tested.
pub type Tested = (Line, Option<f64>);

pub fn total(sides: &Sides) -> Tested {
    let kind = Kind::Function;
    line(sides, kind, "total", &|reading| reading.sum(kind), 0.0)
}

/// The largest difference comes first.
pub fn of_kind(sides: &Sides, kind: Kind) -> Vec<Tested> {
    let all = || sides.iter().flatten();
    let names: BTreeSet<_> = all()
        .flat_map(|reading| reading.amounts(kind).keys())
        .collect();
    let least = mean(all().map(|reading| match kind.is_work() {
        true => reading.scale(kind) * reading.sum(kind) * LEAST_SHARE,
        false => (reading.scale(kind) * LEAST_COUNT).max(LEAST_COUNTED),
    }));
    let named = |name: &String| {
        let amount = |reading: &Reading| reading.amounts(kind).get(name).map_or(0.0, |&n| n as f64);
        let (mut line, chance) = line(sides, kind, name, &amount, least);
        let [old, new] = means(sides, kind, &|reading| {
            let steps = reading.profile.string_steps.get(name);
            steps
                .filter(|_| kind == Kind::Function)
                .map_or(0.0, |&n| n as f64)
        });
        line.string_steps = new - old;
        (line, chance.filter(|_| !NEVER_MARKED.contains(&&**name)))
    };
    let mut lines: Vec<_> = names.into_iter().map(named).collect();
    let size = |(line, _): &Tested| (line.difference.abs(), line.value);
    lines.sort_by(|a, b| {
        size(b)
            .partial_cmp(&size(a))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
    lines
}

pub type Amount<'a> = &'a dyn Fn(&Reading) -> f64;

fn line(sides: &Sides, kind: Kind, name: &str, amount: Amount, least: f64) -> Tested {
    let [baseline_value, value] = means(sides, kind, amount).map(|mean| rounded(mean, 12));
    let is_counted = sides[0][0].profile.method == Method::Counted;
    let difference = rounded(value - baseline_value, 9);
    let least_counted = match kind.is_work() {
        true => LEAST_COUNTED,
        false => (LEAST_EVENT_SHARE * baseline_value).clamp(LEAST_COUNTED, 0.5),
    };
    let is_tested = !is_counted && baseline_value.midpoint(value) >= least;
    let line = Line {
        kind,
        name: name.into(),
        unit: sides[0][0].unit(kind),
        baseline_value,
        value,
        difference,
        changed: is_counted && difference.abs() >= least_counted,
        string_steps: 0.0,
        text: None,
        shared: None,
    };
    (
        line,
        is_tested
            .then(|| chance(sides, kind, amount, least / 2.0))
            .flatten(),
    )
}

/// Without the last digits, which arithmetic leaves behind, 345.1 - 337.1 is 8.
pub fn rounded(number: f64, decimals: usize) -> f64 {
    format!("{number:.decimals$e}").parse().unwrap_or(number)
}

fn means(sides: &Sides, kind: Kind, amount: Amount) -> [f64; 2] {
    let value = |reading: &Reading| amount(reading) * reading.scale(kind);
    sides.each_ref().map(|side| mean(side.iter().map(value)))
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    Moments::of(&Vec::from_iter(values)).mean
}

/// The test of a comparison's rows, on values raised by `floor`: a function is often absent.
pub fn chance(sides: &Sides, kind: Kind, amount: Amount, floor: f64) -> Option<f64> {
    let [old, new] = sides.each_ref().map(|side| {
        let logs = side.iter().map(|reading| LogValue {
            boot: reading.boot,
            log: (amount(reading) * reading.scale(kind) + floor)
                .max(f64::MIN_POSITIVE)
                .ln(),
        });
        let groups = groups_of(side.iter().map(|reading| reading.boot));
        LogsByMachine::of(&Vec::from_iter(logs), &groups)
    });
    let difference = old.difference(&new);
    difference.has_spread().then(|| difference.p_value())
}

/// A section that holds only these lines, and says where they come from.
pub fn section(
    sides: &Sides,
    test: &str,
    [baseline, variant]: [&str; 2],
    total: Line,
    lines: Vec<Line>,
) -> Section {
    let (first, all) = (sides[1][0], || sides.iter().flatten());
    Section {
        test: test.into(),
        copies: first.profile.copies,
        baseline: baseline.into(),
        variant: variant.into(),
        method: first.profile.method,
        emulated: all().any(|reading| reading.boot.is_emulated()),
        baseline_boots: sides[0].len(),
        boots: sides[1].len(),
        total,
        unlike_the_run: false,
        moved: 0.0,
        lines,
        artefact: None,
        estimated_cycles: Vec::new(),
        unpriced_events: Vec::new(),
        paths: None,
        gaps: words::distinct(all().flat_map(|reading| reading.profile.gaps.clone())),
    }
}
