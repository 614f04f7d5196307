//! The disk image: a boot loader, the kernels, the results partition and perhaps a scratch partition.

use std::fs;
use std::path::{Path, PathBuf};

use bootbench_record::journal::{self, BLOCK, Header};
use bootbench_record::orders::{Orders, SCRATCH_TEMPLATE_PATH};
use bootbench_record::params::PREFIX;
use bootbench_record::plan::Plan;
use bootbench_record::processor::Processor;
use bootbench_record::profile::Profiling;
use bootbench_record::scratch::Scratch;

use super::console::Console;
use super::drivers::{Bus, Drivers, add_drivers};
use super::entry::{Entry, GUARDS};
use super::error::DiskError;
use super::grub::{self, ForBios};
use super::inputs::{Files, Inputs};
use super::layout::{Layout, MIB, Names, Table, Uuid, write_sparse};
use super::parts::Parts;
use super::pi::Pi;
use super::{fat, scratch, u_boot};
use crate::replace::{Access, Replacement};

/// The machine that a disk is for.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    /// Absent for the usual: an SD card for a Pi, and else USB.
    pub bus: Option<Bus>,
    pub board: Option<Pi>,
    /// Where boot loaders and firmware lie, unless the host has them installed.
    pub firmware: Option<&'a Path>,
}

pub struct Written {
    pub size: u64,
    /// The kernels that cannot reset a Pi when they panic before PID 1.
    pub unguarded: Vec<String>,
}

/// `tests` counts the tests that the plan selects.
pub fn write_disk(
    inputs: &Inputs,
    to: Destination,
    tests: usize,
    out: &Path,
) -> Result<Written, DiskError> {
    let Inputs { plan, kernels, .. } = *inputs;
    let (arch, uses_grub) = (kernels[0].arch(), uses_grub(inputs, to.board)?);
    check_free(out)?;
    let begin = || Replacement::begin(out, Access::Usual);
    // Fails early, and leaves nothing behind if the slow part is interrupted.
    drop(begin()?);

    let parts = Parts {
        folder: to.firmware,
        arch,
    };
    let names = Names::draw(to.board.map_or(Table::Gpt, |_| Table::Mbr))?;
    let bios = (arch.processor == Processor::X86_64)
        .then(|| ForBios::build(parts))
        .transpose()?;
    let for_board = to
        .board
        .map(|board| board.files(parts, &kernels[0]))
        .transpose()?;
    let (mut files, port) = for_board.unwrap_or((Files::new(), arch.console));
    if uses_grub {
        let grub = grub::for_efi(parts, names.table)?;
        files.extend(to.board.map(|_| u_boot::starting(&grub.0)));
        files.push(grub);
    }
    let boots = boots(inputs, &inputs.console_or(port), uses_grub)?;
    let bus = to.bus.unwrap_or(to.board.map_or(Bus::USB, |_| Bus::SD));
    let (kernel_files, drivers) = kernel_files(inputs, bus, names)?;
    files.extend(kernel_files);
    let mut unguarded = Vec::new();
    let script = |results_offset| match uses_grub {
        true => {
            let has_driver =
                |drivers: &Drivers| drivers.lacking(&[grub::WATCHDOG_DRIVER]).is_empty();
            let watched = Vec::from_iter(
                drivers
                    .iter()
                    .map(|drivers| bios.is_some() && has_driver(drivers)),
            );
            vec![(
                grub::SCRIPT_PATH.into(),
                grub::script(&boots, &watched, names.table).into(),
            )]
        }
        false => u_boot::files(&boots, arch, results_offset),
    };
    if !uses_grub {
        let pairs = plan.kernels.iter().zip(&drivers);
        let lacking = pairs.filter(|(_, drivers)| !drivers.builds_in("bcm2835_wdt"));
        unguarded.extend(lacking.map(|(kernel, _)| kernel.name.clone()));
    }
    // U-Boot's script names a sector that lies after it, so the size is settled with the longest name.
    let layout = Layout {
        names,
        boot_size: fat::size_for(files.iter().chain(&script(u64::MAX / 2))),
        results_size: results_size(plan, inputs.initramfs.orders(), tests),
        scratch_size: plan.scratch.map(|planned| planned.size.bytes()),
    };
    files.splice(..0, script(layout.results_offset()));
    let boot = fat::partition(&files, layout.boot_size, Uuid::random()?.serial())?;
    let [results, scratch] = names.texts();
    let header = Header {
        partition: Some(results),
        scratch: plan.scratch.map(|_| scratch),
        plan: Some(for_header(plan)),
        ..Header::new(&names.results.0, layout.results_size)
    };

    let replacement = begin()?;
    let image = replacement.file();
    layout.write(image)?;
    bios.map_or(Ok(()), |bios| bios.install(image))?;
    write_sparse(image, Layout::BOOT_OFFSET, &boot)?;
    write_sparse(image, layout.results_offset(), &header.encode()?)?;
    let size = image.metadata()?.len();
    replacement.commit()?;
    Ok(Written { size, unguarded })
}

/// On ARM, GRUB starts only EFI programs. On a Pi, U-Boot can start the others, and then starts all.
fn uses_grub(inputs: &Inputs, board: Option<Pi>) -> Result<bool, DiskError> {
    let refuse = |index: usize, fault: &str| {
        let kernel = inputs.plan.kernels[index].name.clone();
        Err(DiskError::Unbootable {
            kernel,
            fault: fault.into(),
        })
    };
    let without_stub = (inputs.kernels.iter()).position(|kernel| kernel.efi_program().is_none());
    match (inputs.kernels[0].arch().processor, board, without_stub) {
        (Processor::X86_64, Some(_), _) => {
            refuse(0, "is for x86_64; give a Pi one for aarch64 or armv7")
        }
        (Processor::Armv7, None, _) => refuse(
            0,
            "is for armv7; add --board, or use `bootbench initramfs` with the board's own boot loader",
        ),
        (Processor::Aarch64, None, Some(index)) => {
            refuse(index, "is no EFI program; build it with CONFIG_EFI_STUB=y")
        }
        // Under U-Boot's UEFI, Debian's 32-bit kernel hangs early on an emulated Pi.
        (Processor::Armv7, Some(_), _) | (_, Some(_), Some(_)) => Ok(false),
        (Processor::X86_64, None, _) | (Processor::Aarch64, _, None) => Ok(true),
    }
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

fn kernel_files(
    inputs: &Inputs,
    bus: Bus,
    names: Names,
) -> Result<(Files, Vec<Drivers>), DiskError> {
    let Inputs { plan, kernels, .. } = *inputs;
    let [results, _] = names.texts();
    let template = plan.scratch.map(scratch::template).transpose()?;
    inputs.kernel_files(|index, initramfs| {
        let file_system = plan.scratch.map(|_| Scratch::FILE_SYSTEM);
        let drivers = add_drivers(initramfs, &kernels[index], file_system)?;
        drivers.check(&plan.kernels[index].name, bus, file_system)?;
        if let Some(template) = &template {
            initramfs.add_file(SCRATCH_TEMPLATE_PATH, 0o644, template.clone());
        }
        let orders = initramfs.orders_mut();
        orders.results = Some(results.clone());
        orders.scratch_disk = false;
        Ok(drivers)
    })
}

/// Each boot's position and entry.
fn boots(
    inputs: &Inputs,
    console: &Console,
    uses_grub: bool,
) -> Result<Vec<(u32, Entry)>, DiskError> {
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
        let entry = Entry::new(&slot.variant, kernel, console, &binding)?;
        let entry = match uses_grub {
            true => entry.check_for_grub()?,
            false => entry.check_for_u_boot()?,
        };
        Ok((slot.position, entry))
    });
    boots.collect()
}

/// The machine is unknown, so there is room for one with many CPUs.
fn results_size(plan: &Plan, orders: &Orders, tests: usize) -> u64 {
    const CPUS: u32 = 256;
    let counts = plan.selection.copy_counts(CPUS).into_iter();
    let rows = counts.flat_map(|copies| vec![copies; tests]);
    let boot = room_for_results(rows, plan.profile) + orders.room_for_output(CPUS);
    (8 * MIB + boot * plan.schedule().len() as u64).next_multiple_of(MIB)
}

/// The bytes of a journal that one boot may need, given the copies of each of its results.
pub fn room_for_results(copies: impl Iterator<Item = u32>, profiling: Profiling) -> u64 {
    const SAMPLES_OF_A_COPY: u64 = 256;
    /// The start, the state, notes, and the histograms of latency tests.
    const REST_OF_A_BOOT: u64 = MIB / 2;
    let profile = match profiling {
        Profiling::Off => 0,
        _ => 6144 + BLOCK as u64,
    };
    let result = |copies| 2 * BLOCK as u64 + profile + u64::from(copies) * SAMPLES_OF_A_COPY;
    REST_OF_A_BOOT + copies.map(result).sum::<u64>()
}
