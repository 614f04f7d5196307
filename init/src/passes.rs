//! The passes over a boot's jobs: one that is timed, and one that is sampled.

use std::path::Path;
use std::time::Duration;

use bootbench_record::measurement::Measurement;
use bootbench_record::orders::Orders;
use bootbench_record::profile::{Profile, Profiling};
use bootbench_record::record::Record;
use bootbench_suite::{Checkpoints, Job, JobConfig};

use crate::thermal::ThermalMonitor;
use crate::transcript::Transcript;
use crate::watchdog::Watchdog;

/// For reading the kernel's symbols and naming all samples, or for sending one profile over a slow line.
const NAMING_TIME: Duration = Duration::from_secs(600);

pub struct Passes<'a> {
    pub orders: &'a Orders,
    pub jobs: &'a [Job],
    pub checkpoints: Option<Checkpoints>,
    pub transcript: &'a mut Transcript,
    pub watchdog: &'a mut Watchdog,
}

impl Passes<'_> {
    pub fn measure(&mut self, mut config: JobConfig) {
        let mut measurements = Vec::new();
        let mut thermal = ThermalMonitor::start(Path::new("/sys"));
        for index in 0..self.jobs.len() {
            let measured = self.run(index, &mut config, &measurements);
            thermal.sample();
            for measurement in measured {
                self.transcript.emit(Record::Test(measurement.clone()));
                measurements.push(measurement);
            }
        }
        let (readings, note) = thermal.readings();
        if !readings.is_empty() {
            self.transcript.emit(Record::State(readings));
        }
        self.transcript.note(note);
    }

    pub fn sample(&mut self, config: JobConfig) {
        let is_only_pass = self.orders.profile == Profiling::Only;
        let (mut config, mut profiles) = (config.for_profiles(), Vec::new());
        for (index, job) in self.jobs.iter().enumerate() {
            if !(job.has_profile() || is_only_pass) {
                continue;
            }
            for mut measurement in self.run(index, &mut config, &[]) {
                profiles.extend(take_profile(&mut measurement));
                if is_only_pass {
                    self.transcript.emit(Record::Test(measurement));
                }
            }
        }
        self.transcript.note(self.watchdog.allow(NAMING_TIME).err());
        for record in bootbench_suite::profile_records(profiles) {
            self.transcript.note(self.watchdog.allow(NAMING_TIME).err());
            self.transcript.emit(record);
        }
    }

    fn run(
        &mut self,
        index: usize,
        config: &mut JobConfig,
        earlier: &[Measurement],
    ) -> Vec<Measurement> {
        let (job, all) = (&self.jobs[index], self.jobs.len());
        let (before, doing) = if config.profiled {
            (all, "profiling ")
        } else {
            (0, "")
        };
        (self.transcript).show(&format!("[{}/{all}] {doing}{}", index + 1, job.name()));
        (self.transcript).note(self.watchdog.allow(job.time_limit(config.time)).err());
        self.transcript.drain();
        let (number, bears_pausing) = (
            before + index + 1,
            job.bears_pausing(self.orders.scratch_disk),
        );
        config.checkpoints =
            (self.checkpoints.as_ref()).map(|all| all.of_job(number, bears_pausing));
        job.run(config, earlier)
    }
}

/// A test that failed leaves a profile that says why.
fn take_profile(measurement: &mut Measurement) -> Option<Profile> {
    let profile = measurement.profile.take();
    let failed = || {
        Some(Profile {
            tests: vec![measurement.test.clone()],
            copies: measurement.copies?,
            failure: Some(measurement.reason.as_ref()?.to_string()),
            ..Profile::default()
        })
    };
    profile.map(|profile| *profile).or_else(failed)
}
