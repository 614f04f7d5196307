//! The forest plot: each row's ratio and interval, turned so that slower is always to the left.

use std::collections::HashSet;

use serde::Serialize;

use super::links;
use super::scale::{Scale, Tick, rounded};
use crate::compare::estimate::extent;
use crate::compare::{Comparison, Metric, Row};
use crate::render::comparison::{self, has_uneven_boots};
use crate::render::document::{Tone, range, values};
use crate::words;

/// How far an interval may stretch the axis beyond the ratios. A wider one runs off its end.
const STRETCH: f64 = 2.0;

/// What the plots of a page share. With one axis, they can be compared by eye.
#[derive(Serialize)]
pub struct Forest<'a> {
    pub baseline: &'a str,
    pub ticks: Vec<Tick>,
    /// Where the ratio is 1.
    pub centre: f64,
    /// The start and the width of the band within the threshold.
    pub band: (f64, f64),
    pub with_boots: bool,
    #[serde(skip)]
    scale: Scale,
}

/// The rows of one variant at one copy count.
#[derive(Serialize)]
pub struct Plot<'a> {
    forest: &'a Forest<'a>,
    /// Of the two columns of values.
    titles: [&'a str; 2],
    rows: Vec<PlotRow<'a>>,
}

#[derive(Serialize)]
struct PlotRow<'a> {
    metric: &'a Metric,
    /// Present if the page explains the row.
    anchor: Option<String>,
    mark: &'static str,
    values: [String; 2],
    speed: [String; 2],
    dot: Option<f64>,
    whisker: Option<(f64, f64)>,
    verdict: &'static str,
    tone: Tone,
    boots: String,
    needs: String,
}

impl<'a> Forest<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let threshold = (comparison.threshold_percent / 100.0).min(0.9);
        let band = [1.0 - threshold, 1.0 + threshold];
        let costs = || comparison.rows.iter().filter_map(Row::cost);
        let (low, high) =
            extent(costs().map(|(cost, _)| cost.recip()).chain(band)).unwrap_or((1.0, 1.0));
        let bounds = costs()
            .filter_map(|(_, interval)| interval)
            .flat_map(|interval| [interval.low, interval.high]);
        let scale = Scale::covering(
            bounds
                .map(|cost| cost.recip().clamp(low / STRETCH, high * STRETCH))
                .chain([low, high]),
        );

        let [start, end] = band.map(|ratio| scale.at(ratio));
        Self {
            baseline: &comparison.baseline,
            ticks: scale.ticks(|speed| words::round_value(speed) + "×"),
            centre: scale.at(1.0),
            band: (start, rounded(end - start)),
            with_boots: has_uneven_boots(comparison),
            scale,
        }
    }

    /// The figure that the dot stands for, and its interval.
    fn speed(&self, row: &Row) -> [String; 2] {
        let Some((cost, interval)) = row.cost() else {
            return [
                "-".into(),
                row.ratio
                    .map(|ratio| format!("ratio {}", words::ratio(ratio)))
                    .unwrap_or_default(),
            ];
        };
        let bounds = interval.map(|cost| range(Some(cost.inverse()), words::ratio));
        [words::ratio(cost.recip()) + "×", bounds.unwrap_or_default()]
    }

    /// `rows` is not empty. `explained` holds the anchors of the page's explanations.
    pub fn plot(&'a self, rows: &[&'a Row], explained: &HashSet<String>) -> Plot<'a> {
        let drawn = |&row: &&'a Row| PlotRow {
            metric: &row.metric,
            anchor: Some(links::of_row(row)).filter(|anchor| explained.contains(anchor)),
            mark: comparison::mark(&row.metric),
            values: values(row),
            speed: self.speed(row),
            dot: self.dot(row),
            whisker: self.whisker(row),
            verdict: row.verdict.as_str(),
            tone: row.verdict.into(),
            boots: comparison::boots(row),
            needs: comparison::needs(row),
        };
        Plot {
            forest: self,
            titles: words::side_titles([self.baseline, &rows[0].variant]),
            rows: rows.iter().map(drawn).collect(),
        }
    }

    fn dot(&self, row: &Row) -> Option<f64> {
        Some(self.scale.at(row.cost()?.0.recip()))
    }

    fn whisker(&self, row: &Row) -> Option<(f64, f64)> {
        let speed = row.cost()?.1?.inverse();
        Some((self.scale.at(speed.low), self.scale.at(speed.high)))
    }
}
