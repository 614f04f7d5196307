//! Draws the sharing of a built-in test.

use std::path::{self, Path};
use std::time::Duration;

use bootbench_record::counting::{BEGIN_TEST, DONE_LINE, DRAW_LINE};
use bootbench_record::measurement::Measurement;
use bootbench_record::sharing::COPIES;

use crate::counting::plugin;
use crate::error::{Context, Error, Result};
use crate::fit::check_fit;
use crate::job::Work;
use crate::job_config::JobConfig;
use crate::new_program::in_new_program;
use crate::spec::{Exact, Spec};
use crate::supervise::{Crew, supervise};
use crate::sys::marker::say;

/// By the guest's clock.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// The guest cannot hear the plugin, so it cannot draw until the figure is known.
const STEADY_DRAWS: usize = 3;
const VARYING_DRAWS: usize = 5;
/// A line must come back round after round. Memory that changed hands by chance does not.
pub const ROUNDS: u64 = 4;
/// A turn has this fraction of the operations of a count's draw.
const TURN_DIVISOR: u64 = 2;
/// Of a test that exact mode cannot count.
const WAITING_OPERATIONS: u64 = 8;
/// The helper that makes one draw.
pub const HELPER_NAME: &str = "pair";

pub fn operations_in_turn(spec: &Spec) -> u64 {
    let counted = spec.exact.operations();
    counted.unwrap_or(WAITING_OPERATIONS).div_ceil(TURN_DIVISOR)
}

pub struct Shared(pub Spec);

impl Work for Shared {
    fn rows(&self) -> Vec<(u32, String)> {
        vec![(COPIES, self.0.id.into())]
    }

    fn limit(&self, _: Duration) -> Duration {
        TIME_LIMIT
    }

    fn run(&self, config: &JobConfig, _: &[Measurement]) -> Result<Vec<Measurement>> {
        let (spec, cpus) = (&self.0, super::cpus(config)?);
        if spec.cross_cpu {
            return Err(Error::skipped("one copy of it already takes both CPUs"));
        }
        check_fit(spec, COPIES, config)?;
        let program = path::absolute(&config.program).or_fail("the guest program")?;
        let crew = Crew::of_one(cpus, TIME_LIMIT);
        Ok(supervise(config, &crew, |_, _| draw_all(spec, &program))?.results)
    }
}

fn draw_all(spec: &Spec, program: &Path) -> Result<Measurement> {
    let draws = match spec.exact {
        Exact::Ops(_) => STEADY_DRAWS,
        Exact::Varying(_) | Exact::Waits => VARYING_DRAWS,
    };
    for _ in 0..draws {
        say(BEGIN_TEST);
        in_new_program::<()>(program, HELPER_NAME, spec.id)?;
        let operations = u64::from(COPIES) * ROUNDS * operations_in_turn(spec);
        plugin::tally(&format!("{DRAW_LINE} {} {operations}", spec.id));
    }
    plugin::say_line(&format!("{DONE_LINE} {} {draws}", spec.id));
    Ok(Measurement {
        revision: Some(spec.revision),
        ..super::left_to_the_host(spec.id)
    })
}
