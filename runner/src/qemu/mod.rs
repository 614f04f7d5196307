//! Boots under QEMU.

mod accel;
mod arguments;
mod checks;
mod monitor;
mod process;
mod scratch;
mod together;
mod watch;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use bootbench_record::orders::Orders;
use bootbench_record::plan::Accel;
use bootbench_record::record::{Role, Witness};
use bootbench_record::schedule::Slot;
use bootbench_record::selection::{Copies, Selection};

pub use accel::choose_accel;
pub use checks::check as check_for_qemu;

use self::arguments::{Files, arguments, cmdline};
use self::process::Process;
use crate::boots::lock;
use crate::listening::Listening;
use crate::store::Draft;
use crate::{Booter, Experiment, Observer, Patience, RunError, Store, machine};

/// How fast an emulated kernel unpacks an initramfs, at worst.
const UNPACKED_BYTES_PER_SECOND: u64 = 4 << 20;

pub struct QemuBooter<'a> {
    experiment: &'a Experiment,
    store: &'a Store,
    patience: Patience,
    folder: PathBuf,
    /// For each of the plan's kernels.
    files: Vec<Files>,
    emulator: String,
    /// Guests that were started ahead of their turn, by position.
    paused: Mutex<HashMap<u32, Process>>,
}

impl<'a> QemuBooter<'a> {
    /// Lays out the files that QEMU will load. The plan's accelerator must have been chosen.
    pub fn prepare(
        experiment: &'a Experiment,
        store: &'a Store,
        mut patience: Patience,
    ) -> Result<Self, RunError> {
        let folder = store.work_folder().to_owned();
        let common = experiment.initramfs(experiment.qemu_orders())?;
        patience.boot += Duration::from_secs(common.unpacked_size() / UNPACKED_BYTES_PER_SECOND);
        let mut files = Vec::new();
        for (index, (kernel, planned)) in experiment
            .kernels
            .iter()
            .zip(&experiment.plan.kernels)
            .enumerate()
        {
            let mut initramfs = common.clone();
            if experiment.plan.scratch.is_some() {
                initramfs.add_modules(&scratch::modules(kernel, &planned.name)?);
            }
            let initramfs = initramfs.to_plain_bytes().map_err(RunError::bad_input)?;
            let dtb = experiment.device_tree(kernel)?;
            files.push(Files {
                kernel: write(&folder, &format!("kernel{index}"), kernel.image())?,
                initramfs: write(&folder, &format!("initramfs{index}"), &initramfs)?,
                dtb: dtb
                    .map(|bytes| write(&folder, &format!("dtb{index}"), &bytes))
                    .transpose()?,
                scratch: None,
            });
        }
        let emulator = process::version(experiment.arch())?;
        Ok(Self {
            experiment,
            store,
            patience,
            folder,
            files,
            emulator,
            paused: Mutex::default(),
        })
    }

    /// The slot's guest, running. If it has yet to start, some of the `upcoming` start beside it.
    fn guest_for(
        &self,
        slot: &Slot,
        upcoming: &[Slot],
        observer: Observer,
    ) -> Result<Process, RunError> {
        let arch = self.experiment.arch();
        let waits = |slot: &Slot| lock(&self.paused).contains_key(&slot.position);
        let slots: Vec<_> = (std::iter::once(slot).chain(upcoming))
            .take(together::how_many(&self.experiment.plan.qemu))
            .take_while(|slot| !waits(slot))
            .collect();
        if slots.len() > 1 {
            let mut guests = Vec::new();
            for slot in slots {
                let qemu = Process::start_pausable(arch, &self.lay_out(slot)?, &self.folder)?;
                guests.push((slot.position, qemu));
            }
            let paused = together::pause_once_started(guests, self.patience.boot, observer)?;
            lock(&self.paused).extend(paused);
        }
        let paused = lock(&self.paused).remove(&slot.position);
        match paused.and_then(|qemu| together::resumed(qemu, observer)) {
            Some(qemu) => Ok(qemu),
            None => Process::start(arch, &self.lay_out(slot)?, &self.folder),
        }
    }

    /// Makes the boot's own files, and returns QEMU's arguments.
    fn lay_out(&self, slot: &Slot) -> Result<Vec<String>, RunError> {
        let (plan, arch) = (&self.experiment.plan, self.experiment.arch());
        let mut files = self.files[slot.variant.kernel].clone();
        if let Some(scratch) = plan.scratch {
            let name = files.scratch.insert(scratch_name(slot));
            scratch::make_disk(&self.folder.join(name), scratch)?;
        }
        let cmdline = cmdline(arch, &plan.qemu, &slot.variant);
        Ok(arguments(arch, &plan.qemu, &files, &cmdline))
    }
}

impl Booter for QemuBooter<'_> {
    fn boot(&self, slot: &Slot, upcoming: &[Slot], observer: Observer) -> Result<String, RunError> {
        let plan = &self.experiment.plan;
        let began = Instant::now();
        let mut log = Draft::begin(&self.store.folder().log_path(slot))?;
        let qemu = self.guest_for(slot, upcoming, observer)?;
        let mut heard = Listening::default();
        let mut failure = watch::watch(qemu, &mut heard, &mut log, &self.patience, observer)?;
        if plan.scratch.is_some() {
            let disk = self.folder.join(scratch_name(slot));
            fs::remove_file(&disk).map_err(RunError::writing(&disk))?;
        }
        if let Some(failure) = failure
            .as_mut()
            .filter(|_| heard.records == 0 && plan.qemu.accel == Some(Accel::Kvm))
        {
            failure.push_str("; KVM itself hangs on some hosts, so try --accel tcg");
        }
        log.publish_log(Witness {
            role: plan.role(slot),
            machine: Some(machine::name(plan.shard.is_some())),
            accel: plan.qemu.accel,
            emulator: Some(self.emulator.clone()),
            failure,
            ..heard.witness(began.elapsed())
        })?;
        Ok(heard.tail.excerpt())
    }
}

impl Experiment {
    pub fn qemu_orders(&self) -> Orders {
        let mut orders = self.orders();
        // Counted here, since a command line can hide CPUs even from the guest's count of those present.
        let counts = orders.selection.copy_counts(self.plan.qemu.smp);
        orders.selection.copies = counts.into_iter().map(Copies::Count).collect();
        orders.scratch_disk = self.plan.scratch.is_some();
        if self.plan.is_exact() {
            // Every byte of the initramfs can move a count, so it holds only what has to be there.
            orders.exact = true;
            orders.role = Role::default();
            orders.selection.time = Selection::default().time;
        }
        orders
    }
}

fn scratch_name(slot: &Slot) -> String {
    format!("scratch{}", slot.position)
}

/// Returns `name`, which is how QEMU will know the file.
fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<String, RunError> {
    let path = folder.join(name);
    fs::write(&path, bytes).map_err(RunError::writing(&path))?;
    Ok(name.into())
}
