//! The results CSV says all that the logs do, and what is read from it is bounded.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use bootbench_record::measurement::{Measurement, Noise, Sample};
use bootbench_record::record::{BootId, End, Record, Role, Start, Witness};
use bootbench_record::serial::encode;
use bootbench_report::compare::{Options, compare};
use bootbench_results::{Input, ProblemKind, Results, read, to_csv};

fn try_read(text: &str) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f");
    std::fs::write(&path, text).unwrap();
    read(&[Input { name: None, path }], &[]).map_err(|error| error.to_string())
}

fn csv_of(text: &str) -> String {
    to_csv(&try_read(text).unwrap())
}

fn names(text: &str) -> Vec<String> {
    let variants = try_read(text).unwrap().variants.into_iter();
    variants
        .map(|variant| format!("{} {}", variant.name, variant.boots.len()))
        .collect()
}

fn warnings(text: &str) -> Vec<String> {
    let comparison = compare(&try_read(text).unwrap(), &Options::default()).unwrap();
    comparison
        .warnings
        .into_iter()
        .map(|remark| remark.message)
        .collect()
}

/// A boot of `old` is quiet, and one of `new` has all that can be warned of.
fn log(variant: &str, number: u32, state: &[(&str, &str)]) -> String {
    let is_new = variant == "new";
    let role = Role {
        variant: Some(variant.into()),
        ..Role::default()
    };
    let tests = ["cyclictest.max", "unixbench.fstime"];
    let start = Start {
        role,
        release: "6.1.0".into(),
        build: "#1".into(),
        cmdline: format!("console=ttyS0 {variant}"),
        guest_version: "0.1.0".into(),
        guest_hash: "abc".into(),
        optimised: true,
        hosted: false,
        exact: false,
        time: "200ms".parse().unwrap(),
        planned: vec![(1, tests.map(String::from).into())],
    };
    let outcomes = tests.map(|test| Measurement {
        samples: vec![
            (0..8)
                .map(|at| Sample(1, 100 + at * if is_new { 90 } else { 1 }))
                .collect(),
        ],
        noise: Some(Noise {
            wall_us: 200_000,
            steal_us: is_new.then_some(50_000),
            ..Noise::default()
        }),
        facts: [("policy".into(), format!("a|b={variant}"))].into(),
        ..Measurement::measured(test, 1, f64::from(100 + number), "us")
    });
    let state = [("arch", "x86_64"), ("cpus.present", "1")]
        .iter()
        .chain(state);
    let state = state
        .map(|&(key, value)| (key.into(), value.into()))
        .collect();
    let records = [Record::Start(start), Record::State(state)]
        .into_iter()
        .chain(outcomes.map(Record::Test))
        .chain(is_new.then(|| Record::Note("the CPU was throttled".into())))
        .chain([Record::End(End::default())]);
    let id = BootId::from_entropy(format!("{variant}{number}").as_bytes());
    let lines = records
        .zip(1..)
        .map(|(record, place)| encode(id, place, &record));
    lines.collect()
}

fn run(old: &[(&str, &str)], new: &[(&str, &str)]) -> String {
    let block = |number| log("old", number, old) + &log("new", number, new);
    (1..=3).map(block).collect()
}

#[test]
fn the_csv_gives_the_warnings_of_the_logs() {
    let old = [
        ("scratch", "ext4"),
        ("reading.memory_mib", "470"),
        ("hypervisor", "kvm"),
    ];
    let new = [
        ("scratch", "tmpfs"),
        ("reading.memory_mib", "980"),
        ("hypervisor", "qemu"),
        ("cpus.present", "2"),
        ("arch", "aarch64"),
        ("settled", "no"),
        (
            "vuln.spectre_v2",
            "Mitigation: Retpolines; IBPB: conditional",
        ),
    ];
    let unlike = [
        "scratch file system",
        "in memory",
        "MiB of memory",
        "hypervisor",
        "number of CPUs",
        "architecture",
        "go quiet",
        "Samples within",
        "over 5%",
        "policy",
        "throttled",
    ];
    for (logs, expected) in [
        (run(&old, &new), &unlike[..]),
        (run(&old, &old), &["same state"]),
    ] {
        let (found, csv) = (warnings(&logs), csv_of(&logs));
        for words in expected {
            assert!(
                found.iter().any(|found| found.contains(words)),
                "{words}: {found:?}"
            );
        }
        assert_eq!(warnings(&csv), found);
        assert_eq!(csv_of(&csv), csv);
        let mut sorted: Vec<_> = csv.lines().collect();
        sorted[1..].sort_by_key(|row| !row.contains("fstime"));
        let mut resorted = warnings(&sorted.join("\n"));
        resorted.retain(|warning| !found.contains(warning));
        assert!(
            resorted.iter().all(|warning| warning.contains("fstime")),
            "{resorted:?}"
        );
    }
}

#[test]
fn the_csv_keeps_the_emulator_and_lost_records() {
    let logs = run(&[], &[]);
    let damaged: Vec<_> = (logs.lines().enumerate())
        .filter(|(at, _)| *at != 8)
        .map(|(_, line)| line)
        .collect();
    let mut results = try_read(&damaged.join("\n")).unwrap();
    results.variants[0].boots[0].emulator = Some("QEMU 7.2".into());
    let again = try_read(&to_csv(&results)).unwrap();
    assert_eq!(
        again.variants[0].boots[0].emulator.as_deref(),
        Some("QEMU 7.2")
    );
    assert!(
        results
            .problems
            .iter()
            .any(|problem| problem.message.contains("damaged or missing"))
    );
    assert_eq!(again.problems, results.problems);
}

#[test]
fn a_column_that_a_csv_lacks_is_no_difference() {
    let state = [("scratch", "ext4"), ("reading.memory_mib", "470")];
    let csv = csv_of(&log("base", 1, &state));
    let released = csv
        .lines()
        .map(|line| line.split(',').take(28).collect::<Vec<_>>().join(",") + "\n");
    let mut found = warnings(&(released.collect::<String>() + &csv_of(&log("old", 1, &state))));
    found.retain(|warning| warning.contains("differ"));
    assert_eq!(found, [""; 0]);
}

#[test]
fn boots_of_unlike_size_are_not_pooled() {
    let memory = |number, size| log("old", number, &[("reading.memory_mib", size)]);
    let jitter = memory(1, "470") + &memory(2, "468") + &log("old", 3, &[]);
    assert_eq!(names(&jitter), ["old 3"]);
    let more_cpus = log("old", 5, &[("cpus.present", "2")]);
    let mixed = jitter + &memory(4, "980") + &more_cpus;
    assert_eq!(names(&mixed), ["old 3", "old-2 1", "old-3 1"]);
    assert!(
        try_read(&mixed).unwrap().problems[0]
            .message
            .contains("memory or number of CPUs")
    );
    let lab = "variant,machine,test,value,memory_mib\na,pi3,x.y,1,900\na,pi4,x.y,2,\"3,800\"\n";
    assert_eq!(names(lab), ["a 2"]);
}

#[test]
fn a_run_of_nothing_but_failures_keeps_them() {
    let witness = Witness {
        role: Role {
            variant: Some("a".into()),
            ..Role::default()
        },
        failure: Some("kernel panic".into()),
        ..Witness::default()
    };
    let csv = csv_of(&encode(
        BootId::from_entropy(b"host"),
        1,
        &Record::Witness(witness),
    ));
    let problems = try_read(&csv).unwrap().problems;
    assert_eq!(
        (problems.len(), problems[0].kind),
        (1, ProblemKind::BootFailed)
    );
    assert!(problems[0].message.contains("kernel panic"));
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let csv = |count, row: fn(usize) -> String| {
        "variant,test,value,build\n".to_string() + &(0..count).map(row).collect::<String>()
    };
    assert_eq!(
        names(&csv(1000, |n| format!("v{n},x.{n},1,\n"))).len(),
        1000
    );
    let json =
        |variants: &str| format!(r#"{{"bootbench":"results","format":1,"variants":[{variants}]}}"#);
    let builds = (0..1001)
        .map(|n| format!("a,{n},x.y,1,#{n}\n"))
        .collect::<String>();
    for (text, cause) in [
        (
            csv(1001, |n| format!("v{n},x.{n},1,\n")),
            "more than 1000 variants",
        ),
        (
            format!("variant,boot,test,value,build\n{builds}"),
            "more than 1000 variants",
        ),
        (
            csv(2_000_001, |_| "a,x,1,\n".into()),
            "more than 2000000 rows",
        ),
        (
            csv(3, |n| format!("v{n},x.y,1,{}\n", ["\"", "", ""][n])),
            "a quote opens",
        ),
        (
            json(&[r#"{"name":"a","boots":[]}"#; 1001].join(",")),
            "more than 1000 variants",
        ),
        (
            json(&format!(
                r#"{{"name":"a","boots":[{}{{}}]}}"#,
                "{},".repeat(250_000)
            )),
            "more than 250000 boots",
        ),
    ] {
        let error = try_read(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
