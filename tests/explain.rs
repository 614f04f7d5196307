//! `explain` and `--profile`, on real kernels.
#![cfg(test)]

mod support;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use support::{Place, Ran, fetch_kernel, quick_kernel, repository};

type Row = BTreeMap<String, String>;

const PTI: &str = "--variant off:nopti on:pti=on";

fn bootbench(place: &Place, words: &str) -> Ran {
    place.bootbench(&Vec::from_iter(words.split_whitespace()))
}

fn explained(place: &Place, words: &str) -> Vec<Row> {
    let ran = bootbench(place, &format!("explain {words} --format csv"));
    ran.expect(0).rows()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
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

#[test]
fn counts_name_what_pti_adds_and_repeat() {
    let (place, kernel) = (Place::new(), quick_kernel());
    let tests = "kernel.getppid,unixbench.pipe,unixbench.context1,unixbench.spawn";
    let options = format!("--kernel {kernel} {PTI} --tests {tests}");
    let rows = counted(&place, "a", &options);
    let added = |test, name| {
        let [old, new] = figures(&rows, test, name);
        new - old
    };
    assert_eq!(added("kernel.getppid", "entry_SYSCALL_64"), 4.0);
    assert_eq!(added("kernel.getppid", "syscall_return_via_sysret"), 4.0);
    assert!(added("unixbench.spawn", "pgd_alloc") > 200.0);
    for (test, event, expected) in [
        ("kernel.getppid", "syscall", [1.0, 1.0]),
        ("kernel.getppid", "buffer_clear", [1.0, 1.0]),
        ("kernel.getppid", "page_table_switch", [0.0, 2.0]),
        ("unixbench.pipe", "page_table_switch", [0.0, 4.0]),
        ("unixbench.context1", "page_table_switch", [2.0, 10.0]),
    ] {
        assert_eq!(figures(&rows, test, event), expected, "{test} {event}");
    }

    for test in tests.split(',') {
        let sum = |kind: &str| {
            let own = rows
                .iter()
                .filter(|row| row["test"] == test && row["kind"] == kind);
            own.map(|row| number(row, "difference")).sum::<f64>()
        };
        assert!((sum("cause") - sum("function")).abs() < 0.01, "{test}");
    }
    let entry = causes(&rows, "kernel.getppid");
    assert!(
        entry
            .iter()
            .any(|path| path.ends_with(";syscall_return_via_sysret")),
        "{entry:?}"
    );
    // What PTI adds to a fork is within the count's luck, which is no proof that it adds nothing.
    let spawn = bootbench(&place, "explain a --tests unixbench.spawn")
        .expect(0)
        .stdout;
    assert!(!spawn.contains("No work was added"), "{spawn}");
    // A task that sleeps in `read` wakes there, whichever task ran meanwhile.
    let folded = bootbench(
        &place,
        "explain a --tests unixbench.context1 --format folded",
    );
    let folded = folded.expect(0).stdout;
    let mut woken = folded.lines().filter(|line| line.contains(";pipe_read;"));
    assert!(
        woken.any(|line| line.contains(";finish_task_switch")),
        "{folded}"
    );
    let mut reads = folded.lines().filter(|line| line.contains(";pipe_read;"));
    assert!(reads.all(|line| !line.contains(";vfs_write;")), "{folded}");

    let report = bootbench(&place, "compare a").expect(0).stdout;
    let last = report.lines().last().unwrap().trim();
    let hint = last.strip_prefix("bootbench ").unwrap();
    let table = bootbench(&place, hint).expect(0).stdout;
    assert!(table.contains("Broadwell +412"), "{table}");
    assert!(place.read("a/report.html").contains("entry_SYSCALL_64"));

    fs::remove_dir_all(place.path("a/profile")).unwrap();
    assert_eq!(explained(&place, "a --tests *"), rows);
}

#[test]
fn a_timed_run_of_a_kernel_against_itself_shows_no_difference_even_after_the_next_make() {
    let place = Place::new();
    fs::copy(quick_kernel(), place.path("vmlinuz")).unwrap();
    let run = "run --kernel vmlinuz --variant a: b: --accel tcg --tests kernel.getppid --time 20ms \
        --boots 1 --out out";
    bootbench(&place, run).expect(0);
    let before = bootbench(&place, "collect out --format csv").stdout;
    fs::copy(fetch_kernel(&["--series", "6.12"]), place.path("vmlinuz")).unwrap();
    let table = bootbench(&place, "explain out").expect(0).stdout;
    assert!(table.contains("No difference"), "{table}");
    assert!(causes(&explained(&place, "out"), "kernel.getppid").is_empty());
    assert_eq!(bootbench(&place, "collect out --format csv").stdout, before);

    place.write("results.csv", before);
    bootbench(&place, "explain results.csv")
        .expect(2)
        .saying("--profile");
    fs::remove_dir_all(place.path("out/profile")).unwrap();
    // The first release kept no images.
    fs::remove_dir_all(place.path("out/kernels")).unwrap();
    bootbench(&place, "explain out").expect(2).saying("changed");
    fs::remove_file(place.path("vmlinuz")).unwrap();
    bootbench(&place, "explain out").expect(2).saying("vmlinuz");
}

#[test]
fn a_profiled_run_samples_tests_and_payloads_apart_from_their_results() {
    let place = Place::new();
    let step = "i=0; while [ $i -lt 300 ]; do echo x >file; i=$((i + 1)); done";
    let payload = format!("format = 1\nname = 'own'\n[[step]]\nname = 'write'\nrun = '{step}'\n");
    place.write("own.toml", payload);
    let kernel = quick_kernel();
    let run = format!(
        "run --kernel {kernel} {PTI} --accel tcg --payload own.toml --tests kernel.getppid,own.* \
        --time 20ms --boots 1 --profile --out out"
    );
    bootbench(&place, &run).expect(0);
    let results = bootbench(&place, "collect out --format csv").rows();
    let timed = results.iter().filter(|row| row["test"] == "kernel.getppid");
    assert_eq!(timed.count(), 2);

    let rows = explained(&place, "out");
    assert!(!place.path("out/profile").exists());
    let has = |test: &str, name: &str, unit: &str| {
        let mut own = rows.iter().filter(|row| row["test"].starts_with(test));
        own.any(|row| row["name"].contains(name) && row["unit"] == unit)
    };
    assert!(has("kernel.getppid", "syscall", "ns/op"), "{rows:?}");
    assert!(has("own.", "[user]", "ns/s"), "{rows:?}");
    for name in ["syscall", "ctxt", "pgfault"] {
        assert!(has("own.", name, "/s"), "no {name} in {rows:?}");
    }
    // A serial log alone holds as much.
    let logs = place.logs();
    let log = logs[0].to_str().unwrap();
    assert!(!explained(&place, log).is_empty());
}

#[test]
#[ignore = "slow: four more boots for a rule that the report's own tests cover"]
fn a_change_of_string_instruction_is_an_artefact_and_no_verdict() {
    let place = Place::new();
    let options =
        "--cpu Nehalem,+erms --variant words:clearcpuid=erms bytes: --tests kernel.write_1m";
    counted(
        &place,
        "out",
        &format!("--kernel {} {options}", quick_kernel()),
    );
    let words = "An artefact of counting";
    let table = bootbench(&place, "explain out").expect(0).stdout;
    assert!(table.contains(words), "{table}");
    let compared = bootbench(&place, "compare out --format csv").expect(0);
    assert_eq!(compared.saying(words).rows()[0]["verdict"], "same");
}

fn assert_counts_system_calls(kernel: &str, variants: &str) -> Vec<Row> {
    let tests = "kernel.getppid,unixbench.context1,unixbench.spawn";
    let options = format!("--kernel {kernel} {variants} --tests {tests}");
    let rows = counted(&Place::new(), "out", &options);
    assert_eq!(figures(&rows, "kernel.getppid", "syscall"), [1.0, 1.0]);
    assert!(rows.iter().any(|row| row["name"].ends_with("sys_getppid")));
    rows
}

#[test]
#[ignore = "slow: downloads two kernels"]
fn debians_oldest_and_newest_kernels_are_counted() {
    for suite in ["bullseye", "sid"] {
        let rows = assert_counts_system_calls(&fetch_kernel(&["--suite", suite, "--deb"]), PTI);
        let switches = figures(&rows, "kernel.getppid", "page_table_switch");
        assert_eq!(switches, [0.0, 2.0], "{suite}");
    }
}

#[test]
#[ignore = "slow: downloads two kernels, and makes twelve exact boots"]
fn the_known_causes_of_real_changes_are_among_the_first_five() {
    let cloud = |series| fetch_kernel(&["--series", series, "--flavour", "cloud"]);
    let [oldest, newest] = ["bullseye", "sid"].map(|suite| fetch_kernel(&["--suite", suite]));
    let kernels = [oldest, cloud("6.1"), cloud("6.12"), newest];
    let steps: [&[(&str, &str)]; 3] = [
        &[("will-it-scale.brk1", "mas_")],
        &[
            ("kernel.write_1m", "fault_in_readable"),
            ("kernel.create", "simple_offset_add"),
            ("kernel.create", "simple_offset_remove"),
        ],
        &[
            ("kernel.pipe", "touch_atime"),
            ("kernel.pipe", "file_update_time"),
        ],
    ];
    for (pair, known) in kernels.windows(2).zip(steps) {
        let tests = Vec::from_iter(known.iter().map(|(test, _)| *test)).join(",");
        let options = format!(
            "--kernel old={} --kernel new={} --tests {tests}",
            pair[0], pair[1]
        );
        let rows = counted(&Place::new(), "out", &options);
        for (test, function) in known {
            let first = Vec::from_iter(causes(&rows, test).into_iter().take(5));
            let is_known = |path: &&str| path.rsplit(';').next().unwrap().starts_with(function);
            assert!(first.iter().any(is_known), "{function} in {first:?}");
        }
    }
}

#[test]
#[ignore = "slow: builds for two architectures"]
fn arm_kernels_are_counted() {
    for (arch, variants) in [
        ("aarch64", "--variant off:kpti=0 on:kpti=1"),
        ("armv7", "--variant a: b:"),
    ] {
        let mut cross = Command::new(repository().join("scripts/cross.sh"));
        Ran::from(cross.arg(arch).output().unwrap()).expect(0);
        let rows = assert_counts_system_calls(&fetch_kernel(&["--arch", arch]), variants);
        let has_trampoline = rows.iter().any(|row| row["name"] == "[pti_trampoline]");
        assert_eq!(has_trampoline, arch == "aarch64");
    }
}

#[test]
#[ignore = "slow: counts every test, twice"]
fn the_whole_suite_adds_up_and_does_not_differ_from_itself() {
    let options = format!("--kernel {} --variant a: b:", quick_kernel());
    let rows = counted(&Place::new(), "out", &options);
    let counts = rows.iter().filter(|row| row["unit"] == "insn/op");
    let differing = Vec::from_iter(counts.filter(|row| number(row, "difference") != 0.0));
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
#[ignore = "slow: builds a kernel; needs flex, bison, bc and libelf-dev"]
fn a_planted_slowdown_is_named_first() {
    let place = Place::new();
    support::build_tiny_kernel(&place);
    let recipe = r#"
        cd linux-source-6.1
        cp arch/x86/boot/bzImage ../clean
        cp kernel/sys.c ../sys.c
        for added in 7 3000; do
            sed "/^SYSCALL_DEFINE0(getppid)/,/^}/ s/rcu_read_lock();/asm volatile(\".rept $added; incq %%r11; .endr\" ::: \"r11\"); &/" ../sys.c >kernel/sys.c
            make -j"$(nproc)"
            cp arch/x86/boot/bzImage ../plus$added
        done"#;
    Ran::from(place.command("sh").args(["-ec", recipe]).output().unwrap()).expect(0);

    let few = "--kernel old=clean --kernel new=plus7 --tests kernel.getppid";
    let first = &counted(&place, "few", few)[0];
    assert!(first["name"].ends_with("sys_getppid"), "{first:?}");
    assert_eq!(number(first, "difference").round(), 7.0);

    let many = "run --kernel old=clean --kernel new=plus3000 --tests kernel.getppid --accel tcg \
        --profile --out many";
    bootbench(&place, many).expect(0);
    let first = &explained(&place, "many")[0];
    assert!(first["name"].ends_with("sys_getppid"), "{first:?}");
    assert_eq!(first["unit"], "ns/op");
}
