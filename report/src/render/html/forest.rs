//! The forest plot: each row's ratio and interval, turned so that slower is always to the left.

use super::scale::{Scale, Tick, extent, rounded};
use crate::compare::{Comparison, Row};
use crate::render::comparison::{boots, has_uneven_boots, mark, needs};
use crate::render::document::Tone;
use crate::render::words;

/// How far an interval may stretch the axis beyond the ratios. A wider one runs off its end.
const STRETCH: f64 = 2.0;

pub struct Forest {
    pub baseline: String,
    pub variant: String,
    pub ticks: Vec<Tick>,
    /// Where the ratio is 1.
    pub centre: f64,
    /// The start and the width of the band within the threshold.
    pub band: (f64, f64),
    pub trees: Vec<Tree>,
}

pub struct Tree {
    pub row: Row,
    pub values: [String; 2],
    pub ratio: String,
    pub interval: String,
    pub mark: &'static str,
    pub boots: Option<String>,
    pub needs: String,
    pub tone: Tone,
    pub dot: Option<f64>,
    pub whisker: Option<(f64, f64)>,
}

/// What the plots of a page share. With one axis, they can be compared by eye.
pub struct Frame<'a> {
    baseline: &'a str,
    scale: Scale,
    band: [f64; 2],
    with_boots: bool,
}

impl<'a> Frame<'a> {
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
        Self {
            baseline: &comparison.baseline,
            scale,
            band,
            with_boots: has_uneven_boots(comparison),
        }
    }
}

impl Forest {
    pub fn new(frame: &Frame, rows: &[Row]) -> Self {
        let Frame { scale, band, .. } = *frame;
        let tree = |row: &Row| Tree {
            row: row.clone(),
            values: [row.baseline_value, row.value].map(words::value),
            ratio: row.ratio.map_or("-".into(), words::ratio),
            interval: row
                .interval
                .map_or(String::new(), |interval| words::interval(Some(interval))),
            mark: mark(&row.subject),
            boots: frame.with_boots.then(|| boots(row)),
            needs: needs(row),
            tone: row.verdict.into(),
            dot: row.cost().map(|(cost, _)| scale.at(cost.recip())),
            whisker: row
                .cost()
                .and_then(|(_, interval)| interval)
                .map(|cost| (scale.at(cost.high.recip()), scale.at(cost.low.recip()))),
        };
        Self {
            baseline: frame.baseline.into(),
            variant: rows[0].variant.clone(),
            ticks: scale.ticks(|speed| words::round_value(speed) + "×"),
            centre: scale.at(1.0),
            band: (
                scale.at(band[0]),
                rounded(scale.at(band[1]) - scale.at(band[0])),
            ),
            trees: rows.iter().map(tree).collect(),
        }
    }
}
