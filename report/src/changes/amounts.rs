//! Sums of changes. Instructions and shared lines add up as they are, whatever they are added to.
//! Timed changes add up as logarithms, since each was measured in a run with its own noise.

use bootbench_record::catalogue::{Better, EXACT_UNIT};

use super::model::Change;
use crate::compare::estimate::ROUNDING;
use crate::compare::{Interval, Row, Verdict, WhyInconclusive, sharing};

impl Row {
    pub fn is_undecided(&self) -> bool {
        matches!(self.verdict, Verdict::Inconclusive | Verdict::Unreplicated)
    }

    /// Whether its figures differ by more than `threshold` percent, be that luck or not.
    pub fn seems_changed(&self, threshold: f64) -> bool {
        self.metric.better.is_some() && self.is_beyond(self.amount(), threshold)
    }

    /// Whether both are of the same test and number of copies.
    pub fn is_like(&self, other: &Self) -> bool {
        let (own, its) = (&self.metric, &other.metric);
        (&own.test, own.copies, &own.unit) == (&its.test, its.copies, &its.unit)
    }

    /// How large its change is, on one scale for all units.
    pub fn size(&self) -> f64 {
        let lift = if self.metric.is_sharing() { 1.0 } else { 0.0 };
        match self.is_counted() {
            true => (self.amount().abs() / (self.baseline_value + lift)).ln_1p(),
            false => self.amount().abs(),
        }
    }

    /// The row of a kernel against one with the same code, both of which measure `value`.
    pub fn unchanged_at(&self, value: f64) -> Self {
        let steady = Self {
            baseline_value: value,
            ..self.clone()
        };
        steady.with_amount(0.0, 0.0, 0.0)
    }

    pub fn is_counted(&self) -> bool {
        self.metric.unit == EXACT_UNIT || self.metric.is_sharing()
    }

    fn amount(&self) -> f64 {
        match self.is_counted() {
            true => self.value - self.baseline_value - self.respelt.unwrap_or(0.0),
            false => self.ratio.filter(|ratio| *ratio > 0.0).map_or(0.0, f64::ln),
        }
    }

    /// Half the width of the amount's interval.
    fn margin(&self) -> f64 {
        self.interval
            .map_or(0.0, |Interval { low, high }| match self.is_counted() {
                true => (high - low) * self.baseline_value / 2.0,
                false => (high / low).ln() / 2.0,
            })
    }

    fn value_after(&self, amount: f64) -> f64 {
        match self.is_counted() {
            true => self.baseline_value + amount,
            false => self.baseline_value * amount.exp(),
        }
    }

    fn is_beyond(&self, amount: f64, threshold: f64) -> bool {
        let (old, new) = (self.baseline_value, self.value_after(amount));
        match self.metric.is_sharing() {
            true => sharing::is_large(old, new, threshold / 100.0),
            false => (new / old - 1.0).abs() > threshold / 100.0 + ROUNDING,
        }
    }

    fn with_amount(self, amount: f64, margin: f64, threshold: f64) -> Self {
        let ratio = |amount| {
            Some(self.value_after(amount) / self.baseline_value).filter(|ratio| ratio.is_finite())
        };
        let loss_sign = self
            .metric
            .better
            .map(|better| if better == Better::Lower { 1.0 } else { -1.0 });
        let is_proven = amount.abs() > margin && self.is_beyond(amount, threshold);
        let verdict = match loss_sign.filter(|_| is_proven) {
            Some(sign) if sign * amount > 0.0 => Verdict::Slower,
            Some(_) => Verdict::Faster,
            None if self.metric.is_sharing() && !self.is_beyond(amount, 0.0) => Verdict::Same,
            None if [-margin, margin]
                .iter()
                .any(|end| self.is_beyond(amount + end, threshold)) =>
            {
                Verdict::Inconclusive
            }
            None => Verdict::Same,
        };
        let loss_percent = ratio(amount)
            .zip(loss_sign)
            .map(|(ratio, sign)| (ratio - 1.0) * sign * 100.0);
        let ends = ratio(amount - margin).zip(ratio(amount + margin));
        Self {
            value: self.value_after(amount),
            ratio: ratio(amount),
            interval: ends.map(|(low, high)| Interval { low, high }),
            apparent_loss_percent: loss_percent.filter(|&loss| loss > 0.0),
            obstacle: (verdict == Verdict::Inconclusive).then_some(WhyInconclusive::Noise),
            loss_percent,
            verdict,
            respelt: None,
            moved: false,
            p_value: None,
            boots_needed: None,
            ..self
        }
    }
}

/// What is left of each of `whole`'s rows without its likes among `parts`. `threshold` is in percent.
pub fn remainder(whole: &[Row], parts: &[&Row], threshold: f64) -> Vec<Row> {
    let left = |row: &Row| {
        let own = Vec::from_iter(parts.iter().filter(|part| part.is_like(row)));
        if own.is_empty() {
            return row.clone();
        }
        let amount = row.amount() - own.iter().map(|part| part.amount()).sum::<f64>();
        let margin = own
            .iter()
            .fold(row.margin(), |sum, part| sum.hypot(part.margin()));
        // What only rounding has left is nothing.
        let is_nothing = amount.abs() <= ROUNDING * row.amount().abs().max(1.0) * 1e3;
        (row.clone()).with_amount(if is_nothing { 0.0 } else { amount }, margin, threshold)
    };
    whole.iter().map(left).collect()
}

/// `part` in percent of its like among `whole`, if that has changed. It is negative where they oppose.
pub fn share(part: &Row, whole: &[Row]) -> Option<f64> {
    let whole = whole
        .iter()
        .find(|row| row.is_like(part) && row.has_changed())?;
    Some(100.0 * part.amount() / whole.amount()).filter(|share| share.is_finite())
}

impl Change {
    /// The row that differs most from its like among `alone`, with that one, if any does beyond the threshold.
    pub fn order_matters(&self, threshold: f64) -> Option<[&Row; 2]> {
        let left = remainder(&self.rows, &Vec::from_iter(&self.alone), threshold);
        let differing = left
            .iter()
            .zip(&self.rows)
            .filter(|(left, _)| left.has_changed());
        let (_, row) = differing.max_by(|a, b| a.0.size().total_cmp(&b.0.size()))?;
        Some([row, self.alone.iter().find(|alone| alone.is_like(row))?])
    }
}
