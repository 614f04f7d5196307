//! Beginning, resuming, extending and repeating a run.

use std::fs;

use bootbench_record::plan::Accel;
use bootbench_workflow::request::Request;
use bootbench_workflow::run::{Findings, Outcome};
use bootbench_workflow::{Exit, Notice};

use crate::bench::*;

const PTI: [&str; 2] = ["off:nopti", "on:pti=on"];

#[test]
fn a_run_boots_each_variant_five_times_and_leaves_its_reports() {
    let bench = Bench::new();
    let Findings::Compared(compared) = findings(bench.run(&bench.request(&PTI), "out")) else {
        panic!("two variants are compared");
    };
    let verdicts: Vec<_> = (compared.comparison.rows.iter())
        .map(|row| row.verdict.as_str())
        .collect();
    assert_eq!(
        (verdicts, compared.exit, bench.boots()),
        (vec!["slower"; 2], Exit::Done, 10)
    );
    assert!(bench.path("out/results.csv").is_file());
    assert!(bench.was_told(&Notice::Wrote(bench.path("out/report.html"))));
    assert_eq!(bench.plan("out").kernels[0].name, "6.1.0");
}

#[test]
fn an_interrupted_run_resumes_with_its_first_accelerator() {
    let bench = Bench::new();
    let request = bench.request(&PTI);
    bench.target.0.lock().unwrap().interrupt_after = Some(3);
    assert_eq!(exit(bench.run(&request, "out")), Exit::Interrupted);
    {
        let mut script = bench.target.0.lock().unwrap();
        (script.interrupt_after, script.has_kvm) = (None, true);
    }
    assert_eq!(exit(bench.run(&request, "out")), Exit::Done);
    assert_eq!(
        (bench.boots(), bench.target.0.lock().unwrap().trials),
        (10, 1)
    );
    assert_eq!(bench.plan("out").qemu.accel, Some(Accel::Tcg));

    bench.run(&request, "new").unwrap();
    assert_eq!(bench.plan("new").qemu.accel, Some(Accel::Kvm));
}

#[test]
fn a_finished_run_is_extended_and_an_unfinished_extension_can_be_given_up() {
    let bench = Bench::new();
    let asking = |boots| Request {
        boots: Some(boots),
        ..bench.request(&PTI)
    };
    bench.run(&asking(2), "out").unwrap();
    bench.run(&asking(3), "out").unwrap();
    assert_eq!((bench.boots(), bench.plan("out").first_look), (6, Some(2)));

    bench.target.0.lock().unwrap().interrupt_after = Some(8);
    assert_eq!(exit(bench.run(&asking(200), "out")), Exit::Interrupted);
    assert_eq!(exit(bench.run(&asking(3), "out")), Exit::Done);
    assert_eq!((bench.boots(), bench.plan("out").boots), (8, 3));
    assert!(bench.was_told(&Notice::ExtensionGivenUp { boots: 200 }));
}

#[test]
fn another_plan_is_refused_and_the_folder_stays_as_it_was() {
    let bench = Bench::new();
    bench.run(&bench.request(&PTI), "out").unwrap();
    let (plan, other) = (bench.plan("out"), bench.request(&["off:nopti", "on:slow"]));
    assert!(refusal(bench.run(&other, "out")).contains("(changed: variants)"));
    bench.write_kernel("6.2.0");
    assert!(refusal(bench.run(&bench.request(&PTI), "out")).contains("(changed: kernels)"));
    assert_eq!((bench.plan("out"), bench.boots()), (plan, 10));
}

#[test]
fn a_plan_repeats_with_its_own_files_and_is_reported_without_them() {
    let bench = Bench::new();
    bench.run(&bench.exact(&PTI), "out").unwrap();
    let again = Request::read(&bench.path("out/plan.toml")).unwrap();
    bench.run(&again, "again").unwrap();
    assert_eq!((bench.plan("again"), bench.boots()), (bench.plan("out"), 4));

    bench.write_kernel("6.2.0");
    assert!(refusal(bench.run(&again, "third")).contains("has changed since the plan was made"));
    fs::remove_file(bench.path("kernel")).unwrap();
    assert_eq!(
        (exit(bench.run(&again, "out")), bench.boots()),
        (Exit::Done, 4)
    );
}

#[test]
fn shards_make_their_own_blocks_under_one_id() {
    let bench = Bench::new();
    for (shard, boots) in [("1/2", 6), ("2/2", 10)] {
        let mut request = bench.request(&PTI);
        request.shard = shard.parse().ok();
        bench.run(&request, &shard[..1]).unwrap();
        assert_eq!(bench.boots(), boots);
    }
    assert_eq!(bench.plan("1").id(), bench.plan("2").id());
}

#[test]
fn what_is_refused_or_only_shown_boots_nothing_and_makes_no_folder() {
    let mut bench = Bench::new();
    let mut misspelt = bench.request(&PTI);
    misspelt.selection.tests = vec!["kernel.getpiid".into()];
    assert!(refusal(bench.run(&misspelt, "out")).contains("kernel.getpiid"));
    assert_eq!(bench.target.0.lock().unwrap().trials, 0);

    let mut judging = gate(1.0);
    judging.baseline = Some("of".into());
    let message = refusal(bench.judged(&bench.request(&PTI), "out", judging, None));
    assert!(message.contains("they are: off, on"), "{message}");

    bench.is_dry_run = true;
    assert!(matches!(
        bench.run(&bench.request(&PTI), "out"),
        Ok(Outcome::Nothing)
    ));
    assert!(bench.boots() == 0 && !bench.path("out").exists());
}

#[test]
fn a_variant_that_never_boots_decides_the_exit_code() {
    let bench = Bench::new();
    let request = bench.request(&["off:nopti", "on:pti=on", "bad:panic"]);
    assert_eq!(
        exit(bench.judged(&request, "out", gate(1.0), None)),
        Exit::BootFailed
    );
}
