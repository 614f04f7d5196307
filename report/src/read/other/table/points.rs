//! Whether a table of UnixBench's tests holds rates or index points.

use super::columns::Candidate;
use super::header::Header;
use super::row::{Cell, Row};
use crate::read::other::known::INDEX_UNIT;
use crate::read::other::runs::Runs;

/// UnixBench's rates differ as its baselines do, by orders of magnitude; its index points do not.
pub fn holds_index_points(
    header: &Header,
    rows: &[Row],
    columns: &[Candidate],
    runs: &mut Runs,
) -> bool {
    let baseline = |row: &Row| {
        row.test
            .known
            .filter(|test| test.family == "unixbench" && test.factor > 0.0)
            .map(|test| test.factor)
    };
    let has_unit = |row: &Row| {
        row.unit.is_some()
            || row
                .cells
                .iter()
                .any(|cell| matches!(cell, Cell::Number(_, Some(_)) | Cell::Text(_)))
    };
    let (mut as_points, mut as_rates, mut largest) = (0.0, 0.0, None::<f64>);
    for column in columns.iter().filter(|column| column.unit.is_none()) {
        let pairs: Vec<(f64, f64)> = (rows.iter().zip(&column.values))
            .filter_map(|(row, value)| Some((value.filter(|&value| value > 0.0)?, baseline(row)?)))
            .collect();
        as_points += scatter(pairs.iter().map(|(value, _)| value.ln()));
        as_rates += scatter(
            pairs
                .iter()
                .map(|(value, baseline)| (value / baseline).ln()),
        );
        largest = pairs
            .iter()
            .map(|&(value, _)| value)
            .chain(largest)
            .reduce(f64::max);
    }
    let margin = 4.0 * columns.len() as f64;
    if (as_points - as_rates).abs() > margin {
        return as_points < as_rates;
    }
    let says_index = header.corner.to_lowercase().contains(INDEX_UNIT);
    let is_small = largest.is_some_and(|largest| largest < 1e5);
    if is_small && !rows.iter().all(has_unit) {
        let taken = if says_index { "index points" } else { "rates" };
        let what = format!(
            "the table may hold rates or index points, and was read as {taken}; \
             add (index) or the unit to its labels"
        );
        runs.notice(rows[0].line, what);
    }
    says_index && is_small
}

/// The sum of squared distances from the mean.
fn scatter(values: impl ExactSizeIterator<Item = f64> + Clone) -> f64 {
    let mean = values.clone().sum::<f64>() / values.len().max(1) as f64;
    values.map(|value| (value - mean).powi(2)).sum()
}
