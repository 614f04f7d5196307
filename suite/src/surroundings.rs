//! Runs a job in its surroundings. A container is namespaces and a seccomp filter, as runtimes set them up.

use std::{fs, panic};

use rustix::mount::{MountFlags, mount};
use rustix::thread::UnshareFlags;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Error, Result, print_error};
use crate::job_config::Surroundings;
use crate::supervise::message::{Receiver, send};
use crate::sys::files::pipe;
use crate::sys::process::fork;
use crate::sys::{namespace, seccomp};

/// All jobs share these, since the kernel takes a network namespace down in the background.
const LASTING: [(UnshareFlags, &str); 4] = [
    (UnshareFlags::NEWNET, "CONFIG_NET_NS=y"),
    (UnshareFlags::NEWIPC, "CONFIG_IPC_NS=y"),
    (UnshareFlags::NEWUTS, "CONFIG_UTS_NS=y"),
    (UnshareFlags::NEWCGROUP, "cgroup namespaces, of Linux 4.6"),
];

/// Some of the calls that runtimes forbid. No test makes them.
const FORBIDDEN: [libc::c_long; 9] = [
    libc::SYS_acct,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_init_module,
    libc::SYS_kexec_load,
    libc::SYS_open_by_handle_at,
    libc::SYS_reboot,
    libc::SYS_swapoff,
    libc::SYS_swapon,
];

impl Surroundings {
    /// Moves the caller into the namespaces that last. The error says what the kernel lacks.
    pub fn container() -> Result<Self, String> {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        if !status.contains("\nSeccomp:") {
            return Err("needs CONFIG_SECCOMP_FILTER=y".into());
        }
        if fs::symlink_metadata("/proc/self/ns/pid").is_err() {
            return Err("needs CONFIG_PID_NS=y".into());
        }
        for (kind, need) in LASTING {
            namespace::enter(kind).map_err(|_| format!("needs {need}"))?;
        }
        Ok(Self::Container)
    }

    pub(crate) fn run<T: Serialize + DeserializeOwned>(
        &self,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Bare | Self::Service => work(),
            Self::Container => in_container(work),
            Self::Unavailable(reason) => Err(Error::skipped(reason)),
        }
    }
}

/// `work` runs as the container's PID 1, which is the first child of whoever made its namespaces.
fn in_container<T: Serialize + DeserializeOwned>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (reader, writer) = pipe()?;
    let maker = fork(|| {
        // The hook of the machine's PID 1 would speak for it.
        panic::set_hook(Box::new(|panic| print_error(panic)));
        let first = namespace::enter(UnshareFlags::NEWPID | UnshareFlags::NEWNS)
            .and_then(|()| fork(|| send(&writer, &confine().and_then(|()| work()))));
        match first {
            Ok(first) => first.wait(),
            Err(error) => send(&writer, &Err::<T, _>(error)),
        }
    })?;
    drop(writer);
    let mut receiver = Receiver::new(reader);
    while receiver.open && !receiver.has_message() {
        receiver.fill()?;
    }
    let died = |_| Error::failed("the container's first process died");
    maker.wait().map_err(died)?;
    receiver.take()?
}

fn confine() -> Result<()> {
    mount("proc", "/proc", "proc", MountFlags::empty(), None).or_fail("mount /proc")?;
    seccomp::forbid(&FORBIDDEN).map_err(|error| {
        Error::skipped(format!(
            "--inside container needs CONFIG_SECCOMP_FILTER=y ({error})"
        ))
    })
}
