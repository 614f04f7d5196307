//! What the user asks for, by options or by a plan's file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bootbench_record::expect::Expectation;
use bootbench_record::folder::read_plan;
use bootbench_record::plan::{
    Accel, CaseOption, NamedCmdline, Plan, PlannedCommand, PlannedFile, PlannedKernel, Shard,
    Target,
};
use bootbench_record::profile::Profiling;
use bootbench_record::scratch::Scratch;
use bootbench_record::selection::{Copies, Selection, Span};
use bootbench_record::size::Size;
use bootbench_record::turns::Turns;

use crate::ending::Failure;

pub const USUAL_BOOTS: u32 = 5;
pub const USUAL_SEED: u32 = 1;

/// The fields are a [`Plan`]'s. `None` leaves the choice to bootbench, and a file with a hash must
/// still have that content.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub kernels: Vec<WantedKernel>,
    pub cmdlines: Vec<NamedCmdline>,
    pub expect: Vec<Expectation>,
    pub selection: Selection,
    pub payloads: Vec<PlannedFile>,
    pub commands: Vec<PlannedCommand>,
    pub options: Vec<CaseOption>,
    pub boots: Option<u32>,
    pub budget: Option<Span>,
    pub seed: Option<u32>,
    /// `None` is off.
    pub turns: Option<Turns>,
    pub profile: Profiling,
    pub sharing: bool,
    pub shard: Option<Shard>,
    pub scratch: Option<Scratch>,
    pub tweaks: BTreeMap<String, String>,
    pub machine: Machine,
    /// `--init`
    pub guest: Option<PathBuf>,
    pub plan_file: Option<PlanFile>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WantedKernel {
    /// `None` names it after its release.
    pub name: Option<String>,
    pub path: PathBuf,
    pub hash: Option<String>,
}

/// The virtual machine.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// `None` is KVM if it works, and emulation otherwise.
    pub accel: Option<Accel>,
    pub cpu: Option<String>,
    /// QEMU's machine type.
    pub kind: Option<String>,
    pub dtb: Option<PathBuf>,
    pub smp: Option<u32>,
    /// `None` is the usual size, or more if the selected tests need it.
    pub memory: Option<Size>,
}

/// What a plan's file settles, and no option can.
#[derive(Clone, Debug, Default)]
pub struct PlanFile {
    /// Where it lies, and perhaps its guest program too.
    pub folder: PathBuf,
    /// `None` once an option has chosen another.
    pub target: Option<Target>,
    pub guest_hash: Option<String>,
    /// The hash of each shipped payload.
    pub programs: BTreeMap<String, String>,
    pub first_look: Option<u32>,
    pub group_size: Option<u32>,
}

impl WantedKernel {
    /// The one that an installed machine runs.
    pub fn running() -> Self {
        Self {
            path: PlannedKernel::INSTALLED.into(),
            ..Self::default()
        }
    }
}

impl Request {
    /// To repeat the plan in this file.
    pub fn read(path: &Path) -> Result<Self, Failure> {
        let mut plan = read_plan(path).map_err(Failure::bad_input)?;
        let folder = path.parent().unwrap_or(Path::new(""));
        plan.resolve_paths(folder);
        Ok(Self::of(plan, folder))
    }

    /// To repeat a plan that belongs to `folder`.
    pub(crate) fn of(plan: Plan, folder: &Path) -> Self {
        let kernel = |PlannedKernel { name, path, hash }| WantedKernel {
            name: Some(name),
            path,
            hash,
        };
        Self {
            kernels: plan.kernels.into_iter().map(kernel).collect(),
            cmdlines: plan.cmdlines,
            expect: plan.expect,
            selection: plan.selection,
            payloads: plan.payloads,
            commands: plan.commands,
            options: plan.options,
            boots: Some(plan.boots),
            budget: plan.budget,
            seed: Some(plan.seed),
            turns: plan.turns,
            profile: plan.profile,
            sharing: plan.sharing,
            shard: plan.shard,
            scratch: plan.scratch,
            tweaks: plan.tweaks,
            machine: Machine {
                accel: plan.qemu.accel,
                cpu: plan.qemu.cpu,
                kind: plan.qemu.machine,
                dtb: plan.qemu.dtb,
                smp: Some(plan.qemu.smp),
                memory: Some(plan.qemu.memory),
            },
            guest: None,
            plan_file: Some(PlanFile {
                folder: folder.into(),
                target: Some(plan.target),
                guest_hash: plan.guest_hash,
                programs: plan.programs,
                first_look: plan.first_look,
                group_size: plan.group_size,
            }),
        }
    }

    /// Selects `tests`, or all if there are none. Commands run even if `tests` leaves them all out,
    /// and without `tests` they alone do.
    pub fn select(&mut self, mut tests: Vec<String>, copies: Vec<Copies>, time: Option<Span>) {
        let (usual, asked) = (Selection::default(), Selection::of(tests.clone()));
        let is_asked =
            |command: &PlannedCommand| asked.includes(&format!("command.{}", command.name));
        if !self.commands.is_empty() && !self.commands.iter().any(is_asked) {
            tests.push("command.*".into());
        }
        self.selection.tests = if tests.is_empty() { usual.tests } else { tests };
        (self.selection.copies, self.selection.time) = (copies, time.unwrap_or(usual.time));
    }

    /// Naming an accelerator asks for this machine's QEMU, whatever a plan's file was made for.
    /// `None` leaves the choice to a trial.
    pub fn choose_accelerator(&mut self, accel: Option<Accel>) {
        self.machine.accel = accel;
        self.forget_target();
    }

    /// Sharing is measured beside counts, so it chooses exact mode where no accelerator is named.
    pub fn ask_for_sharing(&mut self) {
        self.sharing = true;
        self.choose_accelerator(self.machine.accel.or(Some(Accel::Icount)));
    }

    /// An option has named the target, so the one in the plan's file no longer counts.
    pub(crate) fn forget_target(&mut self) -> Option<Target> {
        self.plan_file.as_mut()?.target.take()
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.machine.accel == Some(Accel::Icount)
    }

    /// For each variant. An exact boot draws each test several times.
    pub(crate) fn boots(&self) -> u32 {
        let usual = if self.is_exact() { 1 } else { USUAL_BOOTS };
        self.boots.unwrap_or(usual)
    }

    /// The hash of the guest program that made the plan's file.
    pub(crate) fn planned_guest(&self) -> Option<&str> {
        self.plan_file.as_ref()?.guest_hash.as_deref()
    }
}
