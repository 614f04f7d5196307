//! What a gate rests on is not lost: its baseline, the options that it judged by, and its run.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod accepting;
mod extending;
mod judging;
#[path = "../support/mod.rs"]
mod support;

use support::{Place, Ran, bootbench, repository};

/// A place with a copy of a finished run folder of the fixtures, under the same name.
fn with_stored_run(name: &str) -> Place {
    let (place, fixtures) = (Place::new(), repository().join("tests/fixtures/format-1"));
    let mut copy = place.command("cp");
    copy.arg("-r").arg(fixtures.join(name)).arg(".");
    Ran::from(copy.output().unwrap()).expect(0);
    place
}
