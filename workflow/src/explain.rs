//! `bootbench explain`: the kernel functions behind a change.

use bootbench_record::selection::Selection;
use bootbench_report::compare::{Comparison, Verdict};
use bootbench_report::explanation::{self, Explanation, RowId, Unexplained};
use bootbench_report::render::Provenance;
use bootbench_results::{Input, Subject};
use bootbench_runner::Store;

use crate::ending::{Exit, Failure};
use crate::inputs::{load_quietly, tell_problems};
use crate::judging::{self, Judging, RunJudging};
use crate::notice::Notice;
use crate::profiling::{Profiler, lacks_lines};
use crate::user::{Context, User};
use crate::{compare, kept_kernels, pages};

pub struct Explained {
    pub explanation: Explanation,
    pub provenance: Provenance,
    pub exit: Exit,
}

/// `tests` are globs. Without any, it explains the rows that changed, or all if none did. Run
/// folders that lack a profile are booted again for it.
pub fn explain(
    inputs: &[Input],
    tests: &[String],
    baseline: Option<String>,
    context: Context,
) -> Result<Explained, Failure> {
    let (user, mut results) = (context.user, load_quietly(inputs)?);
    if let Some(damaged) =
        (results.problems.iter()).find(|problem| problem.subject == Subject::Profiles)
    {
        return Err(Failure::bad_input(&damaged.message));
    }
    tell_problems(&results, user);
    let given = Judging {
        baseline,
        ..Judging::default()
    };
    let comparison =
        compare::verdicts(&results, &given.over(&judging::of_runs(inputs, &results)?))?;
    let (rows, baseline) = (choose_rows(&comparison, tests, user)?, &comparison.baseline);
    let mut explanation = explanation::explain(&results, baseline, &rows);
    let mut exit = Exit::of_results(&results);
    for input in inputs {
        // Shards have the same variants, so the first one's profiles serve for all.
        let lacks_something = !explanation.unexplained.is_empty()
            || explanation.sections.iter().any(lacks_lines)
                && kept_kernels::has_debug_information(&input.path)?;
        if lacks_something && let Some(mut profiler) = Profiler::of(&input.path, context)? {
            let mut store = Store::open(&input.path)?;
            exit = exit.max(profiler.count_or_sample(&mut store, &rows)?);
            // A page of one variant's values shows no profile.
            if profiler.results.variants.len() > 1 || RunJudging::of(&input.path)?.against.is_some()
            {
                pages::keep_page(&store, &profiler.results, user)?;
            }
            results = load_quietly(inputs)?;
            explanation = explanation::explain(&results, baseline, &rows);
        }
    }
    Ok(Explained {
        exit: exit.max(tell_unexplained(&explanation, exit, user)?),
        provenance: Provenance::of(&results),
        explanation,
    })
}

fn choose_rows(
    comparison: &Comparison,
    globs: &[String],
    user: &dyn User,
) -> Result<Vec<RowId>, Failure> {
    let all = comparison.row_ids(|_, _| true);
    let selection = Selection::of(globs.into());
    let compared: Vec<_> = all.iter().map(|(test, _)| test).collect();
    if let Some(glob) = selection.unmatched(&compared) {
        return Err(Failure::bad_input(format!(
            "no test that was compared matches `{glob}`; `bootbench compare` shows them"
        )));
    }
    let chosen = comparison.row_ids(|test, verdict| match globs {
        [] => verdict.is_some_and(Verdict::is_change),
        _ => selection.includes(test),
    });
    let chosen = if chosen.is_empty() { all } else { chosen };
    let (rows, others): (Vec<_>, Vec<_>) =
        (chosen.into_iter()).partition(|(test, _)| bootbench_suite::has_profile(test));
    let others: Vec<_> = others.into_iter().map(|(test, _)| test).collect();
    if rows.is_empty() && others.is_empty() {
        return Err(Failure::bad_input(
            "no test was measured on both sides, so there is nothing to explain",
        ));
    } else if rows.is_empty() {
        return Err(Failure::bad_input(format!(
            "{}: a latency or a score is no amount of work, and has no profile; name other tests with --tests",
            others.join(", ")
        )));
    } else if !others.is_empty() {
        user.tell(Notice::NoAmountOfWork(others));
    }
    Ok(rows)
}

/// Fails if no row has a profile. `exit` is what went wrong before.
fn tell_unexplained(
    explanation: &Explanation,
    exit: Exit,
    user: &dyn User,
) -> Result<Exit, Failure> {
    let usual_reason = match exit {
        Exit::BootFailed => "a boot failed",
        _ => {
            "a side has none. Only a run folder made under QEMU can be profiled afterwards; measure again with --profile"
        }
    };
    let line = |alike: &[Unexplained]| {
        let Unexplained {
            test,
            variant,
            reason,
            ..
        } = &alike[0];
        let more = (alike.len() > 1).then(|| format!(" and {} more", alike.len() - 1));
        let (more, reason) = (
            more.unwrap_or_default(),
            reason.as_deref().unwrap_or(usual_reason),
        );
        format!("no profile for {test} in `{variant}`{more}: {reason}")
    };
    let alike = explanation
        .unexplained
        .chunk_by(|a, b| a.reason == b.reason);
    let lines: Vec<_> = alike.map(line).collect();
    if explanation.sections.is_empty() {
        let exit = if exit == Exit::BootFailed {
            exit
        } else {
            Exit::BadInput
        };
        return Err(Failure::new(exit, lines.join("\n")));
    }
    let exit = if lines.is_empty() {
        Exit::Done
    } else {
        Exit::Incomplete
    };
    lines
        .into_iter()
        .for_each(|line| user.tell(Notice::Unexplained(line)));
    Ok(exit)
}
