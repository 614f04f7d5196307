//! Counts a guest's instructions, and finds the cache lines that its two CPUs share.
//!
//! `plugin` runs inside QEMU and only counts. `stretch` reads its file, `tally` sums that up for each
//! test, and `profile` for each function. `events` and `spelling` know what the instructions are.
//! Inside the plugin, `calls` follows the call paths, `tasks` names the tasks, and `watcher` takes the
//! counter's place in a boot for `sharing`.

/// Part of the plugin, and a module here for its tests, as are the others under this condition.
#[cfg(all(test, not(clippy)))]
mod allocations;
#[cfg(all(test, not(clippy)))]
mod by_address;
#[cfg(all(test, not(clippy)))]
#[allow(dead_code)]
mod cache_lines;
#[cfg(all(test, not(clippy)))]
#[allow(dead_code)]
mod calls;
mod events;
/// The host needs a part of it too, as of `memory_use` and `roles`.
#[allow(dead_code)]
mod landmarks;
#[allow(dead_code)]
mod memory_use;
/// `build.rs` compiles it by itself. It is a module here so that the lints see it.
#[cfg(clippy)]
#[allow(dead_code, clippy::duplicate_mod)]
mod plugin;
mod profile;
mod roles;
mod sharing;
#[cfg(all(test, not(clippy)))]
mod spelling;
mod stretch;
mod tally;
#[cfg(all(test, not(clippy)))]
mod tasks;

#[cfg(all(test, not(clippy)))]
use bootbench_record::counting;
use bootbench_record::routines;
pub use profile::{Counted, profiles};
pub use sharing::{sharing, symbols};
pub use tally::tallies;

/// A shared library for QEMU's `-plugin FILE,out=COUNTS,interface=VERSION[,profile=on|,symbols=FILE]`.
pub const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));
