//! Rows of sharing: their verdicts, the gate, their history and their explanation.

use bootbench_record::draws::Draws;
use bootbench_record::profile::{Method, Profile};
use bootbench_record::sharing::{Overlap, Part, SharedLine, Writing};
use bootbench_report::compare::{GateOutcome, Verdict, WarningKind};
use bootbench_report::explanation::explain;
use bootbench_report::render::{self, NextSteps, Report};
use bootbench_results::{Results, VariantResults};

use crate::made_up::{compared, gated, measurements, noise, results, single, variant};
use crate::nights::history_with;

const UNIT: &str = "shared/op";

/// One boot with these draws.
fn side(name: &str, values: &[f64]) -> VariantResults {
    let (value, draws) = Draws::of(values, 100);
    let mut side = variant(name, &[("t.a", UNIT, &[value])]);
    measurements(&mut side).for_each(|row| (row.copies, row.draws) = (Some(2), Some(draws)));
    side
}

fn drawn(old: &[f64], new: &[f64]) -> Results {
    results([side("old", old), side("new", new)])
}

#[test]
fn a_verdict_needs_half_a_line_beyond_luck_and_the_threshold() {
    use Verdict::{Faster, Inconclusive, Same, Slower};
    for (old, new, verdict) in [
        ([0.0; 3], [0.0; 3], Same),
        ([0.0; 3], [0.49; 3], Same),
        ([0.01; 3], [0.0, 0.1, 0.9], Same),
        ([0.0; 3], [0.5; 3], Slower),
        ([2.0; 3], [0.0; 3], Faster),
        ([0.0; 3], [0.0, 1.0, 1.0], Inconclusive),
        ([100.0; 3], [102.0; 3], Same),
        ([100.0; 3], [102.5; 3], Slower),
    ] {
        let row = &compared(&drawn(&old, &new)).rows[0];
        assert_eq!(row.verdict, verdict, "{old:?} {new:?}");
        assert_eq!(row.ratio.is_none(), old[0] == 0.0);
    }
}

#[test]
fn a_rise_from_next_to_nothing_fails_any_gate_and_a_small_one_none() {
    use GateOutcome::{Passed, Regression, Unjudged};
    for (old, new, limit, outcome) in [
        ([0.0; 3], [1.0; 3], 1e6, Regression),
        ([0.2; 3], [0.8; 3], 1e6, Regression),
        ([0.0; 3], [0.0, 1.0, 1.0], 1e6, Unjudged),
        ([0.0; 3], [0.0; 3], 0.0, Passed),
        ([0.01; 3], [0.3; 3], 1.0, Passed),
        ([4.0; 3], [5.0; 3], 30.0, Passed),
        ([4.0; 3], [5.0; 3], 20.0, Regression),
    ] {
        let gate = gated(&drawn(&old, &new), limit).gate.unwrap();
        assert_eq!(gate.outcome, outcome, "{old:?} {new:?}: {}", gate.message);
        assert!(!gate.message.contains("2900%") && !gate.message.contains("not known"));
    }
}

#[test]
fn luck_alone_seldom_gives_a_verdict() {
    let mut random = fastrand::Rng::with_seed(28);
    let mut draws = || [(); 5].map(|()| 400.0 * noise(&mut random, 0.05));
    let is_alarm = |_: &u32| {
        let verdict = compared(&drawn(&draws(), &draws())).rows[0].verdict;
        matches!(verdict, Verdict::Slower | Verdict::Faster)
    };
    assert!((0..1000).filter(is_alarm).count() <= 65);
}

#[test]
fn every_report_names_a_rise_from_0_and_only_counts_alone_say_what_they_cannot_see() {
    let (report, none) = (compared(&drawn(&[0.0; 3], &[1.0; 3])), NextSteps::default());
    assert!(
        report
            .csv()
            .ends_with("t.a,2,shared/op,old,new,0,1,,,,slower\n")
    );
    for text in [
        report.document(&none).table(false),
        report.page(&none),
        render::mail(&report, &none),
    ] {
        assert!(text.contains("from 0 to 1.00 shared"), "{text}");
    }
    let kinds =
        |results: Results| Vec::from_iter(compared(&results).warnings.iter().map(|own| own.kind));
    assert!(kinds(single("insn/op", &[9.0], &[9.0])).contains(&WarningKind::NoSharing));
    let own = kinds(drawn(&[0.0; 3], &[0.0; 3]));
    assert!(own.contains(&WarningKind::Sharing), "{own:?}");
    assert!(!own.contains(&WarningKind::NoSharing) && !own.contains(&WarningKind::Zero));
}

#[test]
fn a_history_steps_from_0_and_back_and_adds_small_changes_up() {
    let nights = [0.0, 0.0, 1.0, 1.0, 0.0, 0.3, 0.6].map(|value| vec![value]);
    let history = history_with(&nights.into(), UNIT, 2.0, |_, boot| {
        boot.measurements[0].draws = Some(Draws::of(&[0.0; 3], 9).1);
    });
    let csv = history.csv();
    let steps = csv
        .lines()
        .skip(1)
        .map(|line| Vec::from_iter(line.split(',')));
    let steps = Vec::from_iter(steps.map(|cells| [3, 5, 6, 7, 8].map(|at| cells[at]).join(" ")));
    assert_eq!(
        steps,
        ["3 0 1  slower", "5 1 0 0 faster", "7 0 0.6  slower"]
    );
    assert!(!history.page().contains("NaN") && !history.document().table(false).contains("inf"));
}

fn with_lines(name: &str, lines: Vec<SharedLine>) -> VariantResults {
    let mut side = side(name, &[lines.iter().map(|line| line.uses).sum(); 3]);
    side.boots[0].profiles = vec![Profile {
        tests: vec!["t.a".into()],
        copies: 2,
        method: Method::Counted,
        operations: Some(100),
        shared: Some(lines),
        ..Profile::default()
    }];
    side
}

#[test]
fn an_explanation_puts_the_line_that_came_before_a_busier_one_that_stayed() {
    let lock = SharedLine {
        writer: "d_alloc".into(),
        uses: 9.0,
        writing: Writing::Lock,
        allocated_by: Some("<b>".into()),
        ..SharedLine::default()
    };
    let part = |offset, field: &str| Part {
        variable: "stats".into(),
        offset,
        length: 8,
        fields: Vec::from_iter((!field.is_empty()).then(|| field.into())),
    };
    let planted = SharedLine {
        variable: Some("stats".into()),
        writer: "vfs_read".into(),
        uses: 1.0,
        overlap: Overlap::Both,
        written: vec![part(8, ".reads")],
        only_read: vec![part(16, "")],
        write_paths: vec!["entry;ksys_read;vfs_read".into()],
        ..SharedLine::default()
    };
    let all = results([
        with_lines("old", vec![lock.clone()]),
        with_lines("new", vec![lock, planted]),
    ]);
    let (mut report, none) = (
        explain(&all, "old", &[("t.a".into(), Some(2))]),
        NextSteps::default(),
    );
    let rows = Vec::from_iter(report.csv().lines().skip(1).map(String::from));
    assert_eq!(
        rows,
        [
            "t.a,2,old,new,shared,stats (vfs_read),shared/op,0,1,1",
            "t.a,2,old,new,shared,d_alloc,shared/op,9,9,0"
        ]
    );
    for text in [
        report.document(&none).table(false),
        render::explanation_mail(&report, &none),
    ] {
        for words in [
            "from 9.00 to 10.00",
            "ksys_read > vfs_read",
            "write stats.reads",
            "only read stats+16",
        ] {
            assert!(text.contains(words), "{words} in {text}");
        }
    }
    assert!(render::folded(&report).contains(";new;entry;ksys_read;vfs_read;stats 1000"));
    report.top = Some(2);
    assert!(report.page(&none).contains("allocated by &#60;b&#62;"));
}
