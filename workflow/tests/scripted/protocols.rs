//! A guest program of another protocol boots nothing, and what it has made still opens.

use std::fs;

use bootbench_record::hash::sha256;
use bootbench_workflow::Exit;
use bootbench_workflow::request::Request;

use crate::bench::*;
use crate::profiles::explained;

const OLD_MARK: &str = "bootbench-guest-protocol/1;";

/// Makes a run in `out` as a release with an older guest program would have left it. Returns its request.
fn released_run(bench: &Bench) -> Request {
    let mut request = bench.exact(&["off:nopti", "on:pti=on"]);
    let _perhaps_interrupted = bench.run(&request, "out");
    let old = fs::read(bench.write_guest("out/bootbench-init", OLD_MARK)).unwrap();
    let mut plan = bench.plan("out");
    (plan.guest_hash, plan.qemu.edition) = (Some(sha256(&old)), Some(2));
    fs::write(bench.path("out/plan.toml"), plan.to_toml().unwrap()).unwrap();
    request.guest = None;
    request
}

#[test]
fn a_pinned_one_is_refused_with_the_commands_that_renew_a_baseline() {
    let bench = Bench::new();
    let mut request = bench.exact(&["k:nopti"]);
    request.guest = Some(bench.write_guest("pinned", OLD_MARK));
    let message = refusal(bench.run(&request, "out"));
    assert!(
        message.contains("speaks protocol 1") && message.contains("bootbench accept base"),
        "{message}"
    );
    assert!(bench.boots() == 0 && !bench.path("out").exists());
}

#[test]
fn its_finished_run_is_reported_but_neither_extended_nor_profiled() {
    let bench = Bench::new();
    let mut request = released_run(&bench);
    let plan = bench.plan("out");
    assert_eq!(exit(bench.run(&request, "out")), Exit::Done);
    request.boots = Some(2);
    for message in [
        refusal(bench.run(&request, "out")),
        refusal(explained(&bench, "out")),
    ] {
        assert!(
            message.contains("out/plan.toml --out ") && message.ends_with("out-again"),
            "{message}"
        );
    }
    assert_eq!((bench.plan("out"), bench.boots()), (plan, 2));
}

#[test]
fn its_unfinished_run_does_not_resume_and_its_plan_repeats_with_todays() {
    let bench = Bench::new();
    bench.target.0.lock().unwrap().interrupt_after = Some(1);
    let request = released_run(&bench);
    bench.target.0.lock().unwrap().interrupt_after = None;
    assert!(refusal(bench.run(&request, "out")).contains("Repeat the run"));

    let again = Request {
        guest: Some(bench.path("guest")),
        ..Request::read(&bench.path("out/plan.toml")).unwrap()
    };
    assert_eq!(exit(bench.run(&again, "again")), Exit::Done);
    assert_eq!((bench.plan("again").qemu.edition, bench.boots()), (None, 3));
}
