//! The sweep's curves and the latency histograms.

use std::collections::{BTreeMap, HashMap};

use super::estimate::Moments;
use super::grid::Grid;
use super::side::Side;
use super::{Bucket, Latencies, Row, Sweep, SweepPoint};

pub fn sweeps(grid: &Grid, rows: &[Row]) -> Vec<Sweep> {
    let places: HashMap<_, _> = (grid.lines.iter())
        .filter_map(|line| Some(((line.test, line.copies), sweep_place(line.side(0)?)?)))
        .collect();
    let mut curves: BTreeMap<_, Vec<SweepPoint>> = BTreeMap::new();
    for row in rows {
        let subject = &row.subject;
        let Some(&(bytes, calls_per_second)) = places.get(&(subject.test.as_str(), subject.copies))
        else {
            continue;
        };
        let Some((cost, interval)) = row.cost() else {
            continue;
        };
        let point = SweepPoint {
            test: subject.test.clone(),
            calls_per_second,
            cost,
            interval,
        };
        curves
            .entry((&row.variant, subject.copies, bytes))
            .or_default()
            .push(point);
    }
    (curves.into_iter())
        .map(|((variant, copies, working_set_bytes), mut points)| {
            points.sort_by(|a, b| a.calls_per_second.total_cmp(&b.calls_per_second));
            Sweep {
                variant: variant.clone(),
                copies,
                working_set_bytes,
                points,
            }
        })
        .collect()
}

/// The working set and the mean rate of system calls, if this is a point of the sweep.
fn sweep_place(side: &Side) -> Option<(u64, f64)> {
    let facts = || side.points.iter().map(|point| &point.measurement.facts);
    let bytes = facts().find_map(|facts| facts.get("working_set_bytes")?.parse().ok())?;
    let rates: Vec<f64> = facts()
        .filter_map(|facts| facts.get("calls_per_second")?.parse().ok())
        .collect();
    let rate = Moments::of(&rates).mean;
    (rate.is_normal() && rate > 0.0).then_some((bytes, rate))
}

pub fn latencies(grid: &Grid) -> Vec<Latencies> {
    let mut latencies = Vec::new();
    for line in &grid.lines {
        for (index, side) in &line.sides {
            let buckets = buckets(side);
            if !buckets.is_empty() {
                let (test, variant) = (line.test.into(), grid.variants[*index].name.clone());
                latencies.push(Latencies {
                    test,
                    copies: line.copies,
                    variant,
                    buckets,
                });
            }
        }
    }
    latencies
}

/// Sources differ in their buckets, so all are sorted anew into the same ones.
fn buckets(side: &Side) -> Vec<Bucket> {
    let mut counts: BTreeMap<(u64, u64), u64> = BTreeMap::new();
    let found = side
        .points
        .iter()
        .flat_map(|point| &point.measurement.histogram);
    for &(latency, count) in found.filter(|(_, count)| *count > 0) {
        // A logarithmic axis has no 0, and no wake-up is quicker than this.
        let latency = latency.max(128);
        let width = 1 << (latency.ilog2() - 2);
        let sum = counts
            .entry((latency - latency % width, width))
            .or_default();
        *sum = sum.saturating_add(count);
    }
    let total: f64 = counts.values().map(|&count| count as f64).sum();
    (counts.into_iter())
        .map(|((from, width), count)| Bucket {
            from_ns: from as f64,
            to_ns: from as f64 + width as f64,
            count,
            fraction: count as f64 / total,
        })
        .collect()
}
