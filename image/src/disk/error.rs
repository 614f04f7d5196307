//! Why a disk or a netboot folder cannot be written.

use std::io;
use std::path::PathBuf;

use bootbench_record::journal::JournalError;

use crate::KernelError;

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
    #[error("the kernel {kernel} {fault}")]
    Unbootable { kernel: String, fault: String },
    #[error(
        "{file}, of Debian's {package}, was not found; give --firmware the folder that `scripts/fetch-firmware.sh {arch}` prints"
    )]
    NoFirmware {
        file: String,
        package: String,
        arch: &'static str,
    },
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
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
    NotInstalled { what: String, package: String },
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
