//! Makes a payload's folder the root of this process. The mounts go when the process does.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{MountPropagationFlags, mount_bind_recursive, mount_change};
use rustix::process::{chroot, getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::error::{Context, Error, Result};

const WORK: &str = "bootbench/work";

/// A running system has these from its start-up scripts, and shells rely on them.
const DEVICE_LINKS: [(&str, &str); 4] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
];

/// Returns the path that the working directory has in the new root.
pub fn enter(root: &Path, hosted: bool) -> Result<PathBuf> {
    take_own_mounts().map_err(|error| {
        Error::skipped(format!(
            "cannot change into the payload's root ({error}); run as root, or allow user namespaces"
        ))
    })?;
    fs::create_dir_all(root.join(WORK)).or_fail("create a mount point")?;
    for (source, place) in [
        ("/dev", "dev"),
        ("/proc", "proc"),
        ("/sys", "sys"),
        (".", WORK),
    ] {
        mount_bind_recursive(source, root.join(place)).or_skip(&format!("mount /{place}"))?;
    }
    chroot(root).or_skip("chroot")?;
    if !hosted {
        for (link, target) in DEVICE_LINKS {
            // Another copy may have been first.
            let _ = symlink(target, link);
        }
    }
    Ok(Path::new("/").join(WORK))
}

fn take_own_mounts() -> Result<()> {
    if unshare(false).is_err() {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        unshare(true).or_fail("unshare")?;
        // Before Linux 3.19 there is no such file, and no need for it.
        let _ = fs::write("/proc/self/setgroups", "deny");
        fs::write("/proc/self/uid_map", format!("0 {user} 1")).or_fail("map the user")?;
        fs::write("/proc/self/gid_map", format!("0 {group} 1")).or_fail("map the group")?;
    }
    let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
    mount_change("/", private).or_fail("make the mounts private")
}

#[allow(unsafe_code)]
fn unshare(users_too: bool) -> rustix::io::Result<()> {
    let mut flags = UnshareFlags::NEWNS;
    flags.set(UnshareFlags::NEWUSER, users_too);
    // SAFETY: only `FILES`, which parts the descriptors of threads, makes this call unsound.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}
