//! Sampled profiles: `recorder` takes the samples, `stretch` gathers them, and `summary` names them and
//! fits them into a record.

mod counters;
pub mod recorder;
pub mod stretch;
pub mod summary;
