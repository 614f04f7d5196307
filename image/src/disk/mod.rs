//! Media for real machines: a disk that works through a plan by itself, and a netboot folder.

mod drivers;
mod entry;
mod fat;
mod grub;
mod layout;
mod microcode;
mod netboot;
mod scratch;
mod stick;
mod tool;

use std::io;
use std::path::{Path, PathBuf};

use bootbench_record::journal::JournalError;
use bootbench_record::plan::Plan;

use crate::{Initramfs, Kernel, KernelError};
pub use drivers::{Bus, add_drivers};
pub use netboot::write_netboot;
pub use scratch::make_scratch_disk;
pub use stick::write_disk;

/// What a disk or a netboot folder is made of.
pub struct Ingredients<'a> {
    pub plan: &'a Plan,
    /// In the plan's order.
    pub kernels: &'a [Kernel],
    /// The guest program with its orders and payloads. Each kernel gets a copy with its drivers.
    pub initramfs: &'a Initramfs,
    pub microcode: Option<&'a Path>,
}

#[derive(Debug, thiserror::Error)]
pub enum DiskError {
    #[error(transparent)]
    Kernel(#[from] KernelError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(
        "the kernel {kernel} could not {purpose}: it lacks {}. Give its package or built tree, which hold its modules, or build it with these{hint}",
        missing.join(", ")
    )]
    MissingDrivers {
        kernel: String,
        purpose: String,
        missing: Vec<String>,
        hint: &'static str,
    },
    #[error(
        "the kernel {0} is not for x86_64, which a bootable disk needs; use `bootbench initramfs` with the board's own boot loader"
    )]
    Architecture(String),
    #[error("the command line of `{variant}` {fault}")]
    Cmdline { variant: String, fault: String },
    #[error(
        "cannot use {} as microcode: {cause}; give a file from /lib/firmware/intel-ucode or amd-ucode, or an early archive such as intel-ucode.img",
        path.display()
    )]
    Microcode { path: PathBuf, cause: String },
    #[error("{} {reason}", path.display())]
    Occupied { path: PathBuf, reason: &'static str },
    #[error("{what} is not installed; on Debian, run `apt-get install {package}`")]
    NotInstalled { what: String, package: &'static str },
    #[error("{program} failed: {cause}")]
    Tool {
        program: &'static str,
        cause: String,
    },
    #[error("cannot write a temporary file: {0}; check TMPDIR and its free space")]
    Temporary(io::Error),
    /// In making or writing the output.
    #[error(transparent)]
    Write(#[from] io::Error),
}

impl Ingredients<'_> {
    /// Runs `work` for all kernels at once, because unpacking a package takes seconds.
    fn for_each_kernel<T: Send>(
        &self,
        work: impl Fn(usize, Initramfs) -> Result<T, DiskError> + Sync,
    ) -> Result<Vec<T>, DiskError> {
        let start = |index: usize| {
            let mut initramfs = self.initramfs.clone();
            let role = &mut initramfs.orders_mut().role;
            *role = self.plan.common_role();
            role.kernel_hash = Some(self.kernels[index].hash().into());
            work(index, initramfs)
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.kernels.len())
                .map(|index| scope.spawn(move || start(index)))
                .collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended
                .map(|ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// What goes ahead of each initramfs.
    fn early_archive(&self) -> Result<Vec<u8>, DiskError> {
        self.microcode.map_or(Ok(Vec::new()), microcode::archive)
    }
}
