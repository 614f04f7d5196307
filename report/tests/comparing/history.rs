//! Steps in a series of runs.

use bootbench_report::history::{History, Run};
use bootbench_results::BootResults;

use crate::made_up::{noise, results, variant};

/// The test, run and verdict of each step. `nights` holds each one's values, and `edit` gets its index.
fn steps_with(
    nights: &[Vec<f64>],
    unit: &str,
    edit: impl Fn(usize, &mut BootResults),
) -> Vec<(usize, usize, String)> {
    let names = Vec::from_iter((0..nights[0].len()).map(|test| test.to_string()));
    let run = |(index, values): (usize, &Vec<f64>)| {
        let series = names
            .iter()
            .zip(values.chunks(1))
            .map(|(name, value)| (name.as_str(), unit, value));
        let mut night = variant("k", &Vec::from_iter(series));
        edit(index, &mut night.boots[0]);
        Run::of(String::new(), &results([night]))
    };
    // With no threshold, so that only the statistics keep noise out.
    let csv = History::of(nights.iter().enumerate().map(run).collect(), 0.0).csv();
    let step = |line: &str| {
        let cells = Vec::from_iter(line.split(','));
        (
            cells[0].parse().expect("a test"),
            cells[3].parse().expect("a run"),
            cells[8].into(),
        )
    };
    csv.lines().skip(1).map(step).collect()
}

fn steps(nights: &[Vec<f64>]) -> Vec<(usize, usize, String)> {
    steps_with(nights, "ns/op", |_, _| ())
}

/// With 2% of noise. `level` takes the test, and the run from 1.
fn nights(
    seed: u64,
    [runs, tests]: [usize; 2],
    level: impl Fn(usize, usize) -> f64,
) -> Vec<Vec<f64>> {
    let mut random = fastrand::Rng::with_seed(seed);
    let night =
        |run| Vec::from_iter((0..tests).map(|test| level(test, run) * noise(&mut random, 0.02)));
    (1..=runs).map(night).collect()
}

#[test]
fn unchanged_tests_raise_a_false_step_in_at_most_five_percent_of_histories() {
    let alarms = (0..200)
        .filter(|&seed| !steps(&nights(seed, [100, 150], |_, _| 1.0)).is_empty())
        .count();
    println!("history: a false step in {alarms} of 200");
    assert!(alarms <= 10);
}

#[test]
fn a_step_of_five_times_the_noise_is_placed_within_one_night_nine_times_in_ten() {
    // Each night but the first is some test's.
    let first_at_new_level = |test| 2 + test % 99;
    let level = |test, run| {
        if run >= first_at_new_level(test) {
            0.1_f64.exp()
        } else {
            1.0
        }
    };
    let (mut placed, mut misplaced) = (0, 0);
    for (test, run, verdict) in (0..20).flat_map(|seed| steps(&nights(seed, [100, 150], level))) {
        match run.abs_diff(first_at_new_level(test)) <= 1 && verdict == "slower" {
            true => placed += 1,
            false => misplaced += 1,
        }
    }
    println!("history: {placed} of 3000 steps placed, and {misplaced} others");
    assert!(placed >= 2700 && misplaced <= 30);
}

#[test]
fn a_loss_that_is_taken_back_is_two_steps_however_long_it_lasted() {
    for length in [1, 3, 7, 20] {
        let level = |_, run| {
            if (30..30 + length).contains(&run) {
                1.5
            } else {
                1.0
            }
        };
        let expected = [(0, 30, "slower".into()), (0, 30 + length, "faster".into())];
        assert_eq!(steps(&nights(1, [80, 1], level)), expected);
    }
}

#[test]
fn no_step_is_called_across_a_mark_but_a_host_is_none_for_counts() {
    let timed = nights(1, [40, 1], |_, run| if run > 20 { 2.0 } else { 1.0 });
    let counted = Vec::from_iter(timed.iter().map(|night| vec![night[0].round()]));
    let edits: [fn(&mut BootResults, String); 3] = [
        |boot, text| boot.machine = Some(text),
        |boot, text| boot.emulator = Some(text),
        |boot, text| boot.guest_hash = Some(text),
    ];
    let found = |nights: &[Vec<f64>], unit| {
        edits.map(|edit| {
            steps_with(nights, unit, |index, boot| {
                edit(boot, (index / 20).to_string())
            })
            .len()
        })
    };
    assert_eq!(
        (found(&timed, "lps"), found(&counted, "insn/op")),
        ([0; 3], [1, 0, 0])
    );
}

#[test]
fn a_coarse_unit_that_flickers_has_no_step() {
    let flickering = Vec::from_iter((0..100).map(|run| vec![if run % 7 == 3 { 5.0 } else { 4.0 }]));
    assert_eq!(steps(&flickering), []);
}
