//! What a history says.

use std::collections::HashSet;

use super::document::{Block, Cell, Finding, Table, Tone};
use super::history_gaps::{self, Gap, in_variant};
use crate::compare::Verdict;
use crate::group;
use crate::history::{Change, FEWEST_RUNS, History, OddRun, Series, Step};
use crate::words::{self, count, distinct, row_name, some_of};

pub fn document(history: &History) -> Vec<Block> {
    let mut blocks = vec![Block::Finding(finding(history))];
    let steps = history.steps().into_iter();
    let titled = steps.map(|(series, step)| (title(history, step), (series, step)));
    for steps in group::in_order(titled) {
        let mut table = Table::new(&["test", "unit", ">before", ">after", ">change", "verdict"]);
        for (series, step) in &steps {
            table.push([
                row_name(&series.test, series.copies).into(),
                history.value(step.to).unit.clone().into(),
                words::value(step.before).into(),
                words::value(step.after).into(),
                step.growth().into(),
                Tone::from(step.verdict).of(step.verdict.as_str()),
            ]);
        }
        blocks.extend(table.section(title(history, steps[0].1), []));
    }
    let mut odd = Table::new(&[">run", "input", "far from the runs around it in"]);
    for (run, tests) in odd_runs(history, |odd| !odd.is_open) {
        odd.push(run_cells(history, run, tests));
    }
    blocks.extend(odd.section("Odd runs, which count toward no step", []));
    let mut gaps = Table::new(&["runs", "what is lacking"]);
    for gap in history_gaps::all(history)
        .iter()
        .filter(|gap| !gap.is_open())
    {
        gaps.push([gap.runs(), gap.what.clone()]);
    }
    blocks.extend(gaps.section("Gaps", []));
    let mut marks = Table::new(&[">run", "input", "what changed"]);
    for (run, changes) in group::by_key(history.all_marks()) {
        let changes = some_of(changes.into_iter().map(changed));
        marks.push(run_cells(history, run, changes));
    }
    blocks.extend(marks.section("No step is called across these marks", []));
    blocks.extend(notes(history).into_iter().flatten().map(Block::Text));
    blocks
}

/// All that the other formats say of odd runs, gaps and marks, which a CSV of steps has no place for.
pub fn remarks(history: &History) -> Vec<String> {
    let odd = odd_runs(history, |odd| !odd.is_open).map(|(run, tests)| {
        let run = run_name(history, run);
        format!("{run} is an odd run, far from those around it in {tests}")
    });
    let gaps = history_gaps::all(history).into_iter();
    let marks = group::by_key(history.all_marks()).into_iter();
    let marks = marks.map(|(run, changes)| {
        let (run, changes) = (run_name(history, run), changes.into_iter().map(changed));
        format!(
            "no step is called at {run}, where {} changed",
            some_of(changes)
        )
    });
    (open_odd_runs(history).chain(odd))
        .chain(gaps.map(|gap| gap.sentence()))
        .chain(marks)
        .chain(doubts(history))
        .collect()
}

/// With its variant, if there are several.
pub fn series_name(history: &History, series: &Series) -> String {
    row_name(&series.test, series.copies) + &in_variant(history, series.variant)
}

pub fn changed(change: Change) -> &'static str {
    match change {
        Change::Machine => "the machine",
        Change::Emulator => "QEMU",
        Change::Guest => "the guest program",
        Change::Test => "a test",
    }
}

fn run_name(history: &History, run: usize) -> String {
    format!("run {} ({})", run + 1, history.runs[run].input)
}

fn run_cells(history: &History, run: usize, last: String) -> [String; 3] {
    [(run + 1).to_string(), history.runs[run].input.clone(), last]
}

fn finding(history: &History) -> Finding {
    let steps = history.steps();
    let slower = (steps.iter()).filter(|(_, step)| step.verdict == Verdict::Slower);
    let slower = slower.count();
    let tests = (history.series.iter()).map(|series| (&series.test, series.copies));
    let scope = format!(
        "{} of {}",
        count(history.runs.len(), "run"),
        count(tests.collect::<HashSet<_>>().len(), "test")
    );
    let headline = match steps.len() {
        0 => format!(
            "No step beyond {}% was found in {scope}.",
            history.threshold_percent
        ),
        all => format!(
            "{} in {scope}: {slower} slower, {} faster.",
            count(all, "step"),
            all - slower
        ),
    };
    let odd = Vec::from_iter(odd_runs(history, |odd| !odd.is_open).map(|(run, _)| run));
    let odd = (!odd.is_empty()).then(|| {
        let names = odd.iter().map(|&run| run_name(history, run));
        format!("{}: {}", count(odd.len(), "odd run"), some_of(names))
    });
    let gaps = history_gaps::all(history);
    let open_gaps = gaps.iter().filter(|gap| gap.is_open()).map(Gap::sentence);
    let doubts = (open_odd_runs(history).chain(open_gaps))
        .chain(odd)
        .chain(doubts(history));
    Finding {
        headline: headline.into(),
        points: (faults(history).chain(doubts.map(|doubt| Tone::Doubtful.of(doubt)))).collect(),
    }
}

/// So that a history never looks better than its exit code.
fn faults(history: &History) -> impl Iterator<Item = Cell> {
    let runs = history.runs.iter().enumerate();
    let by_kind = group::by_key(runs.filter_map(|(index, run)| Some((run.fault?, index))));
    by_kind.into_iter().rev().map(|(kind, runs)| {
        let names = runs.into_iter().map(|run| run_name(history, run));
        Tone::Bad.of(format!("{} in {}", words::fault(kind), some_of(names)))
    })
}

/// Each run that is odd in the chosen way, with its tests, the furthest first.
fn odd_runs(
    history: &History,
    is_chosen: fn(&OddRun) -> bool,
) -> impl Iterator<Item = (usize, String)> {
    let chosen = history.odd_runs().filter(|(_, odd)| is_chosen(odd));
    let by_run = group::by_key(chosen.map(|(series, odd)| (odd.point.run, (series, odd))));
    by_run.into_iter().map(|(run, mut tests)| {
        tests.sort_by(|(_, a), (_, b)| b.ratio.ln().abs().total_cmp(&a.ratio.ln().abs()));
        let names = tests.into_iter().map(|(series, odd)| {
            let (value, change) = (history.value(odd.point), words::growth(odd.ratio));
            format!(
                "{} ({change} in {})",
                series_name(history, series),
                value.unit
            )
        });
        (run, some_of(names))
    })
}

fn open_odd_runs(history: &History) -> impl Iterator<Item = String> {
    odd_runs(history, |odd| odd.is_open).map(|(run, tests)| {
        format!(
            "{} is far from the runs before it in {tests}; later runs will tell whether that is an odd run or a step",
            run_name(history, run)
        )
    })
}

/// What could not be judged.
fn doubts(history: &History) -> impl Iterator<Item = String> {
    let names = |is_chosen: &dyn Fn(&&Series) -> bool| {
        let chosen = history.series.iter().filter(is_chosen);
        distinct(chosen.map(|series| row_name(&series.test, series.copies)))
    };
    let first = |series: &Series| history.value(series.points[0]);
    let blanks = history.runs.iter().flat_map(|run| &run.sides);
    let blanks = blanks.flat_map(|side| &side.blanks);
    let unusable = blanks.filter(|blank| blank.why.has_figures());
    let doubts = [
        (
            format!("with fewer than {FEWEST_RUNS} runs between marks, most steps go unseen in"),
            names(&|series| {
                series.findings.longest_stretch < FEWEST_RUNS && !first(series).is_counted()
            }),
        ),
        (
            "not judged, since nothing says which way is better:".into(),
            names(&|series| first(series).better.is_none()),
        ),
        (
            "runs with a value of 0 or less, or with mixed units, are left out of".into(),
            distinct(unusable.map(|blank| row_name(&blank.test, blank.copies))),
        ),
    ];
    let doubts = doubts.into_iter().filter(|(_, names)| !names.is_empty());
    doubts.map(|(lead, names)| format!("{lead} {}", some_of(names)))
}

fn title(history: &History, step: &Step) -> String {
    let (run, [old, new]) = (
        &history.runs[step.to.run],
        [step.from, step.to].map(|point| history.side(point)),
    );
    // As much as it takes to tell the two apart.
    let differing = (0..3).find(|&part| old.kernel[part] != new.kernel[part]);
    let [from, to] = [old, new].map(|side| {
        let parts = [Some(0), differing.filter(|&part| part > 0)]
            .into_iter()
            .flatten();
        Vec::from_iter(parts.filter_map(|part| side.kernel[part].as_deref())).join(" ")
    });
    let kernels = match differing {
        Some(_) if !from.is_empty() && !to.is_empty() => format!("from {from} to {to}"),
        _ if from.is_empty() || to.is_empty() => {
            format!("after {}", history.runs[step.from.run].input)
        }
        _ if new.kernel[2].is_some() => format!("with the same kernel, {to}"),
        _ => format!("both in {to}"),
    };
    let variant = (history.variants.len() > 1).then(|| format!(", {}", new.name));
    let pace =
        (step.is_creep).then(|| format!(", little by little since run {}", step.from.run + 1));
    format!(
        "Run {}, {}{}: {kernels}{}",
        step.to.run + 1,
        run.input,
        variant.unwrap_or_default(),
        pace.unwrap_or_default()
    )
}

fn notes(history: &History) -> [Option<String>; 3] {
    let mut sides = history.runs.iter().flat_map(|run| &run.sides);
    [
        (history
            .series
            .iter()
            .any(|series| series.findings.has_turns))
        .then(|| {
            "Unlike machines or set-ups took turns, so each run is held against those of its own."
                .into()
        }),
        history.period().map(|period| {
            let [first, last] = period.map(|moment| moment.date());
            format!("Measured from {first} to {last}. Each run's own report says how.")
        }),
        sides
            .any(|side| side.is_emulated)
            .then(|| "These numbers are emulated.".into()),
    ]
}
