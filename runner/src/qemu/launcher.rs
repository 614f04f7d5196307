//! Starts the guest of any boot of a plan.

use std::path::Path;
use std::time::Duration;

use bootbench_record::orders::Orders;
use bootbench_record::plan::Accel;
use bootbench_record::profile::Profiling;
use bootbench_record::record::{Role, Witness};
use bootbench_record::schedule::Slot;
use bootbench_record::selection::{Copies, Selection};
use bootbench_record::state::{CPU_MISSING, CPUS_GIVEN, State};

use super::arguments::{arguments, cmdline, cpu_count, seeded};
use super::counting::Counting;
use super::files::{self, Files};
use super::process::Process;
use super::program;
use crate::boot_log::this_machine;
use crate::error::RunError;
use crate::experiment::Experiment;
use crate::timeouts::{TimeLimits, Timeouts};

/// How fast an emulated kernel unpacks an initramfs, at worst.
const UNPACKED_BYTES_PER_SECOND: u64 = 4 << 20;

pub struct Launcher<'a> {
    pub experiment: &'a Experiment,
    folder: &'a Path,
    orders: Orders,
    pub limits: TimeLimits,
    /// For each of the plan's kernels.
    files: Vec<Files>,
    emulator: String,
    emulated_cpu: &'static str,
    pub counting: Option<Counting<'a>>,
    /// What QEMU said against the plugin, until the user has been told.
    pub plugin_refusal: Option<String>,
}

impl<'a> Launcher<'a> {
    /// Writes the files that QEMU will load. The plan's accelerator must have been chosen.
    pub fn new(
        experiment: &'a Experiment,
        folder: &'a Path,
        mut limits: TimeLimits,
    ) -> Result<Self, RunError> {
        let (plan, orders) = (&experiment.plan, orders(experiment));
        let common = experiment.initramfs(orders.clone())?;
        limits.boot += Duration::from_secs(common.unpacked_size() / UNPACKED_BYTES_PER_SECOND);
        let mut files = Vec::new();
        for (index, kernel) in experiment.kernels.iter().enumerate() {
            let mut initramfs = common.clone();
            if plan.scratch.is_some() {
                initramfs.add_modules(&files::scratch_modules(kernel, &plan.kernels[index].name)?);
            }
            let dtb = experiment.device_tree(kernel)?;
            let program = files::program(kernel, plan);
            files.push(Files::write(folder, index, &program, &initramfs, dtb)?);
        }
        let mut emulator = program::version(experiment.arch)?;
        let interface = program::plugin_interface(&emulator);
        if plan.scratch.is_some() && !plan.is_exact() {
            let is_uncached = files::can_bypass_cache(&folder.join(&files[0].kernel));
            files
                .iter_mut()
                .for_each(|files| files.is_uncached = is_uncached);
            // Reports show this, and warn where two sides differ in it.
            emulator += match is_uncached {
                true => ", scratch disk uncached",
                false => ", scratch disk in the host's memory",
            };
        }
        let counting = plan
            .is_exact()
            .then(|| Counting::prepare(experiment, folder, interface));
        let mut counting = counting.transpose()?;
        // Profiles are nothing without the plugin, so their boots fail with QEMU's own words.
        let plugin_refusal = (counting
            .as_mut()
            .and_then(|own| own.agree_on_interface().err()))
        .filter(|_| !plan.is_counted());
        Ok(Self {
            experiment,
            folder,
            orders,
            limits,
            files,
            emulator,
            emulated_cpu: experiment.guest.emulated_cpu(experiment.arch),
            counting: counting.filter(|_| plugin_refusal.is_none()),
            plugin_refusal,
        })
    }

    /// With no `host_cpus`, the guest may run on any.
    pub fn start(
        &self,
        slot: &Slot,
        host_cpus: &[usize],
        pausable: bool,
    ) -> Result<Process, RunError> {
        let (plan, arch) = (&self.experiment.plan, self.experiment.arch);
        let mut files = self.files[slot.variant.kernel].clone();
        let disk = (plan.scratch).map(|scratch| files.add_scratch(self.folder, slot, scratch));
        let disk = disk.transpose()?;
        let mut cmdline = cmdline(
            arch,
            &plan.qemu,
            &seeded(plan, slot.variant.clone(), slot.block),
        );
        cmdline.extend(
            self.counting
                .as_ref()
                .map(|counting| counting.cmdline_suffix(slot)),
        );
        let mut arguments = arguments(arch, &plan.qemu, self.emulated_cpu, &files, &cmdline);
        arguments.extend(
            self.counting
                .iter()
                .flat_map(|counting| counting.arguments(slot)),
        );
        let mut qemu = Process::start(arch, &arguments, self.folder, host_cpus, pausable)?;
        qemu.scratch_disk = disk;
        Ok(qemu)
    }

    pub fn start_for_turns(&self, slot: &Slot) -> Result<Process, RunError> {
        let mut slot = slot.clone();
        slot.variant = slot.variant.with_parameter("turns", "on");
        self.start(&slot, &[], true)
    }

    pub fn timeouts(&self, slot: &Slot) -> Timeouts {
        (self.limits).for_boot(&self.orders, &slot.variant, self.experiment.plan.qemu.smp)
    }

    pub fn uses_kvm(&self) -> bool {
        self.experiment.plan.qemu.accel == Some(Accel::Kvm)
    }

    pub fn witness(&self, slot: &Slot, missing_cpu_features: &[String]) -> Witness {
        let plan = &self.experiment.plan;
        let mut state = State::new();
        if plan.qemu.smp > 1 {
            state.insert(
                CPUS_GIVEN.into(),
                cpu_count(self.experiment.arch, &plan.qemu).to_string(),
            );
        }
        if !missing_cpu_features.is_empty() {
            state.insert(CPU_MISSING.into(), missing_cpu_features.join(" "));
        }
        Witness {
            state,
            role: plan.role(slot),
            machine: Some(this_machine(plan.shard.is_some())),
            accel: plan.qemu.accel,
            emulator: Some(self.emulator.clone()),
            ..Witness::default()
        }
    }
}

fn orders(experiment: &Experiment) -> Orders {
    let (plan, mut orders) = (&experiment.plan, experiment.orders());
    // Counted here, since a command line can hide CPUs even from the guest's count of those present.
    let counts = orders.selection.copy_counts(plan.qemu.smp);
    orders.selection.copies = counts.into_iter().map(Copies::Count).collect();
    orders.scratch_disk = plan.scratch.is_some();
    if plan.is_exact() {
        // Every byte of the initramfs can move a count, so it holds only what has to be there.
        orders.exact = true;
        orders.role = Role::default();
        orders.selection.time = Selection::default().time;
        orders.profile = Profiling::Off;
    }
    orders
}
