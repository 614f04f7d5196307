//! One case of a payload's test: a program that does its own timing, made to fill the measuring time.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bootbench_record::catalogue::{Better, is_per_second};
use bootbench_record::payload::{Command, Place, Test};

use super::command::{Fault, Launcher, Times, Variables};
use super::figure::{self, Wanted};
use super::output;
use crate::error::{Error, Result};

/// A program may count the operation that it was stopped in, which is then 5% of its figure.
pub const FEWEST_OPERATIONS: f64 = 20.0;
/// Multiples of the measuring time, tried in turn until the program does enough.
const LENGTHS: [u32; 3] = [1, 4, 16];
/// For what the program has started to end. Its figure is its own, so their end is not timed.
const GRACE: Duration = Duration::from_secs(3);

/// What a case may take beside its command's time-out.
pub fn longest(time: Duration) -> Duration {
    time * (LENGTHS.iter().sum::<u32>() + 1) + GRACE
}

/// Repeats the command until `time` is spent. Gives each run's times, the figure, and the operations
/// of all runs: those that the program prints, or that its rate implies, or else the runs themselves.
pub fn measure(run: &Run, time: Duration) -> Result<(Vec<Times>, f64, f64)> {
    let (mut runs, mut figures, mut spent) = (Vec::new(), Vec::new(), Duration::ZERO);
    let mut operations = 0.0;
    while spent < time {
        let (times, figure) = run.long_enough(time)?;
        let by_rate = is_per_second(&run.test.unit).then_some(figure * times.wall.as_secs_f64());
        operations += run.operations()?.or(by_rate).unwrap_or(1.0);
        spent += times.wall;
        runs.push(times);
        figures.push(figure);
    }
    Ok((runs, mean(&figures, run.test.better), operations))
}

/// Of runs that did the same work: all work over all time.
fn mean(figures: &[f64], better: Better) -> f64 {
    let count = figures.len() as f64;
    match better {
        Better::Higher => count / figures.iter().map(|rate| rate.recip()).sum::<f64>(),
        Better::Lower => figures.iter().sum::<f64>() / count,
    }
}

pub struct Run<'a> {
    pub test: &'a Test,
    /// The case's.
    pub text: &'a str,
    pub launcher: &'a Launcher,
    /// Where the launcher puts the output.
    pub log: &'a Path,
}

impl Run<'_> {
    /// With the figure.
    pub fn long_enough(&self, time: Duration) -> Result<(Times, f64)> {
        let (mut done, mut length) = (0.0, time);
        for multiple in LENGTHS {
            length = time * multiple;
            let (times, figure) = self.once(length)?;
            done = self.operations()?.unwrap_or(FEWEST_OPERATIONS);
            if done >= FEWEST_OPERATIONS {
                return Ok((times, figure));
            }
            if times.wall < length / 2 {
                return Err(self.skip_or(Error::skipped(format!(
                    "it stopped early, after {done} operations, so the kernel or the machine may lack what it needs"
                ))));
            }
        }
        Err(Error::skipped(format!(
            "it did {done} operations in {} s, too few for a rate; raise --time",
            length.as_secs_f64()
        )))
    }

    /// With the figure.
    pub fn once(&self, time: Duration) -> Result<(Times, f64)> {
        let times = self.launch(&self.test.command, time, Vec::new())?;
        Ok((times, self.figure().map_err(|error| self.skip_or(error))?))
    }

    /// Runs the test's `counted_command`, which need print no figure.
    pub fn counted(&self, command: &Command, operations: u32, time: Duration) -> Result<Times> {
        let told = vec![("BOOTBENCH_OPERATIONS", operations.to_string())];
        self.launch(command, time, told)
    }

    /// Those of the last run, if the test says where they stand.
    pub fn operations(&self) -> Result<Option<f64>> {
        let find = |place| self.number(place, "operations");
        let found = self.test.operations.as_ref().map(find).transpose();
        found.map_err(|error| self.skip_or(error))
    }

    /// `skip_if` explains only the lack of a figure, and never excuses a failure.
    fn launch(&self, command: &Command, time: Duration, mut told: Variables) -> Result<Times> {
        told.extend([
            ("BOOTBENCH_CASE", self.text.into()),
            (
                "BOOTBENCH_SECONDS",
                time.as_millis().div_ceil(1000).to_string(),
            ),
            ("BOOTBENCH_MILLISECONDS", time.as_millis().to_string()),
        ]);
        // An earlier run's figure must not pass for this one's.
        let _mostly_absent = self.test.file.as_ref().map(fs::remove_file);
        self.launcher.begin_count();
        let ran = (self.launcher).time(command, &told, command.timeout.0 + time, GRACE);
        self.launcher.check_servers()?;
        if let Some(line) = output::first_of(&self.test.fail_if, self.log) {
            return Err(Error::failed(format!("the program printed: {line}")));
        }
        ran.map_err(|fault| match fault {
            Fault::Exited(error) if !self.figure().is_ok_and(|value| value > 0.0) => {
                self.skip_or(error)
            }
            fault => fault.error(),
        })
    }

    pub fn skip_or(&self, error: Error) -> Error {
        output::first_that_happened(&self.test.skip_if, self.log).map_or(error, Error::Skipped)
    }

    fn figure(&self) -> Result<f64> {
        self.number(&self.test.figure, &self.test.unit)
    }

    fn number(&self, place: &Place, unit: &str) -> Result<f64> {
        let (file, first) = (
            self.test.file.as_deref().unwrap_or(self.log),
            self.test.first_match,
        );
        match place {
            Place::Pattern(pattern) => figure::find(pattern, Wanted { unit, first }, file),
            Place::Json(pointer) => in_json(pointer, file),
        }
    }
}

fn in_json(pointer: &str, file: &Path) -> Result<f64> {
    let why = match fs::read(file).map(|text| serde_json::from_slice::<serde_json::Value>(&text)) {
        Ok(Ok(json)) => match json.pointer(pointer).and_then(|value| value.as_f64()) {
            Some(value @ 0.0..) => return Ok(value),
            _ => format!("`{pointer}` leads to no number from 0 up"),
        },
        Ok(Err(error)) => format!("it is no JSON: {error}"),
        Err(error) => return Err(Error::failed(format!("read {}: {error}", file.display()))),
    };
    Err(Error::Failed(output::after(&why, file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_run_weighs_as_much_as_the_time_it_took() {
        assert_eq!(mean(&[100.0, 300.0], Better::Higher), 150.0);
        assert_eq!(mean(&[100.0, 0.0], Better::Higher), 0.0);
        assert_eq!(mean(&[1.0, 3.0], Better::Lower), 2.0);
    }
}
