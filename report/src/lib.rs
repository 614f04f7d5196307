//! Statistics and renderers. Nothing here starts a process.

pub mod attribution;
pub mod changes;
pub mod compare;
pub mod explanation;
pub mod globs;
mod group;
pub mod history;
pub mod render;
mod words;
