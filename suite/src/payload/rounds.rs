//! Runs a payload of steps several times in one boot, since each run of a program draws one address
//! layout. A step may build on what the last one left, so a round begins anew, with fresh files.

use std::time::{Duration, Instant};

use bootbench_record::payload::Payload;

use super::copy::Outcome;
use super::counted;
use crate::counting::series::Series;
use crate::counting::ticks;
use crate::error::{Error, Result};
use crate::sampler::clock::nanos;
use crate::sys::process::Usage;

/// No timed round begins after this long. A step that is longer averages its luck over what it starts.
const TIMED_LENGTH: Duration = Duration::from_secs(3);
const MOST_TIMED_ROUNDS: usize = 6;

/// Each copy's outcome of each step.
pub type Round = Vec<Vec<Outcome>>;

pub struct Rounds {
    /// With the runs of all rounds.
    pub joined: Round,
    /// Why a round failed after the first had passed. The payload cannot be repeated.
    pub obstacle: Option<Error>,
}

/// `run` makes the round with this number, from 0. `is_enough` is shown each round that passed.
pub fn repeat(
    mut run: impl FnMut(usize) -> Result<Round>,
    mut is_enough: impl FnMut(&Round) -> bool,
) -> Result<Rounds> {
    let mut joined = run(0)?;
    // A failure is not worth repeating, and may have taken its whole time-out.
    let mut is_done = failure(&joined).is_some() || is_enough(&joined);
    let (mut number, mut obstacle) = (0, None);
    while !is_done && obstacle.is_none() {
        number += 1;
        match run(number).and_then(|round| failure(&round).map_or(Ok(round), Err)) {
            Ok(round) => {
                is_done = is_enough(&round);
                join(&mut joined, round);
            }
            Err(error) => obstacle = Some(error),
        }
    }
    Ok(Rounds { joined, obstacle })
}

/// The rule for `repeat` when the steps are timed. Its clock starts now.
pub fn enough_to_time(payload: &Payload) -> impl FnMut(&Round) -> bool {
    let (began, mut made) = (Instant::now(), 0);
    let repeats_itself = payload.steps().iter().all(|step| step.repeat > 1);
    move |_| {
        made += 1;
        repeats_itself || made >= MOST_TIMED_ROUNDS || began.elapsed() >= TIMED_LENGTH
    }
}

pub fn exactly(rounds: usize) -> impl FnMut(&Round) -> bool {
    let mut made = 0;
    move |_| {
        made += 1;
        made >= rounds
    }
}

/// The rule for `repeat` in exact mode, where a round is a draw of each step.
pub fn enough_to_count(payload: &Payload) -> impl FnMut(&Round) -> bool {
    let spent = || {
        let usage = Usage::children();
        nanos(usage.user + usage.system)
    };
    let mut counts = Vec::from_iter(payload.steps().iter().map(|_| Series::default()));
    let mut spent_before = spent();
    move |round| {
        let before = std::mem::replace(&mut spent_before, spent());
        // Waiting for the kernel before each step costs the emulator nothing.
        let waiting = ticks::drain_length() * counts.len() as u64;
        let cost = spent_before.saturating_sub(before + waiting);
        for (series, outcome) in counts.iter_mut().zip(round.first().into_iter().flatten()) {
            let runs = outcome.measured.iter().flat_map(|measured| &measured.runs);
            let busy = runs.map(|times| counted::busy(times, payload.has_server()));
            series.add(nanos(busy.sum()) as f64, cost);
        }
        (counts.iter()).all(|series| series.is_enough_for(&counted::GOAL))
    }
}

fn failure(round: &Round) -> Option<Error> {
    let mut outcomes = round.iter().flatten();
    outcomes.find_map(|outcome| outcome.measured.as_ref().err().cloned())
}

fn join(joined: &mut Round, round: Round) {
    for (earlier, later) in joined.iter_mut().zip(round) {
        for (earlier, later) in earlier.iter_mut().zip(later) {
            if let (Ok(earlier), Ok(later)) = (&mut earlier.measured, later.measured) {
                earlier.add(later);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use bootbench_record::measurement::Noise;
    use bootbench_record::payload::{Command, Step, Work};
    use bootbench_record::selection::Span;

    use super::*;
    use crate::payload::command::Times;
    use crate::payload::copy::Measured;

    /// The runs and the sum of the figure that one step ends with, and the obstacle. The step prints
    /// 10, and fails from the round `fails_from` on.
    fn repeated(repeat: u32, fails_from: usize) -> (Option<(usize, Result<f64>)>, Option<Error>) {
        let step = Step {
            id: "a.b".into(),
            label: String::new(),
            command: Command {
                words: Vec::new(),
                timeout: Span(TIMED_LENGTH),
                ready: None,
            },
            repeat,
            figures: Vec::new(),
        };
        let payload = Payload {
            work: Work::Steps(vec![step]),
            ..Payload::default()
        };
        let [wall, user, system] = [Duration::from_millis(1); 3];
        let run = |number| {
            let measured = (number < fails_from).then(|| Measured {
                cpus: vec![0],
                runs: vec![Times { wall, user, system }],
                figures: vec![Ok(10.0)],
                noise: Noise::default(),
                background: Duration::ZERO,
                chosen_operations: None,
                operations: None,
            });
            let measured = measured.ok_or_else(|| Error::failed("it exists"));
            let output = String::new();
            Ok(vec![vec![Outcome { measured, output }]])
        };
        let Rounds { joined, obstacle } = super::repeat(run, enough_to_time(&payload)).unwrap();
        let measured = joined[0][0].measured.as_ref().ok();
        let found = measured.map(|measured| (measured.runs.len(), measured.figures[0].clone()));
        (found, obstacle)
    }

    #[test]
    fn a_short_step_gets_several_rounds_unless_it_repeats_itself() {
        assert_eq!(repeated(1, 99), (Some((6, Ok(60.0))), None));
        assert_eq!(repeated(2, 99), (Some((1, Ok(10.0))), None));
    }

    #[test]
    fn a_later_failure_keeps_the_earlier_rounds_and_a_first_is_the_result() {
        let obstacle = Some(Error::failed("it exists"));
        assert_eq!(repeated(1, 2), (Some((2, Ok(20.0))), obstacle));
        assert_eq!(repeated(1, 0), (None, None));
    }
}
