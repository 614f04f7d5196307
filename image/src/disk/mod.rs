//! Media for real machines: a disk that works through a plan by itself, and a netboot folder.

mod drivers;
mod entry;
mod error;
mod fat;
mod grub;
mod inputs;
mod layout;
mod microcode;
mod netboot;
mod scratch;
mod stick;
mod tool;

pub use drivers::{Bus, add_drivers};
pub use error::DiskError;
pub use inputs::Inputs;
pub use netboot::write_netboot;
pub use scratch::make_scratch_disk;
pub use stick::write_disk;
