//! Holds each test's `uses_files` to what strace sees it do.
#![cfg(test)]

use std::fs;
use std::process::Command;

/// Whether a timed call names a relative path, or a file in the scratch folder. Page faults make no
/// call, so a mapping of such a file counts too, whenever it was made.
fn reaches_scratch(test: &str) -> Option<bool> {
    let scratch = tempfile::tempdir().unwrap();
    // Workloads may use the parent of their working directory.
    let folder = scratch.path().join("copy");
    fs::create_dir(&folder).unwrap();
    let output = Command::new("strace")
        .args([
            "-f",
            "-qq",
            "-y",
            "-s0",
            "-e",
            "signal=none",
            "-o",
            "../trace",
        ])
        .args([
            env!("CARGO_BIN_EXE_bootbench-init"),
            "helper",
            "probe-calls",
        ])
        .args([test, "1"])
        .current_dir(&folder)
        .output()
        .expect("strace is installed");
    assert!(output.status.success(), "{test}: {output:?}");
    let trace = fs::read_to_string(scratch.path().join("trace")).unwrap();
    let open_file = format!("<{}", scratch.path().canonicalize().unwrap().display());
    let reaches = |call: &str| {
        let call = call.replace(&format!("AT_FDCWD{open_file}"), "");
        let path = call.split('"').nth(1).unwrap_or_default();
        let relative = !(path.is_empty() || path.starts_with('/') || call.contains("inet_addr"));
        relative || call.contains(&open_file)
    };
    // A test that this machine skips has no batch.
    let (_, timed) = trace.split_once("batch-begins")?;
    let mut calls = (timed.lines().skip(1)).take_while(|call| !call.contains("batch-ends"));
    let maps = |call: &str| call.contains(" mmap(") && call.contains(&open_file);
    Some(calls.any(reaches) || trace.lines().any(maps))
}

#[test]
fn a_test_says_that_it_uses_files_if_and_only_if_it_does() {
    let sampled = |id: &str| id != "unixbench.index" && !id.starts_with("cyclictest.");
    let (mut checked, mut wrong) = (0, Vec::new());
    for test in bootbench_suite::catalogue() {
        // Another trace proves that controls make no system call.
        let found = match test.control {
            true => Some(false),
            false => sampled(&test.id)
                .then(|| reaches_scratch(&test.id))
                .flatten(),
        };
        checked += usize::from(found.is_some());
        if found.is_some_and(|found| found != test.uses_files) {
            wrong.push(test.id);
        }
    }
    assert!(checked > 120 && wrong.is_empty(), "{checked} {wrong:#?}");
}
