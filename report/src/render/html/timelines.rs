//! A small plot for each test of a history.

use super::scale::{Scale, rounded};
use crate::compare::estimate::extent;
use crate::history::{History, Series};
use crate::render::document::Tone;
use crate::words::{self, row_name};

pub struct Timeline {
    pub title: String,
    pub detail: String,
    /// One for each stretch between marks, in SVG coordinates of a square of 100.
    pub lines: Vec<String>,
    pub marks: Vec<(f64, String)>,
    pub steps: Vec<(f64, Tone, String)>,
}

/// Those with the largest steps come first.
pub fn timelines(history: &History) -> Vec<Timeline> {
    let largest = |series: &Series| {
        series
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
    let scale = Scale::covering([low / room, high * room]);
    let line = |stretch: std::ops::Range<usize>| {
        let corners = points[stretch].iter().flat_map(|point| {
            let y = rounded(100.0 - scale.at(point.value));
            [-0.5, 0.5].map(|side| format!("{},{y}", x(point.run as f64 + side)))
        });
        Vec::from_iter(corners).join(" ")
    };
    let value = history.value(last);
    let better = value
        .better
        .map(|better| format!(", {} is better", better.as_str()));
    let several = history.runs[last.run].sides.len() > 1;
    Timeline {
        title: row_name(&series.test, series.copies)
            + &if several {
                format!(" in {}", history.side(last).name)
            } else {
                String::new()
            },
        detail: format!(
            "{} to {} {}{}",
            words::value(low),
            words::value(high),
            value.unit,
            better.unwrap_or_default()
        ),
        lines: series.stretches().map(line).collect(),
        marks: (series.marks.iter())
            .map(|&(at, what)| {
                (
                    x(points[at].run as f64 - 0.5),
                    format!("run {}: {what} changed", points[at].run + 1),
                )
            })
            .collect(),
        steps: (series.steps.iter())
            .map(|step| {
                let words = format!(
                    "run {}: {}, {}",
                    step.to.run + 1,
                    words::growth(step.ratio()),
                    step.verdict.as_str()
                );
                (x(step.to.run as f64 - 0.5), step.verdict.into(), words)
            })
            .collect(),
    }
}
