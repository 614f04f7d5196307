//! The guest's side of profiles: `counted` speaks to QEMU's plugin, `recorder` samples, and `summary`
//! names the samples and fits them into a record.

mod counters;
pub mod recorder;
pub mod summary;
