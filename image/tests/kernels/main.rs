//! Kernel files of every kind, and the initramfs, through the crate's own interface.
#![cfg(test)]

mod fixtures;
mod images;
mod initramfs;
mod limits;
mod lines;
mod modules;
mod packages;
