//! The files that QEMU loads. They have fixed names in its working folder, so that no path of the
//! host can reach an exact measurement.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use bootbench_image::disk::make_scratch_disk;
use bootbench_image::{Initramfs, Kernel, Modules};
use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;
use bootbench_record::scratch::Scratch;
use rustix::fs::{Mode, OFlags};
use tempfile::TempPath;

use crate::error::RunError;
use crate::work_folder::is_in_memory;

#[derive(Clone)]
pub struct Files {
    pub kernel: String,
    /// In its place, in a boot for sharing.
    pub watched_kernel: Option<String>,
    pub initramfs: String,
    pub dtb: Option<String>,
    pub scratch: Option<String>,
    /// The scratch disk bypasses the host's page cache.
    pub is_uncached: bool,
}

impl Files {
    /// `index` is the kernel's in the plan.
    pub fn write(
        folder: &Path,
        index: usize,
        kernel: &[u8],
        initramfs: &Initramfs,
        dtb: Option<Vec<u8>>,
    ) -> Result<Self, RunError> {
        let write = |kind: &str, bytes: &[u8]| {
            let name = format!("{kind}{index}");
            let path = folder.join(&name);
            (fs::write(&path, bytes).map(|()| name)).map_err(RunError::writing(&path))
        };
        let initramfs = initramfs.to_plain_bytes().map_err(RunError::bad_input)?;
        Ok(Self {
            kernel: write("kernel", kernel)?,
            watched_kernel: None,
            initramfs: write("initramfs", &initramfs)?,
            dtb: dtb.map(|bytes| write("dtb", &bytes)).transpose()?,
            scratch: None,
            is_uncached: false,
        })
    }

    /// Writes the form of `kernel` that a boot for sharing needs, if it needs another.
    pub fn add_watched(&mut self, folder: &Path, kernel: &Kernel) -> Result<(), RunError> {
        let Some(program) = kernel.program_with_plain_stores() else {
            return Ok(());
        };
        let name = format!("{}-watched", self.kernel);
        let path = folder.join(self.watched_kernel.insert(name));
        fs::write(&path, program).map_err(RunError::writing(&path))
    }

    /// Makes the fresh disk that `--scratch` gives a boot. Dropping its path removes it.
    pub fn add_scratch(
        &mut self,
        folder: &Path,
        slot: &Slot,
        scratch: Scratch,
    ) -> Result<TempPath, RunError> {
        let path = folder.join(self.scratch.insert(format!("scratch{}", slot.position)));
        make_scratch_disk(&path, scratch)
            .map_err(|error| RunError::Host(format!("cannot make a scratch disk: {error}")))?;
        TempPath::try_from_path(&path).map_err(RunError::writing(&path))
    }
}

/// What the plugin writes in a boot for sharing. It is in QEMU's working folder, as is the next.
pub fn watched_file(slot: &Slot) -> String {
    format!("sharing{}", slot.position)
}

pub fn symbols_file(slot: &Slot) -> String {
    format!("symbols{}", slot.position)
}

/// What QEMU is given as `kernel`. Unpacking itself takes an emulated kernel 1.5 to 4 s, so an exact
/// boot starts it unpacked where it can. That gives up KASLR, which no count sees. The unpacker
/// also turns on five-level paging, so it stays where the user has chosen the CPU or the machine.
pub fn program<'a>(kernel: &'a Kernel, plan: &Plan) -> Cow<'a, [u8]> {
    let is_usual_machine = plan.qemu.cpu.is_none() && plan.qemu.machine.is_none();
    let unpacked = (plan.is_exact() && is_usual_machine).then(|| kernel.pvh_program());
    unpacked.flatten().map_or(kernel.image().into(), Cow::from)
}

/// Not on a file system that is memory itself, or that refuses `O_DIRECT`.
pub fn can_bypass_cache(file: &Path) -> bool {
    let opened = rustix::fs::open(file, OFlags::RDONLY | OFlags::DIRECT, Mode::empty());
    opened.is_ok() && !is_in_memory(file)
}

pub fn scratch_modules(kernel: &Kernel, name: &str) -> Result<Modules, RunError> {
    let on_pci = kernel.arch().virtio_blk_device.ends_with("pci");
    let wanted = [
        if on_pci { "virtio_pci" } else { "virtio_mmio" },
        "virtio_blk",
        Scratch::FILE_SYSTEM,
    ];
    let modules = kernel.modules(&wanted).map_err(RunError::bad_input)?;
    if modules.missing.is_empty() {
        return Ok(modules);
    }
    Err(RunError::BadInput(format!(
        "--scratch needs {} in kernel `{name}`, built in or as modules; give --kernel its package or its tree",
        modules.missing.join(", ")
    )))
}
