//! The steps of an instruction count. Each run says how far its own luck reaches, so no run has to
//! confirm another.

use bootbench_record::catalogue::Better;

use super::levels::{self, Level, Threshold};
use super::run::Run;
use super::series::{Point, Step};
use crate::compare::estimate::{Difference, Moments};

/// `points` are of one kind. `alpha` is the chance of a false step that each may take.
pub fn steps(
    points: &[Point],
    runs: &[Run],
    better: Better,
    threshold: Threshold,
    alpha: f64,
) -> Vec<Step> {
    let (mut levels, mut last) = (Vec::<Level>::new(), None::<Point>);
    // The draws of the last level, and by run all that has been respelt since the first.
    let (mut drawn, mut respelt) = (None::<Moments>, Vec::<(usize, f64)>::new());
    for &point in points {
        let count_of = |point: Point| point.in_runs(runs).count.as_ref();
        let counts = last.and_then(count_of).zip(count_of(point));
        let so_far = respelt.last().map_or(0.0, |&(_, sum)| sum)
            + counts
                .and_then(|(old, new)| old.respelt(new))
                .unwrap_or(0.0);
        let so_far = if so_far < point.value { so_far } else { 0.0 };
        respelt.push((point.run, so_far));
        let value = point.value - so_far;
        let own = count_of(point).map(|count| Moments {
            mean: value.ln(),
            ..count.logs
        });
        let is_repeat = last
            .replace(point)
            .is_some_and(|last| last.value == point.value);
        let joined = drawn
            .zip(own)
            .filter(|&(old, new)| may_be_luck(old, new, alpha));
        match (levels.last_mut(), joined) {
            (Some(level), _) if is_repeat => level.last = point,
            (Some(level), Some((old, new))) => {
                let both = old.with(new);
                (level.last, level.value, drawn) = (point, both.mean.exp(), Some(both));
            }
            _ => {
                levels.push(Level {
                    first: point,
                    last: point,
                    value,
                });
                drawn = own;
            }
        }
    }
    let mut steps = levels::steps(&levels, better, threshold);
    for step in &mut steps {
        // Both figures are given as the old level spelt its work.
        let (_, sum) = respelt[respelt.partition_point(|&(run, _)| run < step.from.run)];
        (step.before, step.after) = (step.before + sum, step.after + sum);
    }
    steps
}

fn may_be_luck(old: Moments, new: Moments, alpha: f64) -> bool {
    let difference = Difference::of(&[[old, new]]);
    !difference.is_replicated() || difference.has_spread() && difference.p_value() > alpha
}
