//! The disk image: GRUB, the kernels, the results partition and perhaps a scratch partition.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bootbench_record::journal::{self, BLOCK, Header};
use bootbench_record::orders::SCRATCH_TEMPLATE_PATH;
use bootbench_record::params::PREFIX;
use bootbench_record::plan::Plan;
use bootbench_record::profile::Profiling;
use bootbench_record::scratch::Scratch;

use super::drivers::{Bus, add_drivers};
use super::entry::{Entry, GUARDS};
use super::error::DiskError;
use super::grub::{self, Grub};
use super::inputs::{Files, Inputs};
use super::layout::{Layout, MIB, Uuid, write_sparse};
use super::{fat, scratch};

/// Returns the image's size. `tests` counts the tests that the plan selects.
pub fn write_disk(inputs: &Inputs, bus: Bus, tests: usize, out: &Path) -> Result<u64, DiskError> {
    let Inputs { plan, kernels, .. } = *inputs;
    if let Some(index) = kernels
        .iter()
        .position(|kernel| kernel.arch().name != "x86_64")
    {
        return Err(DiskError::Architecture(plan.kernels[index].name.clone()));
    }
    check_free(out)?;
    let folder = out.parent().filter(|parent| !parent.as_os_str().is_empty());
    let beside_out = || {
        tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder.unwrap_or(Path::new(".")))
    };
    // Fails early, and leaves nothing behind if the slow part is interrupted.
    drop(beside_out()?);

    let results = Uuid::random()?;
    let grub = Grub::build()?;
    let mut files = boot_files(inputs, bus, results)?;
    files.push((
        format!("EFI/BOOT/{}", kernels[0].arch().efi_file),
        grub.efi.clone(),
    ));
    let boot = fat::partition(&files, Uuid::random()?.serial())?;
    let scratch = Uuid::random()?;
    let layout = Layout {
        boot_size: boot.len() as u64,
        results: (results, results_size(plan, tests)),
        scratch: plan.scratch.map(|planned| (scratch, planned.size.bytes())),
    };
    let header = Header {
        partition: Some(results.text()),
        scratch: layout.scratch.map(|(uuid, _)| uuid.text()),
        plan: Some(for_header(plan)),
        ..Header::new(&results.0, layout.results.1)
    };

    let file = beside_out()?;
    let image = file.as_file();
    layout.write(image)?;
    grub.install_for_bios(image)?;
    write_sparse(image, Layout::BOOT_OFFSET, &boot)?;
    write_sparse(image, layout.results_offset(), &header.encode()?)?;
    image.sync_all()?;
    let image = file.persist(out).map_err(|failed| failed.error)?;
    Ok(image.metadata()?.len())
}

/// A disk is passed around, and where its kernels once lay is nobody's business.
fn for_header(plan: &Plan) -> Plan {
    let mut plan = plan.clone();
    plan.paths_mut().for_each(PathBuf::clear);
    plan
}

fn check_free(out: &Path) -> Result<(), DiskError> {
    let holds_results =
        || journal::read(out).is_ok_and(|found| found.is_some_and(|found| !found.boots.is_empty()));
    let reason = match fs::metadata(out) {
        Ok(existing) if !existing.is_file() => {
            "is not a file; give --out a file, and write that to the disk, as scripts/bare-metal.sh does"
        }
        Ok(_) if holds_results() => "holds results; remove it, or give --out another name",
        _ => return Ok(()),
    };
    let path = out.into();
    Err(DiskError::Occupied { path, reason })
}

fn boot_files(inputs: &Inputs, bus: Bus, results: Uuid) -> Result<Files, DiskError> {
    let Inputs { plan, kernels, .. } = *inputs;
    let boots = boots(inputs)?;
    let template = plan.scratch.map(scratch::template).transpose()?;
    let (mut files, watched) = inputs.kernel_files(|index, initramfs| {
        let file_system = plan.scratch.map(|_| Scratch::FILE_SYSTEM);
        let drivers = add_drivers(initramfs, &kernels[index], file_system)?;
        drivers.check(&plan.kernels[index].name, bus, file_system)?;
        if let Some(template) = &template {
            initramfs.add_file(SCRATCH_TEMPLATE_PATH, 0o644, template.clone());
        }
        let orders = initramfs.orders_mut();
        orders.results = Some(results.text());
        orders.scratch_disk = false;
        Ok(drivers.lacking(&[grub::WATCHDOG_DRIVER]).is_empty())
    })?;
    let script = grub::script(&boots, &watched);
    files.insert(0, (grub::SCRIPT_PATH.into(), script.into()));
    Ok(files)
}

/// Each boot's position and entry.
fn boots(inputs: &Inputs) -> Result<Vec<(u32, Entry)>, DiskError> {
    let schedule = inputs.plan.schedule();
    let boots = schedule.iter().map(|slot| {
        let ending = if Some(slot) == schedule.last() {
            "poweroff"
        } else {
            "reboot"
        };
        let mut binding = GUARDS.map(String::from).to_vec();
        binding.push(format!("{PREFIX}slot={}:{}", slot.block, slot.position));
        binding.push(format!("{PREFIX}end={ending}"));
        let kernel = &inputs.kernels[slot.variant.kernel];
        let entry = Entry::new(&slot.variant, kernel, &binding)?;
        Ok((slot.position, entry.check_for_grub()?))
    });
    boots.collect()
}

/// The machine is unknown, so there is room for one with many CPUs.
fn results_size(plan: &Plan, tests: usize) -> u64 {
    const CPUS: u32 = 256;
    let counts = plan.selection.copy_counts(CPUS).into_iter();
    let rows = counts.flat_map(|copies| vec![copies; tests]);
    let boot = room_for_results(rows, plan.profile);
    (8 * MIB + boot * plan.schedule().len() as u64).next_multiple_of(MIB)
}

/// The bytes of a journal that one boot may need, given the copies of each of its results.
pub fn room_for_results(copies: impl Iterator<Item = u32>, profiling: Profiling) -> u64 {
    const SAMPLES_OF_A_COPY: u64 = 256;
    /// The start, the state, notes, and the histograms of latency tests.
    const REST_OF_A_BOOT: u64 = MIB / 2;
    let profile = match profiling {
        Profiling::Off => 0,
        _ => 2048 + BLOCK as u64,
    };
    let result = |copies| 2 * BLOCK as u64 + profile + u64::from(copies) * SAMPLES_OF_A_COPY;
    REST_OF_A_BOOT + copies.map(result).sum::<u64>()
}
