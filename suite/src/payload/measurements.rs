//! Turns what the copies measured into a payload's results.

use std::collections::BTreeMap;
use std::time::Duration;

use bootbench_record::catalogue::{Better, EXACT_UNIT};
use bootbench_record::measurement::{Measurement, Noise, Sample, Status, rounded};
use bootbench_record::payload::{
    CHOSEN_OPERATIONS, CPU_TIMES, PLACEHOLDER, Payload, RUNS, Step, Test,
};
use bootbench_record::reason::Reason;

use super::command::Times;
use super::copy::{Measured, Outcome, within};
use super::counted::conclude;
use crate::error::{Error, Result};
use crate::sampler::clock::nanos;

const NOT_RUN: &str = "not run after ";
const NOT_COUNTED: &str = "exact mode counts a step as a whole, without its times and figures";

type Clock = fn(&Times) -> Duration;

/// In the order of `Step::test_ids`.
const CLOCKS: [(&str, Clock); 3] = [
    ("real", |times| times.wall),
    ("user", |times| times.user),
    ("sys", |times| times.system),
];

/// A measurement for every test of the payload. `copies` holds each one's outcomes, as far as it came.
pub fn of(payload: &Payload, count: u32, copies: &Result<Vec<Vec<Outcome>>>) -> Vec<Measurement> {
    let mut measurements = Vec::new();
    let mut copies = copies.as_deref().map_err(Error::clone);
    for (index, step) in payload.steps().iter().enumerate() {
        let measured = copies.clone().and_then(|copies| all_copies(copies, index));
        let mut rows = of_step(step, count, &measured);
        rows[0].output = output(copies.clone().unwrap_or_default(), index);
        measurements.extend(rows);
        if let (Err(error), Ok(_)) = (measured, &copies) {
            // The reason is repeated, since the step that failed may not be selected.
            let place = format!("{NOT_RUN}{}", step.id);
            copies = Err(Error::failed(within(&place, error).to_string()));
        }
    }
    for (index, (id, test, _)) in payload.cases().enumerate() {
        let name = &id[payload.name.len() + 1..];
        let measured = copies.clone().and_then(|copies| all_copies(copies, index));
        let row = measured.and_then(|copies| of_case(&id, test, count, &copies));
        measurements.push(Measurement {
            label: test.label.replace(PLACEHOLDER, name),
            revision: test.revisions.get(name).copied(),
            unit: test.unit.clone(),
            better: stated(test.better, &test.unit),
            output: output(copies.clone().unwrap_or_default(), index),
            ..row.unwrap_or_else(|error| error.measurement(&id, count))
        });
    }
    for measurement in &mut measurements {
        measurement.revision.get_or_insert(payload.revision);
    }
    measurements
}

/// The same in exact mode. The values are left to the host, which has them from QEMU's plugin.
pub fn counted(
    payload: &Payload,
    count: u32,
    copies: &Result<Vec<Vec<Outcome>>>,
) -> Vec<Measurement> {
    let outcomes = copies.iter().flatten().flatten();
    let repeats = payload.steps().iter().map(|step| step.repeat as usize);
    let each =
        (payload.counted_ids().into_iter().zip(outcomes)).zip(repeats.chain(std::iter::repeat(1)));
    let drawn: BTreeMap<_, _> = each
        .filter_map(|((id, outcome), repeat)| {
            let measured = outcome.measured.as_ref().ok()?;
            Some((
                id,
                (measured.runs.len() / repeat, measured.chosen_operations),
            ))
        })
        .collect();
    let labels: BTreeMap<_, _> = payload
        .steps()
        .iter()
        .map(|step| (&step.id, &step.label))
        .collect();
    let without_time = |row: Measurement| {
        let (status, reason) = match drawn.get(&row.test) {
            Some(&(draws, _)) if row.status == Status::Ok => {
                conclude(&row.test, draws);
                (Status::Skipped, Some(Reason::NotTallied))
            }
            _ if row.status == Status::Ok => (Status::Skipped, Some(NOT_COUNTED.into())),
            _ => (row.status, row.reason),
        };
        let chosen = drawn.get(&row.test).and_then(|&(_, chosen)| chosen);
        Measurement {
            facts: (chosen
                .iter()
                .map(|count| (CHOSEN_OPERATIONS.into(), count.to_string())))
            .collect(),
            label: labels
                .get(&row.test)
                .map_or(row.label, |&label| label.clone()),
            unit: EXACT_UNIT.into(),
            reason,
            // Another number of operations is other work.
            revision: (row.revision).map(|revision| revision ^ chosen.unwrap_or(0)),
            output: row.output,
            ..Measurement::bare(&row.test, row.copies, status)
        }
    };
    of(payload, count, copies)
        .into_iter()
        .map(without_time)
        .collect()
}

/// Of all copies, in the step or the case with this index.
#[allow(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the cast saturates"
)]
pub fn operations(copies: &Result<Vec<Vec<Outcome>>>, index: usize) -> Option<u64> {
    let each = |copy: &Measured| copy.operations.unwrap_or(copy.runs.len() as f64);
    let measured = all_copies(copies.as_ref().ok()?, index).ok()?;
    Some(measured.iter().map(each).sum::<f64>().round() as u64).filter(|&sum| sum > 0)
}

/// One failure is the reason for many rows. The first keeps it, and the others name that one.
pub fn tell_each_failure_once(rows: &mut [Measurement]) {
    let mut told: Vec<(String, String)> = Vec::new();
    for row in rows.iter_mut().filter(|row| row.status.is_fault()) {
        let reason = row.reason_text();
        let echoes =
            |cause: &str| reason == cause || reason.starts_with(NOT_RUN) && reason.ends_with(cause);
        match told.iter().find(|(_, cause)| echoes(cause)) {
            Some((first, _)) => row.reason = Some(Reason::FailedWith(first.clone())),
            None => told.push((row.test.clone(), reason)),
        }
    }
}

/// That of a copy that failed, or else the first's.
fn output(copies: &[Vec<Outcome>], index: usize) -> String {
    let outcomes = copies.iter().filter_map(|outcomes| outcomes.get(index));
    let telling = outcomes.min_by_key(|outcome| outcome.measured.is_ok());
    telling
        .map(|outcome| outcome.output.clone())
        .unwrap_or_default()
}

fn all_copies(copies: &[Vec<Outcome>], index: usize) -> Result<Vec<Measured>> {
    let measured = (1..).zip(copies).map(|(number, outcomes)| {
        let missing = Err(Error::failed("it gave no result"));
        let result = outcomes
            .get(index)
            .map_or(missing, |outcome| outcome.measured.clone());
        result.map_err(|error| match copies.len() {
            1 => error,
            all => within(&format!("copy {number} of {all}"), error),
        })
    });
    measured.collect()
}

/// A record has it only where the unit does not say.
fn stated(better: Better, unit: &str) -> Option<Better> {
    Some(better).filter(|&way| Better::of_unit(unit) != Some(way))
}

/// Rates are summed over the copies, and times are their mean.
fn of_case(id: &str, test: &Test, count: u32, copies: &[Measured]) -> Result<Measurement> {
    let sum = copies
        .iter()
        .flat_map(|copy| copy.figures.clone())
        .sum::<Result<f64>>()?;
    let value = match test.better {
        Better::Higher => sum,
        Better::Lower => sum / copies.len() as f64,
    };
    let mut row = Measurement::measured(id, count, rounded(value), &test.unit);
    note_circumstances(&mut row, copies);
    let runs = copies.first().map_or(0, |copy| copy.runs.len());
    row.facts.insert(RUNS.into(), runs.to_string());
    Ok(row)
}

fn note_circumstances(row: &mut Measurement, copies: &[Measured]) {
    let background = copies
        .iter()
        .map(|copy| copy.background)
        .max()
        .unwrap_or_default();
    let mut noise = noise(copies);
    noise.others_us =
        (noise.others_us).map(|others| others.saturating_sub(nanos(background) / 1000));
    row.noise = Some(noise);
    if !background.is_zero() {
        row.facts
            .insert("server_cpu_ms".into(), background.as_millis().to_string());
    }
}

fn of_step(step: &Step, count: u32, measured: &Result<Vec<Measured>>) -> Vec<Measurement> {
    let copies = measured.as_deref().map_err(Error::clone);
    let runs = (copies.iter().copied().flatten().map(|copy| copy.runs.len())).sum::<usize>() as f64;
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
        let mut row = Measurement {
            samples: each.collect(),
            ..measurement(id, part, "s", sum)
        };
        if runs > 1.0 && CPU_TIMES.contains(&part) && row.value.is_some() {
            row.facts.insert(RUNS.into(), runs.to_string());
        }
        measurements.push(row);
    }
    for (index, (id, figure)) in ids[CLOCKS.len()..].iter().zip(&step.figures).enumerate() {
        let of_copy = |copy: &Measured| copy.figures[index].clone();
        let sum = copies
            .clone()
            .and_then(|copies| copies.iter().map(of_copy).sum());
        measurements.push(Measurement {
            better: stated(figure.better, &figure.unit),
            ..measurement(id, &figure.name, &figure.unit, sum)
        });
    }
    // The other rows come from the same runs.
    if let (Some(wall), Ok(copies)) = (measurements.first_mut(), copies) {
        note_circumstances(wall, copies);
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
