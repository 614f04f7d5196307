//! `bootbench run` and `bootbench attribute`

mod installed;
mod lava;
mod machine;

use std::ffi::OsString;
use std::path::PathBuf;

use bootbench_record::plan::Shard;
use bootbench_record::selection::Span;
use bootbench_record::turns::Turns;
use bootbench_results::Input;
use bootbench_workflow::request::{Request, USUAL_SEED};
use bootbench_workflow::run::{Alone, Findings, Outcome, Run, run};
use bootbench_workflow::targets::{self, WantedTarget};
use bootbench_workflow::{Context, Exit, Failure, attribute};

use self::installed::InstalledArgs;
use self::lava::LavaArgs;
use self::machine::MachineArgs;
use crate::compare::{self, Format, ReportArgs};
use crate::options::{ProfileArgs, TestArgs, VariantArgs};
use crate::output::{deliver, say};
use crate::{Ended, collect};

/// What a plan settles, and so cannot be given beside one.
const PLANNED: [&str; 19] = [
    "kernels", "variants", "expect", "tests", "copies", "time", "payloads", "commands", "options",
    "seed", "turns", "profile", "cpu", "smp", "memory", "machine", "dtb", "scratch", "cpu_list",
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
    /// After --boots, add boots until every row is decided, the gate can judge, or this time is spent
    #[arg(long, value_name = "TIME", conflicts_with_all = ["shard", "jobs"])]
    budget: Option<Span>,
    /// Decides the order of boots and turns
    #[arg(long, value_name = "N", default_value_t = USUAL_SEED)]
    seed: u32,
    /// Whether the guests of a block are up together and measure in turns: auto, on or off
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    turns: Turns,
    /// Make only the I-th of N shares of the boots; `compare` merges the folders
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    installed: InstalledArgs,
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
    /// Also find the cache lines that two CPUs would contend for. It implies --accel icount
    #[arg(long, overrides_with = "no_sharing", help_heading = "Machine")]
    sharing: bool,
    /// Leave that out, though a plan asks for it
    #[arg(long, help_heading = "Machine")]
    no_sharing: bool,
    #[command(flatten)]
    lava: LavaArgs,
}

pub fn execute(
    RunArgs {
        common: args,
        against,
        sharing,
        no_sharing,
        lava,
    }: &RunArgs,
) -> Ended {
    let (mut request, against) = (args.request()?, against.as_deref().map(Input::parse));
    if *sharing {
        request.ask_for_sharing();
    }
    request.sharing &= !no_sharing;
    let wanted_target = WantedTarget {
        lab: lava.wanted(),
        ..args.target(against.as_ref())?
    };
    let mut target = wanted_target.open(&mut request)?;
    let wanted = Run {
        request,
        out: &args.out,
        judging: args.report.judging.given(),
        against,
    };
    let outcome = args.in_context(|context| run(wanted, &mut *target, context))?;
    print(outcome, args.report.format)
}

pub fn attribute(args: &Args) -> Ended {
    args.report.format.check_for_attribution()?;
    let (mut request, given) = (args.request()?, args.report.judging.given());
    let mut target = args.target(None)?.open(&mut request)?;
    let outcome = args.in_context(|context| {
        attribute::attribute(request, &args.out, &given, &mut *target, context)
    })?;
    print(outcome, args.report.format)
}

impl Args {
    fn request(&self) -> Result<Request, Failure> {
        let mut request = match &self.plan {
            Some(path) => self.tests.repeating(path)?,
            None => {
                let mut request = self.variants.request(&self.tests);
                self.machine.describe(&mut request);
                (request.seed, request.turns) = (Some(self.seed), Some(self.turns));
                request.profile = self.profile.profiling();
                request
            }
        };
        self.machine.apply(&mut request);
        request.budget = self.budget.or(request.budget);
        request.shard = self.shard.or(request.shard);
        Ok(request)
    }

    fn target(&self, against: Option<&Input>) -> Result<WantedTarget, Failure> {
        let against = against.map(|input| input.path.clone());
        let inputs = [self.plan.clone(), self.tests.init.clone(), against];
        Ok(WantedTarget {
            machines: (self.installed).access(inputs.into_iter().flatten().collect())?,
            tweaks: self.installed.tweaks.settings(),
            lab: None,
            timeout: self.machine.timeout(),
            jobs: self.machine.jobs.into(),
        })
    }

    fn in_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        work(Context {
            user: &self.installed.terminal(),
            profiler: &|jobs| targets::qemu(self.machine.timeout(), jobs),
        })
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
    if alone.has_gate {
        say(
            "error: --fail-on-regression has nothing to compare; add a second variant, or --against",
        );
    }
    Ok(alone.exit())
}
