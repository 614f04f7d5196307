//! The comparison CSV.

use crate::compare::Comparison;
use crate::listing::text::to_cell;

pub fn comparison(comparison: &Comparison) -> String {
    let header =
        "test,copies,unit,baseline,variant,baseline_value,value,ratio,ci_low,ci_high,verdict";
    let rows = comparison.rows.iter().map(|row| {
        vec![
            to_cell(&row.subject.test),
            optional(row.subject.copies),
            to_cell(&row.subject.unit),
            to_cell(&comparison.baseline),
            to_cell(&row.variant),
            row.baseline_value.to_string(),
            row.value.to_string(),
            optional(row.ratio),
            optional(row.interval.map(|interval| interval.low)),
            optional(row.interval.map(|interval| interval.high)),
            row.verdict.as_str().into(),
        ]
    });
    sheet(header, rows)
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
