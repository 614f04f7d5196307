//! `bootbench attribute`: what each mitigation costs.

mod probe;
mod switches;

use std::path::Path;

use bootbench_image::Kernel;
use bootbench_record::plan::NamedCmdline;
use bootbench_record::processor::Processor;
use bootbench_results::Input;
use bootbench_runner::Target;

use crate::booting::{self, Booted};
use crate::ending::Failure;
use crate::inputs::load;
use crate::judging::{Judging, RunJudging};
use crate::notice::Notice;
use crate::request::Request;
use crate::run::{self, Findings, Outcome};
use crate::user::Context;
use crate::{compare, pages, profiling};

/// A plan's file has its variants already. Otherwise a first boot shows which mitigations are active.
pub fn attribute(
    mut request: Request,
    out: &Path,
    given: &Judging,
    target: &mut dyn Target,
    context: Context,
) -> Result<Outcome, Failure> {
    if given.baseline.is_some() || given.fail_on_regression.is_some() {
        return Err(Failure::bad_input(
            "an attribution has no --baseline and no --fail-on-regression; for those, give its results to `bootbench compare`",
        ));
    }
    let user = context.user;
    let measured = |findings: Findings, interruption| Outcome::Measured {
        findings: findings.into(),
        interruption,
    };
    if request.plan_file.is_none() {
        let common = common_cmdline(&request)?;
        let Some(state) = probe::state(&mut request, &common, out, target, user)? else {
            return Ok(Outcome::Nothing);
        };
        if !switches::any_active(&state) {
            return Ok(measured(Findings::NothingToAttribute, None));
        }
        request.cmdlines = switches::variants(Processor::of(&state), Some(&state), &common);
        let names = request.cmdlines.iter().map(|variant| variant.name.clone());
        user.tell(Notice::Variants(names.collect()));
    }
    let prepared = booting::prepare(&request, booting::only(out), target, user, |files| {
        files.check_tests(&request)
    })?;
    let kept = RunJudging {
        attribution: true,
        ..RunJudging::of(out)?.updated(given, None)
    };
    let Booted::Folder(mut store) = run::boot(prepared, out, &kept, target, user)? else {
        return Ok(Outcome::Nothing);
    };
    let mut results = load(&[Input::unnamed(out)], user)?;
    pages::keep_reports(&store, &results, user)?;
    let judging = compare::over(given, &kept.options.for_any_comparison(), user);
    let rows = compare::attributed(&results, &judging)?
        .attribution
        .billed_rows();
    let interruption = profiling::add_counts(&mut store, &mut results, &rows, context).err();
    let findings = Findings::Attributed(compare::attributed(&results, &judging)?);
    Ok(measured(findings, interruption))
}

/// The variants for a machine that cannot be looked at first.
pub(crate) fn every_switch(request: &Request) -> Result<Vec<NamedCmdline>, Failure> {
    let common = common_cmdline(request)?;
    let kernel = Kernel::open(&request.kernels[0].path).map_err(Failure::bad_input)?;
    Ok(switches::variants(
        Some(kernel.arch().processor),
        None,
        &common,
    ))
}

/// The words that every derived variant starts with.
fn common_cmdline(request: &Request) -> Result<String, Failure> {
    match (request.kernels.len(), request.cmdlines.as_slice()) {
        (1, []) => Ok(String::new()),
        (1, [only]) => Ok(only.cmdline.clone()),
        _ => Err(Failure::bad_input(
            "attribution takes one --kernel, and at most one --variant, whose command line all boots share",
        )),
    }
}
