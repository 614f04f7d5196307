//! Naming, pooling and numbering of boots, damaged logs, and the results files.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use std::fs;
use std::path::Path;

use bootbench_record::folder::{RunFolder, read_plan};
use bootbench_record::measurement::Measurement;
use bootbench_record::plan::Plan;
use bootbench_record::record::{BootId, End, Record, Role, Start, Witness};
use bootbench_record::serial::encode;
use bootbench_results::{Input, ProblemKind, Results, read, to_csv, to_json};

const PLAN: &str = r#"
    format = 1
    boots = 6
    kernel = [{ name = "k", path = "vmlinuz" }]
    variant = [{ name = "off", cmdline = "nopti" }, { name = "on", cmdline = "pti=on" }]
"#;

fn named(variant: &str) -> Role {
    Role {
        variant: Some(variant.into()),
        ..Role::default()
    }
}

/// A boot's three records as text. Its value also decides its id.
fn boot(role: Role, build: &str, value: f64) -> [String; 3] {
    let start = Start {
        role,
        release: "6.1.0".into(),
        build: build.into(),
        cmdline: "console=ttyS0".into(),
        guest_version: "0.1.0".into(),
        guest_hash: "abc".into(),
        optimised: true,
        hosted: false,
        exact: false,
        time: "200ms".parse().unwrap(),
        planned: vec![(1, vec!["kernel.getppid".into()])],
    };
    let id = BootId::from_entropy(&value.to_le_bytes());
    let test = Measurement::measured("kernel.getppid", 1, value, "ns/op");
    [
        encode(id, 1, &Record::Start(start)),
        encode(id, 2, &Record::Test(test)),
        encode(id, 3, &Record::End(End::default())),
    ]
}

fn log(variant: &str, build: &str, value: f64) -> String {
    boot(named(variant), build, value).concat()
}

fn try_read(files: &[(Option<&str>, &[u8])]) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    let input = |(index, (name, bytes)): (usize, &(Option<&str>, &[u8]))| {
        let path = folder.path().join(index.to_string());
        fs::write(&path, bytes).unwrap();
        Input {
            name: name.map(String::from),
            path,
        }
    };
    let inputs: Vec<_> = files.iter().enumerate().map(input).collect();
    read(&inputs, &[]).map_err(|error| error.to_string())
}

fn read_texts(texts: &[&str]) -> Results {
    let files: Vec<_> = texts.iter().map(|text| (None, text.as_bytes())).collect();
    try_read(&files).unwrap()
}

/// Such as `off 1 2; on 3`.
fn values(results: &Results) -> String {
    let variants = results.variants.iter().map(|variant| {
        let rows = variant.boots.iter().flat_map(|boot| &boot.measurements);
        let values = rows.filter_map(|row| row.value);
        values.fold(variant.name.clone(), |text, value| {
            format!("{text} {value}")
        })
    });
    variants.collect::<Vec<_>>().join("; ")
}

fn worst(results: &Results) -> Option<ProblemKind> {
    results.problems.iter().map(|problem| problem.kind).max()
}

#[test]
fn unlike_builds_are_pooled_only_on_request() {
    let (one, two) = (log("k", "#1", 1.0), log("k", "#2", 2.0));
    assert_eq!(
        values(&read_texts(&[&one, &two, &log("k", "#1", 3.0)])),
        "k 1 3; k-2 2"
    );
    let both = log("a", "#1", 3.0) + &log("b", "#1", 4.0);
    let files = [("x", &one), ("x", &two), ("y", &both)];
    let files = files.map(|(name, text)| (Some(name), text.as_bytes()));
    assert_eq!(values(&try_read(&files).unwrap()), "x 1 2; y/a 3; y/b 4");
}

#[test]
fn two_readings_of_a_boot_mend_each_other() {
    let [start, test, end] = boot(named("k"), "#1", 1.0);
    let damaged = start + &end;
    assert_eq!(
        worst(&read_texts(&[&damaged])),
        Some(ProblemKind::Incomplete)
    );
    let mended = read_texts(&[&damaged, &test]);
    assert_eq!(
        (values(&mended).as_str(), worst(&mended)),
        ("k 1", Some(ProblemKind::Notice))
    );
}

#[test]
fn a_failed_boot_counts_and_a_nameless_one_does_not() {
    let cut = read_texts(&[&boot(named("k"), "#1", 1.0)[..2].concat()]);
    assert_eq!(
        (values(&cut).as_str(), worst(&cut)),
        ("k 1", Some(ProblemKind::BootFailed))
    );
    let nameless = log("a", "#1", 1.0) + &boot(named("b"), "#1", 2.0)[1..].concat();
    let results = read_texts(&[&nameless]);
    assert_eq!(
        (values(&results).as_str(), worst(&results)),
        ("a 1", Some(ProblemKind::Incomplete))
    );
}

#[test]
fn a_kernel_message_at_any_offset_gives_the_value_or_a_loss() {
    let clean = log("a", "#1", 123.456);
    for offset in 0..clean.len() {
        let mut text = clean.clone();
        text.insert_str(offset, "[   12.345678] usb 1-1: new device number 2\r\n");
        let results = read_texts(&[&text]);
        let is_lost = ["", "a"].contains(&values(&results).as_str())
            && worst(&results) > Some(ProblemKind::Notice);
        assert!(
            values(&results) == "a 123.456" || is_lost,
            "offset {offset}"
        );
    }
}

#[test]
fn consoles_and_web_pages_change_no_figure() {
    let clean = log("a", "#1", 1.5) + &log("b", "#1", 2.5);
    let wrapped = |before: &str, after: &str| -> String {
        clean
            .lines()
            .flat_map(|line| [before, line, after])
            .collect()
    };
    let saved: [Vec<u8>; 4] = [
        wrapped("\x1b[0m\x1b[24;1H", "\r\r\n").into(),
        wrapped("2026-01-02T03:04:05.678Z ", "\r").into(),
        wrapped("<span class=\"line\">", "</span><br>").into(),
        wrapped("", "\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    ];
    for bytes in saved {
        let results = try_read(&[(None, &bytes)]).unwrap();
        assert_eq!(
            (values(&results).as_str(), worst(&results)),
            ("a 1.5; b 2.5", None)
        );
    }
}

fn write_shard(root: &Path, index: u32) -> Input {
    let mut plan = Plan::from_toml(PLAN).unwrap();
    plan.shard = format!("{index}/3").parse().ok();
    write_run(&root.join(index.to_string()), &plan)
}

fn write_run(root: &Path, plan: &Plan) -> Input {
    let folder = RunFolder::at(root);
    fs::create_dir_all(folder.logs_path()).unwrap();
    fs::write(folder.plan_path(), plan.to_toml().unwrap()).unwrap();
    for slot in plan.schedule() {
        let value = slot.block + if slot.variant.name == "on" { 10 } else { 0 };
        let text = boot(plan.role(&slot), "#1", value.into()).concat();
        fs::write(folder.log_path(&slot), text).unwrap();
    }
    Input {
        name: None,
        path: folder.root().into(),
    }
}

#[test]
fn shards_merge_in_any_order_and_gaps_are_named() {
    let root = tempfile::tempdir().unwrap();
    let shards = [1, 2, 3].map(|index| write_shard(root.path(), index));
    let merge = |order: &[usize]| {
        let inputs: Vec<_> = order.iter().map(|&index| shards[index].clone()).collect();
        read(&inputs, &[]).unwrap()
    };
    let all = merge(&[2, 0, 1, 0]);
    assert_eq!(values(&all), "off 1 2 3 4 5 6; on 11 12 13 14 15 16");
    assert_eq!(worst(&all), Some(ProblemKind::Notice));
    assert_eq!(worst(&merge(&[1])), Some(ProblemKind::Notice));
    let partial = merge(&[0, 2]);
    assert_eq!(worst(&partial), Some(ProblemKind::Incomplete));
    assert!(partial.problems[0].message.contains("missing shard 2/3"));
    fs::remove_file(&RunFolder::at(&shards[1].path).logs().unwrap()[0]).unwrap();
    assert!(
        merge(&[0, 1, 2]).problems[0]
            .message
            .contains("lacks 1 boot")
    );
}

#[test]
fn a_shard_that_splits_its_blocks_hides_no_boot_of_one_that_does_not() {
    let root = tempfile::tempdir().unwrap();
    let shards = [(1, Some(2)), (2, None)].map(|(index, group_size)| {
        let text = PLAN.replace("\"pti=on\" }", "\"pti=on\" }, { name = \"x\" }");
        let mut plan = Plan::from_toml(&format!("turns = 'on'{text}")).unwrap();
        (plan.shard, plan.group_size) = (format!("{index}/2").parse().ok(), group_size);
        write_run(&root.path().join(index.to_string()), &plan)
    });
    for shard in &shards {
        for log in RunFolder::at(&shard.path).logs().unwrap() {
            let text = fs::read(&log).unwrap();
            fs::remove_file(&log).unwrap();
            let problems = read(&shards, &[]).unwrap().problems;
            let is_named = problems
                .iter()
                .any(|problem| problem.message.contains("lacks 1 boot"));
            assert!(is_named, "{}", log.display());
            fs::write(&log, text).unwrap();
        }
    }
}

#[test]
fn shards_stay_whole_after_two_of_them_gave_up_an_extension() {
    let root = tempfile::tempdir().unwrap();
    for index in [1, 2] {
        let mut plan = Plan::from_toml(PLAN).unwrap();
        (plan.boots, plan.first_look) = (9, Some(6));
        plan.shard = format!("{index}/3").parse().ok();
        write_run(&root.path().join(index.to_string()), &plan);
    }
    let results = read(&[1, 2, 3].map(|index| write_shard(root.path(), index)), &[]).unwrap();
    assert_eq!(
        (worst(&results), results.variants[0].boots.len()),
        (None, 8)
    );
}

#[test]
fn results_files_read_back_and_stay_inert() {
    let text = log("=cmd|\x1b[2J,\"x\"", "#1", 0.1 + 0.2) + &log(&"n".repeat(200), "#1", 1e-9);
    let results = read_texts(&[&text]);
    for saved in [to_csv(&results), to_json(&results)] {
        assert!(!saved.contains('\x1b') && !saved.contains("\"=cmd|\\u{"));
        assert_eq!(read_texts(&[&saved]), results);
        assert_eq!(values(&read_texts(&[&saved, &text])), values(&results));
    }
}

#[test]
fn a_counts_draws_survive_a_spreadsheet_and_half_of_them_is_refused() {
    let header = "variant;test;value;unit;draws;draw_spread_ppm;operations;untimed;thunks;copy_instructions;copied_bytes";
    let results = read_texts(&[&format!(
        "{header}\na;x.y;2,5;insn/op;12;1.500;96,00;0;7;8;1 234 567\n"
    )]);
    let draws = results.rows().next().unwrap().draws.unwrap();
    assert_eq!(
        (draws.count, draws.spread_ppm, draws.operations),
        (12, 1500, 96)
    );
    assert_eq!(draws.spelling.unwrap().copied_bytes, 1_234_567);
    for saved in [to_csv(&results), to_json(&results)] {
        assert_eq!(
            read_texts(&[&saved]).rows().next().unwrap().draws,
            Some(draws)
        );
    }
    let error = try_read(&[(None, b"variant,test,value,draws\na,x.y,1,12\n")]).unwrap_err();
    assert!(error.contains("draw_spread_ppm"), "{error}");
}

#[test]
fn results_files_keep_a_failure_even_of_a_boot_that_printed_nothing() {
    let witness = Witness {
        role: named("b"),
        failure: Some("kernel panic".into()),
        ..Witness::default()
    };
    let silent = encode(BootId::from_entropy(b"host"), 1, &Record::Witness(witness));
    let cut = boot(named("b"), "#1", 2.0)[..2].concat();
    for (failed, cause) in [(silent, "kernel panic"), (cut, "end record")] {
        let results = read_texts(&[&log("a", "#1", 1.0), &failed]);
        let json = to_json(&results);
        let csv = to_csv(&results);
        let csv_of_json = to_csv(&read_texts(&[&json]));
        assert_eq!(csv_of_json, csv);
        let again = read_texts(&[&csv]);
        assert_eq!(values(&again), values(&results));
        assert_eq!(to_csv(&again), csv);
        let heaviest = again.problems.last().unwrap();
        assert_eq!(heaviest.kind, ProblemKind::BootFailed);
        assert!(heaviest.message.starts_with("`b`, boot 1"), "{heaviest:?}");
        assert!(heaviest.message.contains(cause), "{heaviest:?}");
    }
}

#[test]
fn a_results_csv_survives_a_spreadsheet_or_is_refused() {
    let saved = "\u{feff}My runs\r\n\r\nVariant;Test;Value;Boot\r\na;x.y;1.234,5;1\r\n;;;\r\na;x.y;2,125;2\r\n";
    assert_eq!(values(&read_texts(&[saved])), "a 1234.5 2.125");
    let worded = read_texts(&["Variant,Test,Value,Unmet Expectations\na,x.y,1,pti=on\n"]);
    assert_eq!(worded.problems[0].kind, ProblemKind::UnmetExpectation);
    let refusals = [
        ("a,x.y,\"1,234\",1", "line 2: a value is ambiguous"),
        ("a,x.y,NaN,1", "not a finite number"),
        ("a,x.y,1,5,1", "5 cells"),
        ("a,x.y,1,1\na,x.y,2,1", "line 3: line 2 has another result"),
        ("a,x.y,1,2", "upgrade"),
    ];
    for (rows, cause) in refusals {
        let text = format!("variant,test,value,format\n{rows}\n");
        let error = try_read(&[(None, text.as_bytes())]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_example_has_results_and_a_plan() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    for name in [
        "centos6-pti",
        "fedora26-kpti",
        "raspberry-pi",
        "sandy-bridge",
    ] {
        let path = examples.join(name).with_extension("csv");
        let plan = read_plan(&path.with_extension("toml")).unwrap();
        let results = read(&[Input { name: None, path }], &[]).unwrap();
        assert!(results.variants.len() > 1 && plan.variants().len() >= results.variants.len());
        assert_eq!(results.problems, []);
    }
}
