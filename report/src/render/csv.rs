//! Reports as CSV.

use bootbench_results::escape::to_cell;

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

pub fn optional(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

pub fn sheet(header: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(format!("{header}\n").into_bytes());
    for row in rows {
        writer
            .write_record(row)
            .expect("rows of one length can be written to memory");
    }
    let bytes = writer.into_inner().expect("memory needs no flushing");
    String::from_utf8_lossy(&bytes).into_owned()
}
