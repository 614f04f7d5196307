//! `series`, `bisect` and `--kernel git:REV`, with real boots.
#![cfg(test)]

mod built;
mod ready_made;
#[path = "../support/mod.rs"]
mod support;

use std::path::Path;
use std::process::Command;

use support::{Ran, Row};

/// What `script` prints in `folder`.
fn shell(folder: &Path, script: &str) -> String {
    let mut shell = Command::new("sh");
    for role in ["AUTHOR", "COMMITTER"] {
        shell
            .env(format!("GIT_{role}_NAME"), "test")
            .env(format!("GIT_{role}_EMAIL"), "test@example.com");
    }
    let output = shell.args(["-ec", script]).current_dir(folder).output();
    Ran::from(output.unwrap()).expect(0).stdout
}

/// A hash of the names, dates and sizes of all in a checkout, git's own files included.
fn fingerprint(tree: &Path) -> String {
    shell(tree, "find . -printf '%p %T@ %s\\n' | sort | cksum")
}

/// Of one test and unit, for each change that has such a row or none at all: its subject or its name, and its verdict.
fn verdicts(rows: &[Row], test: &str, unit: &str) -> Vec<String> {
    let own = rows
        .iter()
        .filter(|row| row["test"].is_empty() || (&*row["test"], &*row["unit"]) == (test, unit));
    let told = |row: &Row| {
        let name = if row["subject"].is_empty() {
            "change"
        } else {
            "subject"
        };
        format!("{}: {}", row[name], row["verdict"])
    };
    own.map(told).collect()
}
