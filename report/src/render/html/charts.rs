//! Line charts on two logarithmic axes: the sweep's curves, rates against copies, and the latency
//! histograms.

use std::collections::BTreeSet;

use bootbench_record::catalogue::{Better, family};
use bootbench_record::selection::is_named_family;
use serde::Serialize;

use super::colours::{COLOURS, Colours, colours};
use super::scale::{Scale, Tick, rounded};
use crate::compare::estimate::extent;
use crate::compare::{Comparison, Latencies, Sweep, Values};
use crate::group;
use crate::words::{self, round_value, row_name};

#[derive(Serialize)]
pub struct Chart {
    pub title: String,
    pub x_title: String,
    pub y_title: &'static str,
    pub x_ticks: Vec<Tick>,
    pub y_ticks: Vec<Tick>,
    pub curves: Vec<Curve>,
}

#[derive(Serialize)]
pub struct Curve {
    pub name: String,
    pub colour: usize,
    /// SVG coordinates, in a square of 100.
    pub points: Vec<(f64, f64)>,
    /// A curve without marks is an outline, and is filled.
    pub marks: Vec<Mark>,
}

#[derive(Serialize)]
pub struct Mark {
    pub x: f64,
    pub y: f64,
    pub whisker: Option<(f64, f64)>,
    pub tooltip: String,
}

/// On a page, y grows downwards.
fn downwards(position: f64) -> f64 {
    rounded(100.0 - position)
}

fn y_ticks(scale: Scale, label: impl Fn(f64) -> String) -> Vec<Tick> {
    let mut ticks = scale.ticks(label);
    for tick in &mut ticks {
        tick.at = downwards(tick.at);
    }
    ticks
}

pub fn sweeps(comparison: &Comparison) -> Vec<Chart> {
    let together = |a: &Sweep, b: &Sweep| a.variant == b.variant && a.copies == b.copies;
    comparison
        .sweeps
        .chunk_by(together)
        .map(|curves| sweep(&comparison.baseline, curves))
        .collect()
}

fn sweep(baseline: &str, sweeps: &[Sweep]) -> Chart {
    let points = || sweeps.iter().flat_map(|sweep| &sweep.points);
    let x = Scale::covering(points().map(|point| point.calls_per_second));
    let y = Scale::covering(points().map(|point| point.cost).chain([0.98, 1.02]));
    let height = |cost| downwards(y.at(cost));
    let curve = |(index, sweep): (usize, &Sweep)| {
        let marks: Vec<_> = (sweep.points.iter())
            .map(|point| Mark {
                x: x.at(point.calls_per_second),
                y: height(point.cost),
                whisker: (point.interval).map(|cost| (height(cost.low), height(cost.high))),
                tooltip: format!(
                    "{}: {} at {} calls/s",
                    point.test,
                    words::growth(point.cost),
                    words::value(point.calls_per_second)
                ),
            })
            .collect();
        Curve {
            name: working_set(sweep.working_set_bytes),
            colour: (index + 1) % COLOURS,
            points: marks.iter().map(|mark| (mark.x, mark.y)).collect(),
            marks,
        }
    };
    Chart {
        title: format!(
            "{} against {baseline}, {}",
            sweeps[0].variant,
            words::copies(sweeps[0].copies)
        ),
        x_title: format!("system calls per second in {baseline}"),
        y_title: "cost of the same work, by working set",
        x_ticks: x.ticks(round_value),
        y_ticks: y_ticks(y, |cost| round_value(cost) + "×"),
        curves: sweeps.iter().enumerate().map(curve).collect(),
    }
}

fn working_set(bytes: u64) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    let (shift, unit) = units
        .into_iter()
        .find(|(shift, _)| bytes >> shift > 0)
        .unwrap_or((0, "B"));
    format!(
        "{} {unit}",
        round_value(bytes as f64 / f64::from(1 << shift))
    )
}

/// Two copy counts are the default on any machine with several CPUs, and would give a chart for every
/// test. They do only for the families that are about scaling.
pub fn scaling(comparison: &Comparison) -> Vec<Chart> {
    let rates = comparison.values.iter().filter(|values| {
        values.metric.better == Some(Better::Higher)
            && values.metric.copies.is_some()
            && values.value > 0.0
    });
    let tests =
        group::in_order(rates.map(|values| ((&values.metric.test, &values.metric.unit), values)));
    let is_curve = |all: &&Vec<&Values>| {
        let counts = BTreeSet::from_iter(all.iter().map(|values| values.metric.copies)).len();
        counts > 2 || counts == 2 && is_named_family(family(&all[0].metric.test))
    };
    let colours = colours(&comparison.variants);
    tests
        .iter()
        .filter(is_curve)
        .map(|all| rates_by_copies(&colours, all))
        .collect()
}

fn rates_by_copies(colours: &Colours, all: &[&Values]) -> Chart {
    let copies = |values: &Values| values.metric.copies.unwrap_or(1);
    let counts = BTreeSet::from_iter(all.iter().map(|values| copies(values)));
    let x = Scale::covering(counts.iter().map(|&count| f64::from(count)));
    let y = Scale::covering(
        all.iter()
            .flat_map(|values| [values.value / 1.1, values.value * 1.1]),
    );
    let height = |rate| downwards(y.at(rate));
    let mark = |values: &&Values| Mark {
        x: x.at(copies(values).into()),
        y: height(values.value),
        whisker: values
            .interval
            .map(|rate| (height(rate.low), height(rate.high))),
        tooltip: format!(
            "{}: {} {}",
            values.metric.name(),
            words::value(values.value),
            values.metric.unit
        ),
    };
    let curve = |own: Vec<&Values>| {
        let marks = Vec::from_iter(own.iter().map(mark));
        Curve {
            name: own[0].variant.clone(),
            colour: colours[own[0].variant.as_str()],
            points: marks.iter().map(|mark| (mark.x, mark.y)).collect(),
            marks,
        }
    };
    let tick = |&count: &u32| Tick {
        at: x.at(count.into()),
        label: count.to_string(),
    };
    Chart {
        title: format!("{}, {}", all[0].metric.test, all[0].metric.unit),
        x_title: "copies".into(),
        y_title: "rate of all copies together",
        x_ticks: counts
            .iter()
            .step_by(counts.len().div_ceil(8))
            .map(tick)
            .collect(),
        y_ticks: y_ticks(y, round_value),
        curves: group::in_order(all.iter().map(|&values| (&values.variant, values)))
            .into_iter()
            .map(curve)
            .collect(),
    }
}

pub fn latencies(comparison: &Comparison) -> Vec<Chart> {
    let together = |a: &Latencies, b: &Latencies| a.test == b.test && a.copies == b.copies;
    let colours = colours(&comparison.variants);
    comparison
        .latencies
        .chunk_by(together)
        .map(|sides| histogram(&colours, sides))
        .collect()
}

fn histogram(colours: &Colours, sides: &[Latencies]) -> Chart {
    let buckets = || sides.iter().flat_map(|side| &side.buckets);
    let x = Scale::covering(buckets().flat_map(|bucket| [bucket.from_ns, bucket.to_ns]));
    let (rarest, commonest) = extent(buckets().map(|bucket| bucket.fraction)).unwrap_or((1.0, 1.0));
    let y = Scale::covering([rarest / 2.0, commonest]);
    let curve = |side: &Latencies| {
        let mut outline: Vec<(f64, f64)> = Vec::new();
        for bucket in &side.buckets {
            let (left, right, top) = (
                x.at(bucket.from_ns),
                x.at(bucket.to_ns),
                downwards(y.at(bucket.fraction)),
            );
            // The outline goes down to the axis only where there is a gap.
            if outline.pop_if(|last| last.0 == left).is_none() {
                outline.push((left, 100.0));
            }
            outline.extend([(left, top), (right, top), (right, 100.0)]);
        }
        Curve {
            name: side.variant.clone(),
            colour: colours[side.variant.as_str()],
            points: outline,
            marks: Vec::new(),
        }
    };
    Chart {
        title: row_name(&sides[0].test, sides[0].copies),
        x_title: "latency in µs".into(),
        y_title: "share of all wake-ups",
        x_ticks: x.ticks(|nanoseconds| round_value(nanoseconds / 1e3)),
        y_ticks: y_ticks(y, |fraction| round_value(fraction * 100.0) + "%"),
        curves: sides.iter().map(curve).collect(),
    }
}
