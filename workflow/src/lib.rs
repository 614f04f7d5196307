//! The rules of each command: what to boot, what to compare, and how the command ends.
//!
//! A command is a function from a plain request to a typed outcome. It boots through a `Target`,
//! and speaks through a `User`, so it can be tested with neither a guest nor a terminal.

pub mod accept;
mod against;
pub mod attribute;
pub mod bisect_step;
mod booting;
pub mod building;
pub mod changes;
pub mod compare;
mod ending;
pub mod explain;
pub mod follow;
pub mod history;
pub mod host;
pub mod inputs;
pub mod judging;
mod kept_kernels;
pub mod media;
mod next_steps;
mod notice;
mod pages;
pub mod payload;
mod privacy;
mod profiling;
mod renewal;
pub mod request;
pub mod run;
pub mod targets;
mod timing;
mod user;

pub use bootbench_runner::{Event, Observer};
pub use ending::{Exit, Failure, write_file};
pub use notice::{NoTurns, Notice};
pub use user::{Context, User};
