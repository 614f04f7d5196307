//! `explain` and `attribute`.

use std::fs;

use bootbench_results::Input;
use bootbench_workflow::attribute::{Billing, attribute};
use bootbench_workflow::explain::{Explained, explain};
use bootbench_workflow::judging::Judging;
use bootbench_workflow::run::Findings;
use bootbench_workflow::{Exit, Failure, Notice};

use crate::bench::*;

pub fn explained(bench: &Bench, out: &str) -> Result<Explained, Failure> {
    let folder = [Input::unnamed(&bench.path(out))];
    bench.in_context(|_, context| explain(&folder, &[], None, context))
}

#[test]
fn a_run_is_counted_once_and_its_page_keeps_the_gate() {
    let bench = Bench::new();
    let request = bench.exact(&["off:nopti", "on:pti=on"]);
    bench.judged(&request, "out", gate(1.0), None).unwrap();
    for _ in 0..2 {
        let found = explained(&bench, "out").unwrap();
        let changes = found
            .explanation
            .sections
            .iter()
            .map(|section| section.total.difference);
        assert_eq!((changes.collect(), found.exit), (vec![50.0; 2], Exit::Done));
        assert_eq!(bench.boots(), 4);
    }
    let page = fs::read_to_string(bench.path("out/report.html")).unwrap();
    assert!(page.contains("The gate failed") && page.contains("<code>entry</code>"));
}

#[test]
fn a_damaged_profile_stops_only_explain() {
    let bench = Bench::new();
    let request = bench.exact(&["off:nopti", "on:pti=on"]);
    bench.run(&request, "out").unwrap();
    fs::create_dir_all(bench.path("out/profile/counted-0")).unwrap();
    fs::write(bench.path("out/profile/counted-0/plan.toml"), "format =").unwrap();
    assert!(refusal(explained(&bench, "out")).contains("counted-0/plan.toml"));
    assert_eq!(exit(bench.run(&request, "out")), Exit::Done);
}

#[test]
fn an_attribution_with_a_gate_is_refused_before_its_probe() {
    let bench = Bench::new();
    let (request, out) = (bench.exact(&[]), bench.path("out"));
    let gated = bench.in_context(|target, context| {
        attribute(
            request,
            &Billing::default(),
            &out,
            &gate(1.0),
            target,
            context,
        )
    });
    assert!(refusal(gated).contains("no --fail-on-regression"));
    assert_eq!(bench.boots(), 0);
}

#[test]
fn an_attribution_probes_once_boots_what_is_active_and_resumes() {
    let bench = Bench::new();
    let attributed = |variant, out| {
        let (request, out) = (bench.exact(&[variant]), bench.path(out));
        bench.in_context(|target, context| {
            attribute(
                request,
                &Billing::default(),
                &out,
                &Judging::default(),
                target,
                context,
            )
        })
    };
    bench.target.0.lock().unwrap().interrupt_after = Some(2);
    assert_eq!(exit(attributed("all:quiet", "out")), Exit::Interrupted);
    bench.target.0.lock().unwrap().interrupt_after = None;
    let Findings::Attributed(found) = findings(attributed("all:quiet", "out")) else {
        panic!("PTI is active");
    };
    let names = ["default", "no-pti", "all-off"].map(String::from);
    assert!(bench.was_told(&Notice::Variants(names.into())));
    assert_eq!(found.attribution.billed_rows().len(), 2);
    assert!(!found.next_steps.explanation.sections.is_empty());
    // The probe, three variants, and their counts.
    assert_eq!(bench.boots(), 7);

    let inactive = findings(attributed("all:nopti", "other"));
    assert!(matches!(inactive, Findings::NothingToAttribute) && bench.boots() == 8);
}

#[test]
fn the_users_switches_alone_need_no_probe_and_bad_ones_cost_no_boot() {
    let bench = Bench::new();
    let attributed = |own: &[&str]| {
        let (request, out) = (bench.exact(&["common:nosmt"]), bench.path("out"));
        let own = own.iter().map(|switch| switch.parse().unwrap()).collect();
        let billing = Billing { of: None, own };
        bench.in_context(|target, context| {
            attribute(
                request,
                &billing,
                &out,
                &Judging::default(),
                target,
                context,
            )
        })
    };
    assert!(refusal(attributed(&["a:"])).contains("--switch a has no words"));
    assert!(refusal(attributed(&["a:x", "a:y"])).contains("given twice"));
    assert_eq!(bench.boots(), 0);
    assert!(attributed(&["pti:nopti", "tick:nohz=off"]).is_ok());
    let variants = bench.plan("out").cmdlines.into_iter();
    assert_eq!(
        Vec::from_iter(variants.map(|own| format!("{}:{}", own.name, own.cmdline))),
        [
            "default:nosmt",
            "no-pti:nosmt nopti",
            "no-tick:nosmt nohz=off",
            "all-off:nosmt nopti nohz=off"
        ]
    );
    assert_eq!(bench.boots(), 4);
}
