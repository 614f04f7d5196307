//! The steps of a row of sharing, by the rule of a comparison.

use super::levels::Threshold;
use super::run::Run;
use super::series::{Point, Step};
use crate::compare::Verdict;
use crate::compare::sharing::is_large;

/// `points` are of one kind. Each is held to the runs since the last step, so small changes add up.
/// `alpha` is the chance of a false step that each may take.
pub fn steps(points: &[Point], runs: &[Run], threshold: Threshold, alpha: f64) -> Vec<Step> {
    let mut drawn =
        (points.iter()).filter_map(|&point| Some((point, point.in_runs(runs).sharing?)));
    let (mut steps, Some((mut from, mut level))) = (Vec::new(), drawn.next()) else {
        return Vec::new();
    };
    let mut last = from;
    for (point, own) in drawn {
        let (before, after) = (level.figures.mean, own.figures.mean);
        let difference = level.difference(own);
        let may_be_luck = match difference.has_spread() {
            true => difference.p_value() > alpha,
            false => before == after || !difference.is_replicated(),
        };
        if may_be_luck {
            (from, level.figures) = (point, level.figures.with(own.figures));
        } else if is_large(before, after, threshold.0) {
            let is_creep = !is_large(last.value, after, threshold.0) && from.run != last.run;
            steps.push(Step {
                from: if is_creep { from } else { last },
                to: point,
                before,
                after,
                verdict: if after > before {
                    Verdict::Slower
                } else {
                    Verdict::Faster
                },
                is_creep,
            });
            (from, level) = (point, own);
        }
        last = point;
    }
    steps
}
