//! A payload's sharing. Two copies run it one after the other, and the plugin tallies after each pair of runs.

use std::time::Duration;

use bootbench_record::counting::{BEGIN_TEST, DRAW_LINE, LESS_LINE};
use bootbench_record::payload::FEWEST_COUNTED_OPERATIONS;

use super::case::{self, Run};
use super::command::Times;
use super::counted::{SHORT_DIVISOR, does_no_more};
use crate::counting::plugin;
use crate::error::{Error, Result};
use crate::sharing::relay::Runner;
use crate::sys::marker::say;

pub const DRAWS: usize = 3;
/// A watched run is slow, so it does this fraction of a counted run's operations.
const OPERATIONS_DIVISOR: u32 = 4;
const NO_OPERATIONS: &str =
    "it has no count, or is one of too many programs for the kernel's command line; select fewer";

/// One run by each copy. `work` gives its operations too, and `line` says what the tally is of.
/// Empty if the other copy has failed.
pub fn in_turn<T: Default>(
    runner: Runner,
    line: Option<(&str, &str)>,
    work: impl FnOnce() -> Result<(T, f64)>,
) -> Result<(T, f64)> {
    let done = runner.in_turn(|| {
        if runner.copy == 0 {
            say(BEGIN_TEST);
        }
        let (result, operations) = work()?;
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "it saturates"
        )]
        let both = runner.add_up(operations.round() as u64);
        if let Some(((word, test), both)) = line.zip(both) {
            plugin::tally(&format!("{word} {test} {both}"));
        }
        Ok((result, operations))
    });
    Ok(done?.unwrap_or_default())
}

/// Returns the times of each draw. `chosen` is the number of operations that the test's count had,
/// where its definition leaves that open.
pub fn draw_all(
    runner: Runner,
    test: &str,
    run: &Run,
    time: Duration,
    chosen: Option<u32>,
) -> Result<Vec<Times>> {
    let mut draws = Vec::new();
    let Some(command) = &run.test.counted_command else {
        for _ in 0..DRAWS {
            let whole =
                || case::measure(run, time).map(|(runs, _, done)| (runs.first().copied(), done));
            draws.extend(in_turn(runner, Some((DRAW_LINE, test)), whole)?.0);
        }
        return Ok(draws);
    };
    let counted =
        (run.test.counted_operations.or(chosen)).ok_or_else(|| Error::skipped(NO_OPERATIONS))?;
    let operations = (counted / OPERATIONS_DIVISOR).max(FEWEST_COUNTED_OPERATIONS.min(counted));
    let asking = |word: Option<&str>, asked: u32| {
        in_turn(runner, word.map(|word| (word, test)), || {
            let times = run.counted(command, asked, time)?;
            let printed = if counted > 1 { run.operations()? } else { None };
            Ok((Some(times), printed.unwrap_or(asked.into())))
        })
    };
    // The kernel does some things once, such as filling its table of ports.
    asking(None, operations.div_ceil(SHORT_DIVISOR))?;
    for _ in 0..DRAWS {
        // The difference leaves out the program's start and end.
        let (_, fewer) = match operations / SHORT_DIVISOR {
            0 => (None, 0.0),
            fewer => asking(Some(LESS_LINE), fewer)?,
        };
        let (times, done) = asking(Some(DRAW_LINE), operations)?;
        if times.is_some() && done.round() <= fewer.round() {
            return Err(run.skip_or(does_no_more()));
        }
        draws.extend(times);
    }
    Ok(draws)
}
