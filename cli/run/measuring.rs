//! The options that say what to measure and where, whichever command supplies the kernels.

use std::path::{Path, PathBuf};

use bootbench_record::selection::Span;
use bootbench_record::turns::Turns;
use bootbench_workflow::request::{Request, USUAL_SEED};
use bootbench_workflow::targets::{self, WantedTarget};
use bootbench_workflow::{Context, Failure};

use super::installed::InstalledArgs;
use super::machine::MachineArgs;
use crate::options::{ProfileArgs, TestArgs};

#[derive(clap::Args)]
pub struct MeasuringArgs {
    #[command(flatten)]
    pub tests: TestArgs,
    #[command(flatten)]
    profile: ProfileArgs,
    /// After --boots, add boots until every row is decided, the gate can judge, or this time is spent
    #[arg(
        long,
        value_name = "TIME",
        conflicts_with = "jobs",
        help_heading = "Machine"
    )]
    budget: Option<Span>,
    /// Decides the order of boots and turns
    #[arg(long, value_name = "N", default_value_t = USUAL_SEED, help_heading = "Machine")]
    seed: u32,
    /// Whether the guests of a block are up together and measure in turns: auto, on or off
    #[arg(
        long,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Machine"
    )]
    turns: Turns,
    #[command(flatten)]
    pub machine: MachineArgs,
    #[command(flatten)]
    pub installed: InstalledArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Machine")]
pub struct SharingArgs {
    /// Also find the cache lines that two CPUs would contend for. It implies --accel icount
    #[arg(long, overrides_with = "no_sharing")]
    sharing: bool,
    /// Leave that out, though a plan asks for it, or a counted series has it by default
    #[arg(long)]
    no_sharing: bool,
}

impl SharingArgs {
    pub fn apply(&self, request: &mut Request) {
        if self.sharing {
            request.ask_for_sharing();
        }
        request.sharing &= !self.no_sharing;
    }
}

impl MeasuringArgs {
    /// `request` has the variants and the tests.
    pub fn describe(&self, mut request: Request) -> Request {
        self.machine.describe(&mut request);
        (request.seed, request.turns) = (Some(self.seed), Some(self.turns));
        request.profile = self.profile.profiling();
        self.apply(request)
    }

    pub fn repeating(&self, plan: &Path) -> Result<Request, Failure> {
        Ok(self.apply(self.tests.repeating(plan)?))
    }

    /// The options that may also be given beside a plan's file.
    fn apply(&self, mut request: Request) -> Request {
        self.machine.apply(&mut request);
        request.budget = self.budget.or(request.budget);
        request
    }

    /// `inputs` are the files that the command reads beside those of its plan.
    pub fn target(&self, mut inputs: Vec<PathBuf>) -> Result<WantedTarget, Failure> {
        inputs.extend(self.tests.init.clone());
        Ok(WantedTarget {
            machines: self.installed.access(inputs)?,
            tweaks: self.installed.tweaks.settings(),
            lab: None,
            timeout: self.machine.timeout(),
            jobs: self.machine.jobs.map_or(1, usize::from),
        })
    }

    pub fn in_context<T>(&self, work: impl FnOnce(Context) -> T) -> T {
        work(Context {
            user: &self.installed.terminal(),
            profiler: &|jobs| targets::qemu(self.machine.timeout(), jobs),
        })
    }
}
