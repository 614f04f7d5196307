//! Instruction counts: their draws, their spelling, and work that only moved.

use bootbench_record::draws::{Draws, Spelling};
use bootbench_report::compare::{
    Comparison, GateOutcome, Options, Row, Verdict, WarningKind, WhyInconclusive,
};
use bootbench_results::Results;

use crate::made_up::{assert_near, compared_with, measurements, noise, results, variant};
use crate::nights::{history_with, steps};

const OPERATIONS: u64 = 100_000;

/// One boot's value and draws.
type Boot = (f64, Draws);

/// Of 10 draws, with this standard deviation in percent.
fn drawn(value: f64, percent: u64) -> Boot {
    let draws = Draws {
        count: 10,
        spread_ppm: percent * 10_000,
        operations: OPERATIONS,
        ..Draws::default()
    };
    (value, draws)
}

/// Without luck. The three figures of a `Spelling` are for one operation.
fn spelt(value: f64, parts: [u64; 3]) -> Boot {
    let [thunks, copy_instructions, copied_bytes] = parts.map(|each| each * OPERATIONS);
    let (value, mut draws) = drawn(value, 0);
    draws.spelling = Some(Spelling {
        thunks,
        copy_instructions,
        copied_bytes,
        ..Spelling::default()
    });
    (value, draws)
}

fn counts(old: &[Boot], new: &[Boot]) -> Results {
    results([("old", old), ("new", new)].map(|(name, boots)| {
        let values = Vec::from_iter(boots.iter().map(|(value, _)| *value));
        let mut side = variant(name, &[("t.a", "insn/op", &values)]);
        for (row, (_, draws)) in measurements(&mut side).zip(boots) {
            row.draws = Some(*draws);
        }
        side
    }))
}

fn gated(results: &Results) -> Comparison {
    let options = Options {
        fail_on_regression: Some(0.5),
        ..Options::default()
    };
    compared_with(results, options)
}

fn row(old: &[Boot], new: &[Boot]) -> Row {
    gated(&counts(old, new)).rows.remove(0)
}

fn width(row: &Row) -> f64 {
    let interval = row.interval.expect("an interval");
    (interval.high / interval.low).ln() / 2.0
}

fn warns(comparison: &Comparison, kind: WarningKind) -> bool {
    (comparison.warnings.iter()).any(|warning| warning.kind == kind)
}

#[test]
fn a_row_is_exact_only_where_luck_cannot_move_it() {
    let steady = row(&[drawn(100.0, 0)], &[drawn(101.0, 0)]);
    assert_eq!((steady.verdict, width(&steady)), (Verdict::Slower, 0.0));
    let slight = row(&[drawn(100.0, 0)], &[drawn(100.01, 0)]);
    assert_eq!(
        (slight.verdict, slight.interval.unwrap().low),
        (Verdict::Same, 1.0)
    );
    let same_luck = row(&[drawn(100.0, 5)], &[drawn(100.0, 5)]);
    assert_eq!((same_luck.verdict, width(&same_luck)), (Verdict::Same, 0.0));

    let lucky = gated(&counts(&[drawn(100.0, 2)], &[drawn(101.0, 2)]));
    assert_eq!(lucky.rows[0].verdict, Verdict::Inconclusive);
    // Student's 2.1009 for 18 degrees of freedom.
    assert_near(width(&lucky.rows[0]), 2.1009 * 0.02 * 0.2_f64.sqrt());
    assert_eq!(lucky.gate.unwrap().outcome, GateOutcome::Unjudged);
    assert!(
        lucky.rows[0]
            .boots_needed
            .is_some_and(|boots| (10..=14).contains(&boots))
    );
}

#[test]
fn a_single_draw_gives_no_verdict() {
    let once = |value| {
        (
            value,
            Draws {
                count: 1,
                ..Draws::default()
            },
        )
    };
    assert_eq!(
        row(&[once(100.0)], &[once(150.0)]).verdict,
        Verdict::Unreplicated
    );
}

#[test]
fn a_program_that_was_asked_for_other_operations_is_left_out() {
    let mut results = counts(&[drawn(30.0, 1)], &[drawn(88.0, 1)]);
    for (side, chosen) in results.variants.iter_mut().zip(["2048", "8192"]) {
        let facts = &mut side.boots[0].measurements[0].facts;
        facts.insert("chosen_operations".into(), chosen.into());
    }
    let comparison = gated(&results);
    assert!(comparison.rows.is_empty());
    assert!(comparison.left_out[0].reason.contains("unlike numbers"));
}

#[test]
fn further_boots_narrow_an_interval_only_with_new_draws_that_agree() {
    let width = |old: &[f64]| {
        let old = Vec::from_iter(old.iter().map(|&value| drawn(value, 1)));
        let comparison = gated(&counts(&old, &[drawn(110.0, 1)]));
        assert!(!warns(&comparison, WarningKind::InexactCounts));
        width(&comparison.rows[0])
    };
    assert_eq!(width(&[100.0, 100.0, 100.0]), width(&[100.0]));
    assert!(width(&[99.9, 100.0, 100.1]) < 0.9 * width(&[100.0]));
    assert!(width(&[97.0, 100.0, 103.0]) > 3.0 * width(&[100.0]));
}

#[test]
fn the_same_bytes_in_other_instructions_are_no_change_and_more_bytes_are() {
    let words = spelt(1512.0, [0, 512, 4096]);
    let judged = |new| {
        let row = row(&[words], &[new]);
        (row.verdict, (row.ratio.unwrap() * 1512.0).round())
    };
    assert_eq!(
        judged(spelt(5096.0, [0, 4096, 4096])),
        (Verdict::Same, 1512.0)
    );
    assert_eq!(
        judged(spelt(2024.0, [0, 1024, 8192])),
        (Verdict::Slower, 2024.0)
    );
    // Added work shows through a dearer spelling, and through a cheaper one.
    assert_eq!(
        judged(spelt(5126.0, [0, 4096, 4096])),
        (Verdict::Slower, 1542.0)
    );
    assert_eq!(
        judged(spelt(1430.0, [0, 400, 4096])),
        (Verdict::Slower, 1542.0)
    );

    let comparison = gated(&counts(&[words], &[spelt(5096.0, [0, 4096, 4096])]));
    assert!(warns(&comparison, WarningKind::Respelt));
    assert_eq!(comparison.rows[0].value, 5096.0);
    assert_eq!(comparison.gate.unwrap().outcome, GateOutcome::Passed);
}

#[test]
fn thunks_are_placement_unless_a_side_has_none() {
    let verdict = |old, new| row(&[old], &[new]).verdict;
    assert_eq!(
        verdict(spelt(306.0, [6, 0, 0]), spelt(302.0, [2, 0, 0])),
        Verdict::Same
    );
    assert_eq!(
        verdict(spelt(306.0, [6, 0, 0]), spelt(305.0, [2, 0, 0])),
        Verdict::Slower
    );
    assert_eq!(
        verdict(spelt(300.0, [0, 0, 0]), spelt(306.0, [6, 0, 0])),
        Verdict::Slower
    );
}

#[test]
fn slobs_searches_are_luck_unless_a_side_has_another_allocator() {
    let with = |value, slob: u64| {
        let (value, mut draws) = spelt(value, [0; 3]);
        draws.spelling.as_mut().unwrap().slob_instructions = slob * OPERATIONS;
        (value, draws)
    };
    let verdict = |old, new| row(&[old], &[new]).verdict;
    assert_eq!(verdict(with(1200.0, 200), with(1300.0, 300)), Verdict::Same);
    assert_eq!(
        verdict(with(1200.0, 200), with(1200.0, 100)),
        Verdict::Slower
    );
    assert_eq!(verdict(with(1000.0, 0), with(1200.0, 200)), Verdict::Slower);
}

#[test]
fn a_small_change_that_lies_in_the_allocators_refills_is_not_proved_by_one_boot() {
    let with = |value, refills: u64| {
        let (value, mut draws) = spelt(value, [0; 3]);
        draws.spelling.as_mut().unwrap().refill_instructions = refills * OPERATIONS;
        (value, draws)
    };
    let judged = |value, refills| row(&[with(1000.0, 50)], &[with(value, refills)]);
    let doubted = judged(1040.0, 90);
    assert_eq!(doubted.verdict, Verdict::Inconclusive);
    let interval = doubted.interval.unwrap();
    assert!(
        interval.low < 1.0001 && interval.high > 1.0399,
        "{interval:?}"
    );
    assert_eq!(judged(960.0, 10).verdict, Verdict::Inconclusive);
    assert_eq!(judged(1080.0, 60).verdict, Verdict::Slower);
    assert_eq!(judged(1500.0, 550).verdict, Verdict::Slower);
    assert_eq!(judged(1000.0, 50).verdict, Verdict::Same);
}

#[test]
fn work_that_moved_to_the_untimed_part_is_no_gain() {
    let with = |value, untimed: u64| {
        let (value, mut draws) = drawn(value, 0);
        draws.untimed = untimed * OPERATIONS;
        [(value, draws)]
    };
    let moved = gated(&counts(&with(3700.0, 1200), &with(3180.0, 1750)));
    assert_eq!(moved.rows[0].obstacle, Some(WhyInconclusive::Moved));
    assert!(warns(&moved, WarningKind::WorkMoved));
    assert_eq!(moved.gate.unwrap().outcome, GateOutcome::Passed);

    let back = gated(&counts(&with(3180.0, 1750), &with(3700.0, 1200)));
    assert!(back.rows[0].verdict == Verdict::Slower && warns(&back, WarningKind::WorkMoved));
    let gain = gated(&counts(&with(3700.0, 1200), &with(3180.0, 1210)));
    assert!(gain.rows[0].verdict == Verdict::Faster && !warns(&gain, WarningKind::WorkMoved));
}

/// One draw in 6 costs 5% more, as with a rare layout.
#[test]
fn skewed_draws_raise_few_false_alarms_and_their_intervals_cover() {
    let mut random = fastrand::Rng::with_seed(26);
    let mut boot = |count| {
        let mut draw =
            || noise(&mut random, 0.001) * if random.u8(..6) == 0 { 105.0 } else { 100.0 };
        Draws::of(&Vec::from_iter((0..count).map(|_| draw())), OPERATIONS)
    };
    for sizes in [[12, 12], [12, 100], [100, 100]] {
        let rows = Vec::from_iter((0..1000).map(|_| row(&[boot(sizes[0])], &[boot(sizes[1])])));
        let covers = |row: &&Row| {
            row.interval
                .is_some_and(|ends| ends.low <= 1.0 && 1.0 <= ends.high)
        };
        let is_alarm = |row: &&Row| matches!(row.verdict, Verdict::Slower | Verdict::Faster);
        let (covered, alarms) = (
            rows.iter().filter(covers).count(),
            rows.iter().filter(is_alarm).count(),
        );
        assert!(
            covered >= 935 && alarms <= 60,
            "{sizes:?}: {covered}, {alarms}"
        );
    }
}

#[test]
fn a_history_steps_for_work_and_not_for_luck_or_spelling() {
    let found = |boots: &[Boot]| {
        let nights = Vec::from_iter(boots.iter().map(|(value, _)| vec![*value]));
        let history = history_with(&nights, "insn/op", 0.5, |run, boot| {
            boot.measurements[0].draws = Some(boots[run - 1].1);
        });
        let each = steps(&history).into_iter();
        Vec::from_iter(each.map(|step| (step.run, (step.ratio * 100.0).round())))
    };
    let lucky = [100.0, 101.0, 99.0, 100.0, 110.0, 109.0, 111.0].map(|value| drawn(value, 3));
    assert_eq!(found(&lucky), [(5, 110.0)]);
    let respelt = [
        spelt(1500.0, [0, 500, 4000]),
        spelt(5000.0, [0, 4000, 4000]),
        spelt(5500.0, [0, 4000, 4000]),
    ];
    assert_eq!(found(&respelt), [(3, 110.0)]);
}
