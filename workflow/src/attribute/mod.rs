//! `bootbench attribute`: what each mitigation, or each switch of hardening, costs.

mod hardening;
mod mitigations;
mod probe;
mod variants;

use std::collections::HashSet;
use std::path::Path;

use bootbench_image::Kernel;
use bootbench_record::plan::NamedCmdline;
use bootbench_record::processor::Processor;
use bootbench_report::attribution::{MOST_SWITCHES, Subject};
use bootbench_results::Input;
use bootbench_runner::Target;

use self::probe::Probe;
use self::variants::Switches;
use crate::booting::{self, Booted};
use crate::ending::Failure;
use crate::inputs::load;
use crate::judging::{Judging, RunJudging};
use crate::notice::Notice;
use crate::request::Request;
use crate::run::{self, Findings, Outcome};
use crate::user::Context;
use crate::{compare, pages, profiling};

/// `--of`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Of {
    Mitigations,
    Hardening,
}

/// What is to be billed.
#[derive(Clone, Debug, Default)]
pub struct Billing {
    /// `None` is the mitigations, unless the user has switches of their own.
    pub of: Option<Of>,
    /// `--switch`
    pub own: Vec<NamedCmdline>,
}

impl Billing {
    fn ours(&self) -> Option<Of> {
        self.of.or(self.own.is_empty().then_some(Of::Mitigations))
    }

    /// The most switches that a probe can lead to.
    fn most(&self) -> usize {
        let ours = self.ours().map_or(0, |of| match of {
            Of::Mitigations => mitigations::MOST,
            Of::Hardening => hardening::MOST,
        });
        ours + self.own.len()
    }

    fn check(&self) -> Result<(), Failure> {
        if self.most() > MOST_SWITCHES {
            return Err(Failure::bad_input(format!(
                "an attribution takes at most {MOST_SWITCHES} switches, those of --of included; split it"
            )));
        }
        let mut names = HashSet::new();
        for NamedCmdline { name, cmdline } in &self.own {
            let fault = match cmdline.is_empty() {
                true => {
                    "has no words; give those that turn it off, as in thp:transparent_hugepage=never"
                }
                false if !names.insert(name) => "is given twice; rename one",
                false => continue,
            };
            return Err(Failure::bad_input(format!("--switch {name} {fault}")));
        }
        Ok(())
    }

    fn variants(&self, mut ours: Switches, common: &str) -> Vec<NamedCmdline> {
        self.own.iter().for_each(|own| ours.add_own(own));
        ours.variants(common)
    }
}

/// A plan's file has its variants already. Otherwise a first boot shows which switches are on.
pub fn attribute(
    mut request: Request,
    billing: &Billing,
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
        billing.check()?;
        let mut switches = Switches::default();
        if let Some(of) = billing.ours() {
            let probe = Probe {
                cmdline: match of {
                    Of::Mitigations => common.clone(),
                    Of::Hardening => hardening::to_probe().default_cmdline(&common),
                },
                most_switches: billing.most(),
            };
            let Some(state) = probe.state(&mut request, out, target, user)? else {
                return Ok(Outcome::Nothing);
            };
            switches = match of {
                Of::Hardening => hardening::found_in(&state),
                Of::Mitigations if mitigations::any_active(&state) || !billing.own.is_empty() => {
                    mitigations::switches(Processor::of(&state), Some(&state))
                }
                Of::Mitigations => return Ok(measured(Findings::NothingToAttribute, None)),
            };
        }
        request.cmdlines = billing.variants(switches, &common);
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
    let inputs = [Input::unnamed(out)];
    let mut results = load(&inputs, user)?;
    pages::keep_reports(&store, &results, user)?;
    let judging = compare::over(given, &kept.options.for_any_comparison(), user);
    let mut attributed = compare::attributed(&inputs, &results, &judging)?;
    let mut interruption = None;
    // A price list has no place for profiles, and counting its many variants again would double its time.
    if attributed.attribution.of == Subject::Mitigations {
        let rows = attributed.attribution.billed_rows();
        interruption = profiling::add_counts(&mut store, &mut results, &rows, context).err();
        attributed = compare::attributed(&inputs, &results, &judging)?;
    }
    Ok(measured(Findings::Attributed(attributed), interruption))
}

/// The variants for a machine that cannot be looked at first.
pub(crate) fn every_switch(
    request: &Request,
    billing: &Billing,
) -> Result<Vec<NamedCmdline>, Failure> {
    let common = common_cmdline(request)?;
    billing.check()?;
    let kernel = Kernel::open(&request.kernels[0].path).map_err(Failure::bad_input)?;
    let ours = billing.ours().map(|of| match of {
        Of::Mitigations => mitigations::switches(Some(kernel.arch().processor), None),
        Of::Hardening => hardening::unprobed(kernel.config_text(), request.selection.inside),
    });
    Ok(billing.variants(ours.unwrap_or_default(), &common))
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
