//! One copy of a payload, in its own process: set-up, then each step in time with the other copies.

use bootbench_record::measurement::Noise;
use bootbench_record::payload::{Payload, Step};
use serde::{Deserialize, Serialize};

use super::command::{Launcher, Times};
use super::figure;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::noise::Reading;
use crate::supervise::Barriers;
use crate::sys::process::pin;

pub struct Copy<'a> {
    pub payload: &'a Payload,
    /// From 1.
    pub number: u32,
    pub cpus: &'a [usize],
    pub hosted: bool,
}

/// One step in one copy.
#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub cpus: Vec<usize>,
    pub runs: Vec<Times>,
    /// The step's figures, summed over the runs.
    pub figures: Vec<Result<f64>>,
    pub noise: Noise,
}

impl Copy<'_> {
    /// The results end with the first step that failed, in this copy or another.
    pub fn run(&self, mut barriers: Barriers) -> Result<Vec<Result<Measured>>> {
        pin(self.cpus)?;
        let workspace = Workspace::enter(self.payload, self.number, self.hosted)?;
        let launcher = Launcher::new(self.payload, self.number, self.cpus.len(), &workspace)?;
        for (number, command) in (1..).zip(&self.payload.setup) {
            let ran = launcher.run(command, command.timeout.0);
            ran.map_err(|error| within(&format!("set-up {number}"), error))?;
        }
        let mut results = Vec::new();
        let steps = &self.payload.steps;
        for (index, step) in steps.iter().enumerate() {
            barriers.wait()?;
            if !steps[..index]
                .iter()
                .any(|step| workspace.has_failed(&step.id))
            {
                let result = self.time(step, &launcher, &workspace);
                if result.is_err() {
                    workspace.mark_failed(&step.id);
                }
                results.push(result);
            }
        }
        barriers.wait()?;
        Ok(results)
    }

    fn time(&self, step: &Step, launcher: &Launcher, workspace: &Workspace) -> Result<Measured> {
        let mut runs = Vec::new();
        let mut figures = vec![Ok(0.0); step.figures.len()];
        let mut left = step.command.timeout.0;
        let before = Reading::now(self.cpus);
        for _ in 0..step.repeat {
            let times = launcher.run(&step.command, left)?;
            left = left.saturating_sub(times.wall);
            runs.push(times);
            for (sum, figure) in figures.iter_mut().zip(&step.figures) {
                let found = figure::find(&figure.pattern, &workspace.output());
                *sum = sum.clone().and_then(|sum| Ok(sum + found?));
            }
        }
        Ok(Measured {
            noise: Reading::now(self.cpus).since(&before),
            cpus: self.cpus.into(),
            runs,
            figures,
        })
    }
}

/// The same kind of error, with the place where it happened.
pub fn within(place: &str, mut error: Error) -> Error {
    let (Error::Skipped(reason) | Error::Failed(reason) | Error::Timeout(reason)) = &mut error;
    *reason = format!("{place}: {reason}");
    error
}
