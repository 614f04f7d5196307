//! Exact mode, the gate that is built on it, and attribution.

mod support;

use support::{Place, Ran, kernel, quick_kernel};

const PTI: [&str; 3] = ["--variant", "off:nopti", "on:pti=on"];

fn exact(place: &Place, command: &str, out: &str, options: &[&str]) -> Ran {
    exact_on(&quick_kernel(), place, command, out, options)
}

fn exact_on(kernel: &str, place: &Place, command: &str, out: &str, options: &[&str]) -> Ran {
    let always = [
        command, "--kernel", kernel, "--accel", "icount", "--out", out,
    ];
    place.bootbench(&[&always, options].concat())
}

/// Variant, test, value and status of each row.
fn figures(place: &Place, folder: &str) -> Vec<[String; 4]> {
    let rows = place
        .bootbench(&["collect", folder, "--format", "csv"])
        .expect(0)
        .rows();
    rows.iter()
        .map(|row| ["variant", "test", "value", "status"].map(|column| row[column].clone()))
        .collect()
}

#[test]
fn counts_repeat_digit_for_digit_and_the_gate_sees_pti() {
    let place = Place::new();
    let options = [
        &PTI[..],
        &[
            "--tests",
            "kernel.getppid,unixbench.dhry2reg,unixbench.context1,unixbench.spawn,unixbench.fstime",
            "--threshold",
            "1",
            "--fail-on-regression",
            "1",
        ],
    ]
    .concat();
    let first = exact(&place, "run", "a", &options).expect(1);
    assert!(first.stdout.contains("TLB"), "{}", first.stdout);
    // Two boots at once keep the host busy for each other.
    let other = [
        &options[..],
        &["--time", "3s", "--jobs", "2", "--format", "csv"],
    ]
    .concat();
    let rows = exact(&place, "run", "a much longer name", &other)
        .expect(1)
        .rows();
    assert_eq!(figures(&place, "a"), figures(&place, "a much longer name"));

    let verdict =
        |test: &str| rows.iter().find(|row| row["test"] == test).unwrap()["verdict"].clone();
    assert_eq!(
        [verdict("kernel.getppid"), verdict("unixbench.dhry2reg")],
        ["slower", "same"]
    );
}

#[test]
#[ignore = "slow: two exact boots of the whole suite"]
fn the_whole_suite_repeats_exactly() {
    let place = Place::new();
    exact(&place, "run", "one", &[]).expect(0);
    exact(&place, "run", "another", &[]).expect(0);
    assert_eq!(figures(&place, "one"), figures(&place, "another"));
}

#[test]
fn a_stored_baseline_is_a_variant_of_its_own_even_under_the_same_name() {
    let place = Place::new();
    let with = |variant| {
        [
            "--tests",
            "kernel.getppid",
            "--variant",
            variant,
            "--format",
            "csv",
        ]
    };
    exact(&place, "run", "old", &with("k:nopti")).expect(0);
    let gate = ["--against", "old", "--fail-on-regression", "1"];
    let rows = exact(
        &place,
        "run",
        "new",
        &[&with("k:pti=on")[..], &gate].concat(),
    )
    .expect(1)
    .rows();
    assert_eq!([&rows[0]["baseline"], &rows[0]["variant"]], ["stored", "k"]);
    exact(&place, "run", "none", &["--against", "missing.csv"])
        .expect(2)
        .saying("missing.csv");
    exact(
        &place,
        "run",
        "old",
        &[&with("k:nopti")[..], &gate[2..]].concat(),
    )
    .expect(6);
}

#[test]
#[ignore = "slow: an exact boot for each mitigation, and their profiles"]
fn attribution_bills_pti_most_and_a_switch_without_effect_nothing() {
    let place = Place::new();
    let fewer = "--variant=few:nospectre_v1 mds=off";
    let options = ["--tests", "kernel.getppid", "--jobs", "2", fewer];
    let table = exact_on(&kernel(), &place, "attribute", "bill", &options)
        .expect(0)
        .stdout;
    let idle = table.lines().find(|line| line.starts_with("no-l1tf"));
    assert!(
        idle.is_some_and(|line| line.contains("changed nothing")),
        "{table}"
    );
    for words in ["page_table_switch", "remove the", "its_return_thunk"] {
        assert!(table.contains(words), "no `{words}` in {table}");
    }
    let rows = place
        .bootbench(&["compare", "--attribute", "bill", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(rows[0]["mitigation"], "pti");
    assert!(rows[0]["share"].parse::<f64>().unwrap() > 30.0, "{table}");
    assert!(rows.iter().all(|row| row["mitigation"] != "l1tf"));
    assert!(place.read("bill/report.html").contains("<svg"));
}
