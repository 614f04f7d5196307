//! `explain` and `--profile`, on real kernels.
#![cfg(test)]

mod built;
mod counted;
mod sampled;
#[path = "../support/mod.rs"]
mod support;

use support::{Place, Row, bootbench, number};

const PTI: &str = "--variant off:nopti on:pti=on";

fn explained(place: &Place, words: &str) -> Vec<Row> {
    let ran = bootbench(place, &format!("explain {words} --format csv"));
    ran.expect(0).rows()
}

/// The baseline's figure and the variant's, to the nearest whole number.
fn figures(rows: &[Row], test: &str, name: &str) -> [f64; 2] {
    let row = rows
        .iter()
        .find(|row| row["test"] == test && row["name"] == name);
    let row = row.unwrap_or_else(|| panic!("no {name} in {test}"));
    ["baseline_value", "value"].map(|column| number(row, column).round())
}

/// Their paths, the largest first.
fn causes<'a>(rows: &'a [Row], test: &str) -> Vec<&'a str> {
    let own = rows
        .iter()
        .filter(|row| row["test"] == test && row["kind"] == "cause");
    own.map(|row| &*row["name"])
        .filter(|&name| name != "[rest]")
        .collect()
}

/// Runs in exact mode, explains every row, and holds each profile's sum to its row.
fn counted(place: &Place, out: &str, options: &str) -> Vec<Row> {
    let run =
        format!("run {options} --accel icount --jobs 2 --timeout 300s --format csv --out {out}");
    let compared = bootbench(place, &run).expect(0).rows();
    let rows = explained(place, &format!("{out} --tests * --timeout 300s"));
    let counts: Vec<_> = compared
        .iter()
        .filter(|row| row["unit"] == "insn/op")
        .collect();
    assert!(!counts.is_empty(), "{compared:?}");
    for exact in counts {
        let own = || {
            rows.iter()
                .filter(|row| row["test"] == exact["test"] && row["kind"] == "function")
        };
        assert!(own().all(|row| row["unit"] == "insn/op"), "{exact:?}");
        for column in ["baseline_value", "value"] {
            let sum: f64 = own().map(|row| number(row, column)).sum();
            let ratio = sum / number(exact, column);
            assert!((0.99..1.01).contains(&ratio), "{sum} for {exact:?}");
        }
    }
    rows
}

/// The rows of one test and kind.
fn of_kind<'a>(rows: &'a [Row], test: &str, kind: &str) -> Vec<&'a Row> {
    let own = rows.iter();
    own.filter(|row| row["test"] == test && row["kind"] == kind)
        .collect()
}

fn net_change(rows: &[Row], test: &str, kind: &str) -> f64 {
    let own = of_kind(rows, test, kind).into_iter();
    own.map(|row| number(row, "difference")).sum()
}
