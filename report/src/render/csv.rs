//! Reports as CSV.

use crate::attribution::{Attribution, Bill, Share, Total};
use crate::compare::Comparison;
use bootbench_results::escape::to_cell;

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

/// A line for each share, and one without a share for a test that has none.
pub fn attribution(attribution: &Attribution) -> String {
    let header =
        "test,copies,unit,default_value,all_off_value,cost,total,mitigation,share,ci_low,ci_high";
    let line = |bill: &Bill, share: Option<&Share>| {
        let interval = share.and_then(|share| share.interval);
        let total = match bill.total {
            Total::Cost => "cost",
            Total::Gain => "gain",
            Total::Undetected => "undetected",
            Total::Unreplicated => "unreplicated",
        };
        vec![
            to_cell(&bill.subject.test),
            optional(bill.subject.copies),
            to_cell(&bill.subject.unit),
            bill.default_value.to_string(),
            bill.all_off_value.to_string(),
            optional(bill.cost),
            total.into(),
            optional(share.map(|share| to_cell(&share.mitigation))),
            optional(share.map(|share| share.percent)),
            optional(interval.map(|interval| interval.low)),
            optional(interval.map(|interval| interval.high)),
        ]
    };
    let lines = attribution.bills.iter().flat_map(|bill| {
        let shares = bill
            .shares
            .iter()
            .map(Some)
            .chain([bill.remainder.as_ref()]);
        shares.map(move |share| line(bill, share))
    });
    sheet(header, lines)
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
