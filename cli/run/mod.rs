//! `bootbench run`: boot under QEMU, then compare.

pub mod booting;
pub mod machine;

use std::path::{Path, PathBuf};

use bootbench_record::folder::{RunFolder, read_plan};
use bootbench_record::plan::{Plan, Shard};
use bootbench_record::selection::Span;
use bootbench_report::listing::{self, Format};
use bootbench_report::read::Input;
use bootbench_report::results::Results;
use bootbench_runner::{Experiment, Store};

use self::machine::MachineArgs;
use crate::collect;
use crate::compare::{self, ReportArgs};
use crate::exit::{Ended, Failure};
use crate::options::{TestArgs, VariantArgs, draft_plan};
use crate::output::{say, warn};

/// What a plan settles, and so cannot be given beside one.
const PLANNED: [&str; 15] = [
    "kernels", "variants", "expect", "tests", "copies", "time", "payloads", "boots", "budget",
    "cpu", "smp", "memory", "machine", "dtb", "scratch",
];

#[derive(clap::Args)]
pub struct Args {
    /// Repeat this plan, instead of making one from the options
    #[arg(value_name = "PLAN.toml", conflicts_with_all = PLANNED, required_unless_present = "kernels")]
    plan: Option<PathBuf>,
    /// The run folder. The same command with the same folder resumes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// After --boots, add boots until every row is decided or this time is spent
    #[arg(long, value_name = "TIME", conflicts_with_all = ["shard", "jobs"])]
    budget: Option<Span>,
    /// Make only the I-th of N shares of the boots; `compare` merges the folders
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    tests: TestArgs,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten, next_help_heading = "Report")]
    report: ReportArgs,
}

pub fn execute(args: &Args) -> Ended {
    let plan = args.plan()?;
    let store = if is_finished_run_of(&plan, &args.out) {
        Store::open(&args.out)?
    } else {
        let planned_guest = plan.guest_hash.clone();
        let experiment = Experiment::open(plan, args.tests.init.as_deref())?;
        if planned_guest.is_some_and(|hash| hash != experiment.guest.hash()) {
            warn(
                "the plan was made with another guest program; to use that one, give --init the bootbench-init of its run folder",
            );
        }
        check_baseline(&experiment.plan, &args.report)?;
        booting::under_qemu(experiment, &args.out, &args.machine, &args.report)?
    };
    let results = collect::load(&[Input {
        name: None,
        path: args.out.clone(),
    }])?;
    keep_reports(&store, &results, compare::html(&results, &args.report))?;
    let alone = store
        .stored_plan()?
        .is_some_and(|plan| plan.variants().len() == 1);
    match alone {
        true => collect::show(&results, Format::Table, None),
        false => compare::report(&results, &args.report, None),
    }
}

impl Args {
    fn plan(&self) -> Result<Plan, Failure> {
        let mut plan = match &self.plan {
            Some(path) => {
                let mut plan = read_plan(path).map_err(Failure::bad_input)?;
                plan.resolve_paths(path.parent().unwrap_or(Path::new("")));
                self.machine.override_accel(&mut plan);
                plan
            }
            None => {
                let mut plan = draft_plan(&self.variants, &self.tests, 0);
                self.machine.complete(&mut plan);
                plan.budget = self.budget;
                plan
            }
        };
        plan.shard = self.shard.or(plan.shard);
        Ok(plan)
    }
}

/// A finished run is reported again even after its kernels are gone.
fn is_finished_run_of(plan: &Plan, out: &Path) -> bool {
    let folder = RunFolder::at(out);
    let same = folder
        .plan()
        .is_ok_and(|stored| stored.is_some_and(|stored| stored.differences(plan).is_empty()));
    same && plan.budget.is_none() && folder.pending(plan).is_empty()
}

/// A misspelt baseline should not be found out after the last boot.
fn check_baseline(plan: &Plan, report: &ReportArgs) -> Result<(), Failure> {
    let names = plan.common_role().variants;
    match &report.baseline {
        Some(baseline) if !names.contains(baseline) => Err(Failure::bad_input(format!(
            "--baseline {baseline} names no variant; they are: {}",
            names.join(", ")
        ))),
        _ => Ok(()),
    }
}

/// Writes `results.csv` and `report.html` into the folder. Results too poor for a page get none:
/// the report on standard output says why.
pub fn keep_reports(
    store: &Store,
    results: &Results,
    html: Result<String, Failure>,
) -> Result<(), Failure> {
    let root = store.folder().root();
    store.put(
        &root.join("results.csv"),
        listing::render(results, Format::Csv).as_bytes(),
    )?;
    if let Ok(html) = html {
        let path = root.join("report.html");
        store.put(&path, html.as_bytes())?;
        say(format_args!("wrote {}", path.display()));
    }
    Ok(())
}
