//! An attribution as CSV.

use std::collections::HashMap;

use bootbench_results::escape::to_cell;

use super::csv::{optional, sheet};
use crate::attribution::{Attribution, CostBreakdown, Price, Share, Subject, TotalVerdict};
use crate::compare::Metric;

const HEADER: &str =
    "test,copies,unit,default_value,all_off_value,cost,total,mitigation,share,ci_low,ci_high";
const PRICE_HEADER: &str = "price,price_low,price_high,verdict";

pub fn csv(attribution: &Attribution) -> String {
    match attribution.of {
        Subject::Mitigations => sheet(HEADER, attribution.bills.iter().flat_map(shares)),
        Subject::Hardening | Subject::Switches => price_list(attribution),
    }
}

/// A test without shares has one line.
fn shares(bill: &CostBreakdown) -> impl Iterator<Item = Vec<String>> {
    let shares = bill
        .shares
        .iter()
        .map(Some)
        .chain([bill.remainder.as_ref()]);
    shares.map(move |share| {
        let name = share.map_or("", |share| &share.mitigation);
        cells(&bill.metric, Some(bill), name, share)
    })
}

fn price_list(attribution: &Attribution) -> String {
    let bills = attribution.bills.iter();
    let bills: HashMap<_, _> = bills.map(|bill| (bill.metric.name(), bill)).collect();
    let priced = attribution.prices.iter().map(|price| {
        let bill = bills.get(&price.metric.name()).copied();
        let shared_out = bill.filter(|_| !attribution.is_of_all(price));
        let mut shares = shared_out.into_iter().flat_map(|bill| &bill.shares);
        let share = shares.find(|share| share.mitigation == price.mitigation);
        let line = cells(&price.metric, bill, &price.mitigation, share);
        [line, price_cells(Some(price))].concat()
    });
    let remainders = attribution.bills.iter().filter_map(|bill| {
        let share = bill.remainder.as_ref()?;
        let line = cells(&bill.metric, Some(bill), &share.mitigation, Some(share));
        Some([line, price_cells(None)].concat())
    });
    sheet(
        &format!("{HEADER},{PRICE_HEADER}"),
        priced.chain(remainders),
    )
}

/// There is no `bill` where `all-off` gave no result.
fn cells(
    metric: &Metric,
    bill: Option<&CostBreakdown>,
    name: &str,
    share: Option<&Share>,
) -> Vec<String> {
    let interval = share.and_then(|share| share.interval);
    let total = bill.map(|bill| match bill.total {
        TotalVerdict::Cost => "cost",
        TotalVerdict::Gain => "gain",
        TotalVerdict::Undetected => "undetected",
        TotalVerdict::Unreplicated => "unreplicated",
    });
    vec![
        to_cell(&metric.test),
        optional(metric.copies),
        to_cell(&metric.unit),
        optional(bill.map(|bill| bill.default_value)),
        optional(bill.map(|bill| bill.all_off_value)),
        optional(bill.and_then(|bill| bill.cost)),
        optional(total),
        to_cell(name),
        optional(share.map(|share| share.percent)),
        optional(interval.map(|interval| interval.low)),
        optional(interval.map(|interval| interval.high)),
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
