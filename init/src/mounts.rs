//! The file systems that the guest needs.

use std::fs;

use rustix::fs::{CWD, FileType, Mode, makedev, mknodat};
use rustix::io::Errno;
use rustix::mount::{MountFlags, mount};

const MOUNTS: [(&str, &str); 4] = [
    ("proc", "/proc"),
    ("sysfs", "/sys"),
    ("devtmpfs", "/dev"),
    ("tmpfs", "/dev/shm"),
];

/// Name, major and minor number: made by hand where the kernel has no devtmpfs.
const DEVICES: [(&str, u32, u32); 9] = [
    ("null", 1, 3),
    ("zero", 1, 5),
    ("urandom", 1, 9),
    ("tty0", 4, 0),
    ("tty1", 4, 1),
    ("ttyS0", 4, 64),
    ("ttyS1", 4, 65),
    ("console", 5, 1),
    ("ttyAMA0", 204, 64),
];

/// Returns what went wrong. The guest gets by without any of them but procfs.
pub fn mount_all() -> Vec<String> {
    let mut troubles = Vec::new();
    for (file_system, target) in MOUNTS {
        if let Err(trouble) = mount_on(file_system, target, file_system) {
            troubles.push(trouble);
            if target == "/dev" {
                troubles.extend(make_devices());
            }
        }
    }
    troubles
}

pub fn mount_on(source: &str, target: &str, file_system: &str) -> Result<(), String> {
    fs::create_dir_all(target)
        .and_then(|()| {
            Ok(mount(
                source,
                target,
                file_system,
                MountFlags::empty(),
                None,
            )?)
        })
        .map_err(|error| format!("cannot mount {file_system} on {target}: {error}"))
}

fn make_devices() -> impl Iterator<Item = String> {
    DEVICES.into_iter().filter_map(|(name, major, minor)| {
        let (path, mode) = (format!("/dev/{name}"), Mode::from_raw_mode(0o666));
        match mknodat(
            CWD,
            &path,
            FileType::CharacterDevice,
            mode,
            makedev(major, minor),
        ) {
            Ok(()) | Err(Errno::EXIST) => None,
            Err(error) => Some(format!("cannot create {path}: {error}")),
        }
    })
}
