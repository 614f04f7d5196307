//! Starts the guest of any boot of a plan.

use std::path::Path;
use std::time::Duration;

use bootbench_record::operations::Operations;
use bootbench_record::orders::Orders;
use bootbench_record::plan::Accel;
use bootbench_record::profile::Profiling;
use bootbench_record::record::{Role, Witness};
use bootbench_record::schedule::Slot;
use bootbench_record::selection::{Copies, Selection};
use bootbench_record::sharing::Stage;
use bootbench_record::state::{CPU_MISSING, CPUS_GIVEN, State};
use tempfile::TempPath;

use super::arguments::{arguments, cmdline, cpu_count, for_sharing, seeded};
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
    /// QEMU's working folder.
    pub folder: &'a Path,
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
            let mut written = Files::write(folder, index, &program, &initramfs, dtb)?;
            if plan.sharing {
                written.add_watched(folder, kernel)?;
            }
            files.push(written);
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
        if let Some(refusal) = plugin_refusal.as_ref().filter(|_| plan.sharing) {
            return Err(RunError::Host(format!(
                "--sharing needs a plugin, and this QEMU takes none ({refusal}); Debian's does"
            )));
        }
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
        let variant = seeded(plan, slot.variant.clone(), slot.block);
        let mut cmdline = cmdline(arch, &plan.qemu, &variant);
        cmdline.extend((self.counting.as_ref()).map(|counting| counting.cmdline_suffix(slot)));
        let (files, disk) = self.files_of(slot)?;
        let mut arguments = arguments(arch, &plan.qemu, self.emulated_cpu, &files, &cmdline);
        arguments.extend((self.counting.iter()).flat_map(|counting| counting.arguments(slot)));
        let mut qemu = Process::start(arch, &arguments, self.folder, host_cpus, pausable)?;
        qemu.scratch_disk = disk;
        Ok(qemu)
    }

    /// `operations` are those of the slot's counted programs.
    pub fn start_for_sharing(
        &self,
        slot: &Slot,
        stage: Stage,
        operations: &Operations,
    ) -> Result<(Process, Timeouts), RunError> {
        let (plan, arch) = (&self.experiment.plan, self.experiment.arch);
        let (settings, mut variant) = for_sharing(
            arch,
            plan,
            seeded(plan, slot.variant.clone(), slot.block),
            stage,
        );
        let limit = self.experiment.kernels[variant.kernel].cmdline_limit();
        let longest = variant.clone().with_parameter(Operations::KEY, "");
        let room = limit.saturating_sub(cmdline(arch, &settings, &longest).len());
        let told = operations.within(room);
        if !told.is_empty() {
            variant = variant.with_parameter(Operations::KEY, &told.to_string());
        }
        let (mut files, disk) = self.files_of(slot)?;
        files.kernel = files.watched_kernel.take().unwrap_or(files.kernel);
        let cmdline = cmdline(arch, &settings, &variant);
        let mut arguments = arguments(arch, &settings, self.emulated_cpu, &files, &cmdline);
        let plugin = self.counting.iter();
        arguments.extend(plugin.flat_map(|counting| counting.arguments_for_sharing(slot, stage)));
        let mut qemu = Process::start(arch, &arguments, self.folder, &[], false)?;
        qemu.scratch_disk = disk;
        Ok((
            qemu,
            self.limits.for_boot(&self.orders, &variant, settings.smp),
        ))
    }

    /// With the boot's own scratch disk, if it has one.
    fn files_of(&self, slot: &Slot) -> Result<(Files, Option<TempPath>), RunError> {
        let (mut files, scratch) = (
            self.files[slot.variant.kernel].clone(),
            self.experiment.plan.scratch,
        );
        let disk = scratch.map(|scratch| files.add_scratch(self.folder, slot, scratch));
        Ok((files, disk.transpose()?))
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
