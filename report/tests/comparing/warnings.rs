use bootbench_record::measurement::{Noise, Sample};
use bootbench_report::compare::{Level, WarningKind};
use bootbench_results::{BootResults, Results};

use crate::made_up::*;

fn said(results: &Results, kind: WarningKind) -> String {
    let warnings = compared(results)
        .warnings
        .into_iter()
        .filter(|warning| warning.kind == kind);
    warnings.map(|warning| warning.message).collect()
}

#[track_caller]
fn assert_says(results: &Results, kind: WarningKind, words: &str) {
    assert!(
        said(results, kind).contains(words),
        "no `{words}` in {:#?}",
        compared(results).warnings
    );
}

fn with_states(old: &[(&str, &str)], new: &[(&str, &str)]) -> Results {
    let mut results = single("lps", &STEADY, &STEADY);
    set_state(&mut results.variants[0], old);
    set_state(&mut results.variants[1], new);
    results
}

#[test]
fn a_clean_comparison_has_no_warning() {
    let results = with_states(
        &[("cmdline", "nopti"), ("pti", "off")],
        &[("cmdline", "pti=on"), ("pti", "on")],
    );
    assert_eq!(compared(&results).warnings, []);
}

#[test]
fn a_parameter_that_changed_nothing_is_an_alarm() {
    let old = [
        ("cmdline", "quiet bootbench.variant=old"),
        ("pti", "on"),
        ("reading.heat", "40"),
    ];
    let misspelt = with_states(
        &old,
        &[
            ("cmdline", "quiet nopit"),
            ("pti", "on"),
            ("reading.heat", "45"),
        ],
    );
    assert_says(
        &misspelt,
        WarningKind::SameState,
        "same state (pti=on), although their command lines differ in `nopit`.",
    );
    assert_eq!(compared(&misspelt).warnings[0].level, Level::Alarm);

    let overridden = with_states(
        &old,
        &[("cmdline", "nopti nosmt"), ("pti", "on"), ("smt", "off")],
    );
    assert_says(
        &overridden,
        WarningKind::PtiNotAsAsked,
        "new was booted with `nopti`, but PTI was on",
    );

    let itself = with_states(
        &old,
        &[("cmdline", "quiet bootbench.variant=new"), ("pti", "on")],
    );
    assert_eq!(compared(&itself).warnings[0].kind, WarningKind::SameSetup);
}

#[test]
fn a_word_that_is_spelt_right_raises_an_alarm_only_if_the_state_speaks_against_it() {
    let kinds = |cmdline, found: &[(&str, &str)]| {
        let state = [
            ("cmdline.unknown", "none"),
            ("init_on_free", "off"),
            ("inside", "bare"),
        ];
        let new = [&state[..], &[("cmdline", cmdline)], found].concat();
        let results = with_states(&[&state[..], &[("cmdline", "")]].concat(), &new);
        Vec::from_iter(
            compared(&results)
                .warnings
                .iter()
                .map(|warning| warning.kind),
        )
    };
    use WarningKind::*;
    assert_eq!(kinds("init_on_free=1", &[("init_on_free", "on")]), []);
    assert_eq!(kinds("init_on_free=0", &[]), [SameState]);
    assert_eq!(kinds("nohz=off", &[]), [UnrecordedEffect]);
    assert_eq!(kinds("cgroup.memory=nokmem", &[]), [OutsideCgroup]);
    assert_eq!(
        kinds("i915.modeset=0", &[("cmdline.unused", "i915.modeset=0")]),
        [SameState]
    );
    assert_eq!(
        kinds("nohs=off", &[("cmdline.unknown", "nohs=off")]),
        [UnknownParameter, SameState]
    );
    assert_eq!(
        kinds("psi=1", &[("cmdline.unknown", "psi=1")]),
        [SameState, LackingParameter]
    );
}

#[test]
fn a_parameter_that_only_the_patched_kernel_has_is_not_called_misspelt() {
    let state = |unknown, build| {
        [
            ("cmdline", "novel=1"),
            ("cmdline.unknown", unknown),
            ("build", build),
        ]
    };
    let results = with_states(&state("novel=1", "#1"), &state("none", "#2"));
    assert_says(
        &results,
        WarningKind::LackingParameter,
        "The kernel of old lacks `novel=1`",
    );
    assert_eq!(compared(&results).warnings.len(), 1);
}

#[test]
fn sides_may_differ_in_where_they_ran_only_by_their_own_words() {
    let differing = |cmdline| {
        with_states(
            &[("cmdline", "")],
            &[("cmdline", cmdline), ("inside", "service")],
        )
    };
    assert_says(
        &differing(""),
        WarningKind::UnlikeSides,
        "bare in old, service in new",
    );
    assert_eq!(
        compared(&differing("bootbench.inside=service")).warnings,
        []
    );
}

#[test]
fn part_of_a_state_proves_no_likeness_and_no_difference() {
    let mut results = with_states(
        &[("cmdline", ""), ("pti", "on")],
        &[("cmdline", "mds=off"), ("pti", "on")],
    );
    for side in 0..2 {
        for boot in &mut results.variants[side].boots {
            boot.state.remove("arch");
        }
        assert_eq!(compared(&results).state_differences, ["cmdline"]);
        assert_eq!(said(&results, WarningKind::SameState), "");
    }
    assert_says(&results, WarningKind::SameAsFarAsKnown, "`mds=off`");
}

#[test]
fn unlike_sides_are_named() {
    type Mark = fn(&mut BootResults, &str);
    let marks: [(&str, Mark); 7] = [
        ("source", |boot, mark| {
            boot.measurements[0].source = mark.into()
        }),
        ("test revision", |boot, mark| {
            boot.measurements[0].revision = mark.parse().ok()
        }),
        ("CPU", |boot, mark| {
            drop(boot.state.insert("cpu.model".into(), mark.into()))
        }),
        ("number of CPUs", |boot, mark| {
            drop(boot.state.insert("cpus.present".into(), mark.into()))
        }),
        ("MiB of memory", |boot, mark| {
            drop(boot.state.insert("reading.memory_mib".into(), mark.into()))
        }),
        ("accelerator", |boot, mark| {
            boot.accel = Some(mark.to_owned().into())
        }),
        ("number of wake-ups", |boot, mark| {
            drop(
                boot.measurements[0]
                    .facts
                    .insert("count".into(), mark.into()),
            )
        }),
    ];
    for (what, set) in marks {
        let series = [("cyclictest.max", "us", &STEADY[..])];
        let mut results = pair(&series, &series);
        for (variant, mark) in results.variants.iter_mut().zip(["100", "900"]) {
            variant.boots.iter_mut().for_each(|boot| set(boot, mark));
        }
        let expected =
            format!("The sides differ in {what} for cyclictest.max: 100 in old, 900 in new.");
        assert_eq!(compared(&results).warnings[0].message, expected);
    }
}

#[test]
fn the_figures_of_threads_are_not_taken_for_their_number() {
    let warning = |source: &str, facts: [&str; 2]| {
        let series = [("cyclictest.max", "us", &STEADY[..])];
        let mut results = pair(&series, &series);
        for (variant, fact) in results.variants.iter_mut().zip(facts) {
            for measurement in measurements(variant) {
                measurement.source = source.into();
                measurement.facts.insert("threads".into(), fact.into());
            }
        }
        said(&results, WarningKind::UnlikeSides)
    };
    assert_eq!(warning("cyclictest", ["90 75", "21 18"]), "");
    assert_eq!(warning("cyclictest", ["90", "21"]), "");
    assert!(warning("bootbench 0.1.0", ["4", "2"]).contains("number of threads"));
}

#[test]
fn variants_on_separate_machines_are_compared_with_a_warning() {
    let mut results = single("lps", &STEADY, &steady(0.5));
    for (variant, machine) in results.variants.iter_mut().zip(["x", "y"]) {
        variant
            .boots
            .iter_mut()
            .for_each(|boot| boot.machine = Some(machine.into()));
    }
    assert_says(
        &results,
        WarningKind::NoSharedMachine,
        "old ran on x, new on y",
    );
    assert_near(compared(&results).rows[0].ratio.unwrap(), 0.5);
}

#[test]
fn moved_controls_come_with_what_could_explain_them() {
    let mut results = pair(
        &[("control.a", "lps", &STEADY)],
        &[("control.a", "lps", &steady(0.9))],
    );
    set_state(&mut results.variants[0], &[("governor", "performance")]);
    set_state(&mut results.variants[1], &[("governor", "powersave")]);
    assert_says(
        &results,
        WarningKind::ControlsMoved,
        "governor (powersave against performance)",
    );
}

#[test]
fn a_control_may_lose_a_little_to_emulated_pti() {
    let is_doubted = |accel, pti: [&str; 2], speed| {
        let mut results = pair(
            &[("control.a", "lps", &STEADY)],
            &[("control.a", "lps", &steady(speed))],
        );
        for (variant, pti) in results.variants.iter_mut().zip(pti) {
            set_state(variant, &[("accel", accel), ("pti", pti)]);
        }
        !said(&results, WarningKind::ControlsMoved).is_empty()
    };
    assert!(!is_doubted("tcg", ["off", "on"], 0.94));
    assert!(!is_doubted("tcg", ["on", "off"], 1.06));
    assert!(is_doubted("tcg", ["off", "on"], 0.8));
    assert!(is_doubted("tcg", ["off", "on"], 1.06));
    assert!(is_doubted("tcg", ["on", "on"], 0.94));
    assert!(is_doubted("kvm", ["off", "on"], 0.94));
}

#[test]
fn single_boots_need_most_controls_to_move_the_same_way() {
    let controls = |name, [a, b, c]: [f64; 3]| {
        variant(
            name,
            &[
                ("control.a", "lps", &[a]),
                ("control.b", "lps", &[b]),
                ("control.c", "lps", &[c]),
            ],
        )
    };
    let warning = |new| {
        said(
            &results([controls("old", [100.0; 3]), controls("new", new)]),
            WarningKind::ControlsMoved,
        )
    };
    assert!(warning([96.0, 96.0, 100.0]).contains("2 of 3, typically 4.0% worse"));
    assert_eq!(warning([96.0, 104.0, 100.0]), "");
}

#[test]
fn unsteady_boots_are_named() {
    let with = |new: &[f64]| single("lps", &STEADY, new);
    assert_says(
        &with(&[100.0, 101.0, 60.0, 99.0, 100.5]),
        WarningKind::OutlyingBoot,
        "Boot 3 of new is far from its siblings in t.a (-40%)",
    );
    assert_says(
        &with(&[70.0, 130.0, 90.0, 115.0, 100.0]),
        WarningKind::NoisyTest,
        "t.a (17%)",
    );
    let falling = [100.0, 98.1, 95.9, 94.1, 92.0];
    assert_says(
        &single("lps", &falling, &falling),
        WarningKind::Drift,
        "t.a (-8.0%)",
    );
    assert_says(
        &single("insn/op", &[5.0, 5.1], &[5.0]),
        WarningKind::InexactCounts,
        "t.a",
    );
    assert_says(
        &with_states(&[], &[("settled", "no")]),
        WarningKind::Unsettled,
        "5 boots of new",
    );

    let mut disturbed = with(&STEADY);
    for measurement in measurements(&mut disturbed.variants[1]) {
        measurement.noise = Some(Noise {
            wall_us: 1000,
            steal_us: Some(200),
            ..Noise::default()
        });
        measurement.samples = vec![[Sample(10, 100), Sample(10, 300)].repeat(5)];
    }
    assert_says(&disturbed, WarningKind::Disturbed, "t.a");
    assert_says(&disturbed, WarningKind::NoisyTest, "Samples");
}

#[test]
fn the_kernels_own_threads_disturb_no_guest() {
    let mut results = single("lps", &STEADY, &STEADY);
    for measurement in measurements(&mut results.variants[1]) {
        measurement.noise = Some(Noise {
            wall_us: 1000,
            others_us: Some(200),
            ..Noise::default()
        });
    }
    assert_eq!(said(&results, WarningKind::Disturbed), "");
    for boot in &mut results.variants[1].boots {
        boot.hosted = true;
    }
    assert_says(&results, WarningKind::Disturbed, "Other tasks");
}

#[test]
fn cpus_that_a_kernel_missed_are_an_alarm_unless_it_was_told_to() {
    let found = |cmdline| {
        [
            ("cmdline", cmdline),
            ("cpus.given", "64"),
            ("cpus.present", "2"),
        ]
    };
    let results = with_states(&found("nr_cpus=2"), &found("quiet"));
    assert_eq!(
        said(&results, WarningKind::FewerCpus),
        "The kernel of new found only 2 CPUs of the machine's 64, so all copies of a test shared those."
    );
    assert_eq!(compared(&results).warnings[0].level, Level::Alarm);
}
