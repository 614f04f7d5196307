//! A small plot for each test of a series, from its base along its commits.

use super::scale::{Scale, rounded};
use super::timelines::Timeline;
use crate::changes::{Change, Changes};
use crate::compare::Row;
use crate::compare::estimate::extent;
use crate::render::changes_brief::{growth, row_name};
use crate::render::document::figure;

/// Those that a commit changed, the most first, and the others.
pub fn timelines(report: &Changes) -> (Vec<Timeline>, Vec<Timeline>) {
    let largest = |total: &Row| {
        let steps = report
            .changes
            .iter()
            .filter_map(|change| like(change, total));
        let changed = steps.chain([total]).filter(|row| row.has_changed());
        changed.map(Row::size).reduce(f64::max)
    };
    let mut all = Vec::from_iter(report.total.iter().map(|total| (largest(total), total)));
    all.sort_by(|(a, _), (b, _)| b.unwrap_or(-1.0).total_cmp(&a.unwrap_or(-1.0)));
    let (changed, others) = all.split_at(all.partition_point(|(size, _)| size.is_some()));
    let plots = |rows: &[(_, &Row)]| {
        rows.iter()
            .map(|(_, total)| timeline(report, total))
            .collect()
    };
    (plots(changed), plots(others))
}

fn like<'a>(change: &'a Change, total: &Row) -> Option<&'a Row> {
    change.rows.iter().find(|row| row.is_like(total))
}

fn timeline(report: &Changes, total: &Row) -> Timeline {
    let steps = || {
        (1..)
            .zip(&report.changes)
            .map(|(place, change)| (place, change, like(change, total)))
    };
    // Timed steps come from runs of their own, so only their ratios can be joined.
    let mut points = vec![(0, total.baseline_value)];
    for (place, row) in steps().filter_map(|(place, _, row)| Some((place, row?))) {
        let level = points[points.len() - 1].1;
        let ratio = row.ratio.filter(|_| !row.is_counted());
        points.push((place, ratio.map_or(row.value, |ratio| level * ratio)));
    }
    let (low, high) = extent(points.iter().map(|&(_, level)| level)).unwrap_or_default();
    // Sharing can be 0, which a logarithmic axis lacks, and counts only from 0.5.
    let (lift, room) = match total.metric.is_sharing() {
        true => (1.0, 1.25),
        false => (0.0, 1.0 + report.threshold_percent / 100.0),
    };
    let scale = Scale::covering([(low + lift) / room, (high + lift) * room]);
    let x = |place: u32| rounded(100.0 * f64::from(place) / (report.changes.len() + 1) as f64);
    let line = |points: &[(u32, f64)]| {
        let corners = points.iter().flat_map(|&(place, level)| {
            [place, place + 1]
                .map(|end| format!("{},{}", x(end), rounded(100.0 - scale.at(level + lift))))
        });
        Vec::from_iter(corners).join(" ")
    };
    let changed = || {
        steps().filter_map(|(place, change, row)| {
            Some((place, change, row.filter(|row| row.has_changed())?))
        })
    };
    let unmeasured = steps().filter(|(_, _, row)| row.is_none());
    let [low, high] = [low, high].map(|level| figure(&total.metric, level));
    Timeline {
        title: row_name(total),
        detail: format!("{low} to {high} {}", total.metric.unit),
        lines: points.chunk_by(|a, b| a.0 + 1 == b.0).map(line).collect(),
        marks: unmeasured
            .map(|(place, change, _)| (x(place), format!("{} was not measured", change.named.name)))
            .collect(),
        steps: changed()
            .map(|(place, _, row)| (x(place), row.verdict.into()))
            .collect(),
        odd_runs: Vec::new(),
        captions: changed()
            .map(|(place, change, row)| {
                (
                    row.verdict.into(),
                    format!("{} at {place}: {}", growth(row), change.named.subject),
                )
            })
            .collect(),
    }
}
