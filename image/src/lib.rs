//! Kernel packages in; initramfs, disk image or netboot folder out.

mod arch;
mod cache;
mod compression;
pub mod disk;
mod guest;
mod initramfs;
mod kernel;
pub mod payload;
pub mod replace;

pub use arch::{Arch, Board};
pub use cache::cache_folder;
pub use guest::{GuestError, GuestProgram};
pub use initramfs::Initramfs;
pub use kernel::{Kernel, KernelError, LineTable, Module, Modules};
