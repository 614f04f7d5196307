//! What two sides' call paths add to a section.

use std::collections::HashMap;

use bootbench_record::profile::Method;
use bootbench_record::routines::is_copy_routine;

use super::alignment::Place;
use super::causes::{Cause, Floor, causes};
use super::lines::{self, Sides, Tested, rounded};
use super::model::{Kind, Line, Paths, REST, Section};
use super::sides::Reading;
use super::tree::Tree;

/// No cause is smaller than half an instruction, this share of the work, or that of the net change.
const LEAST_SHARES: (f64, f64) = (0.0005, 0.01);
/// The count's luck, in standard errors of the net change.
const LUCK: f64 = 3.0;
/// A sampled one is at least this share of both sides' mean work. The guest drops smaller paths.
const LEAST_SAMPLED_SHARE: f64 = 0.03;
/// The change in copying is only spelling if at most this share of it is further bytes.
const REAL_SHARE: f64 = 0.25;

/// With the lines of the causes, the largest first. `None` if a side has no paths. `respelt` is the
/// part of the section's change that only spells the same work otherwise.
pub fn of(sides: &Sides, section: &Section, respelt: Option<f64>) -> Option<(Paths, Vec<Tested>)> {
    if sides
        .iter()
        .flatten()
        .any(|one| one.profile.frames.is_empty())
    {
        return None;
    }
    let (total, is_counted) = (&section.total, section.method == Method::Counted);
    let trees = sides.each_ref().map(|side| mean_tree(side));
    let [old_error, new_error] = sides.each_ref().map(|side| {
        let count = side[0].count().filter(|_| is_counted);
        count.map_or(0.0, |count| {
            count.value * count.error().map_or(0.0, |error| error.size)
        })
    });
    let luck = LUCK * old_error.hypot(new_error);
    let least = match is_counted {
        true => LEAST_SHARES.0 * total.baseline_value,
        false => LEAST_SAMPLED_SHARE * total.baseline_value.midpoint(total.value),
    };
    let least = least.max(LEAST_SHARES.1 * total.difference.abs()).max(0.5);
    let hidden_below = Some(luck).filter(|&luck| luck > least && trees[0] != trees[1]);
    let root = Place::of(&trees);
    let spelling = respelt.map_or_else(Vec::new, |respelt| only_respelt(section, respelt));
    let found = causes(&root, &trees, Floor { least, luck }, &spelling);
    let chances = match is_counted {
        true => vec![None; found.len()],
        false => chances(sides, &found, least),
    };
    let named = |cause: &Cause| line(cause.path.join(";"), cause.work, total, is_counted);
    let lines = found.iter().map(named).zip(chances).collect();
    let paths = Paths {
        trees,
        root,
        hidden_below,
    };
    Some((paths, lines))
}

/// Once the report has marked what is beyond noise: all else is the rest's, which comes last.
pub fn add_rest(section: &mut Section) {
    (section.lines).retain(|line| line.kind != Kind::Cause || line.changed);
    let (total, causes) = (&section.total, Vec::from_iter(section.of_kind(Kind::Cause)));
    if section.paths.is_some() && (!causes.is_empty() || total.difference != 0.0) {
        let left =
            |side: fn(&Line) -> f64| side(total) - causes.iter().copied().map(side).sum::<f64>();
        let work = [left(|line| line.baseline_value), left(|line| line.value)];
        section.lines.push(line(REST.into(), work, total, false));
    }
}

fn line(name: String, work: [f64; 2], total: &Line, changed: bool) -> Line {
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
        text: None,
        shared: None,
    }
}

fn mean_tree(readings: &[Reading]) -> Tree {
    let share = |one: &Reading| one.scale(Kind::Function) / readings.len() as f64;
    Tree::of(
        readings
            .iter()
            .map(|one| (&one.profile.frames[..], share(one))),
    )
}

/// The functions that copy or clear memory, if what they gained and lost together is no work.
fn only_respelt(section: &Section, respelt: f64) -> Vec<&str> {
    let is_copying = |line: &&Line| {
        is_copy_routine(&line.name)
            || line.string_steps.abs() > (1.0 - REAL_SHARE) * line.difference.abs()
    };
    let mut copying = Vec::from_iter(section.of_kind(Kind::Function).filter(is_copying));
    let change: f64 = copying.iter().map(|line| line.difference).sum();
    copying.retain(|_| (change - respelt).abs() < REAL_SHARE * change.abs());
    copying.into_iter().map(|line| &*line.name).collect()
}

/// For each sampled cause, the chance that noise alone changes its function's work, callees included,
/// so much. They were picked for their differences, so all that could have been picked count against them.
fn chances(sides: &Sides, found: &[Cause], least: f64) -> Vec<Option<f64>> {
    let trees = Vec::from_iter((sides.iter().flatten()).map(|one| {
        let frames = &one.profile.frames;
        (frames.as_ptr(), Tree::of([(&frames[..], 1.0)]))
    }));
    let totals: HashMap<_, _> = (trees.iter())
        .map(|(boot, tree)| (*boot, tree.total_by_function()))
        .collect();
    let candidates = totals.values().map(HashMap::len).max().unwrap_or(1);
    let chance = |cause: &Cause| {
        let function = cause.path.last()?.as_str();
        let amount = |one: &Reading| {
            let own = &totals[&one.profile.frames.as_ptr()];
            own.get(function).copied().unwrap_or(0.0)
        };
        let chance = lines::chance(sides, Kind::Function, &amount, least / 2.0)?;
        Some((chance * candidates as f64 / found.len() as f64).clamp(chance, 1.0))
    };
    found.iter().map(chance).collect()
}
