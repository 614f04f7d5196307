//! A bisection of options as a price list.

use super::changes_brief::{fine_growth, growth, row_name};
use super::document::Block;
use super::prices::{self, Figure, Prices};
use crate::changes::Changes;
use crate::compare::Row;
use crate::words::{self, count, some_of};

pub fn list(report: &Changes) -> Prices {
    let mut changes = Vec::from_iter(&report.changes);
    changes.sort_by(|a, b| b.price().total_cmp(&a.price()));
    let named = changes.into_iter().map(|change| {
        let name = change.named.name.trim_start_matches("CONFIG_");
        (name.to_owned(), &change.rows)
    });
    let others = count(report.candidates - report.changes.len(), "other");
    let lines = named.chain([
        (format!("({others})"), &report.rest),
        ("(all)".into(), &report.total),
    ]);
    let lines = lines.map(|(name, rows)| (name, rows.iter().map(figure).collect()));
    Prices::new("option", &Vec::from_iter(lines))
}

fn figure(row: &Row) -> Figure<'_> {
    Figure {
        metric: &row.metric,
        verdict: row.verdict,
        size: row.size(),
        text: (row.cost()).map_or_else(|| growth(row), |(cost, _)| fine_growth(cost)),
    }
}

/// How to read the list, and the `remarks`.
pub fn caption(report: &Changes) -> String {
    let has_list = report.total.iter().any(Row::has_changed);
    let marks = has_list.then(|| prices::marks(report.threshold_percent));
    [Vec::from_iter(marks), remarks(report)].concat().join(" ")
}

/// What follows the list in a terminal or on a page.
pub fn closing(report: &Changes) -> Vec<Block> {
    prices::closing(caption(report), report.to_time.clone())
}

/// In which order they were priced, and what the prices miss.
pub fn remarks(report: &Changes) -> Vec<String> {
    let place = |id: &String| {
        report
            .order
            .iter()
            .position(|own| own == id)
            .map_or(0, |place| place + 1)
    };
    let culprits = report.changes.iter().map(|change| {
        format!(
            "{} as number {}",
            change.named.name,
            place(&change.named.id)
        )
    });
    let mut remarks = Vec::new();
    remarks.extend((!report.changes.is_empty()).then(|| {
        let (all, culprits) = (count(report.order.len(), "option"), Vec::from_iter(culprits).join(", "));
        format!("The {all} were set one on top of the other, and each was priced on top of all before it: {culprits}.")
    }));
    for change in report
        .changes
        .iter()
        .filter(|change| !change.alone.is_empty())
    {
        remarks.push(match change.order_matters(report.threshold_percent) {
            Some([row, alone]) => format!(
                "The order matters for {}: {} changes by {} with it there, and by {} with it alone.",
                change.named.name,
                row_name(row),
                words::signed(row.value - row.baseline_value),
                words::signed(alone.value - alone.baseline_value)
            ),
            None => format!("{} costs the same alone.", change.named.name),
        });
    }
    remarks.extend(
        (!report.unrun.is_empty())
            .then(|| format!("No test ran the code of {}.", some_of(&report.unrun))),
    );
    remarks.extend(
        report
            .total
            .iter()
            .any(Row::is_counted)
            .then(|| prices::CACHES.into()),
    );
    remarks
}
