//! Ratios, intervals and verdicts.

use super::estimate::{Alpha, Difference, holm};
use super::grid::{Grid, Line, Side, speed_sign, strata};
use super::{Interval, LeftOut, Obstacle, Row, Subject, Verdict};

/// Beyond this, "more boots" is no useful advice.
const MOST_BOOTS: u32 = 1000;
/// A ratio of 1.02 is not further from 1 than 2%, whatever binary fractions make of it.
pub const ROUNDING: f64 = 1e-12;

/// `threshold` is a fraction.
pub fn rows(grid: &Grid, threshold: f64) -> (Vec<Row>, Vec<LeftOut>) {
    let (mut rows, mut left_out, mut tested) = (Vec::new(), Vec::new(), Vec::new());
    for (side, variant) in grid.rivals() {
        for line in &grid.lines {
            let sides = [&line.sides[0], &line.sides[side]];
            if sides.iter().all(|side| side.points.is_empty()) {
                continue;
            }
            match comparable(grid, line, side) {
                Ok(subject) => {
                    let (row, difference) = measure(subject, &variant.name, sides, threshold);
                    tested.extend(difference.map(|difference| (rows.len(), difference)));
                    rows.push(row);
                }
                Err(reason) => left_out.push(LeftOut {
                    test: line.test.into(),
                    copies: line.copies,
                    variant: variant.name.clone(),
                    reason,
                }),
            }
        }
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
        let interval = row
            .ratio
            .map(|ratio| Interval::around(ratio, difference.margin(alpha)));
        row.interval = interval;
        row.p_value = Some(p_value);
        decide(row, p_value <= alpha, threshold);
        if row.obstacle == Some(Obstacle::Noise) {
            row.boots_needed = boots_needed(difference, grid.alpha, open, threshold);
        }
    }
    (rows, left_out)
}

fn comparable(grid: &Grid, line: &Line, side: usize) -> Result<Subject, String> {
    let Some(lacking) = [0, side]
        .into_iter()
        .find(|&side| line.sides[side].points.is_empty())
    else {
        return line.subject(&[0, side]);
    };
    let status = line.sides[lacking]
        .lack
        .map_or("missing", |status| status.as_str());
    Err(format!(
        "measured on one side only ({status} in {})",
        grid.variants[lacking].name
    ))
}

/// A row that comes with a difference still awaits its test.
fn measure(
    subject: Subject,
    variant: &str,
    sides: [&Side; 2],
    threshold: f64,
) -> (Row, Option<Difference>) {
    let exact = sides.iter().all(|side| side.is_exact());
    let positive = sides.iter().all(|side| side.is_positive());
    let difference =
        (positive && !exact).then(|| Difference::of(&strata([&sides[0].logs(), &sides[1].logs()])));
    let [baseline_value, value] = [0, 1].map(|side| match (&difference, sides[side].constant()) {
        (Some(difference), None) => difference.means[side].exp().min(f64::MAX),
        _ => sides[side].typical(),
    });
    let counts = difference.as_ref().map(|difference| difference.counts);
    let [baseline_boots, boots] = counts.unwrap_or(sides.map(|side| side.points.len()));
    let ratio = Some(value / baseline_value).filter(|ratio| (ratio * 100.0).is_finite());
    let mut row = Row {
        variant: variant.into(),
        baseline_value,
        value,
        baseline_boots,
        boots,
        ratio,
        interval: None,
        loss_percent: ratio
            .zip(subject.better)
            .map(|(ratio, better)| (1.0 - ratio) * speed_sign(better) * 100.0),
        p_value: None,
        verdict: Verdict::Inconclusive,
        obstacle: None,
        boots_needed: None,
        subject,
    };
    match difference {
        _ if !positive || !ratio.is_some_and(f64::is_normal) => row.obstacle = Some(Obstacle::Zero),
        None => {
            row.interval = ratio.map(Interval::point);
            decide(&mut row, true, threshold);
        }
        Some(difference) if !difference.is_replicated() => row.verdict = Verdict::Unreplicated,
        Some(difference) if !difference.has_spread() => row.obstacle = Some(Obstacle::NoSpread),
        Some(difference) => return (row, Some(difference)),
    }
    (row, None)
}

fn decide(row: &mut Row, significant: bool, threshold: f64) {
    let within = |ratio: f64| (ratio - 1.0).abs() <= threshold + ROUNDING;
    if significant && !row.ratio.is_some_and(within) {
        match row.loss_percent {
            Some(loss) if loss > 0.0 => row.verdict = Verdict::Slower,
            Some(_) => row.verdict = Verdict::Faster,
            None => row.obstacle = Some(Obstacle::NoDirection),
        }
    } else if row
        .interval
        .is_some_and(|interval| within(interval.low) && within(interval.high))
    {
        row.verdict = Verdict::Same;
    } else {
        row.obstacle = Some(Obstacle::Noise);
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
    let decides =
        |boots| difference.error_with(boots).p_value(distance) * sharers as f64 <= alpha.at(boots);
    let done = u32::try_from(difference.counts[0].min(difference.counts[1])).ok()?;
    // Steps of a tenth are fine enough for an estimate this rough.
    std::iter::successors(Some(done + 1), |boots| Some(boots + (boots / 10).max(1)))
        .take_while(|&boots| boots <= MOST_BOOTS)
        .find(|&boots| decides(boots))
}
