//! What a report takes from the profiles of its inputs, and the commands that come next.

use std::path::Path;

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::folder::{RunFolder, shell_word};
use bootbench_record::plan::Plan;
use bootbench_report::attribution::Attribution;
use bootbench_report::compare::{Comparison, Verdict};
use bootbench_report::explanation::{RowId, explain};
use bootbench_report::render::{NextSteps, Provenance, artefact_warnings};
use bootbench_results::{BootResults, Input, Results};

use crate::ending::Failure;
use crate::renewal::{self, as_typed};
use crate::timing;

/// The plan of the run folder at `path`, if its boots can be made again on this machine.
pub fn local_plan(path: &Path) -> Result<Option<Plan>, Failure> {
    let mut plan = RunFolder::at(path).plan().map_err(Failure::bad_input)?;
    plan.iter_mut().for_each(|plan| plan.resolve_paths(path));
    Ok(plan.filter(|plan| plan.target.is_local()))
}

fn with_profiles(results: &Results, baseline: &str, rows: &[RowId]) -> NextSteps {
    NextSteps {
        explanation: explain(results, baseline, rows),
        provenance: Provenance::of(results),
        ..NextSteps::default()
    }
}

pub fn of_attribution(inputs: &[Input], results: &Results, attribution: &Attribution) -> NextSteps {
    let (default, rows) = (&attribution.variants[0].name, attribution.billed_rows());
    let mut next_steps = with_profiles(results, default, &rows);
    let mut boots = results.variants.iter().flat_map(|variant| &variant.boots);
    if boots.any(BootResults::is_emulated) {
        let mut folders = inputs.iter().map(|input| input.path.clone());
        let run = folders.find_map(|folder| Some((local_plan(&folder).ok()??, folder)));
        let (plan, folder) = run.unwrap_or_default();
        next_steps.to_time = timing::command(attribution, &plan, &folder);
    }
    next_steps
}

/// Also warns in `comparison` of counts that its profiles show to be artefacts.
pub fn of(inputs: &[Input], results: &Results, comparison: &mut Comparison) -> NextSteps {
    let baseline = &comparison.baseline;
    let mut next_steps = with_profiles(results, baseline, &comparison.row_ids(|_, _| true));
    if (comparison.rows.iter()).any(|row| row.metric.unit == EXACT_UNIT) {
        let warnings = artefact_warnings(&next_steps.explanation, &comparison.rows);
        comparison.warnings.extend(warnings);
        comparison.warnings.sort_by_key(|warning| warning.level);
    }
    next_steps.acceptance = renewal::command(inputs, results, comparison);
    let slower = comparison.row_ids(|test, verdict| {
        verdict == Some(Verdict::Slower) && bootbench_suite::has_profile(test)
    });
    let mut boots = results.variants.iter().flat_map(|variant| &variant.boots);
    if slower.is_empty() || !boots.all(|boot| boot.guest_hash.is_some() && !boot.hosted) {
        return next_steps;
    }
    let can_boot = |input: &Input| local_plan(&input.path).is_ok_and(|plan| plan.is_some());
    next_steps.needs_profile =
        next_steps.explanation.sections.is_empty() && !inputs.iter().all(can_boot);
    let mut words = match next_steps.needs_profile {
        true => vec!["RESULTS".into()],
        false => Vec::from_iter(inputs.iter().map(as_typed)),
    };
    if inputs.len() > 1 || results.variants[0].name != *baseline {
        words.extend(["--baseline".into(), shell_word(baseline)]);
    }
    let mut tests = Vec::from_iter(slower.into_iter().map(|(test, _)| test));
    tests.sort();
    tests.dedup();
    let tests = Vec::from_iter(tests.iter().map(|test| shell_word(test))).join(",");
    next_steps.command = Some(format!(
        "bootbench explain {} --tests {tests}",
        words.join(" ")
    ));
    next_steps
}
