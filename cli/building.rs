//! The options that say how kernels are built from git.

use std::path::PathBuf;

use bootbench_record::size::Size;
use bootbench_workflow::Failure;
use bootbench_workflow::building::{KeptKernel, Setting, WantedBuild, build_kernels};
use bootbench_workflow::request::Request;
use bootbench_workflow::targets::Target;

use crate::terminal::Terminal;

#[derive(clap::Args)]
#[command(next_help_heading = "Building from git")]
pub struct BuildArgs {
    /// A git checkout of Linux. It is only read [default: .]
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
    /// A .config, or a part of one [default: the tree's .config, else a small one like a distribution's]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Set an option on top of that, such as PREEMPT=y
    #[arg(long = "set", value_name = "OPTION=VALUE")]
    settings: Vec<Setting>,
    /// Give this to every make, such as LLVM=1 or ARCH=arm64
    #[arg(long, value_name = "ARGUMENT", allow_hyphen_values = true)]
    make: Vec<String>,
    /// Run this in a checkout of each commit, in place of make. It leaves a built tree or one image in $BOOTBENCH_BUILD
    #[arg(long = "build", value_name = "COMMAND")]
    build_command: Option<String>,
    /// Where checkouts, build folders and built kernels are kept [default: under XDG_CACHE_HOME]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Beyond this size, what was used longest ago leaves the cache [default: 20G]
    #[arg(long, value_name = "SIZE")]
    cache_size: Option<Size>,
}

impl BuildArgs {
    pub fn wanted(&self) -> WantedBuild {
        WantedBuild {
            tree: self.tree.clone(),
            config: self.config.clone(),
            settings: self.settings.clone(),
            make: self.make.clone(),
            command: self.build_command.clone(),
            cache: self.cache.clone(),
            cache_size: self.cache_size,
        }
    }

    /// Builds each `git:REV` of the request. Keep the result until the command ends.
    pub fn build_kernels(
        &self,
        request: &mut Request,
        target: Option<&dyn Target>,
    ) -> Result<Vec<KeptKernel>, Failure> {
        build_kernels(request, &self.wanted(), target, &Terminal::Asks)
    }
}
