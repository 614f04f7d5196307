//! Counts a guest's instructions.
//!
//! `plugin` runs inside QEMU and only counts. `stretch` reads its file, `tally` sums that up for each
//! test, and `profile` for each function. `events` and `spelling` know what the instructions are.
//! `calls` follows the call paths inside the plugin, and `paths` adds them up.

/// Part of the plugin, and a module here for its tests, as are `landmarks` and `spelling`.
#[cfg(all(test, not(clippy)))]
mod calls;
mod events;
#[cfg(all(test, not(clippy)))]
mod landmarks;
mod paths;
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
use bootbench_record::counting;
pub use profile::profiles;
pub use tally::tallies;

/// A shared library for QEMU's `-plugin FILE,out=COUNTS,interface=VERSION[,profile=on]`.
pub const PLUGIN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/plugin.so"));
