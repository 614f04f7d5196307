//! Exact mode: under QEMU's `-icount shift=0`, a nanosecond of the clock is one instruction.
//!
//! A count depends on luck, above all on the address layout. So `job` has a test counted by `crate::draw`
//! several times, each in a new process, until `series` says that the mean is known well enough.

pub mod job;
pub mod plugin;
pub mod series;
pub mod ticks;
