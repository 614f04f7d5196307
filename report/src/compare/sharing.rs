//! Rows of sharing. A figure is often 0, so it is judged by its difference and not by its ratio.

use bootbench_record::catalogue::SHARED_UNIT;
use bootbench_results::Measurement;

use super::count::are_alike;
use super::estimate::{Difference, Moments, ROUNDING};
use super::model::{Interval, Metric, Row, Verdict, WhyInconclusive};

/// A smaller change is `same`.
pub const LEAST_CHANGE: f64 = 0.5;
/// A test below this scales, so no limit allows it to begin sharing.
const NEARLY_NONE: f64 = 0.25;

/// What one variant shares in one test.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    /// Of the draws, or of the boots if those disagree beyond their draws.
    pub figures: Moments,
    boots: usize,
}

impl Sharing {
    /// `None` unless all `rows` with a value are rows of sharing.
    pub fn of<'a>(rows: impl Iterator<Item = &'a Measurement>) -> Option<Self> {
        let mut boots = Vec::new();
        for (row, mean) in rows.filter_map(|row| Some((row, row.value?))) {
            if row.unit != SHARED_UNIT || mean < 0.0 {
                return None;
            }
            let draws = row.draws.unwrap_or_default();
            let count = f64::from(draws.count.max(1));
            boots.push(Moments {
                len: draws.count.max(1) as usize,
                squares: (count - 1.0) * (mean * draws.spread()).powi(2),
                count,
                mean,
            });
        }
        let all = boots.iter().copied().reduce(Moments::with)?;
        let within: f64 = boots.iter().map(|boot| boot.squares).sum();
        let between = all.squares - within;
        let figures = match between <= 0.0 || are_alike(boots.len(), all.count, between, within) {
            true => all,
            false => Moments::of(&Vec::from_iter(boots.iter().map(|boot| boot.mean))),
        };
        let boots = boots.len();
        figures
            .squares
            .is_finite()
            .then_some(Self { figures, boots })
    }

    pub fn difference(self, new: Self) -> Difference {
        Difference::of(&[[self.figures, new.figures]]).in_boots([self.boots, new.boots])
    }
}

/// Whether the step from `old` to `new` would count, if it were not luck. `threshold` is a fraction.
pub fn is_large(old: f64, new: f64, threshold: f64) -> bool {
    (new - old).abs() + ROUNDING >= least_change(old, threshold)
}

fn least_change(old: f64, threshold: f64) -> f64 {
    match old < NEARLY_NONE {
        true => LEAST_CHANGE,
        false => LEAST_CHANGE.max(old * (threshold + 2.0 * ROUNDING) + 2.0 * ROUNDING),
    }
}

/// A row that comes with a difference still awaits `decide`.
pub fn measure(
    metric: Metric,
    variant: &str,
    [old, new]: [Sharing; 2],
    threshold: f64,
) -> (Row, Option<Difference>) {
    let (baseline_value, value) = (old.figures.mean, new.figures.mean);
    let ratio = Some(value / baseline_value).filter(|ratio| (ratio * 100.0).is_finite());
    let mut row = Row {
        metric,
        variant: variant.into(),
        baseline_value,
        value,
        baseline_boots: old.boots,
        boots: new.boots,
        respelt: None,
        moved: false,
        ratio,
        interval: None,
        loss_percent: ratio.map(|ratio| (ratio - 1.0) * 100.0),
        apparent_loss_percent: None,
        p_value: None,
        verdict: Verdict::Unreplicated,
        obstacle: None,
        boots_needed: None,
        allowed_percent: None,
    };
    match old.difference(new) {
        difference if difference.has_spread() => return (row, Some(difference)),
        difference if difference.is_replicated() => decide(&mut row, 0.0, true, threshold),
        _ => {}
    }
    (row, None)
}

/// `margin` is that of the difference.
pub fn decide(row: &mut Row, margin: f64, is_significant: bool, threshold: f64) {
    let (old, new) = (row.baseline_value, row.value);
    let end = |value: f64| (value / old).clamp(0.0, f64::MAX);
    row.interval = row.ratio.map(|_| Interval {
        low: end(new - margin),
        high: end(new + margin),
    });
    let size = (new - old).abs();
    row.verdict = match is_significant && is_large(old, new, threshold) {
        true if new > old => Verdict::Slower,
        true => Verdict::Faster,
        false if !is_large(old, new, 0.0) => Verdict::Same,
        false if size + margin < least_change(old, threshold) => Verdict::Same,
        false => Verdict::Inconclusive,
    };
    row.obstacle = (row.verdict == Verdict::Inconclusive).then_some(WhyInconclusive::Noise);
    let is_rise = new > old && row.verdict != Verdict::Same;
    row.apparent_loss_percent = is_rise.then(|| row.loss_percent.unwrap_or(f64::MAX));
}

impl Metric {
    pub fn is_sharing(&self) -> bool {
        self.unit == SHARED_UNIT
    }
}

impl Row {
    /// Whether it rose from next to no sharing, or seems to have.
    pub(crate) fn begins_sharing(&self) -> bool {
        let has_risen = self.apparent_loss_percent.is_some();
        self.metric.is_sharing() && has_risen && self.baseline_value < NEARLY_NONE
    }
}
