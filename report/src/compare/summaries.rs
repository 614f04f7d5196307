//! Figures beside the rows: each variant's own values and skips, means over families, and scaling.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bootbench_record::catalogue::{Better, family};

use super::estimate::{Difference, Moments, NO_SPREAD};
use super::grid::{Grid, Line, mean_speeds};
use super::side::{Logs, Side, skip_reason};
use super::{BootValue, Family, Interval, Scaling, Skipped, Values};
use crate::render::words::NAMED;

/// Around `value`, whose logarithm is the mean of `logs`.
fn interval(value: f64, logs: Moments, grid: &Grid) -> Option<Interval> {
    let error = logs.error().filter(|error| error.size > NO_SPREAD)?;
    Some(Interval::around(value, error.margin(grid.alpha.now())))
}

pub fn values(grid: &Grid) -> Vec<Values> {
    let of = |line: &Line, index: usize, side: &Side| {
        let subject = line.subject(&[side]).ok()?;
        let value = side.typical;
        let boots = side.points.iter().map(|point| BootValue {
            boot: point.boot.number,
            machine: point.boot.machine.clone(),
            value: point.value,
        });
        Some(Values {
            subject,
            variant: grid.variants[index].name.clone(),
            value,
            interval: match &side.logs {
                _ if side.exact => Some(Interval::point(value)),
                Some(logs) => interval(value, logs.all.moments, grid),
                None => None,
            },
            boots: boots.collect(),
        })
    };
    (grid.lines.iter())
        .flat_map(|line| {
            (line.sides.iter()).filter_map(move |(index, side)| of(line, *index, side))
        })
        .collect()
}

pub fn skipped(grid: &Grid) -> Vec<Skipped> {
    let mut skipped = Vec::new();
    for line in &grid.lines {
        let mut boots: BTreeMap<_, usize> = BTreeMap::new();
        for (side, gap) in &line.gaps {
            if let Some(reason) = skip_reason(gap) {
                *boots.entry((reason, *side)).or_default() += 1;
            }
        }
        skipped.extend(boots.into_iter().map(|((reason, side), boots)| Skipped {
            test: line.test.into(),
            copies: line.copies,
            variant: grid.variants[side].name.clone(),
            reason: reason.into(),
            boots,
        }));
    }
    skipped
}

pub fn families(grid: &Grid) -> Vec<Family> {
    let mut groups: Vec<Vec<&Line>> = Vec::new();
    let mut places = HashMap::new();
    let measured = |line: &&Line| !line.sides.is_empty();
    for line in grid
        .lines
        .iter()
        .filter(measured)
        .filter(|line| !line.is_derived())
    {
        let place = *places
            .entry((family(line.test), line.copies))
            .or_insert_with(|| {
                groups.push(Vec::new());
                groups.len() - 1
            });
        groups[place].push(line);
    }
    groups
        .iter()
        .flat_map(|lines| family_means(grid, lines))
        .collect()
}

fn family_means(grid: &Grid, lines: &[&Line]) -> Vec<Family> {
    let took_part = lines.iter().flat_map(|line| &line.sides);
    let sides: BTreeSet<_> = took_part.map(|(side, _)| *side).chain([0]).collect();
    let (mut common, mut left_out) = (Vec::new(), Vec::new());
    for &line in lines {
        match line.common_direction(sides.len()) {
            Some(better) => common.push((line, better)),
            None => left_out.push(line.test.to_owned()),
        }
    }
    let baseline = mean_speeds(&common, 0);
    if lines.len() < 2 || baseline.is_empty() {
        return Vec::new();
    }
    let baseline = Logs::of(&baseline);
    let left_out_count = left_out.len();
    left_out.truncate(
        (grid.names_for_each(grid.lines.len()) * lines.len())
            .div_ceil(grid.lines.len())
            .max(NAMED + 1),
    );
    // The mean is taken within each boot first, since a boot's tests rise and fall together.
    let mean = |&side: &usize| {
        let speeds = Some(mean_speeds(&common, side)).filter(|speeds| !speeds.is_empty())?;
        let difference = Difference::of(&baseline.strata(&Logs::of(&speeds)));
        let speed = Some(difference.size().exp()).filter(|speed| speed.is_normal())?;
        let exact = common.iter().all(|(line, _)| {
            [0, side]
                .iter()
                .all(|&side| line.side(side).is_some_and(|side| side.exact))
        });
        Some(Family {
            family: family(lines[0].test).into(),
            copies: lines[0].copies,
            variant: grid.variants[side].name.clone(),
            tests: common.len(),
            speed,
            interval: (exact || difference.has_spread())
                .then(|| Interval::around(speed, difference.margin(grid.alpha.now()))),
            left_out: left_out.clone(),
            left_out_count,
        })
    };
    sides.iter().skip(1).filter_map(mean).collect()
}

pub fn scaling(grid: &Grid) -> Vec<Scaling> {
    let (single, several): (Vec<_>, Vec<_>) =
        grid.lines.iter().partition(|line| line.copies == Some(1));
    let single: HashMap<_, _> = single.into_iter().map(|line| (line.test, line)).collect();
    (several.into_iter())
        .filter_map(|many| Some((*single.get(many.test)?, many)))
        .flat_map(|(one, many)| {
            (many.sides.iter()).filter_map(move |(side, _)| speedup(grid, one, many, *side))
        })
        .collect()
}

fn speedup(grid: &Grid, one: &Line, many: &Line, side: usize) -> Option<Scaling> {
    let (alone, together) = (one.side(side)?, many.side(side)?);
    let subject = many.subject(&[together]).ok()?;
    if one.subject(&[alone]).ok()?.unit != subject.unit
        || !alone.is_positive()
        || !together.is_positive()
    {
        return None;
    }
    // A rate is summed over the copies, and a time per operation is one copy's. A latency is no
    // amount of work.
    let (sign, offset) = match subject.better? {
        Better::Higher => (1.0, 0.0),
        Better::Lower if subject.unit.ends_with("/op") => (-1.0, f64::from(many.copies?).ln()),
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
        test: subject.test,
        copies: many.copies,
        variant: grid.variants[side].name.clone(),
        speedup,
        interval: interval(speedup, moments, grid),
    })
}
