//! The error rates that `docs/statistics.md` states. `--nocapture` prints them.

use bootbench_report::compare::{Comparison, Row, Verdict, WarningKind};
use bootbench_results::{BootResults, Results};
use fastrand::Rng;

use crate::made_up::{compared, measurement, noise, pair};

const TESTS: usize = 40;

/// The variant's first test has lost `loss`. The others are as in the baseline.
#[derive(Clone, Copy, Debug)]
struct World {
    noise: f64,
    boots: [u32; 2],
    loss: f64,
    /// The fastest is twice as fast as the slowest.
    machines: u32,
    /// From the first boot to the last.
    drift: f64,
    /// Blocks are added until all rows are decided, or there are this many.
    budget: Option<u32>,
    /// The boots of a block take turns, and share this much further noise in each test.
    shared_noise: Option<f64>,
}

const PLAIN: World = World {
    noise: 0.03,
    boots: [5, 5],
    loss: 0.0,
    machines: 1,
    drift: 0.0,
    budget: None,
    shared_noise: None,
};

impl World {
    fn add_block(self, results: &mut Results, block: u32, random: &mut Rng) {
        let first = usize::from(random.bool());
        let shared =
            [(); TESTS].map(|()| self.shared_noise.map_or(1.0, |size| noise(random, size)));
        for (side, position) in [first, 1 - first].into_iter().zip(2 * block..) {
            if block >= self.budget.unwrap_or(self.boots[side]) {
                continue;
            }
            let machine = block % self.machines;
            let speed = (1.0 + f64::from(machine) / f64::from((self.machines - 1).max(1)))
                * (1.0 - self.drift * f64::from(position) / f64::from(2 * self.boots[0] - 1));
            let measurements = (0..TESTS).map(|test| {
                let kept = if (side, test) == (1, 0) {
                    1.0 - self.loss
                } else {
                    1.0
                };
                measurement(
                    &format!("t.{test}"),
                    "lps",
                    1e3 * speed * kept * shared[test] * noise(random, self.noise),
                )
            });
            results.variants[side].boots.push(BootResults {
                number: block + 1,
                position: Some(position + 1),
                turns: self.shared_noise.map(|_| block.to_string()),
                machine: Some(machine.to_string()),
                first_look: self.budget.map(|_| self.boots[0]),
                measurements: measurements.collect(),
                ..BootResults::default()
            });
        }
    }

    /// What the run saw at each look.
    fn run(self, random: &mut Rng) -> Vec<Comparison> {
        let planned = self.boots[0].max(self.boots[1]);
        let (mut results, mut looks) = (pair(&[], &[]), Vec::new());
        for block in 0..self.budget.unwrap_or(planned) {
            self.add_block(&mut results, block, random);
            if block + 1 >= planned {
                looks.push(compared(&results));
            }
            if looks
                .last()
                .is_some_and(|look| look.open_tests().is_empty())
            {
                break;
            }
        }
        looks
    }

    /// Every look counts, not just the last, so the rates hold wherever a run is stopped.
    fn rates(self, tables: u32) -> Rates {
        let mut random = Rng::with_seed(2018);
        let mut rates = Rates::default();
        let each = 100.0 / f64::from(tables);
        for _ in 0..tables {
            let looks = self.run(&mut random);
            let truth = |test| if test == 0 { 1.0 - self.loss } else { 1.0 };
            let ever = |test: usize, holds: &dyn Fn(&Row) -> bool| {
                looks.iter().any(|look| holds(&look.rows[test]))
            };
            let accused = |row: &Row| matches!(row.verdict, Verdict::Slower | Verdict::Faster);
            let covered = (0..TESTS).filter(|&test| {
                !ever(test, &|row| {
                    row.interval
                        .is_none_or(|bounds| !(bounds.low..=bounds.high).contains(&truth(test)))
                })
            });
            let last = &looks[looks.len() - 1];
            let warned =
                |kind| each * f64::from(last.warnings.iter().any(|warning| warning.kind == kind));
            rates.false_alarms +=
                each * f64::from((0..TESTS).any(|test| truth(test) == 1.0 && ever(test, &accused)));
            rates.coverage += each * covered.count() as f64 / TESTS as f64;
            rates.found += each * f64::from(last.rows[0].verdict == Verdict::Slower);
            rates.outlier_warnings += warned(WarningKind::OutlyingBoot);
            rates.drift_warnings += warned(WarningKind::Drift);
        }
        println!("{self:?}, {tables} tables:\n    {rates:.1?}");
        assert!(rates.false_alarms <= 5.0, "{rates:?}");
        assert!(rates.coverage >= 94.8, "{rates:?}");
        rates
    }
}

/// In percent.
#[derive(Debug, Default)]
struct Rates {
    false_alarms: f64,
    coverage: f64,
    found: f64,
    outlier_warnings: f64,
    drift_warnings: f64,
}

#[test]
fn a_kernel_against_itself_raises_few_alarms_and_few_warnings() {
    for noise in [0.03, 0.15] {
        let rates = World { noise, ..PLAIN }.rates(2000);
        assert!(
            rates.coverage <= 96.5,
            "intervals are wider than they need be"
        );
        assert!(rates.outlier_warnings <= 2.0 && rates.drift_warnings <= 2.0);
    }
}

#[test]
fn a_loss_of_ten_percent_is_found() {
    assert!(
        World {
            noise: 0.02,
            loss: 0.1,
            ..PLAIN
        }
        .rates(1000)
        .found
            >= 90.0
    );
}

#[test]
fn a_long_baseline_does_not_make_two_boots_look_certain() {
    let world = World {
        boots: [10, 2],
        ..PLAIN
    };
    assert!(world.rates(1000).false_alarms <= 2.0);
}

#[test]
fn interleaving_keeps_a_drift_from_looking_like_a_change() {
    assert!(
        World {
            noise: 0.01,
            drift: 0.05,
            ..PLAIN
        }
        .rates(500)
        .drift_warnings
            >= 90.0
    );
}

#[test]
fn machines_of_unlike_speeds_cost_no_certainty() {
    for (boots, least_found) in [(12, 99.0), (6, 85.0)] {
        let world = World {
            noise: 0.01,
            boots: [boots; 2],
            machines: 6,
            loss: 0.05,
            ..PLAIN
        };
        let rates = world.rates(1000);
        assert!(rates.found >= least_found && rates.coverage <= 96.5);
    }
}

#[test]
#[ignore = "slow: simulates many runs"]
fn looking_after_every_block_raises_no_more_alarms() {
    assert!(
        World {
            noise: 0.05,
            loss: 0.1,
            budget: Some(25),
            ..PLAIN
        }
        .rates(300)
        .found
            >= 90.0
    );
}

#[test]
#[ignore = "slow: simulates many runs"]
fn boots_in_turns_do_not_feel_the_noise_that_they_share() {
    let turns = World {
        noise: 0.02,
        shared_noise: Some(0.3),
        ..PLAIN
    };
    let unchanged = turns.rates(2000);
    assert!(unchanged.coverage <= 95.5 && unchanged.outlier_warnings == 0.0);
    assert!(World { loss: 0.1, ..turns }.rates(1000).found >= 55.0);
    let budgeted = World {
        loss: 0.1,
        budget: Some(25),
        ..turns
    };
    assert!(budgeted.rates(300).found >= 95.0);
}
