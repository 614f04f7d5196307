//! A job: one supervised run that yields one or more rows of results.

use std::time::Duration;

use bootbench_record::measurement::Measurement;

use crate::ballast::Ballast;
use crate::error::{Error, Result};
use crate::job_config::{CLEAN_UP_TIME, JobConfig};
use crate::sampler::clock;

/// A kind of job.
pub(crate) trait Work {
    /// Copy count and test id of each result.
    fn rows(&self) -> Vec<(u32, String)>;

    /// The time to give `supervise`, in all.
    fn limit(&self, time: Duration) -> Duration;

    /// Whether it may be paused, clocks and all, with its files on a disk or in memory.
    fn bears_pausing(&self, on_disk: bool) -> bool {
        !on_disk
    }

    /// Whether its rows are work that a profile can share out.
    fn has_profile(&self) -> bool {
        false
    }

    /// Runs in the caller's process, so what can crash or hang belongs under a supervisor.
    /// An error stands for every row. Measurements that are not among `rows` are dropped.
    fn run(&self, config: &JobConfig, earlier: &[Measurement]) -> Result<Vec<Measurement>>;
}

pub struct Job {
    name: String,
    work: Box<dyn Work>,
}

impl Job {
    pub(crate) fn new(name: &str, work: impl Work + 'static) -> Self {
        Self {
            name: name.into(),
            work: Box::new(work),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Copy count and test id of each measurement that `run` returns.
    pub fn rows(&self) -> Vec<(u32, String)> {
        self.work.rows()
    }

    /// `run` returns within this time.
    pub fn time_limit(&self, time: Duration) -> Duration {
        self.work.limit(time).saturating_add(CLEAN_UP_TIME)
    }

    /// A disk goes on working while its guest stands still, and a timer's wake-up would be missed.
    pub fn bears_pausing(&self, on_disk: bool) -> bool {
        self.work.bears_pausing(on_disk)
    }

    pub fn has_profile(&self) -> bool {
        self.work.has_profile()
    }

    /// Forks, so the caller must have no other threads. `earlier` holds this boot's results so far.
    pub fn run(&self, config: &JobConfig, earlier: &[Measurement]) -> Vec<Measurement> {
        let measured = config.surroundings.run(|| {
            // In exact mode each draw has its own.
            let _ballast = (!config.exact)
                .then(|| Ballast::for_job(config, clock::now()))
                .transpose()?;
            self.work.run(config, earlier)
        });
        let (measurements, error) = match measured {
            Ok(measurements) => (measurements, Error::failed("the job gave no result for it")),
            Err(error) => (Vec::new(), error),
        };
        let measurement_of = |(copies, test): (u32, String)| {
            let mut measurements = measurements.iter();
            let found = measurements
                .find(|measurement| measurement.copies == Some(copies) && measurement.test == test);
            found.map_or_else(|| error.measurement(&test, copies), Measurement::clone)
        };
        self.rows().into_iter().map(measurement_of).collect()
    }
}
