//! A report grows with its input, and not with the product of variants and tests, boots or keys.

use bootbench_report::attribution::attribute;
use bootbench_report::compare::Options;
use bootbench_results::{Results, VariantResults};

use crate::formats::every_format;
use crate::made_up::*;

fn own_tests(name: &str, count: usize) -> VariantResults {
    let tests: Vec<_> = (0..count).map(|test| format!("t.{name}{test}")).collect();
    let own = tests
        .iter()
        .map(|test| (test.as_str(), "lps", &STEADY[..1]));
    let shared: Series = ("t.a", "lps", &STEADY[..1]);
    variant(name, &own.chain([shared]).collect::<Vec<_>>())
}

#[track_caller]
fn assert_linear(of_size: impl Fn(usize) -> Results) {
    let [small, large] = [150, 300].map(|size| every_format(&gated(&of_size(size), 5.0)));
    for (format, (small, large)) in small.iter().zip(&large).enumerate() {
        let (small, large) = (small.len(), large.len());
        assert!(
            10 * large < 23 * small,
            "format {format}: {small}, then {large}"
        );
    }
}

#[test]
fn variants_with_tests_and_states_of_their_own() {
    assert_linear(|size| {
        results((0..size).map(|number| {
            let name = format!("v{number}-");
            let mut variant = own_tests(&name, 2);
            set_state(&mut variant, &[(&name, "on"), ("cpu.model", &name)]);
            variant
        }))
    });
}

#[test]
fn a_baseline_with_many_tests_and_machines_that_the_others_lack() {
    assert_linear(|size| {
        let mut baseline = own_tests("old", size);
        let more = variant("", &[("t.a", "lps", &vec![1.0; size])]).boots;
        baseline.boots.extend(more);
        for (number, boot) in baseline.boots.iter_mut().enumerate() {
            boot.machine = Some(number.to_string());
        }
        let others = (0..size).map(|number| own_tests(&format!("v{number}"), 0));
        results([baseline].into_iter().chain(others))
    });
}

#[test]
fn what_is_too_much_to_name_is_counted() {
    let others = (0..100).map(|number| own_tests(&format!("v{number}"), 0));
    let comparison = compared(&results([own_tests("old", 130)].into_iter().chain(others)));
    assert_eq!(
        comparison.left_out[100].test,
        "30 more of the baseline's rows"
    );
    assert_eq!(comparison.families[0].left_out_count, 130);
}

#[test]
fn an_attribution_has_a_limit() {
    let names = (0..101).map(|number| format!("no-{number}"));
    let names = names.chain(["default".into(), "all-off".into()]);
    let results = results(names.map(|name| own_tests(&name, 0)));
    let refusal = attribute(&results, &Options::default()).unwrap_err();
    assert!(refusal.to_string().contains("at most 100"));
}
