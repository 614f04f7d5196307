use bootbench_record::measurement::Status;
use bootbench_report::compare::{GateOutcome, Options, Row, Verdict, WhyInconclusive, compare};
use bootbench_results::{Measurement, Results};

use crate::made_up::*;

fn row(unit: &str, old: &[f64], new: &[f64]) -> Row {
    compared(&single(unit, old, new)).rows.remove(0)
}

fn gate(results: &Results, limit: f64) -> Option<GateOutcome> {
    gated(results, limit).gate.map(|gate| gate.outcome)
}

/// The figures are SciPy's: `ttest_ind(log(new), log(old), equal_var=False)`.
#[test]
fn the_interval_is_welchs_on_logarithms() {
    let row = row(
        "lps",
        &[100.0, 103.0, 98.0, 101.0, 99.0],
        &[80.0, 92.0, 85.0, 77.0, 88.0],
    );
    assert_near(row.ratio.unwrap(), 0.840717);
    assert_near(row.interval.unwrap().low, 0.770163);
    assert_near(row.interval.unwrap().high, 0.917736);
    assert_near(row.p_value.unwrap(), 0.00437247);
    assert_eq!(row.ratio, Some(row.value / row.baseline_value));
}

#[test]
fn each_verdict_is_given_where_the_contract_says() {
    let wild = [70.0, 130.0, 90.0, 115.0, 100.0];
    for (unit, old, new, verdict, obstacle) in [
        ("lps", &STEADY[..], &steady(0.9)[..], Verdict::Slower, None),
        ("ns/op", &STEADY, &steady(0.9), Verdict::Faster, None),
        ("lps", &STEADY, &steady(1.003), Verdict::Same, None),
        // Significant, but within the threshold, with an interval that is not.
        (
            "lps",
            &STEADY,
            &steady(0.985),
            Verdict::Inconclusive,
            Some(WhyInconclusive::Noise),
        ),
        (
            "lps",
            &STEADY,
            &wild,
            Verdict::Inconclusive,
            Some(WhyInconclusive::Noise),
        ),
        ("lps", &STEADY, &[50.0], Verdict::Unreplicated, None),
        (
            "lps",
            &STEADY,
            &[0.0, 90.0],
            Verdict::Inconclusive,
            Some(WhyInconclusive::Zero),
        ),
        (
            "lps",
            &[0.0],
            &[0.0],
            Verdict::Inconclusive,
            Some(WhyInconclusive::Zero),
        ),
        (
            "lps",
            &[0.1; 3],
            &[0.7; 3],
            Verdict::Inconclusive,
            Some(WhyInconclusive::NoSpread),
        ),
        (
            "frobs",
            &STEADY,
            &steady(0.5),
            Verdict::Inconclusive,
            Some(WhyInconclusive::NoDirection),
        ),
        ("insn/op", &[337.0], &[345.0], Verdict::Slower, None),
        ("insn/op", &[100.0], &[102.0; 3], Verdict::Same, None),
        (
            "insn/op",
            &[100.0],
            &[110.0, 111.0],
            Verdict::Unreplicated,
            None,
        ),
    ] {
        let row = row(unit, old, new);
        assert_eq!(
            (row.verdict, row.obstacle),
            (verdict, obstacle),
            "{unit} {old:?} {new:?}"
        );
        let bounded = verdict != Verdict::Unreplicated
            && !matches!(
                obstacle,
                Some(WhyInconclusive::Zero | WhyInconclusive::NoSpread)
            );
        assert_eq!(row.interval.is_some(), bounded);
    }
}

#[test]
fn the_boots_said_to_be_needed_do_decide_the_row() {
    let (old, new) = ([95.0, 105.0], [90.0, 99.5]);
    let boots = |values: [f64; 2], count: u32| {
        values
            .into_iter()
            .cycle()
            .take(count as usize)
            .collect::<Vec<_>>()
    };
    let needed = row("lps", &boots(old, 4), &boots(new, 4))
        .boots_needed
        .unwrap();
    let extended_to = |count| {
        let mut results = single("lps", &boots(old, count), &boots(new, count));
        let all = results
            .variants
            .iter_mut()
            .flat_map(|variant| &mut variant.boots);
        all.for_each(|boot| boot.first_look = Some(4));
        compared(&results).rows[0].verdict
    };
    assert_eq!(extended_to(needed), Verdict::Slower);
    assert_eq!(extended_to(needed / 2), Verdict::Inconclusive);
}

#[test]
fn tight_samples_do_not_narrow_an_interval() {
    let mut results = single("lps", &[85.0, 115.0, 100.0], &[80.0, 105.0, 92.0]);
    let without = compared(&results).rows;
    for measurement in results.variants.iter_mut().flat_map(measurements) {
        measurement.samples = vec![vec![bootbench_record::measurement::Sample(1000, 1000); 500]];
    }
    assert_eq!(compared(&results).rows, without);
    assert!(without[0].interval.unwrap().high > 1.2);
}

#[test]
fn machines_that_ran_one_side_do_not_bias_the_ratio() {
    let mut results = single(
        "lps",
        &[100.0, 101.0, 200.0, 202.0],
        &[90.9, 90.0, 181.8, 180.0, 900.0],
    );
    for variant in &mut results.variants {
        for (boot, machine) in variant.boots.iter_mut().zip(["a", "a", "b", "b", "c"]) {
            boot.machine = Some(machine.into());
        }
    }
    let row = compared(&results).rows.remove(0);
    assert_near(row.ratio.unwrap(), 0.9);
    assert_eq!((row.verdict, row.boots), (Verdict::Slower, 4));
}

#[test]
fn unlike_rows_are_left_out_and_the_gate_cannot_judge() {
    let mut results = pair(
        &[
            ("t.unit", "lps", &STEADY),
            ("t.guest", "insn/op", &[5.0]),
            ("t.alone", "lps", &STEADY),
            ("t.ok", "lps", &STEADY),
        ],
        &[
            ("t.unit", "index", &STEADY),
            ("t.guest", "insn/op", &[5.0]),
            ("t.ok", "lps", &STEADY),
        ],
    );
    results.variants[0].boots[0].guest_hash = Some("aa".into());
    results.variants[1].boots[0].guest_hash = Some("bb".into());
    results.variants[1].boots[0]
        .measurements
        .push(Measurement::bare("t.alone", Some(1), Status::TooFast));
    let comparison = compared(&results);
    assert_eq!(comparison.rows.len(), 1);
    for (row, reason) in
        comparison
            .left_out
            .iter()
            .zip(["index and lps", "guest programs", "too-fast in new"])
    {
        assert!(row.reason.contains(reason), "{row:?}");
    }
    assert_eq!(comparison.left_out.len(), 3);
    assert_eq!(gate(&results, 5.0), Some(GateOutcome::Unjudged));
}

#[test]
fn any_variant_can_be_the_baseline() {
    let results = results(
        [("a", 1.0), ("b", 2.0), ("c", 4.0)]
            .map(|(name, value)| variant(name, &[("t.a", "lps", &[value])])),
    );
    let with = |baseline| Options {
        baseline: Some(baseline),
        ..Options::default()
    };
    let rows = compared_with(&results, with("c")).rows;
    let ratios: Vec<_> = rows
        .iter()
        .map(|row| (row.variant.as_str(), row.ratio))
        .collect();
    assert_eq!(ratios, [("a", Some(0.25)), ("b", Some(0.5))]);
    assert!(
        compare(&results, &with("d"))
            .unwrap_err()
            .to_string()
            .contains("a, b, c")
    );
}

#[test]
fn a_family_mean_covers_the_common_tests_and_names_the_others() {
    let comparison = compared(&pair(
        &[
            ("t.rate", "lps", &[100.0]),
            ("t.time", "s", &[1.0]),
            ("t.zero", "lps", &[5.0]),
            ("t.gone", "lps", &[5.0]),
        ],
        &[
            ("t.rate", "lps", &[50.0]),
            ("t.time", "s", &[8.0]),
            ("t.zero", "lps", &[0.0]),
        ],
    ));
    assert_near(comparison.families[0].speed, 0.25);
    assert_eq!(comparison.families[0].left_out, ["t.zero", "t.gone"]);
}

#[test]
fn scaling_counts_the_work_of_all_copies() {
    let mut results = results([variant(
        "only",
        &[
            ("t.rate", "lps", &[100.0]),
            ("t.time", "ns/op", &[100.0]),
            ("t.wait", "us", &[1.0]),
        ],
    )]);
    for (test, unit, value) in [
        ("t.rate", "lps", 300.0),
        ("t.time", "ns/op", 200.0),
        ("t.wait", "us", 2.0),
    ] {
        let four = Measurement {
            copies: Some(4),
            ..measurement(test, unit, value)
        };
        results.variants[0].boots[0].measurements.push(four);
    }
    let scaling = compared(&results).scaling;
    assert_eq!(scaling.len(), 2);
    assert_near(scaling[0].speedup, 3.0);
    assert_near(scaling[1].speedup, 2.0);
}
