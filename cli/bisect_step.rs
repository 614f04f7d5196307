//! `bootbench bisect-step`, which `scripts/bisect.sh` calls.

use std::env;
use std::path::PathBuf;

use bootbench_report::render::Report;
use bootbench_workflow::bisect_step::{Step, step};
use bootbench_workflow::judging::percentage;
use bootbench_workflow::targets::WantedTarget;
use clap::Parser;

use crate::options::CmdlineArgs;
use crate::output::{self, deliver};
use crate::run::lava::LavaArgs;
use crate::run::measuring::{MeasuringArgs, SharingArgs};
use crate::{Ended, compare};

#[derive(clap::Args)]
pub struct Args {
    /// The known good kernel; keep it where the build cannot overwrite it
    #[arg(long, value_name = "FILE")]
    good: PathBuf,
    /// Builds the kernel of the commit at hand, in this folder
    #[arg(long, value_name = "COMMAND")]
    build: String,
    /// The test to judge by
    #[arg(long, value_name = "ID")]
    test: String,
    /// What the build makes
    #[arg(long, value_name = "PATH", default_value = ".")]
    kernel: PathBuf,
    /// The smallest loss that is bad, in percent
    #[arg(long, value_name = "PCT", value_parser = percentage, default_value = "2")]
    threshold: f64,
    /// Keeps each step's run [default: in the repository's .git folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Options of `run`, such as --accel icount, --boots 10 or one --variant
    #[arg(last = true, value_name = "RUN-OPTION")]
    more: Vec<String>,
}

#[derive(Parser)]
#[command(
    name = "bootbench bisect-step ... --",
    no_binary_name = true,
    args_override_self = true
)]
struct RunOptions {
    #[command(flatten)]
    cmdlines: CmdlineArgs,
    #[command(flatten)]
    measuring: MeasuringArgs,
    #[command(flatten)]
    sharing: SharingArgs,
    #[command(flatten)]
    lava: LavaArgs,
    /// A step has its own threshold, gate and format.
    #[command(flatten)]
    _report: compare::ReportArgs,
}

pub fn execute(args: &Args) -> Ended {
    let words = ["--tests", &args.test]
        .into_iter()
        .chain(args.more.iter().map(String::as_str));
    let options = RunOptions::try_parse_from(words).unwrap_or_else(|error| output::usage(&error));
    let measuring = &options.measuring;
    let mut request = measuring.describe(options.cmdlines.request(&measuring.tests));
    options.sharing.apply(&mut request);
    let wanted_target = WantedTarget {
        lab: options.lava.wanted(),
        ..measuring.target(Vec::new())?
    };
    let mut target = wanted_target.open(&mut request)?;
    let wanted = Step {
        request,
        good: args.good.clone(),
        command: args.build.clone(),
        kernel: args.kernel.clone(),
        threshold: args.threshold,
        out: args.out.clone(),
        arguments: format!("{:?}", Vec::from_iter(env::args_os().skip(1))),
    };
    let (exit, compared) = measuring.in_context(|context| step(wanted, &mut *target, context))?;
    if let Some(compared) = compared {
        deliver(&compared.comparison.csv(), None)?;
        compare::tell(&compared.comparison.warnings, compare::Format::Csv);
    }
    Ok(exit)
}
