//! `run --ssh` and `run --here`. All that reboots is tried on guests.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod attribution;
mod busy;
mod defaults;
mod here;
mod loaders;
mod recipes;
mod refusals;
mod repeats;
mod rig;
mod sharing;
mod small_machine;
#[path = "../support/mod.rs"]
mod support;
mod surveys;
mod troubles;
