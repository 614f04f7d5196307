//! Figures beside the rows: each variant's own values, means over families, and scaling.

use std::collections::HashMap;

use bootbench_record::catalogue::{Better, family};

use super::estimate::{Difference, Moments, NO_SPREAD};
use super::grid::{Grid, Line, log_moments, mean_speeds, strata};
use super::{BootValue, Family, Interval, Scaling, Values};

/// Around `value`, whose logarithm is the mean of `logs`.
fn interval(value: f64, logs: Moments, grid: &Grid) -> Option<Interval> {
    let error = logs.error().filter(|error| error.size > NO_SPREAD)?;
    Some(Interval::around(value, error.margin(grid.alpha.now())))
}

pub fn values(grid: &Grid) -> Vec<Values> {
    let of = |line: &Line, index: usize| {
        let subject = line.subject(&[index]).ok()?;
        let side = &line.sides[index];
        let value = side.typical();
        let boots = side.points.iter().map(|point| BootValue {
            boot: point.boot.number,
            machine: point.boot.machine.clone(),
            value: point.value,
        });
        Some(Values {
            subject,
            variant: grid.variants[index].name.clone(),
            value,
            interval: match side.is_exact() {
                true => Some(Interval::point(value)),
                false if side.is_positive() => interval(value, log_moments(&side.logs()), grid),
                false => None,
            },
            boots: boots.collect(),
        })
    };
    (grid.lines.iter())
        .flat_map(|line| (0..line.sides.len()).filter_map(move |side| of(line, side)))
        .collect()
}

pub fn families(grid: &Grid) -> Vec<Family> {
    let mut groups: Vec<Vec<&Line>> = Vec::new();
    let mut places = HashMap::new();
    let measured = |line: &&Line| line.sides.iter().any(|side| !side.points.is_empty());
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
    let took_part =
        |&side: &usize| side == 0 || lines.iter().any(|line| !line.sides[side].points.is_empty());
    let sides: Vec<_> = (0..grid.variants.len()).filter(took_part).collect();
    let (mut common, mut left_out) = (Vec::new(), Vec::new());
    for &line in lines {
        let better = line.subject(&sides).ok().and_then(|subject| subject.better);
        match better.filter(|_| sides.iter().all(|&side| line.sides[side].is_positive())) {
            Some(better) => common.push((line, better)),
            None => left_out.push(line.test.to_owned()),
        }
    }
    let baseline = mean_speeds(&common, 0);
    if lines.len() < 2 || baseline.is_empty() {
        return Vec::new();
    }
    // The mean is taken within each boot first, since a boot's tests rise and fall together.
    let mean = |&side: &usize| {
        let speeds = Some(mean_speeds(&common, side)).filter(|speeds| !speeds.is_empty())?;
        let difference = Difference::of(&strata([&baseline, &speeds]));
        let speed = Some(difference.size().exp()).filter(|speed| speed.is_normal())?;
        let exact = common
            .iter()
            .all(|(line, _)| line.sides[0].is_exact() && line.sides[side].is_exact());
        Some(Family {
            family: family(lines[0].test).into(),
            copies: lines[0].copies,
            variant: grid.variants[side].name.clone(),
            tests: common.len(),
            speed,
            interval: (exact || difference.has_spread())
                .then(|| Interval::around(speed, difference.margin(grid.alpha.now()))),
            left_out: left_out.clone(),
        })
    };
    sides[1..].iter().filter_map(mean).collect()
}

pub fn scaling(grid: &Grid) -> Vec<Scaling> {
    let (single, several): (Vec<_>, Vec<_>) =
        grid.lines.iter().partition(|line| line.copies == Some(1));
    let single: HashMap<_, _> = single.into_iter().map(|line| (line.test, line)).collect();
    (several.into_iter())
        .filter_map(|many| Some((*single.get(many.test)?, many)))
        .flat_map(|(one, many)| {
            (0..many.sides.len()).filter_map(move |side| speedup(grid, one, many, side))
        })
        .collect()
}

fn speedup(grid: &Grid, one: &Line, many: &Line, side: usize) -> Option<Scaling> {
    let subject = many.subject(&[side]).ok()?;
    let (alone, together) = (&one.sides[side], &many.sides[side]);
    if one.subject(&[side]).ok()?.unit != subject.unit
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
    let alone: HashMap<_, _> = alone
        .points
        .iter()
        .map(|point| (point.index, point.value.ln()))
        .collect();
    let logs: Vec<_> = (together.points.iter())
        .filter_map(|point| Some(offset + sign * (point.value.ln() - alone.get(&point.index)?)))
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
