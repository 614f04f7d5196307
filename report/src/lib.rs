//! Statistics and renderers. Nothing here starts a process.

pub mod attribution;
pub mod compare;
mod group;
pub mod render;
mod words;
