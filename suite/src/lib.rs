//! The tests of bootbench, their catalogue and the sampler that times them.
//!
//! A test is a `spec::Spec` that prepares a `workload::Workload`. `copies` runs it in pinned
//! processes under `supervise`, and in each of them `sampler` times it. In exact mode `counting`
//! has it run in `draw`s instead, and `sharing` as a `pair` of copies that take turns.

mod aim9;
mod ballast;
mod bonnie;
mod catalogue;
mod copies;
mod counting;
mod cyclictest;
mod draw;
mod error;
mod fit;
mod helper;
mod job;
mod job_config;
mod kernel;
mod memory;
mod new_program;
mod noise;
mod pair;
mod payload;
mod placement;
mod probe;
mod profile;
mod round_trip;
mod sampler;
mod sharing;
mod spec;
mod supervise;
mod surroundings;
mod sweep;
#[allow(unsafe_code)]
mod sys;
mod turns;
mod unixbench;
mod will_it_scale;
mod workload;

pub use catalogue::{
    catalogue, check_selection, countable, has_profile, jobs, largest_footprint, test_ids,
    time_limits,
};
pub use counting::plugin::send_symbols;
pub use job::Job;
pub use job_config::{JobConfig, Surroundings};
pub use payload::shell;
pub use placement::{Placement, Topology, check_usable};
pub use profile::summary::profile_records;
pub use sys::memory::meminfo_mebibytes;
pub use sys::namespace::raise_loopback;
pub use sys::process::allowed_cpus;
pub use turns::Checkpoints;

/// Whether the timed code was built with optimisation.
pub const OPTIMISED: bool = !matches!(env!("OPT_LEVEL").as_bytes(), b"0");

/// Never returns if the arguments ask for a helper.
pub fn serve_as_helper() {
    helper::serve(&[
        unixbench::HELPERS,
        kernel::HELPERS,
        aim9::HELPERS,
        draw::HELPERS,
        pair::HELPERS,
        probe::HELPERS,
    ]);
}
