//! The sweep's curves and the latency histograms.

use std::collections::{BTreeMap, HashMap};

use super::estimate::Moments;
use super::grid::Grid;
use super::model::{Bucket, Latencies, Row, Sweep, SweepPoint};
use super::side::Side;
use crate::group;

pub fn sweeps(grid: &Grid, rows: &[Row]) -> Vec<Sweep> {
    let places: HashMap<_, _> = (grid.cases.iter())
        .filter_map(|case| Some(((case.test, case.copies), sweep_place(case.side(0)?)?)))
        .collect();
    let points = rows.iter().filter_map(|row| {
        let metric = &row.metric;
        let &(bytes, calls_per_second) = places.get(&(metric.test.as_str(), metric.copies))?;
        let (cost, interval) = row.cost()?;
        let point = SweepPoint {
            test: metric.test.clone(),
            calls_per_second,
            cost,
            interval,
        };
        Some(((&row.variant, metric.copies, bytes), point))
    });
    (group::by_key(points).into_iter())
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
    grid.sides()
        .map(|(case, variant, side)| Latencies {
            test: case.test.into(),
            copies: case.copies,
            variant: variant.clone(),
            buckets: buckets(side),
        })
        .filter(|latencies| !latencies.buckets.is_empty())
        .collect()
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
