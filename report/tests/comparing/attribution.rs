use bootbench_record::profile::{Method, Profile};
use bootbench_report::attribution::{Attribution, CostBreakdown, Effect, TotalVerdict, attribute};
use bootbench_report::compare::Options;
use bootbench_report::explanation::explain;
use bootbench_report::render::{NextSteps, Report};
use bootbench_results::Results;
use proptest::prelude::*;

use crate::formats::{assert_finite, awkward_unit, awkward_values, common_formats, seeded};
use crate::made_up::*;

const ON: &str = "Mitigation: on";
const OFF: &str = "Vulnerable";

/// The values of `default`, `no-mds`, `no-pti`, `no-idle` (which changes nothing) and `all-off`.
fn experiment(unit: &str, values: [&[f64]; 5]) -> Results {
    let states = [
        ("default", "", "on", ON),
        ("no-mds", "mds=off", "on", OFF),
        ("no-pti", "nopti", "off", ON),
        ("no-idle", "l1tf=off", "on", ON),
        ("all-off", "mitigations=off", "off", OFF),
    ];
    results(
        states
            .into_iter()
            .zip(values)
            .map(|((name, cmdline, pti, mds), values)| {
                let mut variant = variant(name, &[("t.a", unit, values)]);
                set_state(
                    &mut variant,
                    &[
                        ("cmdline", cmdline),
                        ("pti", pti),
                        ("vuln.mds", mds),
                        ("vuln.l1tf", "Mitigation: PTE Inversion"),
                    ],
                );
                variant
            }),
    )
}

fn exact() -> Results {
    experiment(
        "insn/op",
        [&[400.0], &[380.0], &[340.0], &[390.0], &[300.0]],
    )
}

fn attributed(results: &Results) -> Attribution {
    attribute(results, &Options::default()).expect("an attribution")
}

fn shares(bill: &CostBreakdown) -> Vec<String> {
    let shares = bill.shares.iter().chain(&bill.remainder);
    shares
        .map(|share| format!("{} {:.1}", share.mitigation, share.percent))
        .collect()
}

#[test]
fn exact_counts_give_exact_shares_and_an_idle_switch_is_not_billed() {
    let attribution = attributed(&exact());
    assert_eq!(
        shares(&attribution.bills[0]),
        ["pti 60.0", "mds 20.0", "remainder 20.0"]
    );
    assert_eq!(attribution.switches[2].effect, Effect::ChangedNothing);
    assert_eq!(
        attribution
            .fixed
            .iter()
            .map(|fixed| &fixed.key)
            .collect::<Vec<_>>(),
        ["vuln.l1tf"]
    );
    let table = attribution.table(false);
    for words in [
        "t.a costs 33% more; the largest share is pti, with 60.0%",
        "changed nothing: idle",
        "PTE Inversion",
        "TLBs",
    ] {
        assert!(table.contains(words), "no `{words}` in {table}");
    }
    assert!(attribution.csv().contains(",cost,pti,60,60,60\n"));
    assert!(attribution.html().contains("<title>pti: 60.0%</title>"));
}

#[test]
fn rates_are_shared_out_as_times() {
    let rates = [400.0, 380.0, 340.0, 400.0, 300.0].map(|time| steady(1e3 / time));
    let attribution = attributed(&experiment("lps", rates.each_ref().map(|rates| &rates[..])));
    assert_eq!(
        shares(&attribution.bills[0]),
        ["pti 60.0", "mds 20.0", "remainder 20.0"]
    );
}

#[test]
fn a_total_that_may_be_zero_has_no_shares() {
    for (values, total) in [
        (&STEADY[..], TotalVerdict::Undetected),
        (&[50.0], TotalVerdict::Unreplicated),
        (&steady(2.0), TotalVerdict::Gain),
    ] {
        let bill = attributed(&experiment(
            "ns/op",
            [&STEADY, &STEADY, &steady(0.5), &STEADY, values],
        ))
        .bills
        .remove(0);
        assert_eq!((bill.total, shares(&bill)), (total, Vec::new()));
    }
}

#[test]
fn switches_that_change_the_same_key_are_said_to_overlap() {
    let mut results = exact();
    set_state(&mut results.variants[2], &[("vuln.mds", OFF)]);
    assert!(
        attributed(&results)
            .table(false)
            .contains("mds and pti each changed vuln.mds")
    );
}

/// Either switch alone removes 80 of the 100 instructions that all mitigations add.
fn overlapping() -> Results {
    let mut results = experiment(
        "insn/op",
        [&[400.0], &[320.0], &[320.0], &[400.0], &[300.0]],
    );
    set_state(&mut results.variants[2], &[("vuln.mds", OFF)]);
    results
}

fn in_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn tied_shares_are_both_named_and_a_remainder_gets_its_cause() {
    let text = in_one_line(&attributed(&overlapping()).table(false));
    for words in [
        "the largest shares are mds (80.0%) and pti (80.0%)",
        "t.a -60.0% The switches of mds and pti each change vuln.mds",
    ] {
        assert!(text.contains(words), "no `{words}` in {text}");
    }
}

#[test]
fn counted_profiles_name_the_work_that_is_billed_twice() {
    let mut results = overlapping();
    let work = [[60, 20, 20], [0, 0, 20], [0, 20, 0], [60, 20, 20], [0; 3]];
    for (variant, work) in results.variants.iter_mut().zip(work) {
        variant.boots[0].profiles = vec![Profile {
            tests: vec!["t.a".into()],
            copies: 1,
            method: Method::Counted,
            operations: Some(1),
            functions: (["shared", "of_mds", "of_pti"]
                .map(String::from)
                .into_iter()
                .zip(work))
            .collect(),
            ..Profile::default()
        }];
    }
    let attribution = attributed(&results);
    let rows = attribution.billed_rows();
    let next_steps = NextSteps {
        explanation: explain(&results, "default", &rows),
        ..NextSteps::default()
    };
    let words =
        "mds and pti remove the same work, so 60.00 instructions are billed again, in shared";
    for text in [
        attribution.document(&next_steps).table(false),
        attribution.page(&next_steps),
    ] {
        assert!(in_one_line(&text).contains(words), "{text}");
    }
}

#[test]
fn long_names_are_not_cut_in_mid_word() {
    let parts = [
        "mds",
        "tsx_async_abort",
        "mmio_stale_data",
        "reg_file_data_sampling",
    ];
    let mut results = exact();
    results.variants[1].name = format!("no-{}", parts.join("+"));
    let found = "Vulnerable: Clear CPU buffers attempted, no microcode; SMT Host state unknown";
    set_state(
        &mut results.variants[1],
        &[("vuln.reg_file_data_sampling", found)],
    );
    let attribution = attributed(&results);
    let table = attribution.table(false);
    let pieces = table.split(|c: char| !c.is_alphanumeric() && c != '_');
    for piece in pieces.filter(|piece| piece.contains('_')) {
        assert!(parts.contains(&piece), "`{piece}` in {table}");
    }
    assert!(!attribution.html().contains("y=\"19\">mds"));
}

#[test]
fn a_machine_without_mitigations_is_said_to_have_none() {
    let mut results = results([variant("default", &[("t.a", "lps", &STEADY)])]);
    assert!(attribute(&results, &Options::default()).is_err());
    set_state(
        &mut results.variants[0],
        &[("pti", "off"), ("vuln.meltdown", "Not affected")],
    );
    assert!(
        attributed(&results)
            .table(false)
            .starts_with("No mitigation is active")
    );
}

#[test]
fn without_the_state_a_switch_is_unproven_and_a_prefix_does_not_matter() {
    let mut results = exact();
    for variant in &mut results.variants {
        variant.name.insert_str(0, "stick/");
        variant.boots[0].state.retain(|key, _| key == "pti");
    }
    let effects: Vec<_> = attributed(&results)
        .switches
        .iter()
        .map(|switch| switch.effect)
        .collect();
    assert_eq!(
        effects,
        [Effect::Unproven, Effect::TookEffect, Effect::Unproven]
    );
}

#[test]
fn intervals_of_shares_cover_the_truth() {
    let mut random = fastrand::Rng::with_seed(2018);
    for machines in [1, 5] {
        let (mut covered, mut intervals) = (0, 0);
        for _ in 0..2000 {
            let times = [400.0, 380.0, 340.0, 400.0, 300.0].map(|time| {
                [1, 2, 3, 4, 5].map(|boot| {
                    time * (1.0 + f64::from(boot % machines) / 4.0) * noise(&mut random, 0.03)
                })
            });
            let mut results = experiment("ns/op", times.each_ref().map(|times| &times[..]));
            for boot in results
                .variants
                .iter_mut()
                .flat_map(|variant| &mut variant.boots)
            {
                boot.machine = Some((boot.number % machines).to_string());
            }
            let bill = attributed(&results).bills.remove(0);
            for share in bill.shares.iter().chain(&bill.remainder) {
                let truth = if share.mitigation == "pti" {
                    60.0
                } else {
                    20.0
                };
                covered += u32::from(
                    share
                        .interval
                        .is_some_and(|bounds| (bounds.low..=bounds.high).contains(&truth)),
                );
                intervals += 1;
            }
        }
        let coverage = 100.0 * f64::from(covered) / f64::from(intervals);
        println!(
            "shares on {machines} machines: {coverage:.1}% of {intervals} intervals cover the truth"
        );
        assert!(
            (94.0..97.0).contains(&coverage) && intervals > 5900,
            "{coverage}"
        );
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_value_gives_a_panic_or_a_nan(values in prop::array::uniform4(awkward_values()), unit in awkward_unit()) {
        let [a, b, c, d] = &values;
        for default in [a, &steady(3.0).to_vec()] {
            let attribution = attributed(&experiment(unit, [default, b, c, a, d]));
            assert_finite(&format!("{attribution:?}"));
            common_formats(&attribution).iter().for_each(|text| assert_finite(text));
        }
    }
}
