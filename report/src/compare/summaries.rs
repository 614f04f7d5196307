//! Figures beside the rows: each variant's own values and skips, means over families, and scaling.

use std::collections::{BTreeSet, HashMap, HashSet};

use bootbench_record::catalogue::{Better, family};
use bootbench_record::payload::CPU_TIMES;

use super::estimate::{Moments, NO_SPREAD, StandardError};
use super::grid::{Grid, TestCase, mean_speeds, speed_sign};
use super::model::{BootValue, Family, Interval, Scaling, Skipped, Values};
use super::side::{LogsByMachine, Side, skip_reason};
use crate::group;
use crate::words::NAMED;

/// Around `value`, whose logarithm is the mean of `logs`.
fn interval(value: f64, logs: Moments, grid: &Grid) -> Option<Interval> {
    let error = logs.error().filter(|error| error.size > NO_SPREAD)?;
    Some(Interval::around(value, error.margin(grid.alpha.now())))
}

pub fn values(grid: &Grid) -> Vec<Values> {
    let of = |(case, variant, side): (&TestCase, &String, &Side)| {
        let metric = case.metric(&[side]).ok()?;
        let value = side.typical;
        let boots = side.points.iter().map(|point| BootValue {
            boot: point.boot.number,
            machine: point.boot.machine.clone(),
            value: point.value,
        });
        Some(Values {
            metric,
            variant: variant.clone(),
            value,
            interval: match (&side.count, &side.logs) {
                (Some(count), _) => (count.error())
                    .map(|error| Interval::around(value, error.margin(grid.alpha.now()))),
                (None, Some(logs)) => interval(value, logs.all.moments, grid),
                (None, None) => side.sharing.and_then(|sharing| {
                    let margin = sharing.figures.error()?.margin(grid.alpha.now());
                    Some(Interval {
                        low: (value - margin).max(0.0),
                        high: (value + margin).min(f64::MAX),
                    })
                }),
            },
            boots: boots.collect(),
        })
    };
    grid.sides().filter_map(of).collect()
}

pub fn skipped(grid: &Grid) -> Vec<Skipped> {
    let mut skipped = Vec::new();
    for case in &grid.cases {
        let reasons =
            (case.gaps.iter()).filter_map(|(side, gap)| Some(((skip_reason(gap)?, *side), gap)));
        let alike = group::by_key(reasons).into_iter();
        skipped.extend(alike.map(|((reason, side), gaps)| Skipped {
            test: case.test.into(),
            copies: case.copies,
            variant: grid.variants[side].name.clone(),
            reason,
            boots: gaps.len(),
        }));
    }
    skipped
}

pub fn families(grid: &Grid) -> Vec<Family> {
    let tests: HashSet<_> = grid.cases.iter().map(|case| case.test).collect();
    // A step's user and system time are parts of its wall time.
    let is_part = |test: &str| {
        (test.rsplit_once('.'))
            .is_some_and(|(step, part)| CPU_TIMES.contains(&part) && tests.contains(step))
    };
    let measured = (grid.cases.iter())
        .filter(|case| !case.sides.is_empty() && !case.is_derived() && !is_part(case.test));
    group::in_order(measured.map(|case| ((family(case.test), case.copies), case)))
        .iter()
        .flat_map(|cases| family_means(grid, cases))
        .collect()
}

fn family_means(grid: &Grid, cases: &[&TestCase]) -> Vec<Family> {
    let took_part = cases.iter().flat_map(|case| &case.sides);
    let sides: BTreeSet<_> = took_part.map(|(side, _)| *side).chain([0]).collect();
    let (mut common, mut left_out) = (Vec::new(), Vec::new());
    for &case in cases {
        match case.common_direction(sides.len()) {
            Some(better) => common.push((case, better)),
            None => left_out.push(case.test.to_owned()),
        }
    }
    let baseline = mean_speeds(&common, 0);
    if cases.len() < 2 || baseline.is_empty() {
        return Vec::new();
    }
    let baseline = LogsByMachine::of(&baseline, &grid.groups[0]);
    let left_out_count = left_out.len();
    left_out.truncate(
        (grid.names_for_each(grid.cases.len()) * cases.len())
            .div_ceil(grid.cases.len())
            .max(NAMED + 1),
    );
    // The mean is taken within each boot first, since a boot's tests rise and fall together.
    let mean = |&side: &usize| {
        let (log, margin) = counted_mean(&common, side, grid).or_else(|| {
            let speeds = Some(mean_speeds(&common, side)).filter(|speeds| !speeds.is_empty())?;
            let difference = baseline.difference(&LogsByMachine::of(&speeds, &grid.groups[side]));
            let margin = difference
                .has_spread()
                .then(|| difference.margin(grid.alpha.now()));
            Some((difference.size(), margin))
        })?;
        let speed = Some(log.exp()).filter(|speed| speed.is_normal())?;
        Some(Family {
            family: family(cases[0].test).into(),
            copies: cases[0].copies,
            variant: grid.variants[side].name.clone(),
            tests: common.len(),
            speed,
            interval: margin.map(|margin| Interval::around(speed, margin)),
            left_out: left_out.clone(),
            left_out_count,
        })
    };
    sides.iter().skip(1).filter_map(mean).collect()
}

/// The logarithm of the mean speed and its margin, if all are instruction counts. Each has luck of
/// its own. A count of a single draw leaves the mean without a margin.
fn counted_mean(
    common: &[(&TestCase, Better)],
    side: usize,
    grid: &Grid,
) -> Option<(f64, Option<f64>)> {
    let (mut log, mut errors) = (0.0, Vec::new());
    for (case, better) in common {
        let (old, new) = (
            case.side(0)?.count.as_ref()?,
            case.side(side)?.count.as_ref()?,
        );
        log += speed_sign(*better) * (old.judged_value(new) / old.value).ln();
        if old.difference(new).is_some() {
            errors.extend([old.error(), new.error()]);
        }
    }
    let tests = common.len() as f64;
    let errors: Option<Vec<_>> = errors.into_iter().collect();
    let margin =
        errors.map(|errors| StandardError::of_sum(&errors).margin(grid.alpha.now()) / tests);
    Some((log / tests, margin))
}

pub fn scaling(grid: &Grid) -> Vec<Scaling> {
    let (single, several): (Vec<_>, Vec<_>) =
        grid.cases.iter().partition(|case| case.copies == Some(1));
    let single: HashMap<_, _> = single.into_iter().map(|case| (case.test, case)).collect();
    (several.into_iter())
        .filter_map(|many| Some((*single.get(many.test)?, many)))
        .flat_map(|(one, many)| {
            (many.sides.iter()).filter_map(move |(side, _)| speedup(grid, one, many, *side))
        })
        .collect()
}

fn speedup(grid: &Grid, one: &TestCase, many: &TestCase, side: usize) -> Option<Scaling> {
    let (alone, together) = (one.side(side)?, many.side(side)?);
    let metric = many.metric(&[together]).ok()?;
    if one.metric(&[alone]).ok()?.unit != metric.unit
        || !alone.is_positive()
        || !together.is_positive()
    {
        return None;
    }
    // A rate is summed over the copies, and a time per operation is one copy's. A latency is no
    // amount of work.
    let (sign, offset) = match metric.better? {
        Better::Higher => (1.0, 0.0),
        Better::Lower if metric.unit.ends_with("/op") => (-1.0, f64::from(many.copies?).ln()),
        Better::Lower => return None,
    };
    let logs: Vec<_> = (together.points.iter())
        .filter_map(|point| {
            let same_boot = (alone.points).binary_search_by_key(&point.index, |alone| alone.index);
            Some(offset + sign * (point.value.ln() - alone.points[same_boot.ok()?].value.ln()))
        })
        .collect();
    let moments = (!logs.is_empty()).then(|| Moments::of(&logs))?;
    let speedup = Some(moments.mean.exp()).filter(|speedup| speedup.is_normal())?;
    Some(Scaling {
        test: metric.test,
        copies: many.copies,
        variant: grid.variants[side].name.clone(),
        speedup,
        interval: interval(speedup, moments, grid),
    })
}
