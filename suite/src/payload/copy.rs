//! One copy of a payload, in its own process: set-up, then each step or test in time with the
//! other copies.

use std::time::Duration;

use bootbench_record::counting::DRAW_LINE;
use bootbench_record::measurement::Noise;
use bootbench_record::operations::Operations;
use bootbench_record::payload::{Payload, Step};
use serde::{Deserialize, Serialize};

use super::background::Background;
use super::command::{Fault, Launcher, Times, Variables};
use super::figure::{self, Wanted};
use super::workspace::Workspace;
use super::{case, counted, network, output, shared, strays};
use crate::error::{Context, Error, Result};
use crate::noise::Reading;
use crate::sharing::relay::{Relay, Runner};
use crate::supervise::Barriers;
use crate::sys::process::{become_batch, pin};

pub struct Copy<'a> {
    pub payload: &'a Payload,
    /// From 1.
    pub number: u32,
    /// How many copies its programs are to make.
    pub copies: u32,
    pub cpus: &'a [usize],
    pub port: Option<u16>,
    pub time: Duration,
    pub hosted: bool,
    pub as_nobody: bool,
    pub exact: bool,
    /// How many to ask of the counted cases whose definitions leave that open.
    pub operations: &'a Operations,
    /// One for each step or case, if the copies take turns.
    pub relays: &'a [Relay],
}

/// One step or test in one copy.
#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub measured: Result<Measured>,
    pub output: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub cpus: Vec<usize>,
    pub runs: Vec<Times>,
    /// A step's figures, summed over the runs, or a test's figure.
    pub figures: Vec<Result<f64>>,
    pub noise: Noise,
    /// The CPU time of what the payload had started before, in all copies.
    pub background: Duration,
    /// How many operations a counted program was asked for, if the guest chose that.
    pub chosen_operations: Option<u32>,
    /// Of all runs of a timed test. A step's are its runs.
    pub operations: Option<f64>,
}

impl Measured {
    /// Adds the runs of a step's later round. The circumstances stay those of the first.
    pub fn add(&mut self, later: Self) {
        self.runs.extend(later.runs);
        for (sum, more) in self.figures.iter_mut().zip(later.figures) {
            *sum = sum.clone().and_then(|sum| Ok(sum + more?));
        }
    }
}

impl Copy<'_> {
    pub fn enter(&self) -> Result<(Workspace, Launcher)> {
        pin(self.cpus)?;
        // With CPUs to spare, a server and its client do not preempt each other. On one CPU they
        // do or not by luck, which moves a request's count by up to 3%.
        if self.exact && self.payload.has_server() {
            become_batch().or_fail("sched_setscheduler")?;
        }
        let workspace = Workspace::enter(self.payload, self.number, self.hosted)?;
        if self.as_nobody {
            workspace.give_to_nobody()?;
        }
        if self.hosted {
            network::isolate(self.payload, self.as_nobody)?;
        }
        let mut told: Variables = vec![
            ("BOOTBENCH_COPY", self.number.to_string()),
            ("BOOTBENCH_CPUS", self.cpus.len().to_string()),
            ("BOOTBENCH_COPIES", self.copies.to_string()),
            (
                "BOOTBENCH_ON_DISK",
                u8::from(workspace.is_on_disk()).to_string(),
            ),
        ];
        told.extend(self.port.map(|port| ("BOOTBENCH_PORT", port.to_string())));
        let launcher = Launcher::new(self.payload, told, self.as_nobody, self.exact, &workspace)?;
        Ok((workspace, launcher))
    }

    /// The outcomes of steps end with the first that failed, in this copy or another.
    pub fn run(&self, mut barriers: Barriers) -> Result<Vec<Outcome>> {
        let (workspace, launcher) = self.enter()?;
        self.set_up(&launcher, &workspace)?;
        strays::adopt_from_now_on();
        let mut outcomes = Vec::new();
        let steps = self.payload.steps();
        for (index, step) in steps.iter().enumerate() {
            let background = Background::now();
            barriers.wait()?;
            if !steps[..index]
                .iter()
                .any(|step| workspace.has_failed(&step.id))
            {
                let measured = self.watch(&background, || self.step(index, &launcher, &workspace));
                if measured.is_err() {
                    workspace.mark_failed(&step.id);
                }
                let output = output::kept(&workspace.output());
                outcomes.push(Outcome { measured, output });
            }
        }
        for (index, (id, test, text)) in self.payload.cases().enumerate() {
            let background = Background::now();
            barriers.wait()?;
            let log = workspace.output();
            let run = case::Run {
                test,
                text,
                launcher: &launcher,
                log: &log,
            };
            let (mut chosen_operations, mut operations) = (None, None);
            let measured = self.watch(&background, || {
                if !self.exact {
                    let (runs, figure, done) = case::measure(&run, self.time)?;
                    operations = Some(done);
                    return Ok((runs, vec![Ok(figure)]));
                }
                if let Some(runner) = self.runner(index) {
                    chosen_operations = self.operations.of(&id);
                    let draws = runner.abandon_unless_done(|| {
                        shared::draw_all(runner, &id, &run, self.time, chosen_operations)
                    });
                    return Ok((draws?, Vec::new()));
                }
                let case = counted::Case {
                    id: &id,
                    run: &run,
                    time: self.time,
                    has_server: self.payload.has_server(),
                };
                let draws;
                (draws, chosen_operations) = case.draw_all(self.operations.of(&id))?;
                Ok((draws, Vec::new()))
            });
            let measured = measured.map(|measured| Measured {
                chosen_operations,
                operations,
                ..measured
            });
            let files = [Some(&log), test.file.as_ref()].into_iter().flatten();
            let output = files.map(|file| output::kept(file)).collect();
            outcomes.push(Outcome { measured, output });
        }
        barriers.wait()?;
        Ok(outcomes)
    }

    /// For the step or the case with this index.
    fn runner(&self, index: usize) -> Option<Runner<'_>> {
        let relay = self.relays.get(index)?;
        Some(relay.runner(self.number - 1))
    }

    fn step(
        &self,
        index: usize,
        launcher: &Launcher,
        workspace: &Workspace,
    ) -> Result<(Vec<Times>, Vec<Result<f64>>)> {
        let step = &self.payload.steps()[index];
        let Some(runner) = self.runner(index) else {
            let timed = time(step, launcher, workspace)?;
            if launcher.is_counted() {
                counted::tally_step(step);
            }
            return Ok(timed);
        };
        let work = || Ok((Some(time(step, launcher, workspace)?), step.repeat.into()));
        let (timed, _) = shared::in_turn(runner, Some((DRAW_LINE, &step.id)), work)?;
        Ok(timed.unwrap_or_else(|| (Vec::new(), vec![Ok(0.0); step.figures.len()])))
    }

    fn set_up(&self, launcher: &Launcher, workspace: &Workspace) -> Result<()> {
        for (number, command) in (1..).zip(&self.payload.setup) {
            let started = match &command.ready {
                Some(ready) => launcher.serve(command, ready, &workspace.log(number)),
                None => launcher.set_up(command),
            };
            started.map_err(|error| within(&format!("set-up {number}"), error))?;
        }
        Ok(())
    }

    fn watch(
        &self,
        background: &Background,
        work: impl FnOnce() -> Result<(Vec<Times>, Vec<Result<f64>>)>,
    ) -> Result<Measured> {
        let before = Reading::now(self.cpus);
        let (runs, figures) = work()?;
        Ok(Measured {
            noise: Reading::now(self.cpus).since(&before),
            background: background.cpu_time_since(),
            cpus: self.cpus.into(),
            runs,
            figures,
            chosen_operations: None,
            operations: None,
        })
    }
}

fn time(
    step: &Step,
    launcher: &Launcher,
    workspace: &Workspace,
) -> Result<(Vec<Times>, Vec<Result<f64>>)> {
    let mut runs = Vec::new();
    let mut figures = vec![Ok(0.0); step.figures.len()];
    let mut left = step.command.timeout.0;
    launcher.begin_count();
    for _ in 0..step.repeat {
        let ran = launcher.time(&step.command, &Vec::new(), left, Duration::ZERO);
        let times = ran.map_err(Fault::error)?;
        left = left.saturating_sub(times.wall);
        runs.push(times);
        for (sum, figure) in figures.iter_mut().zip(&step.figures) {
            let wanted = Wanted {
                unit: &figure.unit,
                first: false,
            };
            let found = figure::find(&figure.pattern, wanted, &workspace.output());
            *sum = sum.clone().and_then(|sum| Ok(sum + found?));
        }
    }
    Ok((runs, figures))
}

/// The same kind of error, with the place where it happened.
pub fn within(place: &str, mut error: Error) -> Error {
    let (Error::Skipped(reason) | Error::Failed(reason) | Error::Timeout(reason)) = &mut error;
    *reason = format!("{place}: {reason}");
    error
}
