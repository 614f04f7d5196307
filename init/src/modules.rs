//! Loads the kernel modules that the host packed, in the order that it settled.

use std::fs;
use std::path::Path;

use rustix::io::Errno;
use rustix::system::init_module;

/// Returns what went wrong. No failure is fatal: whatever needed the module will say so.
pub fn load(paths: &[String]) -> Vec<String> {
    let failures = paths.iter().filter_map(|path| {
        let error = load_one(&Path::new("/").join(path)).err()?;
        Some(format!("cannot load {path}: {error}"))
    });
    failures.collect()
}

fn load_one(path: &Path) -> std::io::Result<()> {
    let image = fs::read(path)?;
    match init_module(&image, c"") {
        // ENODEV: a driver for hardware that this machine does not have.
        Ok(()) | Err(Errno::EXIST | Errno::NODEV) => fs::remove_file(path),
        Err(error) => Err(error.into()),
    }
}
