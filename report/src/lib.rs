//! Readers for results, statistics and renderers. Nothing here starts a process.

pub mod attribution;
pub mod compare;
pub mod listing;
pub mod render;
