//! Did the machine behave the same from boot to boot?

use bootbench_record::state::SETTLED;
use bootbench_results::BootResults;

use crate::compare::estimate::{Moments, NO_SPREAD, StandardError, extent};
use crate::compare::grid::{Grid, TestCase, mean_speeds};
use crate::compare::side::{LogValue, Observation, log_moments, log_values};
use crate::compare::warning::{Warning, WarningKind};
use crate::group;
use crate::words::{count, percent, signed_percent, some_of};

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
    groups: Vec<(&'a str, Vec<LogValue<'a>>)>,
    /// The chance of a false accusation that this series may take.
    alpha: f64,
}

pub fn check(grid: &Grid, threshold: f64) -> Vec<Warning> {
    let (counted, timed): (Vec<_>, Vec<_>) =
        (grid.cases.iter()).partition(|case| case.points().any(Observation::is_counted));
    // Boots in turns rise and fall with the host, together, which their comparison does not feel.
    let apart = |case: &&TestCase| case.points().any(|point| point.boot.turns.is_none());
    let timed_apart: Vec<_> = timed.iter().copied().filter(apart).collect();
    let each: Vec<_> = (timed_apart.iter())
        .map(|case| {
            let logs = (case.sides.iter())
                .filter(|(_, side)| side.is_positive() && case.metric(&[side]).is_ok())
                .map(|(index, side)| (*index, log_values(&side.points)));
            Series::new(grid, case.name(), timed_apart.len(), logs)
        })
        .collect();
    let overall = overall(grid, &timed_apart);
    let all = || overall.iter().chain(&each);

    let outliers = all().filter_map(|series| {
        let (boot, distance) = series.outlier()?;
        Some((boot, format!("{} ({})", series.name, change(distance))))
    });
    let mut warnings: Vec<_> = (group::by_key(outliers).into_iter())
        .map(|((variant, boot), tests)| {
            WarningKind::OutlyingBoot.says(format!(
                "Boot {boot} of {variant} is far from its siblings in {}.",
                some_of(tests)
            ))
        })
        .collect();
    let drifting = all().filter_map(|series| {
        let drift = series.drift().filter(|drift| drift.abs() > threshold)?;
        Some(format!("{} ({})", series.name, change(drift)))
    });
    let inexact = counted.iter().filter(|case| {
        case.sides.iter().any(|(_, side)| {
            side.constant.is_none() && side.count.is_none() && side.sharing.is_none()
        })
    });
    let unsettled = grid.variants.iter().filter_map(|variant| {
        let settled = variant
            .boots
            .iter()
            .filter_map(|boot| boot.state.get(SETTLED));
        let boots = settled.filter(|settled| *settled == "no").count();
        (boots > 0).then(|| format!("{} of {}", count(boots, "boot"), variant.name))
    });
    let mostly = |holds: fn(&Observation) -> bool| {
        let cases = timed.iter().filter(move |case| {
            (case.sides.iter()).any(|(_, side)| {
                2 * side.points.iter().filter(|point| holds(point)).count() > side.points.len()
            })
        });
        cases.map(|case| case.name())
    };
    let others = [
        WarningKind::Drift.naming("Results drift from the first boot to the last in", drifting),
        WarningKind::NoisyTest.naming(
            "Boots of one variant are noisy (standard deviation) in",
            noisy(&each),
        ),
        WarningKind::NoisyTest.naming(
            "Samples within a boot are noisy in",
            mostly(has_noisy_samples),
        ),
        WarningKind::Disturbed.naming(
            "Other tasks or the host took over 5% of the time of",
            mostly(was_disturbed),
        ),
        WarningKind::Unsettled.naming(
            "The machine did not go quiet before the tests in",
            unsettled,
        ),
        WarningKind::InexactCounts.naming(
            "Instruction counts differ between boots of one variant in",
            inexact.map(|case| case.name()),
        ),
    ];
    warnings.extend(others.into_iter().flatten());
    warnings
}

fn change(log: f64) -> String {
    signed_percent(log.exp_m1() * 100.0)
}

/// A small shift in every test of a boot shows only in their mean.
fn overall<'a>(grid: &Grid<'a>, timed: &[&TestCase<'a>]) -> Option<Series<'a>> {
    let variants = grid.variants.len();
    let cases: Vec<_> = (timed.iter().filter(|case| !case.is_derived()))
        .filter_map(|&case| Some((case, case.common_direction(variants)?)))
        .collect();
    let speeds = (0..variants).map(|side| (side, mean_speeds(&cases, side)));
    (cases.len() > 1).then(|| Series::new(grid, "overall speed".into(), 1, speeds))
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

fn has_noisy_samples(point: &Observation) -> bool {
    (point.measurement.spread()).is_some_and(|spread| spread > NOISY_SAMPLES)
}

fn was_disturbed(point: &Observation) -> bool {
    point.measurement.noise.as_ref().is_some_and(|noise| {
        // A guest has no other tasks. What runs there beside a test is the kernel's threads, which
        // finish the test's own work, such as freeing what a process has left.
        let others_us = noise.others_us.filter(|_| point.boot.hosted);
        let taken: f64 = [noise.steal_us, others_us]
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
        sides: impl Iterator<Item = (usize, Vec<LogValue<'a>>)>,
    ) -> Self {
        let boots = sides.flat_map(|(side, logs)| {
            let variant = grid.variants[side].name.as_str();
            logs.into_iter()
                .map(move |log| ((variant, &log.boot.machine), log))
        });
        Self {
            name,
            groups: (group::by_key(boots).into_iter())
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
                let offsets = logs
                    .iter()
                    .map(|log_value| (log_value.boot, log_value.log - group.mean));
                let (furthest, offset) = offsets.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))?;
                let inflation = group.count / (group.count - 1.0);
                let distance = offset * inflation;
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
                    .then_some(((*variant, furthest.number), distance))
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
            .all(|log_value| log_value.boot.position.is_some());
        for (_, logs) in &self.groups {
            let when = |boot: &BootResults| boot.position.filter(|_| placed).unwrap_or(boot.number);
            let times: Vec<f64> = logs
                .iter()
                .map(|log_value| when(log_value.boot).into())
                .collect();
            let (time, level) = (Moments::of(&times), log_moments(logs).mean);
            time_squares += time.squares;
            products += times
                .iter()
                .zip(logs)
                .map(|(at, log_value)| (at - time.mean) * (log_value.log - level))
                .sum::<f64>();
            let (first, last) = extent(times)?;
            span = span.max(last - first);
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
