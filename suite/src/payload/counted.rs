//! A payload in exact mode. A program may sleep, and the guest's clock runs on meanwhile, so QEMU's
//! plugin counts. The guest only says what each count was of, and decides how many to draw.

use std::time::Duration;

use bootbench_record::catalogue::is_per_second;
use bootbench_record::counting::{DONE_LINE, DRAW_LINE, LESS_LINE};
use bootbench_record::payload::{Command, FEWEST_COUNTED_OPERATIONS, Step};

use super::case::{FEWEST_OPERATIONS, Run};
use super::command::Times;
use crate::counting::plugin;
use crate::counting::series::{Goal, Series};
use crate::error::{Error, Result};
use crate::sampler::clock::nanos;

pub const GOAL: Goal = Goal {
    // Two such counts of one kernel are `same` at a threshold of 1%, 99 times in 100.
    error: 0.0015,
    least_draws: 0,
    // From 5 to 10 seconds of emulation.
    usual_instructions: 500_000_000,
    most_instructions: 2_000_000_000,
};
/// The operations of a draw take at least this long, and as long as the program's start and end.
/// Those have luck too, and more operations dilute it faster than more draws average it.
const LEAST_WORK: Duration = Duration::from_millis(80);
/// The operations of a draw are `SHORT_DIVISOR` times a power of this.
const STEP: u32 = 4;
/// The shorter run of a draw does this fraction of the operations.
pub const SHORT_DIVISOR: u32 = FEWEST_COUNTED_OPERATIONS;
const MOST_OPERATIONS: u32 = 1 << 27;
/// A program that takes this much longer when it is given twice the time is filling that time.
const FILLING: f64 = 1.25;

/// Has the plugin write its count of a step's runs.
pub fn tally_step(step: &Step) {
    plugin::tally(&format!("{DRAW_LINE} {} {}", step.id, step.repeat));
}

/// The host is to use the first `draws` of the test.
pub fn conclude(test: &str, draws: usize) {
    plugin::say_line(&format!("{DONE_LINE} {test} {draws}"));
}

/// What the guest itself knows of a run's instructions. A server's CPU time shows only in the wall time.
pub fn busy(times: &Times, has_server: bool) -> Duration {
    match has_server {
        true => times.wall,
        false => times.user + times.system,
    }
}

/// How a draw's operations are known.
#[derive(Clone, Copy)]
enum Method<'a> {
    /// The command is asked for this many, and for fewer. The difference leaves out its start and end.
    Difference(&'a Command, u32),
    /// The program prints them.
    Printed,
    /// The program fills its time, and prints a rate.
    Rate,
    /// A run is one.
    Runs,
    /// A run of this command is one.
    CountedRuns(&'a Command),
}

pub struct Case<'a> {
    pub id: &'a str,
    pub run: &'a Run<'a>,
    pub time: Duration,
    pub has_server: bool,
}

impl Case<'_> {
    /// Returns the times of each draw. If the definition leaves the number of operations open, that
    /// is `asked` or else chosen here, and is returned too.
    pub fn draw_all(&self, asked: Option<u32>) -> Result<(Vec<Times>, Option<u32>)> {
        let test = self.run.test;
        let (method, chosen) = match (&test.counted_command, test.counted_operations) {
            (Some(command), Some(1)) => (Method::CountedRuns(command), None),
            (Some(command), Some(stated)) => (Method::Difference(command, stated), None),
            (Some(command), None) => {
                let chosen = asked.map_or_else(|| self.enough_operations(command), Ok)?;
                (Method::Difference(command, chosen), Some(chosen))
            }
            (None, _) => (self.method_for_whole_runs()?, None),
        };
        // The kernel does some things once, such as filling its table of ports at the first
        // connection. Choosing the number of operations has already taken such runs.
        if let Some((command, known)) =
            (test.counted_command.as_ref()).zip(test.counted_operations.or(asked))
        {
            (self.run).counted(command, known.div_ceil(SHORT_DIVISOR), self.time)?;
        }
        let (mut series, mut draws) = (Series::default(), Vec::new());
        while !series.is_enough_for(&GOAL) {
            draws.push(self.draw(method, &mut series)?);
        }
        Ok((draws, chosen))
    }

    fn busy(&self, times: &Times) -> Duration {
        busy(times, self.has_server)
    }

    /// With the operations that it did.
    fn asking(&self, command: &Command, operations: u32) -> Result<(Times, f64)> {
        let times = self.run.counted(command, operations, self.time)?;
        Ok((times, self.run.operations()?.unwrap_or(operations.into())))
    }

    /// The steps are wide, so that two kernels are mostly asked for the same number.
    fn enough_operations(&self, command: &Command) -> Result<u32> {
        let (times, _) = self.asking(command, 1)?;
        let (start_and_end, mut operations) = (self.busy(&times), SHORT_DIVISOR);
        // The last step is the dearest, and is taken on trust.
        let wanted = LEAST_WORK.max(times.user + times.system) / STEP;
        while operations <= MOST_OPERATIONS {
            let (times, _) = self.asking(command, operations)?;
            match self.busy(&times).saturating_sub(start_and_end) {
                work if work >= wanted * STEP => return Ok(operations),
                work if work >= wanted => return Ok(operations * STEP),
                work if work >= wanted / STEP => operations *= STEP,
                _ => operations *= STEP * STEP,
            }
        }
        Err(self.run.skip_or(does_no_more()))
    }

    /// The instructions of a run say nothing of the kernel if the program fills a given time.
    fn method_for_whole_runs(&self) -> Result<Method<'static>> {
        if self.run.test.operations.is_some() {
            return Ok(Method::Printed);
        }
        let twice = self.time.max(Duration::from_secs(1)) * 2;
        let ((long, _), (short, _)) = (self.run.once(twice)?, self.run.once(self.time)?);
        let is_rate = is_per_second(&self.run.test.unit);
        match (long.wall > short.wall.mul_f64(FILLING), is_rate) {
            (false, _) => Ok(Method::Runs),
            (true, true) => Ok(Method::Rate),
            (true, false) => Err(Error::skipped(
                "it runs for a given time, and prints neither a rate nor its operations; give its [[test]] `operations`",
            )),
        }
    }

    fn draw(&self, method: Method, series: &mut Series) -> Result<Times> {
        let (mut less, mut fewer) = (Duration::ZERO, 0.0);
        let (times, operations) = match method {
            Method::Difference(command, operations) => {
                let (short, done) = self.asking(command, operations / SHORT_DIVISOR)?;
                plugin::tally(&format!("{LESS_LINE} {} {done:.0}", self.id));
                (less, fewer) = (self.busy(&short), done);
                self.asking(command, operations)?
            }
            Method::Printed => {
                let (times, _) = self.run.long_enough(self.time)?;
                (times, self.run.operations()?.unwrap_or_default())
            }
            Method::Rate => {
                let (times, rate) = self.run.once(self.time)?;
                let done = rate * times.wall.as_secs_f64();
                if done < FEWEST_OPERATIONS {
                    return Err(Error::skipped("it did too few operations to be counted"));
                }
                (times, done)
            }
            Method::Runs => (self.run.once(self.time)?.0, 1.0),
            Method::CountedRuns(command) => (self.run.counted(command, 1, self.time)?, 1.0),
        };
        if operations.round() <= fewer.round() {
            return Err(self.run.skip_or(does_no_more()));
        }
        plugin::tally(&format!("{DRAW_LINE} {} {operations:.0}", self.id));
        let busy = self.busy(&times);
        let each = nanos(busy.saturating_sub(less)) as f64 / (operations - fewer);
        series.add(each, nanos(busy + less));
        Ok(times)
    }
}

pub fn does_no_more() -> Error {
    Error::skipped("it does no more when it is asked for more operations, so one cannot be counted")
}
