//! Where a change went, from the profiles of both sides. `docs/explain.md` has the method.

mod alignment;
mod causes;
pub(crate) mod cycles;
mod lines;
mod model;
mod paths;
mod shared;
mod sides;
mod source_lines;
mod tree;

use std::collections::{HashMap, HashSet};

use bootbench_record::processor::Processor;
use bootbench_record::profile::Method;
use bootbench_record::profile::event::STRING_STEP;
use bootbench_record::state::CPU_MODEL;
use bootbench_results::Results;

pub(crate) use self::alignment::Place;
use self::lines::Sides;
pub use self::model::*;
use self::sides::Profiled;
use crate::compare::estimate::holm;
use crate::compare::{self, Comparison, Verdict};

/// The chance of a false alarm in a whole report is 5%: most of it for work, the rest for counts.
const ALPHAS: [(bool, f64); 2] = [(true, 0.04), (false, 0.01)];
/// String steps are flagged from this share of the net change, and of the baseline's count.
const ARTEFACT_SHARES: (f64, f64) = (0.25, 0.01);

/// A test and its copy count.
pub type RowId = (String, Option<u32>);

impl Comparison {
    /// The rows that `is_chosen` and that were measured on both sides, in the order of the report.
    pub fn row_ids(&self, is_chosen: impl Fn(&str, Option<Verdict>) -> bool) -> Vec<RowId> {
        let compared = self.rows.iter().map(|row| (&row.metric, Some(row.verdict)));
        let alone = self.values.iter().filter(|_| self.variants.len() == 1);
        let mut seen = HashSet::new();
        (compared.chain(alone.map(|values| (&values.metric, None))))
            .filter(|(metric, verdict)| is_chosen(&metric.test, *verdict))
            .map(|(metric, _)| (metric.test.clone(), metric.copies))
            .filter(|row| seen.insert(row.clone()))
            .collect()
    }
}

/// Sets the profiles of each variant beside those of `baseline`, for each of `rows`.
pub fn explain(results: &Results, baseline: &str, rows: &[RowId]) -> Explanation {
    let mut explanation = Explanation {
        format: compare::FORMAT,
        ..Explanation::default()
    };
    let variants: Vec<_> = (results.variants.iter())
        .map(|own| (own, Profiled::of(own)))
        .collect();
    let Some((old, old_profiles)) = variants.iter().find(|(own, _)| own.name == baseline) else {
        return explanation;
    };
    // For each row, the variants that have a value in it. A lone variant stands on both sides.
    let mut measurers: HashMap<_, Vec<_>> = HashMap::new();
    for (index, (variant, _)) in variants.iter().enumerate() {
        let is_new = variant.name != old.name || variants.len() == 1;
        for row in variant.rows().filter(|row| is_new && row.value.is_some()) {
            let known = measurers.entry((&row.test, row.copies)).or_default();
            known.extend((known.last() != Some(&index)).then_some(index));
        }
    }
    let (mut chances, mut seen) = (Vec::new(), HashSet::new());
    for (test, copies) in rows {
        let old_side = old_profiles.side(test, *copies);
        let measurers = measurers.get(&(test, *copies)).into_iter().flatten();
        for (new, profiles) in measurers.map(|&index| &variants[index]) {
            let sides = [&old_side, &profiles.side(test, *copies)];
            // What the run itself sampled is the closer to what it measured.
            let mut methods = [Method::Cycles, Method::Timer, Method::Counted].into_iter();
            let readings = |method| Some(sides.map(|side| side.by(method)));
            match methods.find_map(|method| readings(method).filter(are_comparable)) {
                // The rows of a payload's step share one profile.
                Some(both) if !seen.insert((&both[1][0].profile.tests, copies, &new.name)) => {}
                Some(both) if both[1][0].profile.shared.is_some() => {
                    let section = shared::section(&both, test, [&old.name, &new.name]);
                    chances.resize(chances.len() + 1 + section.lines.len(), None);
                    explanation.sections.push(section);
                }
                Some(both) => {
                    let (mut section, own) = section(&both, test, [&old.name, &new.name]);
                    section.unlike_the_run = section.method == Method::Counted
                        && (sides[0].strays(section.total.baseline_value)
                            || sides[1].strays(section.total.value));
                    explanation.sections.push(section);
                    chances.extend(own);
                }
                None => explanation.unexplained.push(Unexplained {
                    test: test.clone(),
                    copies: *copies,
                    variant: new.name.clone(),
                    reason: match sides.iter().any(|side| side.is_empty()) {
                        true => sides.iter().find_map(|side| side.refusal.clone()),
                        false => Some("the two sides were profiled in unlike ways".into()),
                    },
                }),
            }
        }
    }
    mark_beyond_noise(&mut explanation.sections, &chances);
    explanation.sections.iter_mut().for_each(paths::add_rest);
    explanation
}

/// Figures per second, as the first release's of a payload are, say nothing beside those per operation.
fn are_comparable(sides: &Sides) -> bool {
    let units = sides.iter().flatten().map(|one| {
        (
            one.profile.operations.is_some(),
            one.profile.shared.is_some(),
        )
    });
    !sides.iter().any(Vec::is_empty) && HashSet::<_>::from_iter(units).len() == 1
}

/// Also returns the chances of its total and then of each line.
fn section(sides: &Sides, test: &str, names: [&str; 2]) -> (Section, Vec<Option<f64>>) {
    let (total, chance) = lines::total(sides);
    let (first, all) = (sides[1][0], || sides.iter().flatten());
    let has_tasks = all().all(|reading| !reading.profile.tasks.is_empty());
    let kinds = [Kind::Function, Kind::Event, Kind::Counter].into_iter();
    let kinds = kinds.chain(has_tasks.then_some(Kind::Task));
    let (lines, mut chances): (Vec<_>, Vec<_>) =
        kinds.flat_map(|kind| lines::of_kind(sides, kind)).unzip();
    chances.insert(0, chance);
    let mut section = lines::section(sides, test, names, total, lines);
    let mut respelt = None;
    if section.method == Method::Counted {
        let turnover: f64 = section
            .of_kind(Kind::Function)
            .map(|line| line.difference.abs())
            .sum();
        section.moved = ((turnover - section.total.difference.abs()) / 2.0).max(0.0);
        let [old, new] = sides.each_ref().map(|side| side[0].count());
        respelt = old.zip(new).and_then(|(old, new)| old.respelt(&new));
        section.artefact = artefact(&section, respelt);
        if Processor::of(&first.boot.state) == Some(Processor::X86_64) {
            let cpu = first.boot.state.get(CPU_MODEL).map_or("", String::as_str);
            section.estimated_cycles = cycles::estimates(&section, cpu);
            section.unpriced_events = cycles::unpriced(&section);
        }
        section.lines.extend(source_lines::of(sides));
        chances.resize(1 + section.lines.len(), None);
    }
    if let Some((paths, causes)) = paths::of(sides, &section, respelt) {
        let (causes, own): (Vec<_>, Vec<_>) = causes.into_iter().unzip();
        section.lines.extend(causes);
        chances.extend(own);
        section.paths = Some(paths);
    }
    (section, chances)
}

/// `respelt` is what the comparison leaves out of the ratio. Where that is not known, string steps
/// stand in for it, though the other side may do the same in a loop.
fn artefact(section: &Section, respelt: Option<f64>) -> Option<Artefact> {
    let total = &section.total;
    let steps = section.event(STRING_STEP);
    let [old, new] = match respelt {
        Some(respelt) => [0.0, respelt],
        None => steps.map(|steps| [steps.baseline_value, steps.value])?,
    };
    let least =
        (ARTEFACT_SHARES.0 * total.difference.abs()).max(ARTEFACT_SHARES.1 * total.baseline_value);
    let functions = section.of_kind(Kind::Function);
    let functions = functions.filter(|line| line.string_steps.abs() >= (new - old).abs() / 10.0);
    ((new - old).abs() >= least).then(|| Artefact {
        steps: new - old,
        is_spelling: respelt.is_some(),
        functions: functions.map(|line| line.name.clone()).collect(),
        without: [total.baseline_value - old, total.value - new],
    })
}

/// With Holm's correction over the whole report. `chances` are in the order of `section`'s.
fn mark_beyond_noise(sections: &mut [Section], chances: &[Option<f64>]) {
    for (of_work, alpha) in ALPHAS {
        let lines = (sections.iter_mut())
            .flat_map(|section| std::iter::once(&mut section.total).chain(&mut section.lines));
        let (lines, chances): (Vec<_>, Vec<_>) = (lines.zip(chances))
            .filter(|(line, _)| line.kind.is_work() == of_work)
            .filter_map(|(line, chance)| Some((line, (*chance)?)))
            .unzip();
        for (line, corrected) in lines.into_iter().zip(holm(&chances)) {
            line.changed = corrected < alpha;
        }
    }
}
