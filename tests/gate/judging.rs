//! A run folder keeps the options that it was judged by.

use std::fs;

use serde_json::Value;

use crate::support::{Place, Ran};
use crate::{bootbench, with_stored_run};

/// In this finished run, `on` counts 2.4% more than `off`.
const AGAIN: &str = "run exact/plan.toml --out exact";
const FAILED: &str = "The gate failed";
const EXACT: &str = "--variant off:nopti --variant on:pti=on --tests kernel.getppid --accel icount";

fn json(ran: Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn compare_takes_the_runs_options_unless_it_is_given_others() {
    let place = with_stored_run("exact");
    bootbench(
        &place,
        &format!("{AGAIN} --fail-on-regression 1 --threshold 0.5"),
    )
    .expect(1);
    let compare = |options: &str, exit| {
        let ran = bootbench(&place, &format!("compare exact --format json{options}"));
        let report = json(ran.expect(exit));
        let limit = report["gate"]["limit_percent"].as_f64();
        (report["threshold_percent"].as_f64().unwrap(), limit)
    };
    assert_eq!(compare("", 0), (0.5, Some(1.0)));
    assert_eq!(compare(" --threshold 0.1", 0), (0.1, Some(1.0)));
    assert_eq!(compare(" --threshold 5", 0), (5.0, None));
    assert_eq!(compare(" --fail-on-regression 2", 1), (0.5, Some(2.0)));
    assert_eq!(compare(" --fail-on-regression 3", 0), (0.5, Some(3.0)));
    let page = bootbench(&place, "compare exact --format html").expect(0);
    assert!(page.stdout == place.read("exact/report.html"));
    page.saying("judged as the run was").saying(FAILED);
}

#[test]
fn a_later_run_without_the_options_writes_the_same_page() {
    let place = with_stored_run("exact");
    let options = "--baseline on --fail-on-regression 9 --allow kernel.*=0.25 --sort name";
    bootbench(&place, &format!("{AGAIN} {options}")).expect(0);
    let page = place.read("exact/report.html");
    bootbench(&place, AGAIN)
        .expect(0)
        .saying("--allow kernel.*=0.25");
    assert!(place.read("exact/report.html") == page);
    let renamed = bootbench(&place, "compare x=exact --format json").expect(0);
    assert_eq!(json(renamed)["baseline"], "x/on");
    bootbench(&place, &format!("{AGAIN} --baseline off")).expect(0);
    assert!(place.read("exact/report.html").contains(FAILED));
}

#[test]
fn the_page_outlasts_the_baseline_that_it_was_compared_against() {
    let place = with_stored_run("exact");
    bootbench(&place, "accept exact --variant off --into b.csv").expect(0);
    bootbench(
        &place,
        &format!("{AGAIN} --against b.csv --fail-on-regression 1"),
    )
    .expect(1);
    let page = place.read("exact/report.html");
    fs::remove_file(place.path("b.csv")).unwrap();
    bootbench(&place, AGAIN).expect(0);
    assert!(page.contains(FAILED) && place.read("exact/report.html") == page);
    // That gate was not about the folder's own variants.
    let own = json(bootbench(&place, "compare exact --format json").expect(0));
    assert_eq!(own["gate"], Value::Null);
}

#[test]
fn a_damaged_or_newer_file_is_named_and_a_users_own_is_left_alone() {
    let place = with_stored_run("exact");
    bootbench(&place, &format!("{AGAIN} --threshold 3")).expect(0);
    let kept = place.read("exact/judging.json");
    place.write(
        "exact/judging.json",
        kept.replace("\"format\":1", "\"format\":2"),
    );
    bootbench(&place, "compare exact")
        .expect(2)
        .saying("upgrade");
    place.write("exact/judging.json", &kept[..40]);
    bootbench(&place, "compare exact")
        .expect(2)
        .saying("judging.json");
    place.write("exact/judging.json", "{}");
    bootbench(&place, "compare exact").expect(0);
    bootbench(&place, &format!("{AGAIN} --threshold 3"))
        .expect(2)
        .saying("move it away");
    assert_eq!(place.read("exact/judging.json"), "{}");
}

#[test]
#[ignore = "slow: four exact boots"]
fn explain_adds_profiles_to_the_same_page() {
    let place = Place::new();
    let options = format!("{EXACT} --fail-on-regression 1 --threshold=0.5");
    place.run(&words(&options)).expect(1);
    let before = place.read("out/report.html");
    // As in a folder of an earlier release, whose logs alone know the options.
    fs::remove_file(place.path("out/judging.json")).unwrap();
    bootbench(&place, "explain out --baseline on").expect(0);
    let after = place.read("out/report.html");
    assert!(
        after.contains(FAILED) && after.contains("Net change") && !before.contains("Net change")
    );
    place.run(&words(&options)).expect(1);
    assert!(place.read("out/report.html") == after);
}

#[test]
#[ignore = "slow: two exact boots"]
fn the_gate_and_the_reports_come_out_whatever_happens_to_profiling() {
    let place = Place::new();
    let options = format!("{EXACT} --profile --fail-on-regression 1");
    for (word, with_it, exit, words_told) in [
        (
            "-plugin",
            "echo 'Could not load plugin' >&2; exit 1",
            1,
            "no profiles",
        ),
        (
            "profile=on",
            "kill -INT $PPID; exec sleep 60",
            130,
            "interrupted",
        ),
    ] {
        let qemu = format!(
            "#!/bin/sh\ncase \"$*\" in *{word}*) {with_it}; esac\n\
             PATH=${{PATH#*:}} exec qemu-system-x86_64 \"$@\"\n"
        );
        let ran = place.run_with_qemu(&qemu, &words(&options)).expect(exit);
        let ran = ran.saying(words_told).saying(FAILED);
        assert!(ran.stdout.contains("slower") && place.read("out/report.html").contains(FAILED));
        assert_eq!(place.read("out/results.csv").lines().count(), 3);
    }
}
