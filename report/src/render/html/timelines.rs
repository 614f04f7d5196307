//! A small plot for each test of a history. Those of a series have the same form.

use std::collections::HashSet;

use serde::Serialize;

use super::scale::{Scale, rounded};
use crate::compare::estimate::extent;
use crate::history::{History, Point, Series};
use crate::render::document::Tone;
use crate::render::history::{changed, series_name};
use crate::render::history_gaps::{lack, spell};
use crate::words;

#[derive(Serialize)]
pub struct Timeline {
    pub title: String,
    pub detail: String,
    /// One for each stretch without a mark or a gap, in SVG coordinates of a square of 100.
    pub lines: Vec<String>,
    pub marks: Vec<(f64, String)>,
    pub steps: Vec<(f64, Tone)>,
    /// Where each odd run's value is.
    pub odd_runs: Vec<(f64, f64)>,
    /// Steps, odd runs and what is lacking, in words.
    pub captions: Vec<(Tone, String)>,
}

/// Those with the largest steps come first.
pub fn timelines(history: &History) -> Vec<Timeline> {
    let largest = |series: &Series| {
        series
            .findings
            .steps
            .iter()
            .map(|step| step.ratio().ln().abs())
            .fold(0.0, f64::max)
    };
    let mut all = Vec::from_iter(&history.series);
    all.sort_by(|a, b| largest(b).total_cmp(&largest(a)));
    all.into_iter()
        .map(|series| timeline(history, series))
        .collect()
}

fn timeline(history: &History, series: &Series) -> Timeline {
    let (points, last) = (&series.points, series.points[series.points.len() - 1]);
    let x = |run: f64| rounded(100.0 * (run + 0.5) / history.runs.len() as f64);
    let (low, high) = extent(points.iter().map(|point| point.value)).unwrap_or((1.0, 1.0));
    // So that noise far below the threshold does not fill the plot.
    let room = 1.0 + history.threshold_percent / 100.0;
    // Sharing can be 0, which a logarithmic axis lacks.
    let lift = history.value(last).sharing.map_or(0.0, |_| 1.0);
    let scale = Scale::covering([(low + lift) / room, (high + lift) * room]);
    let y = |point: &Point| rounded(100.0 - scale.at(point.value + lift));
    let line = |points: &[Point]| {
        let corners = points.iter().flat_map(|point| {
            [-0.5, 0.5].map(|side| format!("{},{}", x(point.run as f64 + side), y(point)))
        });
        Vec::from_iter(corners).join(" ")
    };
    let findings = &series.findings;
    let marked = HashSet::<usize>::from_iter(findings.marks.iter().map(|&(at, _)| points[at].run));
    let is_joined = |a: &Point, b: &Point| a.run + 1 == b.run && !marked.contains(&b.run);
    let value = history.value(last);
    let better = value
        .better
        .map(|better| format!(", {} is better", better.as_str()));
    Timeline {
        title: series_name(history, series),
        detail: format!(
            "{} to {} {}{}",
            words::value(low),
            words::value(high),
            value.unit,
            better.unwrap_or_default()
        ),
        lines: points.chunk_by(is_joined).map(line).collect(),
        marks: (findings.marks.iter())
            .map(|&(at, what)| {
                let run = points[at].run;
                let words = format!("run {}: {} changed", run + 1, changed(what));
                (x(run as f64 - 0.5), words)
            })
            .collect(),
        steps: (findings.steps.iter())
            .map(|step| (x(step.to.run as f64 - 0.5), step.verdict.into()))
            .collect(),
        odd_runs: (findings.odd_runs.iter())
            .map(|odd| (x(odd.point.run as f64), y(&odd.point)))
            .collect(),
        captions: captions(series),
    }
}

fn captions(series: &Series) -> Vec<(Tone, String)> {
    let steps = series.findings.steps.iter().map(|step| {
        let (change, verdict) = (step.growth(), step.verdict);
        let words = format!("run {}: {change}, {}", step.to.run + 1, verdict.as_str());
        (verdict.into(), words)
    });
    let odd_runs = series.findings.odd_runs.iter().map(|odd| {
        let kind = if odd.is_open {
            "an odd run, or a step"
        } else {
            "an odd run"
        };
        format!(
            "run {}: {}, {kind}",
            odd.point.run + 1,
            words::growth(odd.ratio)
        )
    });
    let lasting = series
        .absences
        .last()
        .filter(|(runs, _)| runs.last.is_none());
    let lasting = lasting.map(|(runs, why)| format!("{} {}", lack(why), spell(*runs)));
    let doubts = odd_runs.chain(lasting).map(|words| (Tone::Doubtful, words));
    steps.chain(doubts).collect()
}
