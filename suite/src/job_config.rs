//! What a job and its supervisor are told.

use std::path::PathBuf;
use std::time::Duration;

use crate::placement::Placement;
use crate::turns::Checkpoints;

/// How long after its limit a supervised run has certainly returned.
pub const CLEAN_UP_TIME: Duration = Duration::from_secs(30);
/// A thousand samples.
const LEAST_PROFILED_TIME: Duration = Duration::from_millis(500);

/// Where and how jobs run.
#[derive(Clone, Debug)]
pub struct JobConfig {
    /// An existing directory.
    pub scratch: PathBuf,
    /// The guest program.
    pub program: PathBuf,
    /// The CPUs that may be used; never empty.
    pub cpus: Vec<usize>,
    pub placement: Placement,
    pub time: Duration,
    /// Count instructions instead of timing.
    pub exact: bool,
    /// On a running system, perhaps without root: nothing outside `scratch` is changed.
    pub hosted: bool,
    /// Present if the guest takes turns.
    pub checkpoints: Option<Checkpoints>,
    /// Sample, and give measurements a profile.
    pub profiled: bool,
    pub surroundings: Surroundings,
}

impl JobConfig {
    /// The same, for a pass that is profiled.
    pub fn for_profiles(self) -> Self {
        Self {
            profiled: true,
            time: self.time.max(LEAST_PROFILED_TIME),
            ..self
        }
    }
}

/// What each job runs in.
#[derive(Clone, Debug, Default)]
pub enum Surroundings {
    #[default]
    Bare,
    /// The caller's cgroup.
    Service,
    /// That and the caller's namespaces, with process ids, mounts and a filter of the job's own.
    Container,
    /// Every job is skipped for this reason.
    Unavailable(String),
}

impl Surroundings {
    pub(crate) fn is_in_cgroup(&self) -> bool {
        matches!(self, Self::Service | Self::Container)
    }
}
