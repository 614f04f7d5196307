//! `run --sharing`, on real kernels.
#![cfg(test)]

#[path = "../support/mod.rs"]
mod support;

use support::{
    Place, Ran, Row, bootbench, build_tiny_kernel, fetch_kernel, number, quick_kernel, repository,
};

/// The test's row of sharing, or the first of its lines in an explanation.
fn sharing<'a>(rows: &'a [Row], test: &str) -> &'a Row {
    let is_meant = |row: &&Row| row["test"] == test && row["unit"] == "shared/op";
    let found = rows.iter().find(is_meant);
    found.unwrap_or_else(|| panic!("no sharing of {test} in {rows:?}"))
}

fn debians_6_12() -> String {
    fetch_kernel(&["--series", "6.12", "--flavour", "cloud"])
}

#[test]
fn apparmors_label_is_all_that_two_opens_share() {
    let (place, kernel) = (Place::new(), debians_6_12());
    let (open, getppid) = ("will-it-scale.open2", "will-it-scale.getppid1");
    let run = format!(
        "run --kernel {kernel} --variant off:apparmor=0 on: --tests {open},{getppid} --sharing \
         --jobs 2 --timeout 300s --fail-on-regression 1000 --format csv --out a"
    );
    let rows = bootbench(&place, &run).expect(1).rows();
    let cells = |test| {
        ["copies", "baseline_value", "ratio", "verdict"].map(|key| &*sharing(&rows, test)[key])
    };
    assert_eq!(cells(open), ["2", "0", "", "slower"]);
    assert_eq!(cells(getppid), ["2", "0", "", "same"]);

    let lines = bootbench(&place, &format!("explain a --tests {open} --format csv"));
    let lines = lines.expect(0).rows();
    assert!(
        sharing(&lines, open)["name"].starts_with("apparmor_file_"),
        "{lines:?}"
    );
    let told = bootbench(&place, "explain a").expect(0).stdout;
    assert!(
        told.contains("an atomic") && told.contains("allocated by aa_alloc_profile"),
        "{told}"
    );
    assert!(
        place
            .read("a/report.html")
            .contains("Cache lines that two CPUs share")
    );
}

#[test]
fn what_cannot_be_watched_is_refused_before_any_boot() {
    let (place, kernel) = (Place::new(), quick_kernel());
    for (options, advice) in [
        (
            "--accel tcg",
            "--sharing needs the emulator of --accel icount",
        ),
        ("--smp 2", "leave out --smp"),
        ("--cpu-list 0", "leave out --cpu-list"),
    ] {
        let run = format!("run --kernel {kernel} --tests kernel.open --sharing {options} --out a");
        bootbench(&place, &run).expect(2).saying(advice);
    }
    assert!(!place.path("a").exists());
}

#[test]
#[ignore = "slow: builds a kernel; needs flex, bison, bc and libelf-dev"]
fn each_planted_line_fails_the_gate_and_is_named_first() {
    let place = Place::new();
    build_tiny_kernel(&place, "DEBUG_KERNEL DEBUG_INFO_DWARF_TOOLCHAIN_DEFAULT");
    let tests = ["read1", "write1", "lseek1", "getppid1", "dup1"]
        .map(|case| format!("will-it-scale.{case}"));
    let measure = |name: &str| {
        let tests = tests.join(",");
        let run =
            format!("run --kernel {name}=linux-source-6.1 --tests {tests} --sharing --out {name}");
        bootbench(&place, &run).expect(0);
    };
    measure("clean");
    let mut patch = place.command("sh");
    patch.args(["-ec", r#"cd linux-source-6.1; sh "$0"; make -j"$(nproc)""#]);
    patch.arg(repository().join("tests/sharing/plants.sh"));
    Ran::from(patch.output().unwrap()).expect(0);
    measure("planted");

    let plants = [
        ("all_reads (vfs_read)", "an atomic, true sharing"),
        ("writes_lock (vfs_write)", "a lock, true sharing"),
        (
            "seeks_by_cpu (__x64_sys_lseek)",
            "write seeks_by_cpu[0] and seeks_by_cpu[1]",
        ),
        (
            "parents (__x64_sys_getppid)",
            "they only read parents.limit",
        ),
    ];
    let gate = |test: &str| {
        let options = format!("--tests {test} --fail-on-regression 50 --format csv");
        bootbench(&place, &format!("compare clean planted {options}"))
    };
    for (test, (name, words)) in tests.iter().zip(plants) {
        let rows = gate(test).expect(1).rows();
        let row = sharing(&rows, test);
        assert_eq!(
            (&*row["verdict"], number(row, "value")),
            ("slower", 1.0),
            "{row:?}"
        );
        let explain = format!("explain clean planted --tests {test}");
        let lines = bootbench(&place, &format!("{explain} --format csv"))
            .expect(0)
            .rows();
        assert_eq!(sharing(&lines, test)["name"], name);
        let told = bootbench(&place, &explain).expect(0).stdout;
        assert!(told.contains(words), "{told}");
        assert_eq!(
            told.contains("plain data, false sharing"),
            name.starts_with("seeks"),
            "{told}"
        );
    }
    let rows = gate(&tests[4]).expect(0).rows();
    assert_eq!(sharing(&rows, &tests[4])["verdict"], "same");
}

/// Threads share their table of descriptors on every kernel, and processes do not.
fn check_kernel(kernel: &str) {
    let place = Place::new();
    let [own, common, faults] =
        ["dup1", "dup1.threads", "page_fault1"].map(|case| format!("will-it-scale.{case}"));
    let run = format!(
        "run --kernel {kernel} --tests {own},{common},{faults} --sharing --timeout 300s --format csv --out a"
    );
    let rows = bootbench(&place, &run).expect(0).rows();
    assert_eq!(number(sharing(&rows, &own), "value"), 0.0);
    assert!(number(sharing(&rows, &common), "value") >= 2.0, "{rows:?}");
    // Each copy is given the pages that the other has freed, of 64 lines each. Only the LRU lists
    // are shared, where the pages are small.
    assert!(number(sharing(&rows, &faults), "value") < 6.0, "{rows:?}");
    let told = bootbench(
        &place,
        &format!("explain a --tests {common} --timeout 300s"),
    );
    assert!(told.expect(0).stdout.contains("allocated by dup_fd"));
}

#[test]
#[ignore = "slow: downloads and boots three more kernels"]
fn debians_oldest_newest_and_arm64_kernels_are_watched() {
    for options in [
        ["--suite", "bullseye"],
        ["--suite", "sid"],
        ["--arch", "arm64"],
    ] {
        check_kernel(&fetch_kernel(&options));
    }
}

#[test]
#[ignore = "slow: watches real programs"]
fn programs_are_watched_without_their_start() {
    let (place, kernel) = (Place::new(), debians_6_12());
    let run = format!(
        "run --kernel {kernel} --tests stress-ng.getrandom,stress-ng.dentry,redis.get --sharing --format csv --out a"
    );
    let mut command = place.command(env!("CARGO_BIN_EXE_bootbench"));
    command
        .args(run.split(' '))
        .args(["--command", "true:/bin/true"]);
    let rows = Ran::from(command.output().unwrap()).expect(0).rows();
    let figure = |test| number(sharing(&rows, test), "value");
    assert!(figure("stress-ng.getrandom") < 0.5, "{rows:?}");
    assert!(figure("redis.get") < figure("stress-ng.dentry"), "{rows:?}");
    for test in ["stress-ng.dentry", "command.true"] {
        assert!(figure(test) > 1.0, "{test}: {rows:?}");
    }
}
