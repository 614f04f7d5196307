//! The sampler against a clock that only the workload moves.

use std::cell::Cell;

use super::window::Window;
use super::*;
use bootbench_record::measurement::rounded;

use crate::error::Error;
use crate::spec::Unit;

const MS: u64 = 1_000_000;
const PER_SECOND: Unit = Unit::rate("lps", 1.0);

#[derive(Default)]
struct FakeClock {
    now: Cell<u64>,
    cpu: Cell<u64>,
    reading_cost: u64,
}

impl FakeClock {
    fn work(&self, time: u64) {
        self.now.set(self.now.get() + time);
        self.cpu.set(self.cpu.get() + time);
    }
}

impl Clock for FakeClock {
    fn now(&self) -> u64 {
        self.work(self.reading_cost);
        self.now.get()
    }

    fn cpu_time(&self) -> u64 {
        self.cpu.get()
    }
}

#[derive(Clone, Copy)]
struct Costs {
    operation: u64,
    /// Operations per refill, and its cost.
    refill: (u64, u64),
    /// Spent asleep.
    flush: u64,
}

const STEADY: Costs = Costs {
    operation: 100,
    refill: (u64::MAX, 0),
    flush: 0,
};

struct Fake<'a> {
    clock: &'a FakeClock,
    costs: Costs,
    left: u64,
}

impl Workload for Fake<'_> {
    fn run(&mut self, count: u64) -> Result<()> {
        assert!((1..=self.left).contains(&count));
        self.left -= count;
        self.clock.work(count * self.costs.operation);
        Ok(())
    }

    fn available(&self) -> u64 {
        self.left
    }

    fn refill(&mut self) -> Result<()> {
        self.left = self.costs.refill.0;
        self.clock.work(self.costs.refill.1);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.clock.now.set(self.clock.now.get() + self.costs.flush);
        Ok(())
    }
}

fn sample(clock: &FakeClock, costs: Costs, time: u64, latency_ops: Option<u64>) -> Result<Timing> {
    let mut fake = Fake {
        clock,
        costs,
        left: 0,
    };
    let mut sampler = Sampler::new(clock, &mut fake, latency_ops);
    sampler.warm_up(time)?;
    sampler.measure(clock.now.get(), time)
}

fn timing(costs: Costs, time: u64) -> Timing {
    sample(&FakeClock::default(), costs, time, None).unwrap()
}

fn value(timings: &[Timing], unit: Unit) -> f64 {
    rounded(Window::of(timings).unwrap().value(unit))
}

#[test]
fn keeps_ten_samples_whatever_the_time() {
    for time in [5 * MS, 200 * MS, 600_000 * MS] {
        let timing = timing(STEADY, time);
        assert_eq!(timing.samples.len(), 10);
        assert!((time..time + time / 20).contains(&timing.timed()));
        assert_eq!(value(&[timing], Unit::NanosPerOp), 100.0);
    }
}

#[test]
fn a_slow_clock_costs_under_one_percent() {
    let clock = FakeClock {
        reading_cost: 10_000,
        ..FakeClock::default()
    };
    let timing = sample(&clock, STEADY, 200 * MS, None).unwrap();
    assert!((100.0..101.0).contains(&value(&[timing], Unit::NanosPerOp)));
}

#[test]
fn an_operation_longer_than_the_window_is_finished_and_counted() {
    let slow = Costs {
        operation: 2000 * MS,
        ..STEADY
    };
    let timing = timing(slow, 200 * MS);
    assert_eq!(timing.samples, [Sample(1, 2000 * MS)]);
    assert_eq!(value(&[timing], Unit::rate("lpm", 60.0)), 30.0);
}

#[test]
fn refills_are_not_timed() {
    let costs = Costs {
        refill: (1000, MS),
        ..STEADY
    };
    assert_eq!(value(&[timing(costs, 200 * MS)], Unit::NanosPerOp), 100.0);
}

#[test]
fn the_closing_step_is_timed_but_uses_no_cpu() {
    let costs = Costs {
        flush: 50 * MS,
        refill: (1000, MS),
        ..STEADY
    };
    let timing = sample(&FakeClock::default(), costs, 200 * MS, Some(64)).unwrap();
    assert_eq!(timing.timed(), timing.operations() * 100 + 50 * MS);
    assert_eq!(timing.cpu, timing.operations() * 100);
    assert_eq!(timing.worst, 64 * 100);
}

#[test]
fn a_workload_without_work_fails() {
    let costs = Costs {
        refill: (0, 0),
        ..STEADY
    };
    let result = sample(&FakeClock::default(), costs, MS, None);
    assert_eq!(result, Err(Error::failed("the test ran out of work")));
}

#[test]
fn a_fixed_count_is_met_across_refills() {
    let clock = &FakeClock::default();
    let costs = Costs {
        refill: (7, MS),
        ..STEADY
    };
    let mut fake = Fake {
        clock,
        costs,
        left: 0,
    };
    let timing = Sampler::new(clock, &mut fake, None).count(100).unwrap();
    assert_eq!(timing.samples, [Sample(100, 10_000)]);
}

fn ran(start: u64, end: u64, operations: u64) -> Timing {
    Timing {
        start: start * MS,
        end: end * MS,
        samples: vec![Sample(operations, (end - start) * MS)],
        ..Timing::default()
    }
}

#[test]
fn rates_add_up_and_times_average() {
    let together = [ran(0, 1000, 500), ran(0, 1000, 500)];
    assert_eq!(value(&together, PER_SECOND), 1000.0);
    assert_eq!(value(&together, Unit::NanosPerOp), 2e6);
}

#[test]
fn a_late_copy_does_not_double_the_rate() {
    let in_turn = [ran(0, 1000, 500), ran(1000, 2000, 500)];
    assert_eq!(value(&in_turn, PER_SECOND), 500.0);
}
