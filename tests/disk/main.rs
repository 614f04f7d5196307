//! Disk images and results partitions, on emulated machines that nobody watches.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod arm;
mod building;
mod faults;
mod hardware;
mod own_loader;
mod plans;
mod rig;
#[path = "../support/mod.rs"]
mod support;
