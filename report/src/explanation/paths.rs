//! What two counted profiles' call paths add to a section.

use super::alignment::Place;
use super::causes::{Cause, causes};
use super::lines::{Sides, rounded};
use super::model::{Kind, Line, Paths, REST};
use super::tree::Tree;

/// No cause is smaller than half an instruction, this share of the work, or that of the net change.
const LEAST_SHARES: (f64, f64) = (0.0005, 0.01);
/// Nor than this many standard errors of the net change.
const LUCK: f64 = 3.0;

/// With the lines of the causes, the largest first and the rest last. `None` if a side has no paths.
pub fn of(sides: &Sides, total: &Line) -> Option<(Paths, Vec<Line>)> {
    let readings = sides.each_ref().map(|side| side[0]);
    if readings.iter().any(|one| one.profile.frames.is_empty()) {
        return None;
    }
    let trees = readings.map(|one| Tree::of(&one.profile.frames, one.scale(Kind::Function)));
    let [old_error, new_error] = readings.map(|one| {
        one.count().map_or(0.0, |count| {
            count.value * count.error().map_or(0.0, |error| error.size)
        })
    });
    let luck = LUCK * old_error.hypot(new_error);
    let least = (LEAST_SHARES.0 * total.baseline_value)
        .max(LEAST_SHARES.1 * total.difference.abs())
        .max(0.5);
    let hidden_below = Some(luck).filter(|&luck| luck > least && trees[0] != trees[1]);
    let root = Place::of(&trees);
    let found = causes(&root, &trees, least.max(luck));
    let line = |name: String, work: [f64; 2], changed| {
        let [baseline_value, value] = work.map(|work| rounded(work, 12));
        Line {
            kind: Kind::Cause,
            name,
            unit: total.unit.clone(),
            baseline_value,
            value,
            difference: rounded(value - baseline_value, 9),
            changed,
            string_steps: 0.0,
        }
    };
    let named = |cause: &Cause| line(cause.path.join(";"), cause.work, true);
    let mut lines: Vec<_> = found.iter().map(named).collect();
    let caused = |side: usize| found.iter().map(|cause| cause.work[side]).sum::<f64>();
    let rest = [total.baseline_value - caused(0), total.value - caused(1)];
    if !lines.is_empty() || total.difference != 0.0 {
        lines.push(line(REST.into(), rest, false));
    }
    Some((
        Paths {
            trees,
            root,
            hidden_below,
        },
        lines,
    ))
}
