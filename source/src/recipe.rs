//! How the user wants kernels built.

use std::path::PathBuf;

use crate::config::Setting;
use crate::needs::Needs;

#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// `None` is the checkout's `.config`, or else ours.
    pub config: Option<PathBuf>,
    pub settings: Vec<Setting>,
    /// For every `make`.
    pub make: Vec<String>,
    /// A shell command in place of our `make`.
    pub command: Option<String>,
    pub cache: PathBuf,
    pub cache_bytes: u64,
    pub needs: Needs,
}

/// Where the configuration comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    Ours,
    File(PathBuf),
    /// The user's own command makes one.
    Command,
}
