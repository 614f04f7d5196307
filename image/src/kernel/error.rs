//! Why a kernel is refused. Every message names the next step.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct KernelError {
    path: PathBuf,
    problem: Problem,
}

const KINDS: &str =
    "a kernel image (bzImage, vmlinuz, Image, zImage), a .deb, an .rpm or a built kernel tree";

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("cannot read it: {0}; give {KINDS}")]
    Unreadable(io::Error),
    #[error("not a kernel; give {KINDS}")]
    NoKernel,
    #[error(
        "an ELF file is not a bootable kernel image; for a vmlinux, give the tree that it was built in, or its {0}"
    )]
    Vmlinux(&'static str),
    #[error("the architecture {0} is not supported; give a kernel for x86_64, aarch64 or armv7")]
    Unsupported(String),
    #[error("truncated: it has {found} of {expected} bytes; download or copy it again")]
    Truncated { found: u64, expected: u64 },
    #[error("damaged or truncated ({0}); download or copy it again")]
    Damaged(io::Error),
    #[error("{0}; unpack it with another tool and give the result")]
    Undecodable(io::Error),
    #[error(
        "{0}, which is the limit; check that it is the right file, or give the kernel's bare image \
         with stripped modules"
    )]
    TooLarge(io::Error),
    #[error(
        "the package holds no kernel image; give the one that does (Debian: linux-image-RELEASE or \
         linux-binary-RELEASE, Fedora: kernel-core), and keep its modules package beside it"
    )]
    NoKernelInPackage,
    #[error(
        "the folder holds no kernel image; build the tree first, or give the folder named by make's O="
    )]
    NoKernelInFolder,
    #[error("it holds several kernels ({}); give one image", .0.join(", "))]
    SeveralKernels(Vec<String>),
    #[error(
        "the path {0:?} leads outside the package's folder; get the package again from a source that you trust"
    )]
    UnsafePath(String),
    #[error(
        "the kernel cannot run bootbench: by {origin}, it lacks {}; turn these on (merge \
         kernel/bootbench.config from bootbench's source) and build it again",
        options.join(", ")
    )]
    MissingOptions {
        origin: String,
        options: Vec<String>,
    },
    #[error(
        "no device tree {0} comes with this kernel; give its package or built tree (make dtbs), or name a file with --dtb"
    )]
    NoDeviceTree(String),
    #[error("its module {name} is unusable ({cause}); unpack or build the kernel's modules again")]
    BadModule { name: String, cause: String },
    #[error("{0}")]
    NoLines(io::Error),
    #[error("the names of fields, since its types cannot be read: {0}")]
    NoFields(io::Error),
}

impl KernelError {
    pub(super) fn into_problem(self) -> Problem {
        self.problem
    }
}

impl Problem {
    pub fn at(self, path: &Path) -> KernelError {
        KernelError {
            path: path.into(),
            problem: self,
        }
    }
}

/// For errors met while decoding a file that could be opened.
impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::Unsupported => Self::Undecodable(error),
            io::ErrorKind::FileTooLarge => Self::TooLarge(error),
            _ => Self::Damaged(error),
        }
    }
}

pub fn require_length(found: u64, expected: u64) -> Result<(), Problem> {
    match found < expected {
        true => Err(Problem::Truncated { found, expected }),
        false => Ok(()),
    }
}
