//! Turns the levels of a series into the steps that are beyond the threshold.

use bootbench_record::catalogue::Better;

use super::series::{Point, Step};
use crate::compare::Verdict;
use crate::compare::estimate::ROUNDING;

/// Points in a row that do not differ.
#[derive(Clone, Copy)]
pub struct Level {
    pub first: Point,
    pub last: Point,
    pub value: f64,
}

/// The smallest change that counts, as a fraction.
#[derive(Clone, Copy)]
pub struct Threshold(pub f64);

impl Threshold {
    pub fn is_passed_by(self, ratio: f64) -> bool {
        (ratio - 1.0).abs() > self.0 + ROUNDING
    }
}

/// A level is a step if it is beyond the threshold from the level before it, or from that of the
/// last step. So small changes add up until they count.
pub fn steps(levels: &[Level], better: Better, threshold: Threshold) -> Vec<Step> {
    let Some(mut reported) = levels.first() else {
        return Vec::new();
    };
    // The product of the small changes that lay before a sudden one, and so are in no step.
    let mut passed_over = 1.0;
    let mut steps = Vec::new();
    for (old, new) in levels.iter().zip(&levels[1..]) {
        let [is_sudden, is_far] =
            [old, reported].map(|level| threshold.is_passed_by(new.value / level.value));
        let with_last = passed_over * old.value / reported.value;
        let from = if is_sudden && !(is_far && threshold.is_passed_by(with_last)) {
            passed_over = with_last;
            old
        } else if is_far {
            reported
        } else {
            continue;
        };
        let is_slower = (new.value > from.value) == (better == Better::Lower);
        steps.push(Step {
            from: from.last,
            to: new.first,
            before: from.value,
            after: new.value,
            verdict: if is_slower {
                Verdict::Slower
            } else {
                Verdict::Faster
            },
            is_creep: from.last.run != old.last.run,
        });
        reported = new;
    }
    steps
}
