//! Turns what the copies measured into a payload's results.

use std::collections::BTreeMap;
use std::time::Duration;

use bootbench_record::catalogue::Better;
use bootbench_record::measurement::{Measurement, Noise, Sample};
use bootbench_record::payload::{Payload, Step};

use super::command::Times;
use super::copy::{Measured, within};
use crate::error::{Error, Result};
use crate::job::rounded;
use crate::sampler::clock::nanos;

type Clock = fn(&Times) -> Duration;

/// In the order of `Step::test_ids`.
const CLOCKS: [(&str, Clock); 3] = [
    ("real", |times| times.wall),
    ("user", |times| times.user),
    ("sys", |times| times.system),
];

/// A measurement for every test of the payload. `copies` holds each copy's steps, as far as it came.
pub fn of(
    payload: &Payload,
    count: u32,
    copies: Result<Vec<Vec<Result<Measured>>>>,
) -> Vec<Measurement> {
    let mut measurements = Vec::new();
    let mut copies = copies;
    for (index, step) in payload.steps.iter().enumerate() {
        let measured = copies.as_ref().map_err(Error::clone);
        let measured = measured.and_then(|copies| all_copies(copies, index));
        measurements.extend(of_step(step, count, &measured));
        if let (Err(error), Ok(_)) = (measured, &copies) {
            // The reason is repeated, since the step that failed may not be selected.
            let place = format!("not run after {}", step.id);
            copies = Err(Error::failed(within(&place, error).to_string()));
        }
    }
    for measurement in &mut measurements {
        measurement.revision = Some(payload.revision);
    }
    measurements
}

fn all_copies(copies: &[Vec<Result<Measured>>], step: usize) -> Result<Vec<Measured>> {
    let measured = (1..).zip(copies).map(|(number, steps)| {
        let missing = || Err(Error::failed("it gave no result"));
        let result = steps.get(step).cloned().unwrap_or_else(missing);
        result.map_err(|error| match copies.len() {
            1 => error,
            all => within(&format!("copy {number} of {all}"), error),
        })
    });
    measured.collect()
}

fn of_step(step: &Step, count: u32, measured: &Result<Vec<Measured>>) -> Vec<Measurement> {
    let copies = measured.as_deref().map_err(Error::clone);
    let runs = f64::from(count) * f64::from(step.repeat);
    let measurement = |id: &str, part: &str, unit: &str, sum: Result<f64>| Measurement {
        label: format!("{} ({part})", step.label),
        unit: unit.into(),
        ..match sum {
            Ok(sum) => Measurement::measured(id, count, rounded(sum / runs), unit),
            Err(error) => error.measurement(id, count),
        }
    };
    let ids = step.test_ids();
    let mut measurements = Vec::new();
    for (id, (part, clock)) in ids.iter().zip(CLOCKS) {
        let sum = copies.clone().map(|copies| {
            let runs = copies.iter().flat_map(|copy| &copy.runs);
            runs.map(clock).sum::<Duration>().as_secs_f64()
        });
        let each = copies.clone().unwrap_or_default().iter().map(|copy| {
            let runs = copy.runs.iter();
            runs.map(|times| Sample(1, nanos(clock(times)))).collect()
        });
        measurements.push(Measurement {
            samples: each.collect(),
            ..measurement(id, part, "s", sum)
        });
    }
    for (index, (id, figure)) in ids[CLOCKS.len()..].iter().zip(&step.figures).enumerate() {
        let of_copy = |copy: &Measured| copy.figures[index].clone();
        let sum = copies
            .clone()
            .and_then(|copies| copies.iter().map(of_copy).sum());
        measurements.push(Measurement {
            better: Some(figure.better).filter(|&way| Better::of_unit(&figure.unit) != Some(way)),
            ..measurement(id, &figure.name, &figure.unit, sum)
        });
    }
    // The other rows come from the same runs.
    if let (Some(wall), Ok(copies)) = (measurements.first_mut(), copies) {
        wall.noise = Some(noise(copies));
    }
    measurements
}

/// Each copy read the counters of its own CPUs.
fn noise(copies: &[Measured]) -> Noise {
    let all = || copies.iter().map(|copy| &copy.noise);
    let by_cpu: BTreeMap<_, _> = copies
        .iter()
        .map(|copy| (&copy.cpus, &copy.noise))
        .collect();
    let others_us: Option<u64> = all().map(|noise| noise.others_us).sum();
    Noise {
        wall_us: all().map(|noise| noise.wall_us).max().unwrap_or(0),
        interrupts: all().map(|noise| noise.interrupts).max().flatten(),
        involuntary_switches: all().map(|noise| noise.involuntary_switches).sum(),
        steal_us: by_cpu.values().map(|noise| noise.steal_us).sum(),
        // Copies on one CPU take each other for other tasks.
        others_us: others_us.filter(|_| by_cpu.len() == copies.len()),
    }
}
