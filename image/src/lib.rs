//! Kernel packages in; initramfs, disk image or netboot folder out.

pub mod disk;
pub mod payload;
