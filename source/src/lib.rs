//! A revision and a configuration in, a built kernel out, through a cache.
//!
//! This crate alone runs `git` and `make`. It only reads the user's checkout, and boots nothing.

mod builder;
mod cache;
mod checks;
mod command;
mod comparing;
mod config;
mod configure;
mod edits;
mod error;
mod first_error;
mod gates;
mod git;
mod group;
mod history;
mod kept;
mod make;
mod needs;
mod outline;
mod patch;
mod recipe;
mod repository;
mod steps;
mod suspects;
mod tools;
mod workshop;

pub use builder::{Broken, Builder, Built, Version};
pub use command::build_in_place;
pub use comparing::{TwoConfigs, Unmet};
pub use config::{Config, Setting};
pub use edits::{Edit, Place};
pub use error::Error;
pub use gates::Gate;
pub use history::{Commit, History};
pub use kept::KeptKernel;
pub use needs::Needs;
pub use outline::{Function, Outline};
pub use patch::{Patch, patches};
pub use recipe::{Origin, Recipe};
pub use repository::Repository;
pub use steps::OptionStep;
pub use suspects::Suspects;
pub use workshop::{Progress, Watch};
