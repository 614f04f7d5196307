//! Long runs and hostile hosts: nothing saved is lost, nothing is left behind, and every failure is
//! named. The quick ones run with all other tests, and `scripts/faults.sh` adds the slow ones.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod full_disk;
mod kills;
mod leaks;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bootbench_record::folder::RunFolder;
use support::Place;

/// The logs that a run has finished so far.
#[derive(Default)]
struct Saved(BTreeMap<PathBuf, Vec<u8>>);

impl Saved {
    /// Asserts that all earlier logs are as they were, and takes in the new ones.
    #[track_caller]
    fn check(&mut self, folder: &Path) {
        let logs = RunFolder::at(folder).logs().unwrap_or_default();
        let read = |log: PathBuf| (log.clone(), fs::read(log).unwrap());
        let now: BTreeMap<_, _> = logs.into_iter().map(read).collect();
        for (log, bytes) in &self.0 {
            assert!(now.get(log) == Some(bytes), "{} changed", log.display());
        }
        self.0 = now;
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Asserts that the folder holds a result of each of its boots, and nothing that should have gone.
#[track_caller]
fn assert_whole(place: &Place, folder: &Path, boots: usize) {
    let expected = [
        "bootbench-init",
        "boots",
        "kernels",
        "logs",
        "plan.toml",
        "report.html",
        "results.csv",
    ];
    assert_eq!(names_in(folder), expected);
    assert_eq!(names_in(&folder.join("logs")).len(), boots);
    let collect = ["collect", folder.to_str().unwrap(), "--format", "csv"];
    let rows = place.bootbench(&collect).expect(0).rows();
    assert_eq!(rows.len(), boots);
    assert!(rows.iter().all(|row| row["status"] == "ok"));
    assert_eq!(place.processes(), []);
}
