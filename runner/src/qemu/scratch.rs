//! The fresh virtual disk that `--scratch` gives each boot.

use std::fs::File;
use std::path::Path;

use bootbench_image::disk::make_scratch_disk;
use bootbench_image::{Kernel, Modules};
use bootbench_record::scratch::Scratch;

use crate::RunError;

pub fn modules(kernel: &Kernel, name: &str) -> Result<Modules, RunError> {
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

pub fn make_disk(path: &Path, scratch: Scratch) -> Result<(), RunError> {
    File::create(path)
        .and_then(|file| file.set_len(scratch.size.bytes()))
        .map_err(RunError::writing(path))?;
    make_scratch_disk(path).map_err(|error| RunError::Host(error.to_string()))
}
