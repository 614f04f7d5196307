//! What a history says.

use super::document::{Block, Finding, Table, Tone};
use crate::compare::Verdict;
use crate::group;
use crate::history::{FEWEST_RUNS, History, Series, Step};
use crate::words::{self, count, distinct, row_name, some_of};

pub fn document(history: &History) -> Vec<Block> {
    let mut blocks = vec![Block::Finding(finding(history))];
    let steps = history.steps();
    let together =
        |(_, a): &(_, &Step), (_, b): &(_, &Step)| title(history, a) == title(history, b);
    for steps in steps.chunk_by(together) {
        let mut table = Table::new(&["test", "unit", ">before", ">after", ">change", "verdict"]);
        for (series, step) in steps {
            table.push([
                row_name(&series.test, series.copies).into(),
                history.value(step.to).unit.clone().into(),
                words::value(step.before).into(),
                words::value(step.after).into(),
                words::growth(step.ratio()).into(),
                Tone::from(step.verdict).of(step.verdict.as_str()),
            ]);
        }
        blocks.extend(table.section(title(history, steps[0].1), []));
    }
    let mut marks = Table::new(&[">run", "input", "what changed"]);
    for (run, changes) in group::by_key(history.all_marks()) {
        marks.push([
            (run + 1).to_string(),
            history.runs[run].input.clone(),
            some_of(changes),
        ]);
    }
    blocks.extend(marks.section("No step is called across these marks", []));
    blocks.extend(notes(history).into_iter().flatten().map(Block::Text));
    blocks
}

fn finding(history: &History) -> Finding {
    let steps = history.steps();
    let slower = steps
        .iter()
        .filter(|(_, step)| step.verdict == Verdict::Slower)
        .count();
    let scope = format!(
        "{} of {}",
        count(history.runs.len(), "run"),
        count(history.series.len(), "test")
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
    let is_short = |series: &&Series| {
        let longest = series
            .stretches()
            .filter(|stretch| stretch.len() >= FEWEST_RUNS)
            .count();
        longest == 0 && !history.is_counted(series.points[0])
    };
    let has_no_direction = |series: &&Series| history.value(series.points[0]).better.is_none();
    let names = |chosen: &dyn Fn(&&Series) -> bool| {
        distinct(
            history
                .series
                .iter()
                .filter(chosen)
                .map(|series| row_name(&series.test, series.copies)),
        )
    };
    let sides = history.runs.iter().flat_map(|run| &run.sides);
    let doubts = [
        (
            format!("with fewer than {FEWEST_RUNS} runs between marks, most steps go unseen in"),
            names(&is_short),
        ),
        (
            "not judged, since nothing says which way is better:".into(),
            names(&has_no_direction),
        ),
        (
            "runs with a value of 0 or less, or with mixed units, are left out of".into(),
            distinct(sides.flat_map(|side| side.left_out.clone())),
        ),
    ];
    let doubts = doubts.into_iter().filter(|(_, names)| !names.is_empty());
    Finding {
        headline: headline.into(),
        points: doubts
            .map(|(lead, names)| Tone::Doubtful.of(format!("{lead} {}", some_of(names))))
            .collect(),
    }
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
        Some(_) => format!("from {from} to {to}"),
        None if to.is_empty() => format!("after {}", history.runs[step.from.run].input),
        None if new.kernel[2].is_some() => format!("with the same kernel, {to}"),
        None => format!("both in {to}"),
    };
    let variant = if run.sides.len() > 1 {
        format!(", {}", new.name)
    } else {
        String::new()
    };
    format!("Run {}, {}{variant}: {kernels}", step.to.run + 1, run.input)
}

fn notes(history: &History) -> [Option<String>; 2] {
    let days = || history.runs.iter().filter_map(|run| run.day.as_ref());
    let mut sides = history.runs.iter().flat_map(|run| &run.sides);
    [
        (days().min().zip(days().max())).map(|(first, last)| {
            format!("Measured from {first} to {last}. Each run's own report says how.")
        }),
        sides
            .any(|side| side.is_emulated)
            .then(|| "These numbers are emulated.".into()),
    ]
}
