//! Reports as CSV.

use std::collections::HashMap;

use bootbench_results::escape::to_cell;

use crate::attribution::{Attribution, CostBreakdown, Price, Share, Subject, TotalVerdict};
use crate::changes::{Changes, Status};
use crate::compare::{Comparison, Row};
use crate::explanation::Explanation;
use crate::history::History;

pub fn comparison(comparison: &Comparison) -> String {
    let header =
        "test,copies,unit,baseline,variant,baseline_value,value,ratio,ci_low,ci_high,verdict";
    let rows = comparison.rows.iter().map(|row| {
        let sides = [&comparison.baseline, &row.variant].map(|name| to_cell(name));
        [&metric(row)[..], &sides, &figures(row)].concat()
    });
    sheet(header, rows)
}

/// A line for each share, and one without a share for a test that has none.
pub fn attribution(attribution: &Attribution) -> String {
    let header =
        "test,copies,unit,default_value,all_off_value,cost,total,mitigation,share,ci_low,ci_high";
    let line = |breakdown: &CostBreakdown, name: &str, share: Option<&Share>| {
        let interval = share.and_then(|share| share.interval);
        let total = match breakdown.total {
            TotalVerdict::Cost => "cost",
            TotalVerdict::Gain => "gain",
            TotalVerdict::Undetected => "undetected",
            TotalVerdict::Unreplicated => "unreplicated",
        };
        vec![
            to_cell(&breakdown.metric.test),
            optional(breakdown.metric.copies),
            to_cell(&breakdown.metric.unit),
            breakdown.default_value.to_string(),
            breakdown.all_off_value.to_string(),
            optional(breakdown.cost),
            total.into(),
            to_cell(name),
            optional(share.map(|share| share.percent)),
            optional(interval.map(|interval| interval.low)),
            optional(interval.map(|interval| interval.high)),
        ]
    };
    if attribution.of != Subject::Mitigations {
        let bills: HashMap<_, _> = (attribution.bills.iter())
            .map(|bill| (bill.metric.name(), bill))
            .collect();
        let priced = attribution.prices.iter().filter_map(|price| {
            let bill = bills.get(&price.metric.name())?;
            let share = match attribution.is_of_all(price) {
                true => None,
                false => bill
                    .shares
                    .iter()
                    .find(|share| share.mitigation == price.mitigation),
            };
            Some(
                [
                    line(bill, &price.mitigation, share),
                    price_cells(Some(price)),
                ]
                .concat(),
            )
        });
        let remainders = attribution.bills.iter().filter_map(|bill| {
            let share = bill.remainder.as_ref()?;
            Some(
                [
                    line(bill, &share.mitigation, Some(share)),
                    price_cells(None),
                ]
                .concat(),
            )
        });
        let header = format!("{header},price,price_low,price_high,verdict");
        return sheet(&header, priced.chain(remainders));
    }
    let lines = attribution.bills.iter().flat_map(|breakdown| {
        let shares = breakdown
            .shares
            .iter()
            .map(Some)
            .chain([breakdown.remainder.as_ref()]);
        shares.map(move |share| {
            line(
                breakdown,
                share.map_or("", |share| &share.mitigation),
                share,
            )
        })
    });
    sheet(header, lines)
}

pub fn explanation(explanation: &Explanation) -> String {
    let header = "test,copies,baseline,variant,kind,name,unit,baseline_value,value,difference";
    let rows = explanation.sections.iter().flat_map(|section| {
        section.lines.iter().map(|line| {
            vec![
                to_cell(&section.test),
                section.copies.to_string(),
                to_cell(&section.baseline),
                to_cell(&section.variant),
                line.kind.as_str().into(),
                to_cell(&line.name),
                line.unit.clone(),
                line.baseline_value.to_string(),
                line.value.to_string(),
                line.difference.to_string(),
            ]
        })
    });
    sheet(header, rows)
}

pub fn history(history: &History) -> String {
    let header = "test,copies,variant,run,input,before,after,ratio,verdict";
    let rows = history.steps().into_iter().map(|(series, step)| {
        vec![
            to_cell(&series.test),
            optional(series.copies),
            to_cell(&history.side(step.to).name),
            (step.to.run + 1).to_string(),
            to_cell(&history.runs[step.to.run].input),
            step.before.to_string(),
            step.after.to_string(),
            optional((step.before > 0.0).then(|| step.ratio())),
            step.verdict.as_str().into(),
        ]
    });
    sheet(header, rows)
}

pub fn changes(report: &Changes) -> String {
    let header =
        "change,subject,against,test,copies,unit,baseline_value,value,ratio,ci_low,ci_high,verdict";
    let line =
        |lead: [&str; 3], row: &Row| [&lead.map(to_cell)[..], &metric(row), &figures(row)].concat();
    let mut lines: Vec<Vec<String>> = Vec::new();
    for change in &report.changes {
        let against = change.against.as_ref().map_or("", |against| &against.id);
        let lead = [&change.named.id, &change.named.subject, against];
        let verdict = match change.status {
            Status::Unbuilt { .. } => Some("unbuilt"),
            Status::Unbooted { .. } => Some("unbooted"),
            Status::Measured | Status::SameCode => None,
        };
        let alone = |verdict| {
            lead.into_iter()
                .chain([""; 8])
                .chain([verdict])
                .map(to_cell)
                .collect()
        };
        lines.extend(verdict.map(alone));
        lines.extend(change.rows.iter().map(|row| line(lead, row)));
    }
    for (name, rows) in [("rest", &report.rest), ("total", &report.total)] {
        lines.extend(rows.iter().map(|row| line([name, "", ""], row)));
    }
    sheet(header, lines.into_iter())
}

fn metric(Row { metric, .. }: &Row) -> [String; 3] {
    [
        to_cell(&metric.test),
        optional(metric.copies),
        to_cell(&metric.unit),
    ]
}

fn figures(row: &Row) -> [String; 6] {
    [
        row.baseline_value.to_string(),
        row.value.to_string(),
        optional(row.ratio),
        optional(row.interval.map(|interval| interval.low)),
        optional(row.interval.map(|interval| interval.high)),
        row.verdict.as_str().into(),
    ]
}

fn price_cells(price: Option<&Price>) -> Vec<String> {
    let interval = price.and_then(|price| price.interval);
    vec![
        optional(price.map(|price| price.cost)),
        optional(interval.map(|interval| interval.low)),
        optional(interval.map(|interval| interval.high)),
        optional(price.map(|price| price.verdict.as_str())),
    ]
}

fn optional(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn sheet(header: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(format!("{header}\n").into_bytes());
    for row in rows {
        writer
            .write_record(row)
            .expect("rows of one length can be written to memory");
    }
    let bytes = writer.into_inner().expect("memory needs no flushing");
    String::from_utf8_lossy(&bytes).into_owned()
}
