//! Draws a built-in test until its count is known well enough.

use std::collections::BTreeMap;
use std::path::{self, Path};
use std::time::Duration;

use bootbench_record::catalogue::EXACT_UNIT;
use bootbench_record::counting::{BEGIN_TEST, END_DRAW, TEST_LINE};
use bootbench_record::draws::Draws;
use bootbench_record::measurement::{Measurement, Sample, rounded};
use serde::{Deserialize, Serialize};

use super::series::{FEWEST_DRAWS, Goal, Series};
use super::{plugin, ticks};
use crate::ballast::Ballast;
use crate::error::{Context, Error, Result};
use crate::fit::check_fit;
use crate::job::Work;
use crate::job_config::JobConfig;
use crate::new_program::in_new_program;
use crate::spec::{Exact, Spec};
use crate::supervise::{Crew, supervise};
use crate::sys::marker::say;

pub const HELPER_NAME: &str = "draw";
pub const WAITS: &str = "waits for a timer or a disk, which exact mode cannot count";

/// By the guest's clock, which the waits between the draws advance too.
const TIME_LIMIT: Duration = Duration::from_secs(120);
/// Two such counts of one kernel are `same` at a threshold of 0.5%, 98 times in 100.
const WANTED_ERROR: f64 = 0.0008;
/// With the ballast's luck, the usual error would take hundreds of draws.
const WANTED_ERROR_IN_CGROUP: f64 = 0.002;
/// In instructions. Charging one page more is under 0.5% of a longer operation.
const LONG_OPERATION: u64 = 100_000;
/// A cost that one draw in 11 has then shows 9 times in 10. A count that has missed such a cost
/// looks steady, stops early, and is too low.
const LEAST_VARYING_DRAWS: usize = 24;
/// Some seconds of emulation.
const USUAL_INSTRUCTIONS: u64 = 400_000_000;
/// For a test that they can bring near the wanted error.
const MOST_INSTRUCTIONS: u64 = 1_000_000_000;
/// About what it takes to start and end a draw's processes.
const PROCESS_INSTRUCTIONS: u64 = 2_000_000;

/// What a draw is told.
#[derive(Serialize, Deserialize)]
pub struct Wanted {
    pub test: String,
    /// How many instructions after a timer tick the count begins.
    pub after_tick: u64,
    pub is_first: bool,
    pub with_deferred: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Draw {
    pub operations: u64,
    pub instructions: u64,
    /// The instructions of the set-up and the warm-up.
    pub preparing: u64,
    /// The instructions that the kernel ran in a wait after the operations, and in one more.
    pub deferred: Option<[u64; 2]>,
    /// The instructions of the test's untimed refills, for each operation. Only the first draw measures them.
    pub refilling: f64,
    pub facts: BTreeMap<String, String>,
}

/// The job of a built-in test in exact mode.
pub struct Counted(pub Spec);

impl Work for Counted {
    fn rows(&self) -> Vec<(u32, String)> {
        vec![(1, self.0.id.into())]
    }

    fn limit(&self, _: Duration) -> Duration {
        TIME_LIMIT
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        let spec = &self.0;
        if matches!(spec.exact, Exact::Waits) {
            return Err(Error::skipped(WAITS));
        }
        check_fit(spec, 1, config)?;
        let program = path::absolute(&config.program).or_fail("the guest program")?;
        let crew = Crew::of_one(&config.cpus[..1], TIME_LIMIT);
        Ok(supervise(config, &crew, |_, _| draw_all(spec, &program, config))?.results)
    }
}

fn draw_all(spec: &Spec, program: &Path, config: &JobConfig) -> Result<Measurement> {
    ticks::check_clock()?;
    say(BEGIN_TEST);
    let wanted = |number: usize, length| Wanted {
        test: spec.id.into(),
        after_tick: after_tick(number, length, ticks::period()),
        is_first: false,
        with_deferred: number < FEWEST_DRAWS,
    };
    let first = draw(
        program,
        &Wanted {
            is_first: true,
            ..wanted(0, 0)
        },
    )?;
    let feels_ballast = config.surroundings.is_in_cgroup()
        && first.instructions < first.operations.saturating_mul(LONG_OPERATION);
    let is_varying = matches!(spec.exact, Exact::Varying(_)) || feels_ballast;
    let goal = Goal {
        error: if feels_ballast {
            WANTED_ERROR_IN_CGROUP
        } else {
            WANTED_ERROR
        },
        least_draws: if is_varying { LEAST_VARYING_DRAWS } else { 0 },
        usual_instructions: USUAL_INSTRUCTIONS,
        most_instructions: MOST_INSTRUCTIONS,
    };
    let (facts, refilling) = (first.facts.clone(), first.refilling);
    // Its longer warm-up leaves the scheduler and the allocators in a state that no later draw has.
    let mut unused = Some(first).filter(|_| !is_varying);
    if unused.is_none() {
        say(BEGIN_TEST);
    }
    let (mut all, mut series) = (Vec::<Draw>::new(), Series::default());
    while !series.is_enough_for(&goal) {
        let length = all.last().map_or(0, |last| last.instructions);
        if all.len() == FEWEST_DRAWS - 1 {
            ticks::fall_out_of_step();
        }
        let _ballast = Ballast::for_job(config, all.len() as u64)?;
        let draw = (unused.take()).map_or_else(|| draw(program, &wanted(all.len(), length)), Ok)?;
        let cost = PROCESS_INSTRUCTIONS + draw.preparing + draw.instructions;
        series.add(draw.instructions as f64 / draw.operations as f64, cost);
        all.push(draw);
        say(END_DRAW);
    }
    let sum = |part: fn(&Draw) -> u64| all.iter().map(part).sum::<u64>();
    let (operations, instructions) = (sum(|draw| draw.operations), sum(|draw| draw.instructions));
    plugin::tally(&format!(
        "{TEST_LINE} {} {operations} {instructions}",
        spec.id
    ));
    let (value, draws) = Draws::of(&series.values, operations);
    let sample = |draw: &Draw| Sample(draw.operations, draw.instructions);
    Ok(Measurement {
        revision: Some(spec.revision),
        samples: vec![all.iter().map(sample).collect()],
        draws: Some(Draws {
            untimed: untimed(&all, refilling),
            ..draws
        }),
        facts,
        ..Measurement::measured(spec.id, 1, rounded(value), EXACT_UNIT)
    })
}

/// The instructions that the operations of all draws caused outside their counts. `refilling` is
/// for one operation.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "it saturates"
)]
fn untimed(all: &[Draw], refilling: f64) -> u64 {
    // One of the kernel's periodic jobs may fall into any draw's wait, and hardly into all.
    let waits = all.iter().filter_map(|draw| draw.deferred);
    let [busy, quiet] = [0, 1].map(|wait| waits.clone().map(|both| both[wait]).min().unwrap_or(0));
    let deferred = busy.saturating_sub(quiet);
    let refilling = refilling * all.first().map_or(0, |draw| draw.operations) as f64;
    (deferred + refilling as u64) * all.len() as u64
}

/// Where between two ticks draw `number` begins, if the last took `length` instructions. A short draw
/// begins at once, with a fresh time slice, and ends before the next tick. A long one begins
/// anywhere, so that its luck with ticks shows. The change from one to the other is gradual.
fn after_tick(number: usize, length: u64, period: u64) -> u64 {
    // Steps of the golden ratio spread evenly, however many there are.
    (2 * length).saturating_sub(period / 2).min(period) * (number as u64 * 618 % 1000) / 1000
}

fn draw(program: &Path, wanted: &Wanted) -> Result<Draw> {
    let argument = serde_json::to_string(wanted).or_fail("encode a draw's argument")?;
    in_new_program(program, HELPER_NAME, &argument)
}
