//! The fresh virtual disk that `--scratch` gives each boot.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bootbench_image::{Kernel, Modules};
use bootbench_record::scratch::Scratch;

use crate::RunError;

/// Nothing is left for the guest to initialise in the background, and nothing is random.
const EXTENDED: &str =
    "lazy_itable_init=0,lazy_journal_init=0,hash_seed=b007be4c-0000-4000-8000-000000000001";
const UUID: &str = "b007be4c-0000-4000-8000-000000000002";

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
    let made = Command::new(mke2fs())
        .args([
            "-q",
            "-F",
            "-t",
            Scratch::FILE_SYSTEM,
            "-b",
            "4096",
            "-m",
            "0",
            "-U",
            UUID,
            "-E",
            EXTENDED,
        ])
        .arg(path)
        .env("E2FSPROGS_FAKE_TIME", "1577836800")
        .stdin(Stdio::null())
        .output()
        .map_err(|error| {
            RunError::Host(format!("cannot start mke2fs: {error}; install e2fsprogs"))
        })?;
    match made.status.success() {
        true => Ok(()),
        false => Err(RunError::Host(format!(
            "mke2fs cannot make the scratch disk: {}",
            String::from_utf8_lossy(&made.stderr).trim()
        ))),
    }
}

/// An ordinary user's PATH often lacks sbin.
fn mke2fs() -> PathBuf {
    let usual = ["/usr/sbin/mke2fs", "/sbin/mke2fs"].map(PathBuf::from);
    usual
        .into_iter()
        .find(|path| path.exists())
        .unwrap_or("mke2fs".into())
}
