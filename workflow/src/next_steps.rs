//! What a report takes from the profiles of its inputs, and the commands that come next.

use std::path::{Path, PathBuf};

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::folder::{RunFolder, shell_word};
use bootbench_record::inside::Inside;
use bootbench_record::plan::Plan;
use bootbench_record::switches::is_own_word;
use bootbench_report::attribution::{Attribution, Subject};
use bootbench_report::compare::{Comparison, Verdict};
use bootbench_report::explanation::{RowId, explain};
use bootbench_report::render::{NextSteps, Provenance, artefact_warnings};
use bootbench_results::{BootResults, Input, Results};

use crate::ending::Failure;
use crate::renewal::{self, as_typed};

const MOST_TIMED_TESTS: usize = 3;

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
    let mut boots = results.variants.iter().flat_map(|variant| &variant.boots);
    let is_emulated = boots.any(BootResults::is_emulated);
    let plan =
        (inputs.first()).and_then(|input| Some((local_plan(&input.path).ok()??, &input.path)));
    NextSteps {
        to_time: is_emulated
            .then(|| timing_command(attribution, plan))
            .flatten(),
        ..with_profiles(
            results,
            &attribution.variants[0].name,
            &attribution.billed_rows(),
        )
    }
}

/// Times the dearest switch, in the tests that it costs most. `run` is a plan and its folder.
fn timing_command(attribution: &Attribution, run: Option<(Plan, &PathBuf)>) -> Option<Vec<String>> {
    let prices = attribution.dearest_of_each().into_iter().next()?;
    let switch =
        (attribution.switches.iter()).find(|switch| switch.variant == prices[0].variant)?;
    let (plan, folder) = run
        .map(|(plan, folder)| (plan, folder.as_path()))
        .unwrap_or((Plan::default(), Path::new("")));
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let kernel = (plan.kernels.first()).map_or("KERNEL".into(), |kernel| text(&kernel.path));
    let default = plan.cmdlines.first().map_or("", |variant| &variant.cmdline);
    // The other switches are as the user's kernel has them.
    let is_ours = |word: &&str| attribution.of == Subject::Hardening && is_own_word(word);
    let common = Vec::from_iter(default.split(' ').filter(|word| !is_ours(word))).join(" ");
    let variant = |name, words| format!("{name}:{}", format!("{common} {words}").trim());
    let mut words =
        Vec::from(["bootbench", "run", "--kernel", &kernel, "--variant"].map(String::from));
    words.extend([variant("off", &switch.off), variant("on", &switch.on)]);
    if attribution.inside() != Inside::Bare {
        words.extend(["--inside", attribution.inside().as_str()].map(String::from));
    }
    let mut tests = Vec::from_iter(prices.iter().map(|price| price.metric.test.clone()));
    tests.dedup();
    tests.truncate(MOST_TIMED_TESTS);
    for payload in &plan.payloads {
        words.extend(["--payload".into(), text(&payload.path)]);
    }
    for command in &plan.commands {
        words.extend([
            "--command".into(),
            format!("{}:{}", command.name, command.run),
        ]);
    }
    // Each of the user's own programs must be among the tests.
    if !plan.payloads.is_empty() || !plan.commands.is_empty() {
        tests = plan.selection.tests;
    }
    words.extend(["--tests".into(), tests.join(",")]);
    words.extend(["--accel", "kvm", "--out", &text(&folder.join("timed"))].map(String::from));
    Some(words)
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
