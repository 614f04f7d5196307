//! `bootbench disk`, `netboot` and `initramfs`.

use std::path::Path;

use bootbench_image::Initramfs;
use bootbench_image::disk::{
    Console, Destination, DiskError, Inputs, add_drivers, file_names, microcode_archive,
    write_disk, write_netboot,
};
use bootbench_image::payload::Packed;
use bootbench_record::processor::Processor;
use bootbench_record::tweaks::Tweaks;
use bootbench_runner::{Abilities, Experiment, Found};

use crate::attribute::{self, Billing};
use crate::ending::{Failure, write_file};
use crate::privacy::cover_old_file;
use crate::request::Request;
use crate::request::files::Files;
use crate::request::guest::Guest;
use crate::request::resolve::resolve;

/// What a plan does not say about a real machine.
#[derive(Clone, Copy)]
pub struct Hardware<'a> {
    /// To load early.
    pub microcode: Option<&'a Path>,
    pub console: Option<&'a Console>,
}

pub struct WrittenDisk {
    pub bytes: u64,
    pub boots: usize,
    pub tests: usize,
    /// The kernels that cannot reset a Pi after an early panic.
    pub unguarded: Vec<String>,
    pub is_private: bool,
}

pub struct WrittenNetboot {
    pub has_pxelinux: bool,
    pub is_private: bool,
}

pub struct WrittenInitramfs {
    pub bytes: usize,
    pub processor: Processor,
    /// A kernel was given, and no storage driver was found for it.
    pub lacks_drivers: bool,
    pub is_private: bool,
}

/// One image that boots every variant in turn and keeps the results. With a `billing`, the variants
/// have each of its switches off in turn.
pub fn disk(
    mut request: Request,
    billing: Option<&Billing>,
    (hardware, destination): (Hardware, Destination),
    out: &Path,
) -> Result<WrittenDisk, Failure> {
    if request.is_exact() || request.budget.is_some() {
        return Err(Failure::bad_input(
            "exact mode and a budget need `bootbench run`; take them out of the plan",
        ));
    }
    request.forget_target();
    if let Some(billing) = billing {
        request.cmdlines = attribute::every_switch(&request, billing)?;
    }
    let (experiment, initramfs) = for_a_real_machine(&request)?;
    let orders = experiment.orders();
    let ids = bootbench_suite::test_ids(&orders);
    let tests = ids.iter().filter(|id| orders.selects(id)).count();
    cover(&experiment.payloads, out)?;
    let written = write_disk(
        &hardware.inputs(&experiment, &initramfs),
        destination,
        tests,
        out,
    )
    .map_err(|error| failure(error, out))?;
    Ok(WrittenDisk {
        bytes: written.size,
        boots: experiment.plan.schedule().len(),
        tests,
        unguarded: written.unguarded,
        is_private: experiment.payloads.iter().any(Packed::is_private),
    })
}

/// A folder for a lab's boot server, with an entry for each variant.
pub fn netboot(
    mut request: Request,
    hardware: Hardware,
    out: &Path,
) -> Result<WrittenNetboot, Failure> {
    request.boots = Some(1);
    let (experiment, initramfs) = for_a_real_machine(&request)?;
    for [_, initramfs] in (0..experiment.kernels.len()).map(file_names) {
        cover(&experiment.payloads, &out.join(initramfs))?;
    }
    let written = write_netboot(&hardware.inputs(&experiment, &initramfs), out);
    Ok(WrittenNetboot {
        has_pxelinux: written.map_err(|error| failure(error, out))?,
        is_private: experiment.payloads.iter().any(Packed::is_private),
    })
}

/// One file that serves every kernel and boot loader. If the request has a kernel, the file is for
/// its architecture, and holds its drivers for a results partition.
pub fn initramfs(
    request: &Request,
    microcode: Option<&Path>,
    out: &Path,
) -> Result<WrittenInitramfs, Failure> {
    let files = open(request)?;
    let mut orders = files.orders(request);
    orders.tweaks = Tweaks::of(&request.tweaks).map_err(Failure::bad_input)?;
    orders.profile = request.profile;
    let guest = Guest::choose(request, None, files.arch)?.usable()?;
    let mut initramfs = Initramfs::new(&guest, orders);
    for payload in &files.payloads {
        let fits = payload.check_fits(files.arch, None);
        fits.and_then(|()| payload.add_to(&mut initramfs))
            .map_err(Failure::bad_input)?;
    }
    let drivers = (files.kernels.first()).map(|kernel| add_drivers(&mut initramfs, kernel, None));
    let drivers = drivers.transpose().map_err(Failure::bad_input)?;
    let mut bytes = microcode
        .map_or(Ok(Vec::new()), microcode_archive)
        .map_err(Failure::bad_input)?;
    bytes.extend(initramfs.to_bytes().map_err(Failure::bad_input)?);
    cover(&files.payloads, out)?;
    write_file(out, &bytes)?;
    Ok(WrittenInitramfs {
        bytes: bytes.len(),
        processor: files.arch.processor,
        lacks_drivers: drivers.is_some_and(|drivers| !drivers.reaches_any_disk()),
        is_private: files.payloads.iter().any(Packed::is_private),
    })
}

fn open(request: &Request) -> Result<Files, Failure> {
    let kernels = request
        .kernels
        .iter()
        .map(|kernel| Found::in_file(&kernel.path));
    let files = Files::open(request, kernels.collect::<Result<_, _>>()?)?;
    files.check_tests(request)?;
    Ok(files)
}

fn for_a_real_machine(request: &Request) -> Result<(Experiment, Initramfs), Failure> {
    let mut files = open(request)?;
    let guest = Guest::choose(request, None, files.arch)?.usable()?;
    files.contents.guest_hash = Some(guest.hash().into());
    let plan = resolve(request, &files.contents, None, &Abilities::default())?.plan;
    let experiment = files.with_plan(plan, guest);
    experiment.check_unattended()?;
    experiment.check_payloads(None)?;
    let initramfs = experiment.initramfs(experiment.orders())?;
    Ok((experiment, initramfs))
}

impl<'a> Hardware<'a> {
    fn inputs(self, experiment: &'a Experiment, initramfs: &'a Initramfs) -> Inputs<'a> {
        Inputs {
            plan: &experiment.plan,
            kernels: &experiment.kernels,
            initramfs,
            microcode: self.microcode,
            console: self.console,
        }
    }
}

fn cover(payloads: &[Packed], path: &Path) -> Result<(), Failure> {
    cover_old_file(payloads, path).map_err(|error| Failure::writing(path, &error))
}

fn failure(error: DiskError, out: &Path) -> Failure {
    match error {
        DiskError::Write(error) => Failure::writing(out, &error),
        DiskError::NotInstalled { .. } | DiskError::Tool { .. } | DiskError::Temporary(_) => {
            Failure::host(error)
        }
        _ => Failure::bad_input(error),
    }
}
