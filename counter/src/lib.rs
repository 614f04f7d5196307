//! Counts a guest's instructions.
//!
//! `plugin` runs inside QEMU and only counts. `stretch` reads its file, `tally` sums that up for each
//! test, and `profile` for each function. `events` and `spelling` know what the instructions are.
//! Inside the plugin, `calls` follows the call paths, and `tasks` names the tasks.

/// Part of the plugin, and a module here for its tests, as are `landmarks`, `spelling` and `tasks`.
#[cfg(all(test, not(clippy)))]
mod calls;
mod events;
#[cfg(all(test, not(clippy)))]
#[allow(dead_code)]
mod landmarks;
/// `build.rs` compiles it by itself. It is a module here so that the lints see it.
#[cfg(clippy)]
#[allow(dead_code)]
mod plugin;
mod profile;
#[cfg(all(test, not(clippy)))]
mod spelling;
mod stretch;
mod tally;
#[cfg(all(test, not(clippy)))]
mod tasks;

#[cfg(all(test, not(clippy)))]
use bootbench_record::{counting, routines};
pub use profile::{Counted, profiles};
pub use tally::tallies;

/// A shared library for QEMU's `-plugin FILE,out=COUNTS,interface=VERSION[,profile=on]`.
pub const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));
