//! `bootbench compare` as scripts see it: formats, streams and exit codes.

mod support;

use support::{Place, Ran, repository};

/// A variant's boots of one test, as rows of a results CSV.
fn boots(variant: &str, unit: &str, values: &[f64]) -> String {
    let row = |(value, boot)| format!("{variant},{boot},t.a,A,1,{value},{unit},ok,bench 1\n");
    values.iter().zip(1..).map(row).collect()
}

fn compare(rows: &str, options: &[&str]) -> Ran {
    let place = Place::new();
    place.write(
        "results.csv",
        format!("variant,boot,test,label,copies,value,unit,status,source\n{rows}"),
    );
    place.bootbench(&[&["compare", "results.csv"], options].concat())
}

fn fall_of_a_fifth(unit: &str) -> String {
    boots("old", unit, &[100.0, 101.0, 99.0]) + &boots("new", unit, &[81.0, 79.0, 80.0])
}

#[test]
fn the_gate_has_an_exit_code_for_each_outcome() {
    let gate = ["--fail-on-regression", "10"];
    let loss = fall_of_a_fifth("lps");
    compare(&loss, &[]).expect(0);
    compare(&loss, &gate).expect(1).saying("t.a in new");
    compare(&fall_of_a_fifth("us"), &gate).expect(0);
    compare(&(loss + "new,1,t.b,B,1,,lps,failed,bench 1\n"), &gate).expect(4);
    let old = boots("old", "lps", &[100.0, 101.0]);
    compare(&(old.clone() + &boots("new", "lps", &[50.0])), &gate)
        .expect(6)
        .saying("unreplicated");
    compare(&(old.clone() + &boots("new", "KBps", &[5.0, 6.0])), &gate)
        .expect(6)
        .saying("unlike units");
    compare(&(old + &boots("new", "lps", &[70.0, 130.0])), &gate)
        .expect(0)
        .saying("inconclusive");
}

#[test]
fn passed_is_said_with_exit_code_0_and_only_then() {
    let old = boots("old", "lps", &[100.0, 101.0, 99.0]);
    let same = old.clone() + &boots("new", "lps", &[100.0, 99.0, 101.0]);
    let cases = [
        (same.clone(), 0),
        (same + "new,1,t.b,B,1,,lps,lost,bench 1\n", 4),
        (old + &boots("new", "lps", &[0.0; 3]), 6),
    ];
    for format in ["table", "markdown", "csv", "json", "html", "junit"] {
        for (rows, code) in &cases {
            let options = ["--fail-on-regression", "5", "--format", format];
            let ran = compare(rows, &options).expect(*code);
            assert_eq!(ran.stderr.contains("loss still possible"), *code == 0);
            assert_eq!((ran.stdout + &ran.stderr).contains("passed"), *code == 0);
        }
    }
}

#[test]
fn standard_error_gives_ci_no_command() {
    let name = "x\n ::warning::y ##[error]z\u{2028}::notice::w";
    let rows = boots("old", "lps", &[9.0, 10.0]) + &boots(&format!("\"{name}\""), "lps", &[1.0]);
    for ran in [
        compare(&rows, &["--fail-on-regression", "5"]).expect(6),
        compare(&rows, &["--baseline", "neither"]).expect(2),
        compare(&rows, &["--threshold", name]).expect(2),
        compare(&rows, &[name]).expect(2),
    ] {
        let obeyed = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(ran.stderr.contains("warning::y"), "{}", ran.stderr);
        assert!(
            !ran.stderr.split(['\n', '\u{2028}']).any(obeyed),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn bad_requests_name_their_cause() {
    let rows = fall_of_a_fifth("lps");
    compare(&rows, &["--baseline", "older"])
        .expect(2)
        .saying("old, new");
    compare(&rows, &["--attribute"]).expect(2).saying("all-off");
    for bad in ["-1", "nan", "inf", "few"] {
        compare(&rows, &["--threshold", bad])
            .expect(2)
            .saying("percentage");
    }
    compare(&boots("old", "lps", &[1.0]), &[])
        .expect(2)
        .saying("only one variant");
}

#[test]
fn every_format_reaches_a_pipe_without_colour() {
    for format in "table markdown csv json html junit gobench bencher github".split(' ') {
        let ran = compare(&fall_of_a_fifth("insn/op"), &["--format", format]).expect(0);
        assert!(
            ran.stdout.contains("new") && !ran.stdout.contains('\x1b'),
            "{format}"
        );
        assert!((ran.stdout + &ran.stderr).contains("TLBs"), "{format}");
    }
}

#[test]
fn an_attribution_can_be_reported_later() {
    let counts = [("default", 400.0), ("no-pti", 325.0), ("all-off", 300.0)];
    let rows = counts
        .map(|(name, count)| boots(name, "insn/op", &[count]))
        .concat();
    compare(&rows, &[]).expect(0).saying("--attribute");
    let bill = compare(&rows, &["--attribute", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(
        [&bill[0]["mitigation"], &bill[0]["share"], &bill[1]["share"]],
        ["pti", "75", "25"]
    );
}

#[test]
fn the_published_runs_give_their_ratios_and_no_verdicts() {
    for (name, test, ratio) in [
        ("centos6-pti", "unixbench.syscall", 0.14),
        ("fedora26-kpti", "aim9.brk_test", 0.48),
        ("raspberry-pi", "unixbench.dhry2reg", 1.0),
        ("sandy-bridge", "unixbench.syscall", 0.23),
    ] {
        let path = repository().join(format!("examples/{name}.csv"));
        let ran = Place::new()
            .bootbench(&["compare", path.to_str().unwrap(), "--format", "csv"])
            .expect(0);
        let rows = ran.rows();
        assert!(
            rows.iter()
                .all(|row| row["verdict"] == "unreplicated" && row["ci_low"].is_empty())
        );
        let found = &rows.iter().find(|row| row["test"] == test).unwrap()["ratio"];
        assert!(
            (found.parse::<f64>().unwrap() - ratio).abs() < 0.005,
            "{name}: {found}"
        );
        if name == "fedora26-kpti" {
            ran.saying("Controls moved");
        }
    }
}

#[test]
fn the_table_of_collect_keeps_odd_names_inert_and_within_its_width() {
    let place = Place::new();
    let long = "n".repeat(200);
    let rows = format!("variant,test,value\n\x1b[2J,a.b,1e-9\n{long},a.b,0.3\n");
    place.write("odd.csv", rows);
    let table = place.bootbench(&["collect", "odd.csv"]).expect(0).stdout;
    assert!(!table.contains('\x1b') && table.lines().all(|line| line.chars().count() <= 100));
}
