//! `bootbench series` and `bootbench bisect`

use std::path::PathBuf;
use std::thread::available_parallelism;

use bootbench_record::plan::Accel;
use bootbench_report::compare::WarningKind;
use bootbench_report::render::changes_mail;
use bootbench_workflow::changes::{self, Answer, Between, Inquiry};
use bootbench_workflow::targets::{Target, WantedTarget};
use bootbench_workflow::{Context, Exit, Failure};

use crate::building::BuildArgs;
use crate::judging::JudgingArgs;
use crate::options::CmdlineArgs;
use crate::output::{deliver, say, warn};
use crate::run::lava::LavaArgs;
use crate::run::measuring::{MeasuringArgs, SharingArgs};
use crate::{Ended, compare};

const USUAL_TESTS: [&str; 2] = ["kernel.*", "will-it-scale.*"];
/// Each count takes up to two CPUs and 2 GiB.
const MOST_USUAL_JOBS: usize = 4;

#[derive(clap::Args)]
pub struct SeriesArgs {
    /// The commits, as git names them: BASE..TIP. A merge is one change
    #[arg(value_name = "RANGE")]
    range: String,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct BisectArgs {
    /// The older end; with --to-config, the commit to build
    #[arg(value_name = "GOOD")]
    good: String,
    /// The newer end. It may be the faster one
    #[arg(value_name = "BAD", required_unless_present = "to_config")]
    bad: Option<String>,
    /// Find the options behind the difference from --config to this configuration, or to this part of one on top of it
    #[arg(long, value_name = "FILE", conflicts_with = "bad")]
    to_config: Option<PathBuf>,
    /// Stop after this many culprits [default: once the rest is within the threshold]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    culprits: Option<u16>,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
#[command(mut_arg("tests", |tests| tests.help("Globs over test ids, and the presets `all`, `quick` and `server` [default: kernel.*,will-it-scale.*]")))]
#[command(mut_arg("variants", |variant| variant.help("A named command line, whose words every boot gets")))]
#[command(mut_arg("baseline", |baseline| baseline.hide(true)), mut_arg("sort", |sort| sort.hide(true)))]
struct Args {
    /// The folder for the runs and the report. The same command with the same folder resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    cmdlines: CmdlineArgs,
    #[command(flatten)]
    build: BuildArgs,
    #[command(flatten)]
    measuring: MeasuringArgs,
    #[command(flatten)]
    sharing: SharingArgs,
    #[command(flatten)]
    lava: LavaArgs,
    #[command(flatten, next_help_heading = "Report")]
    judging: JudgingArgs,
    /// How to print the report. `mail` is a paragraph for a cover letter
    #[arg(long, value_enum, default_value = "table", help_heading = "Report")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Markdown,
    Csv,
    Json,
    Html,
    Mail,
}

pub fn series(SeriesArgs { range, common }: &SeriesArgs) -> Ended {
    common.execute(true, |inquiry, target, context| {
        changes::series(range, inquiry, target, context)
    })
}

pub fn bisect(args: &BisectArgs) -> Ended {
    let most = args.culprits.map(usize::from);
    let ends = match &args.to_config {
        Some(second) => Between::Configs(&args.good, second),
        None => Between::Commits([&args.good, args.bad.as_deref().unwrap_or_default()]),
    };
    (args.common).execute(false, |inquiry, target, context| {
        changes::bisect(ends, most, inquiry, target, context)
    })
}

impl Args {
    /// `usually_shares` turns sharing on where the kernels are counted.
    fn execute(
        &self,
        usually_shares: bool,
        work: impl FnOnce(Inquiry, &mut dyn Target, Context) -> Result<Option<Answer>, Failure>,
    ) -> Ended {
        let measuring = &self.measuring;
        if measuring.installed.addresses.here || self.lava.print_jobs {
            return Err(Failure::bad_input(
                "this command builds between its boots, so it cannot reboot its own machine or hand jobs over; use --ssh from another machine, or --lava without --print-jobs",
            ));
        }
        let wanted_target = WantedTarget {
            lab: self.lava.wanted(),
            ..measuring.target(Vec::new())?
        };
        let mut request = measuring.describe(self.cmdlines.request(&measuring.tests));
        if !measuring.tests.names_any() {
            request.selection.tests = USUAL_TESTS.map(String::from).into();
        }
        let is_local = wanted_target.machines.addresses.is_empty() && wanted_target.lab.is_none();
        if is_local && !measuring.machine.names_accelerator() {
            request.choose_accelerator(Some(Accel::Icount));
        }
        request.sharing = usually_shares && request.machine.accel == Some(Accel::Icount);
        self.sharing.apply(&mut request);
        let mut target = wanted_target.open(&mut request)?;
        let usual_jobs =
            available_parallelism().map_or(1, |cpus| (cpus.get() / 2).clamp(1, MOST_USUAL_JOBS));
        let inquiry = Inquiry {
            request,
            build: self.build.wanted(),
            out: &self.out,
            judging: self.judging.given(),
            jobs: measuring.machine.jobs.map_or(usual_jobs, usize::from),
        };
        match measuring.in_context(|context| work(inquiry, &mut *target, context))? {
            Some(answer) => print(&answer, self.format),
            None => Ok(Exit::Done),
        }
    }
}

fn print(
    Answer {
        changes,
        next_steps,
        exit,
    }: &Answer,
    format: Format,
) -> Ended {
    let common = match format {
        Format::Table => compare::Format::Table,
        Format::Markdown => compare::Format::Markdown,
        Format::Csv => compare::Format::Csv,
        Format::Json => compare::Format::Json,
        Format::Html => compare::Format::Html,
        Format::Mail => compare::Format::Mail,
    };
    let text = match format {
        Format::Mail => changes_mail(changes),
        _ => common.render(changes, next_steps, None),
    };
    deliver(&text, None)?;
    // Reading the runs has told nothing, since some of them are expected to fail.
    let faults = changes
        .warnings
        .iter()
        .filter(|warning| warning.kind == WarningKind::Fault);
    faults.for_each(|fault| warn(&fault.message));
    compare::tell(&changes.warnings, common);
    if matches!(format, Format::Csv) {
        changes
            .remarks()
            .iter()
            .for_each(|remark| say(format_args!("note: {remark}")));
    }
    (changes.gate.iter()).for_each(|gate| compare::tell_gate(gate, false));
    Ok(*exit)
}
