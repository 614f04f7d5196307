//! The QEMU program: where it is, and which version.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use bootbench_image::{Arch, cache_folder};

use crate::error::RunError;

/// The environment variable that names another QEMU.
const CHOICE: &str = "BOOTBENCH_QEMU";
/// Red Hat's only QEMU, which runs guests of the host's architecture.
const RED_HATS: &str = "/usr/libexec/qemu-kvm";

/// The user's choice; else the one on the `PATH`, the one that the set-up scripts unpacked, or Red Hat's.
pub fn path(arch: &Arch) -> PathBuf {
    if let Some(chosen) = env::var_os(CHOICE).filter(|chosen| !chosen.is_empty()) {
        // QEMU starts in another folder.
        return which::which(&chosen).unwrap_or(chosen.into());
    }
    let unpacked = cache_folder().map(|cache| cache.join("tools/bin").join(arch.qemu));
    let red_hats = (Arch::host() == Some(arch)).then(|| RED_HATS.into());
    let mut others = [unpacked, red_hats].into_iter().flatten();
    match which::which(arch.qemu) {
        Ok(_) => arch.qemu.into(),
        Err(_) => (others.find(|other| Path::exists(other))).unwrap_or(arch.qemu.into()),
    }
}

/// Such as `QEMU 7.2.22 (Debian 1:7.2+dfsg-7)`.
pub fn version(arch: &Arch) -> Result<String, RunError> {
    let output = Command::new(path(arch))
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    let output = output.map_err(|error| unstartable(arch, &error))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text
        .lines()
        .next()
        .unwrap_or(arch.qemu)
        .replace(" emulator version", ""))
}

/// Each is the oldest version of the plugin interface that some releases of QEMU accept.
pub const PLUGIN_INTERFACES: [u32; 3] = [1, 2, 7];

/// The one to declare to this QEMU, which checks it before it calls anything.
pub fn plugin_interface(version: &str) -> u32 {
    let numbers = version.split([' ', '.']).skip(1);
    let numbers: Vec<u32> = numbers.map_while(|number| number.parse().ok()).collect();
    // The development tree after release X.Y calls itself X.Y.50.
    match numbers.as_slice() {
        numbers if numbers >= &[11, 0, 50][..] => 7,
        numbers if numbers >= &[8, 2, 50][..] => 2,
        _ => 1,
    }
}

pub fn unstartable(arch: &Arch, error: &io::Error) -> RunError {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "it was not found".into(),
        _ => error.to_string(),
    };
    RunError::Host(format!(
        "cannot start {}: {cause}; install QEMU (on Debian and Ubuntu: apt-get install {}), or name its program in {CHOICE}",
        path(arch).display(),
        arch.qemu_package
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_gets_an_interface_that_it_accepts() {
        let releases = [
            ("QEMU 7.2.22 (Debian 1:7.2+dfsg-7+deb12u18)", 1),
            ("QEMU 8.2.2", 1),
            ("QEMU 9.0.0 (qemu-kvm-9.0.0-10.el9)", 2),
            ("QEMU 11.0.3", 2),
            ("QEMU 11.1.3 (Debian 1:11.1.3+ds-1)", 7),
        ];
        for (version, interface) in releases {
            assert_eq!(plugin_interface(version), interface, "{version}");
        }
    }
}
