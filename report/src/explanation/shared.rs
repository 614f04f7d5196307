//! Sets the shared cache lines of two sides beside each other.

use std::collections::BTreeMap;

use bootbench_record::catalogue::SHARED_UNIT;
use bootbench_record::sharing::SharedLine;

use super::lines::{self, Sides};
use super::model::{Kind, Line, Section};
use super::sides::Reading;

/// A line has changed if it did by this much, by this share of itself, and by this many standard errors.
const LEAST_CHANGE: (f64, f64, f64) = (0.1, 0.1, 4.0);

/// A line's figure on one side, as the mean of its boots.
#[derive(Clone, Copy, Default)]
struct Mean<'a> {
    uses: f64,
    variance: f64,
    line: Option<&'a SharedLine>,
}

pub fn section(sides: &Sides, test: &str, names: [&str; 2]) -> Section {
    let mut by_name: BTreeMap<String, [Mean; 2]> = BTreeMap::new();
    for (side, readings) in sides.iter().enumerate() {
        let boots = readings.len() as f64;
        for line in readings
            .iter()
            .flat_map(|one| one.profile.shared.iter().flatten())
        {
            let mean = &mut by_name.entry(line.name()).or_default()[side];
            mean.uses += line.uses / boots;
            mean.variance += (line.error / boots).powi(2);
            mean.line.get_or_insert(line);
        }
    }
    let mut lines = Vec::from_iter(by_name.into_iter().map(|(name, [old, new])| {
        let (least, share, errors) = LEAST_CHANGE;
        let luck = errors * (old.variance + new.variance).sqrt();
        let least = least.max(share * old.uses.min(new.uses)).max(luck);
        Line {
            shared: new.line.or(old.line).cloned(),
            ..line(name, [old.uses, new.uses], least)
        }
    }));
    let rank = |line: &Line| match line.changed {
        true => (1, line.difference.abs()),
        false => (0, line.value.max(line.baseline_value)),
    };
    lines.sort_by(|a, b| {
        rank(b)
            .0
            .cmp(&rank(a).0)
            .then(rank(b).1.total_cmp(&rank(a).1))
    });
    let totals = sides.each_ref().map(|side| total(side));
    let total = line("total".into(), totals, LEAST_CHANGE.0);
    lines::section(sides, test, names, total, lines)
}

/// The row's own figure, which includes the lines that are too rare to be listed.
fn total(readings: &[Reading]) -> f64 {
    let of_boot = |one: &Reading| {
        let mut rows = one.boot.measurements.iter();
        rows.find(|row| one.profile.explains(&row.test, row.copies))?
            .value
    };
    readings.iter().filter_map(of_boot).sum::<f64>() / readings.len() as f64
}

fn line(name: String, [baseline_value, value]: [f64; 2], least_change: f64) -> Line {
    Line {
        kind: Kind::Shared,
        name,
        unit: SHARED_UNIT.into(),
        baseline_value,
        value,
        difference: value - baseline_value,
        changed: (value - baseline_value).abs() >= least_change,
        string_steps: 0.0,
        text: None,
        shared: None,
    }
}
