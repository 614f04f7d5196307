//! Gates, stored baselines and `accept`.

use bootbench_results::Input;
use bootbench_workflow::accept::{Acceptance, accept};
use bootbench_workflow::compare::compare;
use bootbench_workflow::inputs::Filter;
use bootbench_workflow::judging::Judging;
use bootbench_workflow::run::Findings;
use bootbench_workflow::{Exit, Failure, Notice};

use crate::bench::*;

fn accepting(bench: &Bench, run: &str, tests: &[&str]) -> Result<usize, Failure> {
    let wanted = Acceptance {
        results: Some(Input::unnamed(&bench.path(run))),
        into: bench.path("baseline.csv"),
        filter: Filter(tests.iter().map(|&test| test.into()).collect()),
        drop: Vec::new(),
        variant: None,
    };
    accept(&wanted, bench).map(|changes| changes.len())
}

#[test]
fn a_loss_fails_the_gate_until_each_of_its_tests_is_accepted() {
    let bench = Bench::new();
    bench.run(&bench.exact(&["k:nopti"]), "base").unwrap();
    assert_eq!(accepting(&bench, "base", &[]).unwrap(), 2);
    let night = |variant, out| {
        bench.judged(
            &bench.exact(&[variant]),
            out,
            gate(1.0),
            Some("baseline.csv"),
        )
    };
    assert_eq!(exit(night("k:nopti", "same")), Exit::Done);

    let Findings::Compared(lost) = findings(night("k:nopti slow", "lost")) else {
        panic!("it is compared with the baseline");
    };
    assert_eq!(lost.exit, Exit::Regression);
    assert!(
        lost.next_steps
            .acceptance
            .unwrap()
            .ends_with("--tests kernel.getppid,kernel.pipe")
    );
    accepting(&bench, "lost", &["kernel.pipe"]).unwrap();
    assert_eq!(exit(night("k:nopti slow", "half")), Exit::Regression);
    accepting(&bench, "lost", &["kernel.getppid"]).unwrap();
    assert_eq!(exit(night("k:nopti slow", "whole")), Exit::Done);
}

#[test]
fn an_unfinished_run_is_not_accepted() {
    let bench = Bench::new();
    bench.target.0.lock().unwrap().interrupt_after = Some(2);
    assert_eq!(
        exit(bench.run(&bench.request(&["k:nopti"]), "out")),
        Exit::Interrupted
    );
    assert_eq!(
        accepting(&bench, "out", &[]).unwrap_err().exit,
        Exit::Incomplete
    );
    assert!(!bench.path("baseline.csv").exists());
}

#[test]
fn one_variant_cannot_pass_a_gate() {
    let bench = Bench::new();
    let alone = bench.exact(&["k:nopti"]);
    assert_eq!(
        exit(bench.judged(&alone, "out", gate(1.0), None)),
        Exit::Unjudged
    );
}

#[test]
fn a_later_compare_reports_the_runs_gate_and_does_not_exit_by_it() {
    let bench = Bench::new();
    let request = bench.exact(&["off:nopti", "on:pti=on"]);
    assert_eq!(
        exit(bench.judged(&request, "out", gate(1.0), None)),
        Exit::Regression
    );
    let folder = [Input::unnamed(&bench.path("out"))];
    let later = compare(&folder, &Filter::default(), &Judging::default(), &bench).unwrap();
    assert!(later.comparison.gate.is_some() && later.is_gate_inherited);
    assert_eq!(later.exit, Exit::Done);
    assert!(bench.was_told(&Notice::JudgedAsTheRun(vec![
        "--fail-on-regression 1".into()
    ])));
}

#[test]
fn counts_of_another_guest_program_cost_no_boot() {
    let bench = Bench::new();
    let mut request = bench.exact(&["k:nopti"]);
    bench.run(&request, "base").unwrap();
    let other = format!("{}other", bootbench_record::orders::GUEST_MARK);
    request.guest = Some(bench.write_guest("other", &other));
    let message = refusal(bench.judged(&request, "out", gate(1.0), Some("base")));
    assert!(
        message.contains("was counted by the guest program"),
        "{message}"
    );
    assert_eq!(bench.boots(), 1);
}
