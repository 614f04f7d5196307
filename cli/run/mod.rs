//! `bootbench run` and `bootbench attribute`

mod installed;
pub mod lava;
mod machine;
pub mod measuring;

use std::ffi::OsString;
use std::path::PathBuf;

use bootbench_record::plan::Shard;
use bootbench_report::compare::WarningKind;
use bootbench_results::Input;
use bootbench_workflow::request::Request;
use bootbench_workflow::run::{Alone, Findings, Outcome, Run, run};
use bootbench_workflow::targets::WantedTarget;
use bootbench_workflow::{Exit, Failure, attribute};

use self::lava::LavaArgs;
use self::measuring::{MeasuringArgs, SharingArgs};
use crate::building::BuildArgs;
use crate::compare::{self, Format, ReportArgs};
use crate::options::{BillingArgs, VariantArgs};
use crate::output::{deliver, say};
use crate::{Ended, collect};

/// What a plan settles, and so cannot be given beside one.
const PLANNED: [&str; 20] = [
    "kernels", "variants", "expect", "tests", "copies", "time", "payloads", "commands", "options",
    "seed", "turns", "profile", "cpu", "smp", "memory", "machine", "dtb", "scratch", "cpu_list",
    "inside",
];

/// The options of `run` that `attribute` takes too.
#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    /// Repeat this plan, instead of making one from the options
    #[arg(value_name = "PLAN.toml", conflicts_with_all = PLANNED, required_unless_present_any = ["kernels", "ssh", "here"])]
    plan: Option<PathBuf>,
    /// The run folder. The same command with the same folder resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Make only the I-th of N shares of the boots; `compare` merges the folders
    #[arg(long, value_name = "I/N", conflicts_with = "budget")]
    shard: Option<Shard>,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    measuring: MeasuringArgs,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten, next_help_heading = "Report")]
    report: ReportArgs,
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    common: Args,
    /// Compare with stored results, such as a run folder or a CSV file, as the baseline
    #[arg(long, value_name = "[NAME=]RESULTS", help_heading = "Report")]
    against: Option<OsString>,
    #[command(flatten)]
    sharing: SharingArgs,
    #[command(flatten)]
    lava: LavaArgs,
}

#[derive(clap::Args)]
pub struct AttributeArgs {
    #[command(flatten)]
    common: Args,
    #[command(flatten)]
    billing: BillingArgs,
}

pub fn execute(
    RunArgs {
        common: args,
        against,
        sharing,
        lava,
    }: &RunArgs,
) -> Ended {
    let (mut request, against) = (args.request()?, against.as_deref().map(Input::parse));
    sharing.apply(&mut request);
    let wanted_target = WantedTarget {
        lab: lava.wanted(),
        ..args.target(against.as_ref())?
    };
    let mut target = wanted_target.open(&mut request)?;
    let _kept = args.build.build_kernels(&mut request, Some(&*target))?;
    let wanted = Run {
        request,
        out: &args.out,
        judging: args.report.judging.given(),
        against,
    };
    let outcome = args
        .measuring
        .in_context(|context| run(wanted, &mut *target, context))?;
    print(outcome, args.report.format)
}

pub fn attribute(
    AttributeArgs {
        common: args,
        billing,
    }: &AttributeArgs,
) -> Ended {
    args.report.format.check_for_attribution()?;
    let (mut request, given) = (args.request()?, args.report.judging.given());
    let mut target = args.target(None)?.open(&mut request)?;
    let _kept = args.build.build_kernels(&mut request, Some(&*target))?;
    let outcome = args.measuring.in_context(|context| {
        attribute::attribute(
            request,
            &billing.billing(),
            &args.out,
            &given,
            &mut *target,
            context,
        )
    })?;
    print(outcome, args.report.format)
}

impl Args {
    fn request(&self) -> Result<Request, Failure> {
        let measuring = &self.measuring;
        let mut request = match &self.plan {
            Some(path) => measuring.repeating(path)?,
            None => measuring.describe(self.variants.request(&measuring.tests)),
        };
        request.shard = self.shard.or(request.shard);
        Ok(request)
    }

    fn target(&self, against: Option<&Input>) -> Result<WantedTarget, Failure> {
        let against = against.map(|input| input.path.clone());
        (self.measuring).target(self.plan.clone().into_iter().chain(against).collect())
    }
}

fn print(outcome: Outcome, format: Format) -> Ended {
    let (findings, interruption) = match outcome {
        Outcome::Measured {
            findings,
            interruption,
        } => (*findings, interruption),
        Outcome::HandedOver(jobs) => {
            deliver(&jobs.text, None)?;
            let (files, url) = (jobs.files.display(), jobs.files_url);
            say(format_args!(
                "the jobs fetch the files in {files} from {url}"
            ));
            return Ok(Exit::Done);
        }
        Outcome::Nothing => return Ok(Exit::Done),
    };
    let printed = match findings {
        Findings::Compared(compared) => compare::print_unless_alone(compared, format, None),
        Findings::Alone(alone) => print_alone(alone, format),
        Findings::Attributed(attributed) => compare::print_attribution(&attributed, format, None),
        Findings::NothingToAttribute => deliver(
            "No mitigation is active with this kernel, CPU and command line, so there is no cost to share out.\n",
            None,
        )
        .map(|()| Exit::Done),
    };
    interruption.map_or(printed, Err)
}

fn print_alone(alone: Alone, format: Format) -> Ended {
    let listing = match format {
        Format::Csv => collect::Format::Csv,
        Format::Json => collect::Format::Json,
        Format::Table if !alone.has_gate => collect::Format::Table,
        _ => return compare::print(&alone.compared?, format, None),
    };
    collect::show(&alone.results, listing, None)?;
    // The table says it itself.
    if let Some(compared) = alone
        .compared
        .as_ref()
        .ok()
        .filter(|_| format != Format::Table)
    {
        let mut warnings = compared.comparison.warnings.clone();
        warnings.retain(|warning| warning.kind == WarningKind::UnknownParameter);
        compare::tell(&warnings, format);
    }
    if alone.has_gate {
        say(
            "error: --fail-on-regression has nothing to compare; add a second variant, or --against",
        );
    }
    Ok(alone.exit())
}
