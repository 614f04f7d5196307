//! The file systems that the guest needs.

use std::{fs, io};

use rustix::fs::FileType;
use rustix::mount::{MountFlags, mount};

use crate::files;

const MOUNTS: [(&str, &str); 4] = [
    ("proc", "/proc"),
    ("sysfs", "/sys"),
    ("devtmpfs", "/dev"),
    ("tmpfs", "/dev/shm"),
];

/// Name, major and minor number: made by hand where the kernel has no devtmpfs. The initramfs
/// brings the other devices.
const DEVICES: [(&str, u32, u32); 3] = [("tty0", 4, 0), ("tty1", 4, 1), ("ttyS1", 4, 65)];

/// Returns what went wrong. The guest gets by without any of them but procfs.
pub fn mount_all() -> Vec<String> {
    let mut failures = Vec::new();
    for (file_system, target) in MOUNTS {
        if let Err(failure) = mount_on(file_system, target, file_system) {
            failures.push(failure);
            if target == "/dev" {
                failures.extend(make_devices());
            }
        }
    }
    failures
}

/// It tells of lockdown. A kernel without it has none.
pub fn mount_security() {
    let _absent = mount_on("securityfs", "/sys/kernel/security", "securityfs");
}

pub fn mount_on(source: &str, target: &str, file_system: &str) -> Result<(), String> {
    let failed = |error: io::Error| format!("cannot mount {file_system} on {target}: {error}");
    fs::create_dir_all(target).map_err(failed)?;
    mount(source, target, file_system, MountFlags::empty(), None)
        .map_err(|errno| failed(errno.into()))
}

fn make_devices() -> impl Iterator<Item = String> {
    DEVICES.into_iter().filter_map(|(name, major, minor)| {
        let path = format!("/dev/{name}");
        let error = files::make_device(&path, FileType::CharacterDevice, major, minor).err()?;
        Some(format!("cannot create {path}: {error}"))
    })
}
