//! Users' own programs as tests. One job takes a payload from its set-up to its last selected step,
//! since each command builds on what the earlier ones left.

mod command;
mod copy;
mod figure;
mod leftovers;
mod measurements;
mod numeral;
mod output;
mod root;
mod workspace;

use std::time::Duration;

use bootbench_record::measurement::Measurement;
use bootbench_record::orders::Orders;
use bootbench_record::payload::Payload;
use bootbench_record::selection::Selection;

use self::copy::{Copy, Measured};
use crate::error::{Error, Result};
use crate::job::{Job, JobConfig, Work};
use crate::profile::recorder::Recording;
use crate::supervise::{Barriers, Crew, Supervised, supervise};

pub fn jobs(orders: &Orders, cpus_present: u32) -> Vec<Job> {
    let mut jobs = Vec::new();
    for payload in &orders.payloads {
        let Some((payload, tests)) = selected(payload, &orders.selection) else {
            continue;
        };
        let counts = match payload.parallel || orders.exact {
            true => vec![1],
            false => orders.selection.copy_counts(cpus_present),
        };
        for count in counts {
            let run = Run {
                payload: payload.clone(),
                tests: tests.clone(),
                count,
            };
            jobs.push(Job::new(&payload.name, run));
        }
    }
    jobs
}

/// The payload without the steps after its last selected test, and the selected tests.
fn selected(payload: &Payload, selection: &Selection) -> Option<(Payload, Vec<String>)> {
    let mut tests = payload.test_ids();
    tests.retain(|test| selection.includes(test));
    let mut steps = payload.steps.iter();
    let last = steps.rposition(|step| step.test_ids().iter().any(|test| tests.contains(test)))?;
    let mut payload = payload.clone();
    payload.steps.truncate(last + 1);
    Some((payload, tests))
}

struct Run {
    payload: Payload,
    tests: Vec<String>,
    count: u32,
}

impl Work for Run {
    fn rows(&self) -> Vec<(u32, String)> {
        let tests = self.tests.iter();
        tests.map(|test| (self.count, test.clone())).collect()
    }

    fn limit(&self, _: Duration) -> Duration {
        self.payload.time_limit()
    }

    fn has_profile(&self) -> bool {
        true
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        let (copies, stretches) = match self.measure(config) {
            Ok(supervised) => (Ok(supervised.results), supervised.stretches),
            Err(error) => (Err(error), Vec::new()),
        };
        let mut rows = measurements::of(&self.payload, self.count, copies);
        rows.retain(|row| self.tests.contains(&row.test));
        for (step, stretch) in self.payload.steps.iter().zip(stretches) {
            let tests = step.test_ids();
            let mut measured = rows.iter_mut().filter(|row| row.value.is_some());
            if let Some(row) = measured.find(|row| tests.contains(&row.test)) {
                row.profile = Some(stretch.into_profile(tests, self.count).into());
            }
        }
        output::drop_repeated_tails(rows.iter_mut().filter_map(|row| row.reason.as_mut()));
        Ok(rows)
    }
}

/// Each copy's result for each step.
type Steps = Supervised<Vec<Result<Measured>>>;

impl Run {
    fn measure(&self, config: &JobConfig) -> Result<Steps> {
        if config.exact {
            return Err(Error::skipped(
                "a payload may wait, or depend on time and chance, so exact mode does not count it",
            ));
        }
        // Only a guest's memory is ours to clear.
        if config.hosted || !rustix::process::getpid().is_init() {
            return self.run_copies(config);
        }
        leftovers::cleared_after(&self.payload.folder, || self.run_copies(config))
    }

    fn run_copies(&self, config: &JobConfig) -> Result<Steps> {
        let (payload, cpus) = (&self.payload, &config.cpus);
        let work = |index: u32, barriers: Barriers| {
            let cpu = &cpus[index as usize % cpus.len()..][..1];
            let copy = Copy {
                payload,
                number: index + 1,
                cpus: if payload.parallel { cpus } else { cpu },
                hosted: config.hosted,
            };
            copy.run(barriers)
        };
        let crew = Crew {
            cpus,
            limit: self.limit(config.time),
            workers: self.count,
            // One before each step, and one after the last.
            barriers: payload.steps.len() + 1,
            recording: match config.profiled {
                true => Recording::SamplesAndSystemCalls,
                false => Recording::Nothing,
            },
        };
        supervise(config, &crew, work)
    }
}
