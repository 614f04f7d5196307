//! Did the machine behave the same from boot to boot?

use std::collections::BTreeMap;

use bootbench_record::state::SETTLED;

use crate::compare::estimate::{Moments, NO_SPREAD, StandardError};
use crate::compare::grid::{Grid, Line, mean_speeds};
use crate::compare::side::{Logged, Point, log_moments, logged};
use crate::compare::{Remark, Warning};
use crate::render::words::{count, distinct, percent, row_name, signed_percent, some_of};

/// The chance that steady boots are accused of an outlier, and that they are accused of drift.
const FALSE_ACCUSATION: f64 = 0.01;
/// A boot nearer to its siblings than this is not worth a warning, however tight they are.
const FAR: f64 = 0.05;
/// The standard deviation between the boots of a noisy test.
const NOISY_BOOTS: f64 = 0.10;
/// The ratio between the quartiles of a noisy test's samples.
const NOISY_SAMPLES: f64 = 1.5;
/// The part of a test's time that others may take.
const DISTURBED: f64 = 0.05;

/// One test, or the mean of all, as groups of boots that should agree.
struct Series<'a> {
    name: String,
    /// A variant's name, and its boots on one machine.
    groups: Vec<(&'a str, Vec<Logged<'a>>)>,
    /// The chance of a false accusation that this series may take.
    alpha: f64,
}

pub fn check(grid: &Grid, threshold: f64) -> Vec<Remark> {
    let (counted, timed): (Vec<_>, Vec<_>) =
        (grid.lines.iter()).partition(|line| line.points().any(Point::is_counted));
    let each: Vec<_> = (timed.iter())
        .map(|line| {
            let logs = (line.sides.iter())
                .filter(|(_, side)| side.is_positive() && line.subject(&[side]).is_ok())
                .map(|(index, side)| (*index, logged(&side.points)));
            Series::new(grid, row_name(line.test, line.copies), timed.len(), logs)
        })
        .collect();
    let overall = overall(grid, &timed);
    let all = || overall.iter().chain(&each);

    let mut outliers: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (series, (boot, distance)) in all().filter_map(|series| Some((series, series.outlier()?))) {
        outliers
            .entry(boot)
            .or_default()
            .push(format!("{} ({})", series.name, change(distance)));
    }
    let mut remarks: Vec<_> = (outliers.into_iter())
        .map(|((variant, boot), tests)| {
            Warning::OutlyingBoot.says(format!(
                "Boot {boot} of {variant} is far from its siblings in {}.",
                some_of(tests)
            ))
        })
        .collect();
    let drifting = all().filter_map(|series| {
        let drift = series.drift().filter(|drift| drift.abs() > threshold)?;
        Some(format!("{} ({})", series.name, change(drift)))
    });
    let inexact = counted
        .iter()
        .filter(|line| line.sides.iter().any(|(_, side)| side.constant.is_none()));
    let unsettled = grid.variants.iter().filter_map(|variant| {
        let boots = variant.boots.iter().filter(|boot| {
            boot.state
                .get(SETTLED)
                .is_some_and(|settled| settled == "no")
        });
        Some(boots.count())
            .filter(|&boots| boots > 0)
            .map(|boots| format!("{} of {}", count(boots, "boot"), variant.name))
    });
    let line_name = |line: &&Line| row_name(line.test, line.copies);
    let mostly = |holds: fn(&Point) -> bool| {
        let lines = timed.iter().filter(|line| {
            (line.sides.iter()).any(|(_, side)| {
                2 * side.points.iter().filter(|point| holds(point)).count() > side.points.len()
            })
        });
        lines.map(line_name).collect()
    };
    for (warning, message, names) in [
        (
            Warning::Drift,
            "Results drift from the first boot to the last in",
            drifting.collect(),
        ),
        (
            Warning::NoisyTest,
            "Boots of one variant are noisy (standard deviation) in",
            noisy(&each),
        ),
        (
            Warning::NoisyTest,
            "Samples within a boot are noisy in",
            mostly(has_noisy_samples),
        ),
        (
            Warning::Disturbed,
            "Other tasks or the host took over 5% of the time of",
            mostly(was_disturbed),
        ),
        (
            Warning::Unsettled,
            "The machine did not go quiet before the tests in",
            unsettled.collect(),
        ),
        (
            Warning::InexactCounts,
            "Instruction counts differ between boots of one variant in",
            inexact.map(line_name).collect(),
        ),
    ] {
        if !names.is_empty() {
            remarks.push(warning.says(format!("{message} {}.", some_of(distinct(names)))));
        }
    }
    remarks
}

fn change(log: f64) -> String {
    signed_percent(log.exp_m1() * 100.0)
}

/// A small shift in every test of a boot shows only in their mean.
fn overall<'a>(grid: &Grid<'a>, timed: &[&Line<'a>]) -> Option<Series<'a>> {
    let variants = grid.variants.len();
    let lines: Vec<_> = (timed.iter().filter(|line| !line.is_derived()))
        .filter_map(|&line| Some((line, line.common_direction(variants)?)))
        .collect();
    let speeds = (0..variants).map(|side| (side, mean_speeds(&lines, side)));
    (lines.len() > 1).then(|| Series::new(grid, "overall speed".into(), 1, speeds))
}

fn noisy(each: &[Series]) -> Vec<String> {
    let mut noisy: Vec<_> = (each.iter())
        .filter_map(|series| Some((series.deviation()?, &series.name)))
        .filter(|(deviation, _)| *deviation > NOISY_BOOTS)
        .collect();
    noisy.sort_by(|a, b| b.0.total_cmp(&a.0));
    noisy
        .iter()
        .map(|(deviation, name)| format!("{name} ({})", percent(deviation * 100.0)))
        .collect()
}

fn has_noisy_samples(point: &Point) -> bool {
    (point.measurement.spread()).is_some_and(|spread| spread > NOISY_SAMPLES)
}

fn was_disturbed(point: &Point) -> bool {
    point.measurement.noise.as_ref().is_some_and(|noise| {
        let taken: f64 = [noise.steal_us, noise.others_us]
            .iter()
            .flatten()
            .map(|&time| time as f64)
            .sum();
        let copies = f64::from(point.measurement.copies.unwrap_or(1));
        noise.wall_us > 0 && taken > DISTURBED * noise.wall_us as f64 * copies
    })
}

impl<'a> Series<'a> {
    /// `peers` series, this one among them, share half the chance of a false accusation.
    fn new(
        grid: &Grid<'a>,
        name: String,
        peers: usize,
        sides: impl Iterator<Item = (usize, Vec<Logged<'a>>)>,
    ) -> Self {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (side, logs) in sides {
            let variant = grid.variants[side];
            for logged in logs {
                groups
                    .entry((variant.name.as_str(), &logged.boot.machine))
                    .or_default()
                    .push(logged);
            }
        }
        Self {
            name,
            groups: groups
                .into_iter()
                .map(|((variant, _), logs)| (variant, logs))
                .collect(),
            alpha: FALSE_ACCUSATION / 2.0 / peers as f64,
        }
    }

    /// The squared distances of all boots from their groups' means, and the degrees of freedom.
    fn scatter(&self) -> (f64, f64) {
        let moments = self.groups.iter().map(|(_, logs)| log_moments(logs));
        moments.fold((0.0, 0.0), |(squares, freedom), group| {
            (squares + group.squares, freedom + group.count - 1.0)
        })
    }

    fn deviation(&self) -> Option<f64> {
        let (squares, freedom) = self.scatter();
        (freedom > 0.0).then(|| (squares / freedom).sqrt())
    }

    /// The boot that the others would not have predicted, and its distance from its siblings.
    fn outlier(&self) -> Option<((&'a str, u32), f64)> {
        let (squares, freedom) = self.scatter();
        let boots = freedom + self.groups.len() as f64;
        let candidates = self
            .groups
            .iter()
            .filter(|(_, logs)| logs.len() >= 3)
            .filter_map(|(variant, logs)| {
                let group = log_moments(logs);
                let furthest = logs.iter().max_by(|a, b| {
                    (a.log - group.mean)
                        .abs()
                        .total_cmp(&(b.log - group.mean).abs())
                })?;
                let inflation = group.count / (group.count - 1.0);
                let distance = (furthest.log - group.mean) * inflation;
                let own_part = distance.powi(2) / inflation;
                // A variant that is noisier than the rest is judged by its own noise.
                let variance = ((squares - own_part) / (freedom - 1.0))
                    .max((group.squares - own_part) / (group.count - 2.0));
                let error = StandardError {
                    size: (variance.max(0.0) * inflation).sqrt(),
                    freedom: freedom - 1.0,
                };
                let unlikely =
                    error.size > NO_SPREAD.sqrt() && error.p_value(distance) * boots < self.alpha;
                (unlikely && distance.abs() > FAR)
                    .then_some(((*variant, furthest.boot.number), distance))
            });
        candidates.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    }

    /// The change over the whole run, if a straight line through the boots clearly slopes.
    fn drift(&self) -> Option<f64> {
        let (mut time_squares, mut products, mut span) = (0.0, 0.0, 0.0_f64);
        let placed = self
            .groups
            .iter()
            .flat_map(|(_, logs)| logs)
            .all(|logged| logged.boot.position.is_some());
        for (_, logs) in &self.groups {
            let when = |logged: &Logged| {
                logged
                    .boot
                    .position
                    .filter(|_| placed)
                    .unwrap_or(logged.boot.number)
            };
            let times: Vec<_> = logs.iter().map(|logged| f64::from(when(logged))).collect();
            let (time, level) = (Moments::of(&times), log_moments(logs).mean);
            time_squares += time.squares;
            products += times
                .iter()
                .zip(logs)
                .map(|(at, logged)| (at - time.mean) * (logged.log - level))
                .sum::<f64>();
            span = span.max(f64::from(
                logs.iter().map(when).max()? - logs.iter().map(when).min()?,
            ));
        }
        let (squares, freedom) = self.scatter();
        if freedom < 3.0 || time_squares == 0.0 {
            return None;
        }
        let slope = products / time_squares;
        let variance = (squares - slope * products).max(0.0) / (freedom - 1.0);
        let error = StandardError {
            size: (variance / time_squares).sqrt(),
            freedom: freedom - 1.0,
        };
        (error.p_value(slope) < self.alpha).then_some(slope * span)
    }
}
