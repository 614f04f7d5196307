//! Makes the luck of a cgroup's accounting vary, where it would repeat.
//!
//! The kernel charges a cgroup for its objects a page at a time. If all that the cgroup holds ends
//! just short of a page, each `open` charges a page and its `close` gives that back, for 6% more work.
//! Any change in the size of any object moves that edge. So each measurement holds another amount.

use std::fs;
use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::job_config::JobConfig;

/// So many directory entries fill a page.
const MOST_LINKS: u64 = 21;
/// With steps of about the golden ratio, the first few are spread evenly too.
const STEP: u64 = 13;

/// Links to the guest program, which no process inherits. They go when it is dropped.
pub struct Ballast(Vec<PathBuf>);

impl Ballast {
    /// Successive numbers give unlike amounts. It is empty outside a cgroup.
    pub fn for_job(config: &JobConfig, number: u64) -> Result<Self> {
        let (mut ballast, program) = (Self(Vec::new()), &config.program);
        if !config.surroundings.is_in_cgroup() {
            return Ok(ballast);
        }
        for link in 0..number % MOST_LINKS * STEP % MOST_LINKS {
            let path = program.with_file_name(format!("ballast-{link}"));
            let _left_by_a_killed_test = fs::remove_file(&path);
            fs::hard_link(program, &path).or_fail("make a link")?;
            ballast.0.push(path);
        }
        Ok(ballast)
    }
}

impl Drop for Ballast {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}
