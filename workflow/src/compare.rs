//! `bootbench compare`, and the report that ends a run.

use bootbench_report::attribution::{self, Attribution};
use bootbench_report::compare::{self, Comparison, Order};
use bootbench_report::globs::Globs;
use bootbench_report::render::NextSteps;
use bootbench_results::configuration::configurations;
use bootbench_results::{Input, Results};

use crate::ending::{Exit, Failure};
use crate::inputs::{self, Filter};
use crate::judging::{self, Judging, Sort};
use crate::next_steps;
use crate::notice::Notice;
use crate::user::User;

pub struct Compared {
    pub comparison: Comparison,
    pub next_steps: NextSteps,
    /// The gate is one that a run folder kept. It is reported, and decides no exit code.
    pub is_gate_inherited: bool,
    /// The globs of `--allow` that match no test.
    pub unmatched_allowances: Vec<String>,
    /// Present if only one variant has results: the error for any format that needs two.
    pub lacks_a_variant: Option<Failure>,
    /// The variants are those of an attribution.
    pub can_be_attributed: bool,
    pub exit: Exit,
}

pub struct Attributed {
    pub attribution: Attribution,
    pub next_steps: NextSteps,
    pub exit: Exit,
}

pub fn compare(
    inputs: &[Input],
    filter: &Filter,
    given: &Judging,
    user: &dyn User,
) -> Result<Compared, Failure> {
    let results = filter.apply(inputs::load(inputs, user)?)?;
    judged_over(
        inputs,
        &results,
        given,
        &judging::of_runs(inputs, &results)?,
        user,
    )
}

/// What each switch of an attribution costs.
pub fn attribute(
    inputs: &[Input],
    filter: &Filter,
    given: &Judging,
    user: &dyn User,
) -> Result<Attributed, Failure> {
    let results = filter.apply(inputs::load(inputs, user)?)?;
    let kept = judging::of_runs(inputs, &results)?.for_any_comparison();
    attributed(inputs, &results, &over(given, &kept, user))
}

/// By the `given` options, and by those that the run has `kept` where none is given.
pub(crate) fn judged_over(
    inputs: &[Input],
    results: &Results,
    given: &Judging,
    kept: &Judging,
    user: &dyn User,
) -> Result<Compared, Failure> {
    let mut compared = judged(inputs, results, &over(given, kept, user))?;
    if given.fail_on_regression.is_none() {
        compared.is_gate_inherited = true;
        compared.unmatched_allowances.clear();
        compared.exit = Exit::of_results(results);
    }
    Ok(compared)
}

/// A notice names the options that were taken from the run.
pub(crate) fn over(given: &Judging, kept: &Judging, user: &dyn User) -> Judging {
    let (judging, given) = (given.over(kept), given.words());
    let mut taken = judging.words();
    taken.retain(|word| !given.contains(word));
    if !taken.is_empty() {
        user.tell(Notice::JudgedAsTheRun(taken));
    }
    judging
}

/// `results` were read from `inputs`.
pub(crate) fn judged(
    inputs: &[Input],
    results: &Results,
    judging: &Judging,
) -> Result<Compared, Failure> {
    let mut comparison = verdicts(results, judging)?;
    comparison.add_configurations(results, &configurations(inputs));
    match judging.sort {
        Some(Sort::Change) => comparison.sort(Order::Change),
        Some(Sort::Name) => comparison.sort(Order::Name),
        None => {}
    }
    let next_steps = NextSteps {
        is_sorted: judging.sort.is_some(),
        ..next_steps::of(inputs, results, &mut comparison)
    };
    let allowances = judging.allowances();
    let allowed = Globs::new(allowances.iter().flat_map(|own| &own.tests.tests));
    let unmatched = allowed.unmatched(comparison.rows.iter().map(|row| &row.metric.test));
    let at_gate = Exit::of_gate(comparison.gate.as_ref());
    let alone = format!(
        "only one variant, {}, has results; give a second input, with a NAME= of its own if the two are alike, or print this one with `bootbench collect`",
        comparison.baseline
    );
    Ok(Compared {
        next_steps,
        is_gate_inherited: false,
        unmatched_allowances: unmatched.into_iter().map(String::from).collect(),
        lacks_a_variant: (comparison.variants.len() < 2).then(|| unusable(results, alone)),
        can_be_attributed: attribution::applies_to(results),
        exit: Exit::of_results(results).max(at_gate),
        comparison,
    })
}

pub(crate) fn attributed(
    inputs: &[Input],
    results: &Results,
    judging: &Judging,
) -> Result<Attributed, Failure> {
    let shared_out = with_options(&judging.for_any_comparison(), |options| {
        attribution::attribute(results, options)
    });
    let attribution = shared_out.map_err(|error| unusable(results, error))?;
    Ok(Attributed {
        next_steps: next_steps::of_attribution(inputs, results, &attribution),
        exit: Exit::of_results(results),
        attribution,
    })
}

/// The statistics alone, without what a report says beside them.
pub(crate) fn verdicts(results: &Results, judging: &Judging) -> Result<Comparison, Failure> {
    with_options(judging, |options| compare::compare(results, options))
        .map_err(|error| unusable(results, error))
}

fn with_options<T>(judging: &Judging, judge: impl FnOnce(&compare::Options) -> T) -> T {
    judge(&compare::Options {
        baseline: judging.baseline.as_deref(),
        threshold: judging.threshold(),
        fail_on_regression: judging.fail_on_regression,
        allowances: &judging.allowances(),
        catalogue: &bootbench_suite::catalogue(),
    })
}

/// Where failed boots are why a variant is missing, the input is not to blame.
fn unusable(results: &Results, cause: impl ToString) -> Failure {
    match Exit::of_results(results) {
        Exit::BootFailed => Failure::new(
            Exit::BootFailed,
            "too few variants booted for a report; mend the failed boots above",
        ),
        _ => Failure::bad_input(cause.to_string()),
    }
}
