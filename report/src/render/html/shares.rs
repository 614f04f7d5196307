//! Bars for what each test shares, with its instruction count beside them.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::links;
use super::scale::rounded;
use crate::compare::{Comparison, Metric, Row, Verdict};
use crate::render::document::Tone;
use crate::words::{self, count, some_of};

/// The rows of one variant.
#[derive(Serialize)]
pub struct Plot<'a> {
    /// Of each bar of a row: the baseline's, if there is one, and then the variant's.
    sides: Vec<&'a str>,
    rows: Vec<PlotRow<'a>>,
    /// Names the tests that share nothing.
    without: Option<String>,
}

#[derive(Serialize)]
struct PlotRow<'a> {
    metric: &'a Metric,
    /// Present if the page explains the row.
    anchor: Option<String>,
    #[serde(skip)]
    values: Vec<f64>,
    /// For each side, its figure and the bar's width in percent.
    bars: Vec<(String, f64)>,
    verdict: &'static str,
    tone: Tone,
    /// The test's count, or how it changed.
    count: Option<(String, Tone)>,
}

/// `rows` are the variant's rows of sharing. `explained` holds the anchors of the page's explanations.
pub fn of_rows<'a>(
    comparison: &'a Comparison,
    rows: &[&'a Row],
    explained: &HashSet<String>,
) -> Plot<'a> {
    let variant = &rows[0].variant;
    let counted =
        (comparison.rows.iter()).filter(|row| row.variant == *variant && !row.metric.is_sharing());
    let counts: HashMap<_, _> = counted.map(|row| (&row.metric.test, row)).collect();
    let drawn = |&row: &&'a Row| PlotRow {
        metric: &row.metric,
        anchor: Some(links::of_row(row)).filter(|anchor| explained.contains(anchor)),
        values: vec![row.baseline_value, row.value],
        bars: Vec::new(),
        verdict: row.verdict.as_str(),
        tone: row.verdict.into(),
        count: counts.get(&row.metric.test).map(|count| match count.ratio {
            Some(ratio) if count.verdict != Verdict::Same => {
                (words::growth(ratio), count.verdict.into())
            }
            _ => (count.verdict.as_str().into(), Tone::Plain),
        }),
    };
    Plot::new(
        vec![&comparison.baseline, variant],
        rows.iter().map(drawn).collect(),
    )
}

/// Of a lone variant. `None` if it has no sharing.
pub fn of_values<'a>(comparison: &'a Comparison, explained: &HashSet<String>) -> Option<Plot<'a>> {
    let all = comparison
        .values
        .iter()
        .filter(|_| comparison.variants.len() == 1);
    let (mut shared, counted): (Vec<_>, Vec<_>) =
        all.partition(|values| values.metric.is_sharing());
    let counts: HashMap<_, _> = counted
        .iter()
        .map(|own| (&own.metric.test, own.value))
        .collect();
    shared.sort_by(|a, b| b.value.total_cmp(&a.value));
    let rows = Vec::from_iter(shared.into_iter().map(|own| PlotRow {
        metric: &own.metric,
        anchor: Some(links::of_values(own)).filter(|anchor| explained.contains(anchor)),
        values: vec![own.value],
        bars: Vec::new(),
        verdict: "",
        tone: Tone::Plain,
        count: (counts.get(&own.metric.test)).map(|&count| (words::value(count), Tone::Plain)),
    }));
    (!rows.is_empty()).then(|| Plot::new(vec![&comparison.baseline], rows))
}

impl<'a> Plot<'a> {
    fn new(sides: Vec<&'a str>, rows: Vec<PlotRow<'a>>) -> Self {
        let (mut rows, without): (Vec<_>, Vec<_>) =
            (rows.into_iter()).partition(|row| row.values.iter().any(|&value| value > 0.0));
        // Figures run from 0 to thousands, and the step from 0 to 1 matters most.
        let most = rows
            .iter()
            .flat_map(|row| &row.values)
            .fold(1.0, |most, &value| value.max(most));
        let bar = |&value: &f64| {
            (
                words::shared(value),
                rounded(100.0 * value.ln_1p() / most.ln_1p()),
            )
        };
        for row in &mut rows {
            row.bars = row.values.iter().map(bar).collect();
        }
        let names = some_of(without.iter().map(|row| &row.metric.test));
        let without = (!without.is_empty()).then(|| {
            format!(
                "Nothing is shared in {}: {names}.",
                count(without.len(), "test")
            )
        });
        Self {
            sides,
            rows,
            without,
        }
    }
}
