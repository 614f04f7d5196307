//! Ratios, intervals and verdicts.

use bootbench_record::catalogue::Better;

use super::estimate::{Alpha, Difference, ROUNDING, holm};
use super::grid::{Grid, TestCase, speed_sign};
use super::model::{Interval, LeftOut, Metric, Row, Verdict, WhyInconclusive};
use super::side::Side;
use super::{pooling, refills, sharing, ticks};

/// Beyond this, "more boots" is no useful advice.
const MOST_BOOTS: u32 = 1000;

/// Whose boots tell a timed row's noise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Noise {
    OfItsOwn,
    OfAllVariants,
}

/// `threshold` is a fraction.
pub fn rows(grid: &Grid, threshold: f64, noise: Noise) -> (Vec<Row>, Vec<LeftOut>) {
    let (mut rows, mut left_out, mut tested) = (Vec::new(), Vec::new(), Vec::new());
    let (mut blurred, mut refilled) = (Vec::new(), Vec::new());
    for (side, variant) in grid.candidates() {
        let (own, baseline) = (&grid.measured[side], &grid.measured[0]);
        let shared = |place: &&usize| grid.cases[**place].side(0).is_some();
        let lacking = baseline.len() - own.iter().filter(shared).count();
        let named = lacking.min(grid.names_for_each(baseline.len()).max(own.len()));
        let lacks = |place: &&usize| own.binary_search(place).is_err();
        let mut places: Vec<_> = (baseline.iter().filter(lacks).take(named))
            .chain(own)
            .collect();
        places.sort();
        for case in places.into_iter().map(|&place| &grid.cases[place]) {
            match comparable(grid, case, side) {
                Ok((metric, sides)) => {
                    let (row, difference) = match sides.map(|side| side.sharing) {
                        [Some(old), Some(new)] => {
                            sharing::measure(metric, &variant.name, [old, new], threshold)
                        }
                        _ => measure(metric, &variant.name, sides, threshold),
                    };
                    tested.extend(difference.map(|difference| (rows.len(), difference)));
                    blurred.extend(ticks::blur(case.test, sides).map(|blur| (rows.len(), blur)));
                    let counts = sides[0].count.as_ref().zip(sides[1].count.as_ref());
                    let more = counts.and_then(|(old, new)| old.more_refills(new));
                    refilled.extend(more.map(|more| (rows.len(), more)));
                    rows.push(row);
                }
                Err(reason) => left_out.push(LeftOut {
                    test: case.test.into(),
                    copies: case.copies,
                    variant: variant.name.clone(),
                    reason,
                }),
            }
        }
        left_out.extend((named < lacking).then(|| LeftOut {
            test: format!("{} more of the baseline's rows", lacking - named),
            copies: Some(1),
            variant: variant.name.clone(),
            reason: one_sided("missing", &variant.name),
        }));
    }
    if noise == Noise::OfAllVariants {
        pooling::pool(&rows, &mut tested);
    }
    let p_values: Vec<_> = tested
        .iter()
        .map(|(_, difference)| difference.p_value())
        .collect();
    let corrected = holm(&p_values);
    let alpha = grid.alpha.now();
    let open = corrected.iter().filter(|&&p_value| p_value > alpha).count();
    for ((index, difference), p_value) in tested.iter().zip(corrected) {
        let row = &mut rows[*index];
        row.p_value = Some(p_value);
        if row.metric.is_sharing() {
            sharing::decide(row, difference.margin(alpha), p_value <= alpha, threshold);
            continue;
        }
        let interval = row
            .ratio
            .map(|ratio| Interval::around(ratio, difference.margin(alpha)));
        row.interval = interval;
        decide(row, p_value <= alpha, threshold);
        if row.obstacle == Some(WhyInconclusive::Noise) {
            row.boots_needed = boots_needed(difference, grid.alpha, open, threshold);
        }
    }
    for (index, blur) in blurred {
        blur.apply(&mut rows[index]);
    }
    for (index, more) in refilled {
        refills::doubt(&mut rows[index], more, threshold);
    }
    (rows, left_out)
}

fn comparable<'a>(
    grid: &Grid,
    case: &'a TestCase,
    side: usize,
) -> Result<(Metric, [&'a Side<'a>; 2]), String> {
    let [old, new] = [0, side].map(|side| {
        (case.side(side)).ok_or_else(|| one_sided(case.lack(side), &grid.variants[side].name))
    });
    let sides = [old?, new?];
    Ok((case.metric(&sides)?, sides))
}

fn one_sided(status: &str, variant: &str) -> String {
    format!("measured on one side only ({status} in {variant})")
}

/// A row that comes with a difference still awaits its test.
fn measure(
    metric: Metric,
    variant: &str,
    sides: [&Side; 2],
    threshold: f64,
) -> (Row, Option<Difference>) {
    let counted = sides[0].count.as_ref().zip(sides[1].count.as_ref());
    let logs = sides[0].logs.as_ref().zip(sides[1].logs.as_ref());
    let positive = logs.is_some();
    let timed = (logs.filter(|_| counted.is_none())).map(|(old, new)| old.difference(new));
    let [baseline_value, value] = [0, 1].map(|side| match (&timed, sides[side].constant) {
        (Some(difference), None) => difference.means[side].exp().min(f64::MAX),
        _ => sides[side].typical,
    });
    let counts = timed.as_ref().map(|difference| difference.counts);
    let [baseline_boots, boots] = counts.unwrap_or(sides.map(|side| side.points.len()));
    let respelt = counted.and_then(|(old, new)| old.respelt(new));
    let judged = counted.map_or(value, |(old, new)| old.judged_value(new));
    let ratio = Some(judged / baseline_value).filter(|ratio| (ratio * 100.0).is_finite());
    let difference = timed.or_else(|| counted.and_then(|(old, new)| old.difference(new)));
    let mut row = Row {
        variant: variant.into(),
        baseline_value,
        value,
        baseline_boots,
        boots,
        respelt,
        moved: counted.is_some_and(|(old, new)| old.has_moved(new, judged - baseline_value)),
        ratio,
        interval: None,
        loss_percent: ratio
            .zip(metric.better)
            .map(|(ratio, better)| (1.0 - ratio) * speed_sign(better) * 100.0),
        apparent_loss_percent: apparent_loss(sides, [baseline_value, judged], metric.better),
        p_value: None,
        verdict: Verdict::Inconclusive,
        obstacle: None,
        boots_needed: None,
        allowed_percent: None,
        metric,
    };
    match difference {
        _ if !positive || !ratio.is_some_and(f64::is_normal) => {
            row.obstacle = Some(WhyInconclusive::Zero)
        }
        None => {
            // No draw shows the luck that a boot has as a whole, such as the seeds of its hashes.
            let may_be_luck = counted.is_some_and(|(old, new)| old.is_drawn() && new.is_drawn());
            row.interval =
                ratio.map(
                    |ratio| match may_be_luck && (ratio - 1.0).abs() <= threshold {
                        true => Interval {
                            low: ratio.min(1.0),
                            high: ratio.max(1.0),
                        },
                        false => Interval::point(ratio),
                    },
                );
            decide(&mut row, true, threshold);
        }
        Some(difference) if !difference.is_replicated() => row.verdict = Verdict::Unreplicated,
        Some(difference) if !difference.has_spread() => {
            row.obstacle = Some(WhyInconclusive::NoSpread)
        }
        Some(difference) => return (row, Some(difference)),
    }
    (row, None)
}

/// In percent. One wild boot moves a mean and no median; a few move a mean alone.
fn apparent_loss([old, new]: [&Side; 2], means: [f64; 2], better: Option<Better>) -> Option<f64> {
    let views = match old.logs.as_ref().zip(new.logs.as_ref()) {
        _ if old.count.is_some() && new.count.is_some() => vec![means],
        Some((old, new)) => vec![means, [1.0, old.median_ratio(new)]],
        None => {
            // A single 0 makes a geometric mean 0.
            let geometric = [old, new].map(|side| match side.least {
                0.0 => 0.0,
                _ => side.typical,
            });
            vec![means, [old.median, new.median], geometric]
        }
    };
    let losses = views.into_iter().map(|[old, new]| {
        let growth = (new - old) / old.abs() * 100.0;
        better.map_or(growth.abs(), |better| -speed_sign(better) * growth)
    });
    // From 0 to 0 is no number, which `max` passes over.
    Some(losses.fold(0.0, f64::max).min(f64::MAX)).filter(|&loss| loss > 0.0)
}

fn decide(row: &mut Row, significant: bool, threshold: f64) {
    let within = |ratio: f64| (ratio - 1.0).abs() <= threshold + ROUNDING;
    if significant && !row.ratio.is_some_and(within) {
        match row.loss_percent {
            Some(loss) if loss > 0.0 => row.verdict = Verdict::Slower,
            Some(_) if row.moved => row.obstacle = Some(WhyInconclusive::Moved),
            Some(_) => row.verdict = Verdict::Faster,
            None => row.obstacle = Some(WhyInconclusive::NoDirection),
        }
    } else if row
        .interval
        .is_some_and(|interval| within(interval.low) && within(interval.high))
    {
        row.verdict = Verdict::Same;
    } else {
        row.obstacle = Some(WhyInconclusive::Noise);
    }
}

/// The fewest boots a side that would decide a row, if its ratio and its noise stayed as they are.
/// `open` rows share the significance level with it.
fn boots_needed(difference: &Difference, alpha: Alpha, open: usize, threshold: f64) -> Option<u32> {
    let size = difference.size();
    let room = (threshold.ln_1p() - size).min(size - (-threshold.min(1.0)).ln_1p());
    let (distance, sharers) = if room > 0.0 {
        (room, 1)
    } else {
        (size, open.max(1))
    };
    let done = u32::try_from(difference.counts[0].min(difference.counts[1])).ok()?;
    // Adding them to this run is a further look at it.
    let alpha = Alpha {
        first_look: alpha.first_look.or(Some(done)),
        ..alpha
    };
    let decides =
        |boots| difference.error_with(boots).p_value(distance) * sharers as f64 <= alpha.at(boots);
    // Steps of a tenth are fine enough for an estimate this rough.
    std::iter::successors(Some(done + 1), |boots| Some(boots + (boots / 10).max(1)))
        .take_while(|&boots| boots <= MOST_BOOTS)
        .find(|&boots| decides(boots))
}
