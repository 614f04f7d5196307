//! `bootbench host`: the same tests on the running system.

use std::path::PathBuf;
use std::time::Duration;

use bootbench_record::plan::{Plan, Target};

use bootbench_runner::{Request, Run, RunError, TimeLimits};

use crate::exit::{Ended, Exit, Failure};
use crate::options::{TestArgs, VariantArgs, check_tests, draft_plan};
use crate::{collect, progress, run};

#[derive(clap::Args)]
pub struct Args {
    /// The run folder. Each call adds one run to it, which counts as a boot
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    tests: TestArgs,
}

pub fn execute(args: &Args) -> Ended {
    let plan = Plan {
        target: Target::Host,
        ..draft_plan(&VariantArgs::default(), &args.tests, 1)
    };
    let request = Request {
        out: &args.out,
        plan_folder: None,
        init: args.tests.init.as_deref(),
        limits: TimeLimits {
            boot: Duration::ZERO,
            results: bootbench_suite::time_limits,
        },
        jobs: 1,
        footprint: None,
        lab: None,
        machines: None,
    };
    let run = Run::open(plan, request, |experiment| {
        let list = experiment.plan.selection.cpu_list.as_ref();
        list.map_or(Ok(()), bootbench_suite::check_usable)?;
        check_tests(&experiment.orders())
    })?;
    let _locked = progress::observed(|observer| {
        run.carry_out(&Vec::new, observer)
            .map_err(|error| match error {
                RunError::Interrupted => Failure::new(
                    Exit::Interrupted,
                    "interrupted; earlier runs in the folder are kept",
                ),
                error => error.into(),
            })
    })?;
    collect::show(&run::load(&args.out)?, collect::Format::Table, None)
}
