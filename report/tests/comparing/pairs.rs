//! Which boots are compared in pairs.

use bootbench_results::{Results, VariantResults};

use crate::made_up::{assert_near, compared, results, variant};

/// The host's speed in each block.
const HOST: [f64; 5] = [100.0, 160.0, 70.0, 130.0, 90.0];
const LUCK: [f64; 5] = [1.005, 0.99, 1.0, 1.01, 0.995];

fn in_turns(name: &str, factor: Option<f64>, group: &str) -> VariantResults {
    let values =
        (HOST.iter().zip(LUCK)).map(|(host, luck)| host * factor.map_or(1.0, |it| it * luck));
    let mut variant = variant(name, &[("t.a", "lps", &Vec::from_iter(values))]);
    for boot in &mut variant.boots {
        boot.turns = Some(format!("{group}{}", boot.number));
    }
    variant
}

fn two() -> Results {
    results([in_turns("old", None, "x"), in_turns("new", Some(0.9), "x")])
}

/// The verdict, and the boots that it rests on.
fn judged(results: &Results) -> Vec<String> {
    let rows = compared(results).rows.into_iter();
    rows.map(|row| {
        format!(
            "{} {}:{}",
            row.verdict.as_str(),
            row.baseline_boots,
            row.boots
        )
    })
    .collect()
}

#[test]
fn the_interval_is_students_on_the_pairs() {
    let interval = compared(&two()).rows[0].interval.expect("an interval");
    // The logarithms of LUCK have a standard deviation of 0.007906, and t is 2.7764.
    assert_near(
        (interval.high / interval.low).ln() / 2.0,
        2.7764 * 0.007906 / 5.0_f64.sqrt(),
    );
    assert_eq!(judged(&two()), ["slower 5:5"]);
}

#[test]
fn only_a_failed_boot_may_break_a_pair() {
    for side in [0, 1] {
        let mut broken = two();
        broken.variants[side].boots[2].measurements.clear();
        assert!(judged(&broken)[0].starts_with("inconclusive"));
        broken.variants[side].boots[2].failure = Some("panic".into());
        assert_eq!(judged(&broken), ["slower 4:4"]);

        let mut alone = two();
        alone.variants[side].boots[2].turns = None;
        assert_eq!(judged(&alone), ["inconclusive 5:5"]);
    }
    let other_runs = results([in_turns("old", None, "x"), in_turns("new", Some(0.9), "y")]);
    assert_eq!(judged(&other_runs), ["inconclusive 5:5"]);
}

#[test]
fn a_variant_meets_the_baselines_boots_of_its_own_groups() {
    let mut split = two();
    split.variants[0]
        .boots
        .extend(in_turns("old", Some(3.0), "y").boots);
    let mut third = in_turns("third", None, "y");
    let values = third
        .boots
        .iter_mut()
        .map(|boot| &mut boot.measurements[0].value);
    values.for_each(|value| *value = value.map(|value| value * 3.6));
    split.variants.push(third);
    assert_eq!(judged(&split), ["slower 5:5", "faster 5:5"]);
}
