//! `bootbench run`: boot under QEMU, then compare.

mod against;
pub mod booting;
mod lava;
mod machine;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bootbench_record::folder::{Report, RunFolder, read_plan};
use bootbench_record::plan::{Plan, Shard};
use bootbench_record::selection::Span;
use bootbench_report::listing;
use bootbench_report::read::{Input, read};
use bootbench_report::results::Results;
use bootbench_runner::{Experiment, Store};

use self::against::Stored;
use self::lava::LavaArgs;
use self::machine::MachineArgs;
use crate::collect;
use crate::compare::{self, Format, ReportArgs};
use crate::exit::{Ended, Exit, Failure};
use crate::options::{TestArgs, VariantArgs, draft_plan};
use crate::output::{say, warn};

/// What a plan settles, and so cannot be given beside one.
const PLANNED: [&str; 15] = [
    "kernels", "variants", "expect", "tests", "copies", "time", "payloads", "boots", "budget",
    "cpu", "smp", "memory", "machine", "dtb", "scratch",
];

/// The options of `run` that `attribute` takes too.
#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    /// Repeat this plan, instead of making one from the options
    #[arg(value_name = "PLAN.toml", conflicts_with_all = PLANNED, required_unless_present = "kernels")]
    pub plan: Option<PathBuf>,
    /// The run folder. The same command with the same folder resumes
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// After --boots, add boots until every row is decided or this time is spent
    #[arg(long, value_name = "TIME", conflicts_with_all = ["shard", "jobs"])]
    budget: Option<Span>,
    /// Make only the I-th of N shares of the boots; `compare` merges the folders
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    variants: VariantArgs,
    #[command(flatten)]
    pub tests: TestArgs,
    #[command(flatten)]
    pub machine: MachineArgs,
    #[command(flatten, next_help_heading = "Report")]
    pub report: ReportArgs,
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    common: Args,
    /// Compare with stored results, such as a run folder or a CSV file, as the baseline
    #[arg(
        long,
        value_name = "[NAME=]RESULTS",
        help_heading = "Report",
        conflicts_with = "budget"
    )]
    against: Option<OsString>,
    #[command(flatten)]
    lava: LavaArgs,
}

pub fn execute(
    RunArgs {
        common: mut args,
        against,
        lava,
    }: RunArgs,
) -> Ended {
    let plan = args.plan()?;
    let stored =
        against.map(|argument| Stored::read(&argument, args.report.baseline.as_deref(), &plan));
    let stored = stored.transpose()?;
    if let Some(stored) = &stored {
        // It comes first in the results, which makes it the baseline under any name.
        args.report
            .baseline
            .take_if(|asked| asked == stored.name() || stored.was_called(asked));
    }
    let store = match lava.lab()? {
        None => args.boot(plan)?,
        Some(lab) => match lava.boot(&lab, plan, &args)? {
            Some(store) => store,
            None => return Ok(Exit::Done),
        },
    };
    let own = load(&args.out)?;
    let with_stored = stored.map(|stored| stored.beside(own.clone()));
    let results = with_stored.as_ref().unwrap_or(&own);
    keep_reports(&store, &own, compare::html(results, &args.report))?;

    let alone = with_stored.is_none()
        && store
            .stored_plan()?
            .is_some_and(|plan| plan.variants().len() == 1);
    match alone {
        true => show_alone(results, &args.report),
        false => compare::report(results, &args.report, None),
    }
}

/// One variant has nothing to be compared with, so a gate cannot pass it.
fn show_alone(results: &Results, report: &ReportArgs) -> Ended {
    let format = match report.format {
        Format::Csv => listing::Format::Csv,
        Format::Json => listing::Format::Json,
        Format::Table if report.fail_on_regression.is_none() => listing::Format::Table,
        _ => return compare::report_alone(results, report),
    };
    let exit = collect::show(results, format, None)?;
    if report.fail_on_regression.is_none() {
        return Ok(exit);
    }
    say("error: --fail-on-regression has nothing to compare; add a second variant, or --against");
    Ok(exit.max(Exit::Unjudged))
}

impl Args {
    pub fn plan(&self) -> Result<Plan, Failure> {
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

    /// Makes the boots that the folder still lacks, and returns it, locked.
    pub fn boot(&self, plan: Plan) -> Result<Store, Failure> {
        if is_finished_run_of(&plan, &self.out) {
            return Ok(Store::open(&self.out)?);
        }
        let experiment = self.open(Plan {
            device_type: None,
            ..plan
        })?;
        let decided = || {
            let results = read(&[unnamed(&self.out)], &bootbench_suite::catalogue());
            // If the folder cannot be read, more boots will not help; reporting will say why.
            results.map_or(true, |results| compare::all_decided(&results, &self.report))
        };
        booting::under_qemu(experiment, &self.out, &self.machine, &decided)
    }

    /// A run that is resumed or repeated keeps its guest program, also after an upgrade.
    pub fn guest(&self) -> Option<PathBuf> {
        let kept_beside = |plan: &Path| {
            let hash = read_plan(plan).ok()?.guest_hash?;
            RunFolder::at(plan.parent()?).kept_guest(&hash)
        };
        (self.tests.init.clone())
            .or_else(|| kept_beside(&RunFolder::at(&self.out).plan_path()))
            .or_else(|| kept_beside(self.plan.as_ref()?))
    }

    fn open(&self, plan: Plan) -> Result<Experiment, Failure> {
        let planned_guest = plan.guest_hash.clone();
        let experiment = booting::open(plan, self.guest().as_deref())?;
        if planned_guest.is_some_and(|hash| hash != experiment.guest.hash()) {
            warn(
                "the plan was made with another guest program; to use that one, give --init the bootbench-init of its run folder",
            );
        }
        check_baseline(&experiment.plan, self.report.baseline.as_deref())?;
        Ok(experiment)
    }
}

fn unnamed(path: &Path) -> Input {
    Input {
        name: None,
        path: path.into(),
    }
}

pub fn load(folder: &Path) -> Result<Results, Failure> {
    collect::load(&[unnamed(folder)])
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

/// Writes `results.csv` and `report.html` into the folder. Results too poor for a page get none:
/// the report on standard output says why.
pub fn keep_reports(
    store: &Store,
    results: &Results,
    html: Result<String, Failure>,
) -> Result<(), Failure> {
    store.put_report(Report::CSV, &listing::render(results, listing::Format::Csv))?;
    if let Ok(html) = html {
        let path = store.put_report(Report::HTML, &html)?;
        say(format_args!("wrote {}", path.display()));
    }
    Ok(())
}
