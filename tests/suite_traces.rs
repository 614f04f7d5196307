//! What the workloads really do, as strace and valgrind see it. Nothing is timed.
#![cfg(test)]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bootbench_record::catalogue::TestInfo;
use bootbench_suite::catalogue;

const GUEST: &str = env!("CARGO_BIN_EXE_bootbench-init");

/// One run of a probe under a tool.
struct Probed {
    printed: String,
    folder: PathBuf,
    _scratch: tempfile::TempDir,
}

impl Probed {
    fn new(tool: &[&str], probe: &str, arguments: &[&str]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        // Workloads may use the parent of their working directory.
        let folder = scratch.path().join("copy");
        fs::create_dir(&folder).unwrap();
        let output = Command::new(tool[0])
            .args(&tool[1..])
            .args([GUEST, "helper", probe])
            .args(arguments)
            .current_dir(&folder)
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", tool[0]));
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        Self {
            printed: String::from_utf8(output.stdout).unwrap().trim().into(),
            folder,
            _scratch: scratch,
        }
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join("..").join(name)).unwrap()
    }
}

/// The names of the calls in timed batches, in all processes, and how many are documented.
fn trace(arguments: &[&str]) -> (Vec<String>, Option<f64>) {
    let strace = [
        "strace",
        "-f",
        "-qq",
        "-s0",
        "-e",
        "signal=none",
        "-o",
        "../trace",
    ];
    let probed = Probed::new(&strace, "probe-calls", arguments);
    let (mut calls, mut timed) = (Vec::new(), false);
    for line in probed.file("trace").lines() {
        let call = line.split_once(' ').unwrap().1.trim_start();
        if call.contains("batch-begins") || call.contains("batch-ends") {
            timed = call.contains("batch-begins");
        } else if timed && !call.starts_with(['<', '+']) {
            calls.push(call.split('(').next().unwrap().into());
        }
        // Under a tracer even an ignored signal interrupts a call, which then shows twice.
        if timed && call.contains("= ? ERESTART") {
            let name = call.trim_start_matches("<... ").split(['(', ' ']).next();
            let first_try = calls
                .iter()
                .rposition(|made: &String| Some(made.as_str()) == name);
            first_try.map(|index| calls.remove(index));
        }
    }
    (calls, probed.printed.parse().ok())
}

fn sampled() -> impl Iterator<Item = TestInfo> {
    let derived = |id: &str| id == "unixbench.index" || id.starts_with("cyclictest.");
    catalogue()
        .into_iter()
        .filter(move |test| !derived(&test.id))
}

#[test]
fn every_documented_count_of_system_calls_is_true() {
    let (mut checked, mut wrong) = (0, Vec::new());
    for test in sampled() {
        let (calls, due) = trace(&[&test.id]);
        assert!(
            !test.control || due == Some(0.0),
            "{} is a control",
            test.id
        );
        let Some(due) = due else { continue };
        checked += 1;
        if (calls.len() as f64 - due).abs() > due / 100.0 {
            wrong.push(format!("{}: {} calls, not {due}", test.id, calls.len()));
        }
    }
    assert!(checked > 50 && wrong.is_empty(), "{wrong:#?}");
}

/// A system call per batch would charge every test for the kernel's entry code.
#[test]
fn the_clock_is_read_without_entering_the_kernel() {
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    let source = fs::read_to_string(source).unwrap_or("unknown".into());
    assert_eq!(
        trace(&["kernel.clock", "100"]).0,
        [""; 0],
        "this test needs a clock source that the vDSO can read, and has {source}"
    );
}

#[test]
fn the_cases_whose_count_is_not_documented_make_the_originals_calls() {
    let calls = |case: &str, count| trace(&[&format!("will-it-scale.{case}"), count]).0;
    for case in ["page_fault1", "page_fault2", "page_fault3"] {
        assert_eq!(calls(case, "32769"), ["mmap", "munmap", "mmap"], "{case}");
    }
    assert_eq!(calls("tlb_flush1", "2"), ["mmap", "madvise", "madvise"]);
    assert!(calls("signal1", "1").ends_with(&["tgkill".into(), "rt_sigreturn".into()]));
}

#[test]
fn processes_are_really_forked_and_executed() {
    for (test, forks, execs, pipes) in [
        ("unixbench.spawn", 1, 0, 0),
        ("unixbench.execl", 0, 1, 0),
        ("unixbench.shell1", 10, 10, 4),
        ("unixbench.shell8", 73, 73, 32),
        ("kernel.fork_big", 1, 0, 0),
        ("kernel.exec", 1, 1, 0),
    ] {
        let (calls, _) = trace(&[test, "2"]);
        let count = |names: &[&str]| {
            calls
                .iter()
                .filter(|call| names.contains(&call.as_str()))
                .count()
        };
        let found = [
            count(&["clone", "fork"]),
            count(&["execve"]),
            count(&["pipe2"]),
        ];
        assert_eq!(found, [2 * forks, 2 * execs, 2 * pipes], "{test}");
    }
}

#[test]
fn every_control_does_twice_the_work_for_twice_the_count() {
    let output = "--cachegrind-out-file=../count-%p";
    let valgrind = [
        "valgrind",
        "-q",
        "--tool=cachegrind",
        "--cache-sim=no",
        output,
    ];
    let controls: Vec<_> = sampled().filter(|test| test.control).collect();
    assert!(!controls.is_empty());
    let mut wrong = Vec::new();
    for test in controls {
        let probed = Probed::new(&valgrind, "probe-scaling", &[&test.id]);
        let instructions = |pid| {
            let counts = probed.file(&format!("count-{pid}"));
            counts
                .rsplit_once("summary:")
                .unwrap()
                .1
                .trim()
                .parse()
                .unwrap()
        };
        let counts: Vec<f64> = probed.printed.split(' ').map(instructions).collect();
        let (once, twice) = (counts[1] - counts[0], counts[2] - counts[0]);
        // A draw of exact mode is far more than this, unless the work is gone.
        if once < 200_000.0 || (twice / once - 2.0).abs() > 0.02 {
            wrong.push(format!("{}: {once}, then {twice}", test.id));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
