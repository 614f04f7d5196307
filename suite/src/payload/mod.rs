//! Other programs as tests. One job takes a payload from its set-up to its last selected step or
//! test, since each command builds on what the earlier ones left.

mod background;
mod case;
mod command;
mod copy;
mod counted;
mod figure;
mod leftovers;
mod measurements;
mod network;
mod numeral;
mod output;
mod ports;
mod processes;
mod root;
mod rounds;
mod shared;
mod shell;
mod strays;
mod unit;
mod workspace;

use std::time::Duration;

use bootbench_record::measurement::Measurement;
use bootbench_record::operations::Operations;
use bootbench_record::orders::Orders;
use bootbench_record::payload::Work as PayloadWork;
use bootbench_record::payload::{Payload, Step, Test};
use bootbench_record::sharing::COPIES;

use self::copy::{Copy, Outcome};
pub use self::shell::shell;
use crate::error::Result;
use crate::job::{Job, Work};
use crate::job_config::JobConfig;
use crate::profile::recorder::Recording;
use crate::sharing::{self, relay::Relay};
use crate::supervise::{Barriers, Crew, Supervised, supervise};

pub fn jobs(orders: &Orders, cpus_present: u32) -> Vec<Job> {
    let mut jobs = Vec::new();
    for payload in &orders.payloads {
        let is_shared = orders.sharing.is_some();
        let counts = match payload.parallel || orders.exact {
            _ if is_shared => vec![COPIES],
            true => vec![1],
            false => orders.selection.copy_counts(cpus_present),
        };
        for (count, part) in counts.into_iter().flat_map(|count| {
            selected(payload, orders)
                .into_iter()
                .map(move |part| (count, part))
        }) {
            let mut tests = match is_shared {
                true => part.counted_ids(),
                false => part.test_ids(),
            };
            tests.retain(|test| orders.selects(test));
            let is_alone = part.tests().len() == 1;
            let name = tests
                .first()
                .filter(|_| is_alone)
                .unwrap_or(&payload.name)
                .clone();
            let run = Run {
                payload: part,
                tests,
                count,
                is_shared,
                own_disks: orders.scratch_disk.into(),
                operations: orders.operations.clone(),
            };
            jobs.push(Job::new(&name, run));
        }
    }
    jobs
}

/// The payload without what is not needed for its selected tests. Tests that share no set-up each
/// get a job, so that one that takes the kernel down loses no earlier result.
fn selected(payload: &Payload, orders: &Orders) -> Vec<Payload> {
    let doing = |work| Payload {
        work,
        ..payload.clone()
    };
    match &payload.work {
        PayloadWork::Steps(steps) => {
            let is_selected = |step: &Step| step.test_ids().iter().any(|test| orders.selects(test));
            let last = steps.iter().rposition(is_selected);
            let needed = last.map(|last| PayloadWork::Steps(steps[..=last].into()));
            needed.into_iter().map(doing).collect()
        }
        PayloadWork::Tests(tests) => {
            let mut cases = Vec::new();
            for mut test in tests.clone() {
                let all = std::mem::take(&mut test.cases).into_iter();
                let chosen =
                    all.filter(|(name, _)| orders.selects(&format!("{}.{name}", payload.name)));
                cases.extend(chosen.map(|case| Test {
                    cases: [case].into(),
                    ..test.clone()
                }));
            }
            let together = if payload.setup.is_empty() {
                1
            } else {
                usize::MAX
            };
            let parts = cases.chunks(together);
            parts
                .map(|tests| doing(PayloadWork::Tests(tests.into())))
                .collect()
        }
    }
}

struct Run {
    payload: Payload,
    tests: Vec<String>,
    count: u32,
    /// Its copies take turns, for their sharing.
    is_shared: bool,
    /// How many disks hold nothing but scratch files.
    own_disks: usize,
    operations: Operations,
}

impl Work for Run {
    fn rows(&self) -> Vec<(u32, String)> {
        let tests = self.tests.iter();
        tests.map(|test| (self.count, test.clone())).collect()
    }

    fn limit(&self, time: Duration) -> Duration {
        let cases = self.payload.cases().map(|_| case::longest(self.time(time)));
        let turns = if self.is_shared { COPIES } else { 1 };
        (self.payload.time_limit() + cases.sum()) * turns
    }

    fn has_profile(&self) -> bool {
        true
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        if self.is_shared {
            sharing::cpus(config)?;
        }
        let (mut stretches, mut obstacle) = (Vec::new(), None);
        // Only in a guest is all cleared that a round leaves.
        let copies = if self.payload.steps().is_empty() || config.profiled || !is_guest(config) {
            self.measure(config, 0).map(|supervised| {
                stretches = supervised.stretches;
                supervised.results
            })
        } else {
            let round = |number| Ok(self.measure(config, number)?.results);
            let repeated = match config.exact {
                _ if self.is_shared => rounds::repeat(round, rounds::exactly(shared::DRAWS)),
                true => rounds::repeat(round, rounds::enough_to_count(&self.payload)),
                false => rounds::repeat(round, rounds::enough_to_time(&self.payload)),
            };
            repeated.map(|rounds| {
                obstacle = rounds.obstacle;
                rounds.joined
            })
        };
        let mut rows = match config.exact {
            true => measurements::counted(&self.payload, self.count, &copies),
            false => measurements::of(&self.payload, self.count, &copies),
        };
        if let Some((first, obstacle)) = rows.first_mut().zip(obstacle) {
            (first.facts).insert("not_repeated".into(), obstacle.to_string());
        }
        let steps = self.payload.steps().iter().map(Step::test_ids);
        let parts = Vec::from_iter(steps.chain(self.payload.cases().map(|(id, ..)| vec![id])));
        self.keep_selected(&mut rows);
        for (index, (tests, stretch)) in parts.into_iter().zip(stretches).enumerate() {
            let mut measured = rows.iter_mut().filter(|row| row.value.is_some());
            if let Some(row) = measured.find(|row| tests.contains(&row.test)) {
                let mut profile = stretch.into_profile(tests, self.count);
                profile.operations = measurements::operations(&copies, index);
                row.profile = Some(profile.into());
            }
        }
        measurements::tell_each_failure_once(&mut rows);
        Ok(rows)
    }
}

/// Each copy's outcome of each step or test.
type Steps = Supervised<Vec<Outcome>>;

impl Run {
    fn time(&self, asked: Duration) -> Duration {
        self.payload
            .least_time
            .map_or(asked, |least| asked.max(least.0))
    }

    /// A step's output moves to the first of its rows that stays.
    fn keep_selected(&self, rows: &mut Vec<Measurement>) {
        let mut carried = (String::new(), String::new());
        rows.retain_mut(|row| {
            if !row.test.starts_with(&carried.0) || carried.0.is_empty() {
                carried = (format!("{}.", row.test), std::mem::take(&mut row.output));
            }
            let stays = self.tests.contains(&row.test);
            if stays {
                row.output = std::mem::take(&mut carried.1);
            }
            stays
        });
    }

    /// `round` counts from 0.
    fn measure(&self, config: &JobConfig, round: usize) -> Result<Steps> {
        let mut config = config.clone();
        config.checkpoints = (config.checkpoints).map(|all| all.after(round * self.barriers()));
        if !is_guest(&config) {
            return self.run_copies(&config);
        }
        leftovers::cleared_after(&self.payload.folder, || self.run_copies(&config))
    }

    /// One before each step or case, and one after the last.
    fn barriers(&self) -> usize {
        self.payload.steps().len() + self.payload.cases().count() + 1
    }

    fn run_copies(&self, config: &JobConfig) -> Result<Steps> {
        let payload = &self.payload;
        let (cpus, workers, copies) = match payload.makes_copies && !self.is_shared {
            true => (
                &config.cpus[..config.cpus.len().min(self.count as usize)],
                1,
                self.count,
            ),
            false => (&config.cpus[..], self.count, 1),
        };
        let ports = ports::free(if payload.has_server() {
            workers as usize
        } else {
            0
        })?;
        let as_nobody = payload.runs_as_nobody(!config.hosted && disks() <= self.own_disks)
            && rustix::process::geteuid().is_root();
        let relays = (1..self.barriers()).filter(|_| self.is_shared);
        let relays: Vec<_> = relays.map(|_| Relay::new()).collect::<Result<_>>()?;
        let work = |index: u32, barriers: Barriers| {
            let cpu = &cpus[index as usize % cpus.len()..][..1];
            let copy = Copy {
                payload,
                number: index + 1,
                copies,
                cpus: if (payload.parallel || payload.makes_copies) && !self.is_shared {
                    cpus
                } else {
                    cpu
                },
                port: ports.get(index as usize).copied(),
                time: self.time(config.time),
                hosted: config.hosted,
                as_nobody,
                exact: config.exact,
                operations: &self.operations,
                relays: &relays,
            };
            copy.run(barriers)
        };
        let crew = Crew {
            cpus,
            limit: self.limit(config.time),
            workers,
            barriers: self.barriers(),
            recording: match config.profiled {
                true => Recording::SamplesAndSystemCalls,
                false => Recording::Nothing,
            },
        };
        supervise(config, &crew, work)
    }
}

/// Only a guest's memory is ours to clear.
fn is_guest(config: &JobConfig) -> bool {
    !config.hosted && rustix::process::getpid().is_init()
}

/// Loop devices and RAM disks have no `device`.
fn disks() -> usize {
    let entries = std::fs::read_dir("/sys/block")
        .into_iter()
        .flatten()
        .flatten();
    entries
        .filter(|entry| entry.path().join("device").exists())
        .count()
}
