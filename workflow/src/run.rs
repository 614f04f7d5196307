//! `bootbench run`: boot every variant, then compare.

use std::path::Path;

use bootbench_record::plan::Plan;
use bootbench_record::profile::Profiling;
use bootbench_record::turns::Turns;
use bootbench_results::{Input, Problem, Results};
use bootbench_runner::{Comparing, HandedJobs, Target};

use crate::against::Stored;
use crate::booting::{self, Booted, Prepared};
use crate::compare::{self, Attributed, Compared};
use crate::ending::{Exit, Failure};
use crate::inputs::{load, load_folder};
use crate::judging::{self, Judging, RunJudging};
use crate::notice::Notice;
use crate::request::Request;
use crate::user::{Context, User};
use crate::{pages, profiling};

pub struct Run<'a> {
    pub request: Request,
    /// The run folder.
    pub out: &'a Path,
    pub judging: Judging,
    /// Stored results, as the baseline.
    pub against: Option<Input>,
}

pub enum Outcome {
    Measured {
        findings: Box<Findings>,
        /// The user stopped the counting of profiles. The findings stand without them.
        interruption: Option<Failure>,
    },
    /// The jobs, for the user to submit.
    HandedOver(HandedJobs),
    /// A dry run.
    Nothing,
}

pub enum Findings {
    Compared(Compared),
    /// The plan has one variant.
    Alone(Alone),
    Attributed(Attributed),
    /// No mitigation is active, so an attribution has nothing to share out.
    NothingToAttribute,
}

pub struct Alone {
    pub results: Results,
    /// For the formats that a listing does not have. Its values take the place of rows.
    pub compared: Result<Compared, Failure>,
    /// A gate was asked for, which one variant cannot pass.
    pub has_gate: bool,
}

impl Alone {
    pub fn exit(&self) -> Exit {
        let at_gate = if self.has_gate {
            Exit::Unjudged
        } else {
            Exit::Done
        };
        Exit::of_results(&self.results).max(at_gate)
    }
}

pub fn run(run: Run, target: &mut dyn Target, context: Context) -> Result<Outcome, Failure> {
    let Run {
        mut request,
        out,
        judging: mut given,
        against,
    } = run;
    let user = context.user;
    let stored = against
        .map(|input| load(&[Input::unnamed(&input.path)], user).map(|results| (input, results)));
    let stored = stored.transpose()?;
    let choose = |names: &[String]| {
        let choose =
            |(input, results)| Stored::choose(input, results, given.baseline.as_deref(), names);
        stored.clone().map(choose).transpose()
    };
    // Pausing costs a little, so the new side is measured as the stored one was.
    if let Some(side) =
        choose(&stated_names(&request))?.filter(|_| request.turns == Some(Turns::Auto))
    {
        request.turns = Some(side.turns());
    }
    let prepared = booting::prepare(&request, booting::only(out), target, user, |files| {
        files.check_tests(&request)
    })?;
    let plan = prepared.plan().clone();
    let stored = choose(&plan.common_role().variants)?;
    if let Some(stored) = &stored {
        stored
            .notice()
            .into_iter()
            .for_each(|notice| user.tell(notice));
        prepared
            .experiment()
            .map_or(Ok(()), |experiment| stored.check_guest(experiment))?;
        // It comes first in the results, which makes it the baseline under any name.
        given.baseline.take_if(|asked| stored.is_called(asked));
    }
    check_baseline(&plan, given.baseline.as_deref())?;

    let kept = RunJudging::of(out)?.updated(&given, stored.as_ref().map(Stored::to_keep));
    let mut store = match boot(prepared, out, &kept, target, user)? {
        Booted::Folder(store) => store,
        Booted::HandedOver(jobs) => return Ok(Outcome::HandedOver(jobs)),
        Booted::Nothing => return Ok(Outcome::Nothing),
    };
    let folder = Input::unnamed(out);
    let mut own = load(std::slice::from_ref(&folder), user)?;
    pages::keep_reports(&store, &own, user)?;
    let mut interruption = None;
    if plan.is_exact()
        && plan.profile == Profiling::On
        && let Ok(comparison) = compare::verdicts(&own, &Judging::default())
    {
        // In boots of their own, since even a boot parameter can move a count.
        let rows = comparison.row_ids(|_, _| true);
        interruption = profiling::add_counts(&mut store, &mut own, &rows, context).err();
    }

    let findings = match stored {
        Some(stored) => {
            if let Some(note) = stored.note_on_unselected(&own, &plan) {
                user.tell(Notice::Problem(Problem::notice(note)));
            }
            let (inputs, results) = ([stored.input(), folder], stored.beside(own, &plan));
            Findings::Compared(compare::judged_over(
                &inputs,
                &results,
                &given,
                &kept.options,
                user,
            )?)
        }
        None if plan.variants().len() == 1 => Findings::Alone(Alone {
            compared: compare::judged(&[], &own, &given),
            has_gate: given.fail_on_regression.is_some(),
            results: own,
        }),
        None => {
            let inputs = [folder];
            let kept = judging::of_runs(&inputs, &own)?;
            Findings::Compared(compare::judged_over(&inputs, &own, &given, &kept, user)?)
        }
    };
    Ok(Outcome::Measured {
        findings: findings.into(),
        interruption,
    })
}

/// Under a budget, it goes on with the tests that `judging` leaves open.
pub(crate) fn boot(
    prepared: Prepared,
    out: &Path,
    judging: &RunJudging,
    target: &mut dyn Target,
    user: &dyn User,
) -> Result<Booted, Failure> {
    let (plan, stored) = (prepared.plan().clone(), Stored::kept_in(judging));
    let open_tests = || {
        // More boots will not make the folder readable; reporting will say what is wrong.
        let compared = load_folder(out).and_then(|own| match &stored {
            Some(stored) => compare::verdicts(&stored.beside(own, &plan), &judging.options),
            None => compare::verdicts(&own, &judging.options),
        });
        let open = compared
            .iter()
            .flat_map(|comparison| comparison.open_tests());
        open.map(String::from).collect()
    };
    let comparing = Comparing {
        open_tests: &open_tests,
        operations: stored.as_ref().map(Stored::operations).unwrap_or_default(),
    };
    prepared.boot(target, user, judging.to_json()?, &comparing)
}

/// The names of the variants, as far as they are known before any kernel is opened.
fn stated_names(request: &Request) -> Vec<String> {
    let kernel = request
        .kernels
        .first()
        .and_then(|kernel| kernel.name.clone());
    let name = match (request.cmdlines.first(), request.kernels.len()) {
        (None, _) => kernel,
        (Some(variant), 1) => Some(variant.name.clone()),
        (Some(variant), _) => kernel.map(|kernel| format!("{kernel}/{}", variant.name)),
    };
    name.into_iter().collect()
}

/// A misspelt baseline should not be found out after the last boot.
fn check_baseline(plan: &Plan, baseline: Option<&str>) -> Result<(), Failure> {
    let names = plan.common_role().variants;
    match baseline {
        Some(baseline) if !names.iter().any(|name| name == baseline) => {
            Err(Failure::bad_input(format!(
                "--baseline {baseline} names no variant; they are: {}",
                names.join(", ")
            )))
        }
        _ => Ok(()),
    }
}
