//! The gate's error rates, as `docs/statistics.md` states them. `--nocapture` prints its rows.

use bootbench_report::compare::GateOutcome;
use bootbench_results::BootResults;
use fastrand::Rng;

use crate::made_up::{gated, measurement, noise, pair};

/// The gate's limit, in percent.
const LIMIT: f64 = 5.0;
/// As many as `--tests quick` has.
const QUICK: usize = 14;

#[derive(Clone, Copy, Debug)]
enum Shape {
    Normal,
    /// Student's distribution with 3 degrees of freedom.
    HeavyTails,
    /// One boot in ten takes 2 to 20 times as long in every test.
    OutlyingBoots,
}

#[derive(Clone, Copy)]
struct World {
    shape: Shape,
    /// The standard deviation between boots, outliers apart, in percent.
    noise: f64,
    boots: u32,
    /// The most boots a side.
    budget: Option<u32>,
    limit: f64,
}

const PLAIN: World = World {
    shape: Shape::Normal,
    noise: LIMIT,
    boots: 5,
    budget: None,
    limit: LIMIT,
};

impl World {
    fn boot(self, number: u32, times: impl Iterator<Item = f64>, random: &mut Rng) -> BootResults {
        let stall = match self.shape {
            Shape::OutlyingBoots if random.f64() < 0.1 => 2.0 * 10_f64.powf(random.f64()),
            _ => 1.0,
        };
        let measure = |(test, time): (usize, f64)| {
            let stretch = match self.shape {
                Shape::HeavyTails => {
                    let squares: f64 = (0..3).map(|_| noise(random, 1.0).ln().powi(2)).sum();
                    squares.sqrt().recip()
                }
                _ => 1.0,
            };
            let time = time * stall * noise(random, stretch * self.noise / 100.0);
            measurement(&format!("t.{test}"), "ns/op", time)
        };
        BootResults {
            number,
            first_look: self.budget.map(|_| self.boots),
            measurements: times.enumerate().map(measure).collect(),
            ..BootResults::default()
        }
    }

    fn run(self, tests: usize, loss: f64, random: &mut Rng) -> GateOutcome {
        let (mut results, mut outcome) = (pair(&[], &[]), GateOutcome::Unjudged);
        for number in 1..=self.budget.unwrap_or(self.boots) {
            for (variant, time) in results.variants.iter_mut().zip([100.0, 100.0 + loss]) {
                let times = std::iter::repeat_n(time, tests);
                variant.boots.push(self.boot(number, times, random));
            }
            if number >= self.boots {
                let comparison = gated(&results, self.limit);
                outcome = comparison.gate.as_ref().expect("a gate").outcome;
                if comparison.open_tests().is_empty() {
                    break;
                }
            }
        }
        outcome
    }

    /// How often each outcome came, in percent, in the order of `GateOutcome`.
    fn rates(self, tests: usize, loss: f64, runs: u32) -> [f64; 3] {
        let mut random = Rng::with_seed(2018);
        let mut counts = [0; 3];
        for _ in 0..runs {
            counts[self.run(tests, loss, &mut random) as usize] += 1;
        }
        counts.map(|count| 100.0 * f64::from(count) / f64::from(runs))
    }

    /// A time that grew is the harder case: as a ratio, it is a smaller step than a rate that fell.
    /// It is measured alone, since any other row could only keep the gate from passing.
    fn loss_passes(self, times_the_limit: f64) -> f64 {
        let runs = if self.budget.is_some() { 500 } else { 4000 };
        self.rates(1, times_the_limit * self.limit, runs)[0]
    }

    /// The bounds are in percent: for losses of 3 and 6 times the limit that pass, and for an
    /// unchanged kernel that does not.
    fn assert_within(self, [threefold, sixfold, unchanged]: [f64; 3]) {
        let passes = [3.0, 6.0].map(|times| self.loss_passes(times));
        let runs = if self.budget.is_some() { 100 } else { 400 };
        let [_, unjudged, failed] = self.rates(QUICK, 0.0, runs);
        let budget = self.budget.map(|most| format!(" to {most}"));
        println!(
            "| {}{} | {}% | {:?} | {:.1}% | {:.1}% | {unjudged:.1}% | {failed:.1}% |",
            self.boots,
            budget.unwrap_or_default(),
            self.noise,
            self.shape,
            passes[0],
            passes[1]
        );
        assert!(passes[0] <= threefold && passes[1] <= sixfold);
        assert!(unjudged + failed <= unchanged && failed <= 5.0);
    }
}

#[test]
fn with_five_boots_and_noise_up_to_the_limit_thrice_the_limit_passes_once_in_100_at_most() {
    for limit in [1.0, 5.0, 10.0, 20.0] {
        for noise in [limit / 2.0, limit] {
            let passes = World {
                limit,
                noise,
                ..PLAIN
            }
            .loss_passes(3.0);
            println!("limit {limit}%, noise {noise}%: {passes:.2}% pass");
            assert!(passes <= 1.0);
        }
    }
}

#[test]
fn five_boots() {
    World {
        noise: 1.0,
        ..PLAIN
    }
    .assert_within([0.0, 0.0, 1.0]);
    World {
        noise: 2.0,
        ..PLAIN
    }
    .assert_within([0.0, 0.0, 2.0]);
    PLAIN.assert_within([1.0, 0.0, 85.0]);
}

#[test]
fn heavy_tails() {
    let shape = Shape::HeavyTails;
    World {
        shape,
        noise: 2.0,
        ..PLAIN
    }
    .assert_within([0.1, 0.1, 5.0]);
    World { shape, ..PLAIN }.assert_within([1.0, 0.1, 70.0]);
}

#[test]
fn outlying_boots() {
    let shape = Shape::OutlyingBoots;
    World {
        shape,
        noise: 2.0,
        ..PLAIN
    }
    .assert_within([1.0, 1.0, 40.0]);
    World { shape, ..PLAIN }.assert_within([3.0, 1.0, 85.0]);
}

#[test]
fn two_boots() {
    let two = World { boots: 2, ..PLAIN };
    World { noise: 2.0, ..two }.assert_within([0.1, 0.0, 12.0]);
    two.assert_within([5.0, 0.1, 95.0]);
    World {
        shape: Shape::OutlyingBoots,
        noise: 2.0,
        ..two
    }
    .assert_within([20.0, 20.0, 28.0]);
}

#[test]
fn budgets() {
    let budgeted = World {
        budget: Some(25),
        ..PLAIN
    };
    World {
        noise: 2.0,
        ..budgeted
    }
    .assert_within([0.0, 0.0, 1.0]);
    budgeted.assert_within([1.0, 0.0, 8.0]);
    World {
        shape: Shape::HeavyTails,
        ..budgeted
    }
    .assert_within([1.0, 1.0, 8.0]);
    World {
        shape: Shape::OutlyingBoots,
        noise: 2.0,
        ..budgeted
    }
    .assert_within([1.0, 1.0, 50.0]);
}
