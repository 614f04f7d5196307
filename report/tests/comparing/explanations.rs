//! Explanations of made-up profiles.

use bootbench_record::profile::{Amounts, Frame, Method, Profile};
use bootbench_report::explanation::{Explanation, Kind, explain};
use bootbench_report::render::{Report, folded};
use bootbench_results::{BootResults, Measurement, Results, VariantResults};

use crate::made_up::Unprofiled;

pub const OPERATIONS: u64 = 1000;

fn per_operation(amounts: &[(&str, u64)]) -> Amounts {
    let totals = amounts
        .iter()
        .map(|&(name, each)| (name.into(), each * OPERATIONS));
    totals.collect()
}

pub fn counted(functions: &[(&str, u64)], events: &[(&str, u64)]) -> Profile {
    Profile {
        tests: vec!["t.0".into()],
        copies: 1,
        method: Method::Counted,
        operations: Some(OPERATIONS),
        functions: per_operation(functions),
        events: per_operation(events),
        ..Profile::default()
    }
}

pub fn boot(profiles: Vec<Profile>) -> BootResults {
    let measured = |profile: &Profile| Measurement::measured(&profile.tests[0], 1, 1.0, "ns/op");
    BootResults {
        state: [("arch", "x86_64"), ("pti", "on")]
            .map(|(key, value)| (key.into(), value.into()))
            .into(),
        measurements: profiles.iter().map(measured).collect(),
        profiles,
        ..BootResults::default()
    }
}

fn results(sides: &[Vec<BootResults>; 2]) -> Results {
    let variant = |(name, boots): (&str, &Vec<_>)| VariantResults {
        name: name.into(),
        boots: boots.clone(),
    };
    Results {
        variants: ["old", "new"].into_iter().zip(sides).map(variant).collect(),
        problems: Vec::new(),
    }
}

/// Results of the `measured` boots, whose only profiles were made afterwards, in the boots of `later`.
fn profiled_later(measured: &[Vec<BootResults>; 2], later: &[Vec<BootResults>]) -> Results {
    let mut results = results(measured);
    for (variant, later) in results.variants.iter_mut().zip(later) {
        variant.boots[0].profiles.clear();
        variant.boots[0].profiled_later = later.clone();
    }
    results
}

pub fn explained(sides: [Vec<BootResults>; 2]) -> Explanation {
    let rows = sides[0][0]
        .measurements
        .iter()
        .map(|row| (row.test.clone(), row.copies));
    explain(&results(&sides), "old", &Vec::from_iter(rows))
}

pub fn between(old: Profile, new: Profile) -> Explanation {
    explained([old, new].map(|profile| vec![boot(vec![profile])]))
}

pub fn words(explanation: &Explanation) -> String {
    Vec::from_iter(explanation.table(false).split_whitespace()).join(" ")
}

#[test]
fn the_csv_has_every_line_in_the_contracts_order() {
    let old = counted(
        &[("entry", 40), ("same", 300), ("shrunk", 9)],
        &[("syscall", 1)],
    );
    let new = counted(
        &[("entry", 44), ("same", 300), ("shrunk", 2)],
        &[("syscall", 1), ("page_table_switch", 2)],
    );
    let mut explanation = between(old, new);
    explanation.top = Some(1);
    assert_eq!(
        explanation.csv(),
        "test,copies,baseline,variant,kind,name,unit,baseline_value,value,difference\n\
         t.0,1,old,new,function,shrunk,insn/op,9,2,-7\n\
         t.0,1,old,new,function,entry,insn/op,40,44,4\n\
         t.0,1,old,new,function,same,insn/op,300,300,0\n\
         t.0,1,old,new,event,page_table_switch,/op,0,2,2\n\
         t.0,1,old,new,event,syscall,/op,1,1,0\n"
    );
    let text = words(&explanation);
    assert!(
        text.contains("An estimate") && text.contains("Broadwell +412, Skylake +382."),
        "{text}"
    );
    assert!(
        text.contains("Behrens") && !text.contains("entry"),
        "{text}"
    );
}

#[test]
fn events_are_priced_on_the_guests_makers_cpus_that_run_the_mitigation() {
    let estimate = |model: &str| {
        let sides = [&[][..], &[("retpoline", 2), ("msr_write", 1)]].map(|events| {
            let mut boot = boot(vec![counted(&[("f", 1)], events)]);
            boot.state.insert("cpu.model".into(), model.into());
            vec![boot]
        });
        words(&explained(sides))
    };
    let (intel, amd) = (estimate("Intel Core i7"), estimate("AMD EPYC Processor"));
    assert!(
        intel.contains("CPUs: Broadwell +56, Skylake +38. It leaves out msr_write."),
        "{intel}"
    );
    assert!(
        amd.contains("CPUs: Zen +50, Zen 2 +28, Zen 3 +26."),
        "{amd}"
    );
}

#[test]
fn moved_work_does_not_read_as_added_work() {
    let old = counted(&[("outer", 100), ("inlined", 50)], &[]);
    let text = words(&between(old, counted(&[("outer", 152)], &[])));
    assert!(text.contains("Net change: +2.000 insn/op"), "{text}");
    assert!(
        text.contains("50.00 left some functions") && text.contains("only in old"),
        "{text}"
    );
}

#[test]
fn string_steps_are_flagged_as_an_artefact() {
    let side = |steps| Profile {
        string_steps: per_operation(&[("copy", steps)]),
        ..counted(
            &[("copy", steps + 10), ("rest", 90)],
            &[("string_step", steps)],
        )
    };
    let explanation = between(side(100), side(800));
    let artefact = explanation.sections[0].artefact.as_ref().unwrap();
    assert_eq!((artefact.steps, artefact.without), (700.0, [100.0; 2]));
    assert!(words(&explanation).contains("An artefact of counting"));
    assert_eq!(between(side(100), side(100)).sections[0].artefact, None);
}

#[test]
fn a_profile_from_another_machine_explains_nothing() {
    let measured = [(); 2].map(|()| vec![boot(vec![counted(&[("f", 1)], &[])])]);
    let mut profiled = measured.clone();
    profiled[1][0]
        .state
        .insert("vuln.mds".into(), "Not affected".into());
    let explanation = explain(
        &profiled_later(&measured, &profiled),
        "old",
        &[("t.0".into(), Some(1))],
    );
    assert_eq!(explanation.sections, []);
    assert!(
        explanation.unexplained[0]
            .reason
            .as_ref()
            .unwrap()
            .contains("vuln.mds")
    );
}

#[test]
fn counts_that_are_not_the_runs_say_so_and_give_way_to_a_fuller_count() {
    let boots = |each| vec![boot(vec![counted(&[("f", each)], &[])])];
    let mut measured = [boots(100), boots(100)];
    for side in &mut measured {
        side[0].measurements = vec![Measurement::measured("t.0", 1, 100.0, "insn/op")];
    }
    let explained = |profiled: &[Vec<BootResults>]| {
        explain(
            &profiled_later(&measured, profiled),
            "old",
            &[("t.0".into(), Some(1))],
        )
    };
    let mut profiled = [boots(100), boots(102)];
    assert!(words(&explained(&profiled)).contains("over 1% from the run's own"));
    let fuller = boot(vec![counted(&[("f", 100)], &[]); 2]);
    profiled[1].insert(0, fuller);
    assert!(!explained(&profiled).sections[0].unlike_the_run);
}

#[test]
fn symbol_names_stay_text() {
    let name = "=cmd();<script>\x1b[31m\n::error::x y";
    let explanation = between(counted(&[("f", 1)], &[]), counted(&[(name, 5)], &[]));
    for text in [
        explanation.table(false),
        explanation.markdown(),
        explanation.html(),
        explanation.csv(),
        explanation.json(),
        folded(&explanation),
    ] {
        assert!(
            !text.contains('\x1b') && !text.contains("\n::error"),
            "{text}"
        );
    }
    assert!(!explanation.html().contains("<script>") && explanation.csv().contains(",'=cmd"));
    for line in folded(&explanation).lines() {
        let (stack, count) = line.split_once(' ').unwrap();
        assert!(
            stack.split(';').count() == 3 && count.parse::<u64>().is_ok(),
            "{line}"
        );
    }
}

/// Five boots of ten tests, on a host whose speed varies by 20%. `planted` doubles the first test.
fn sampled(random: &mut fastrand::Rng, planted: bool) -> Vec<BootResults> {
    let profile = |test: usize, random: &mut fastrand::Rng| {
        let (mut functions, is_planted) = (Amounts::new(), planted && test == 0);
        for _ in 0..1000 {
            let name = match is_planted && random.bool() {
                true => "planted".into(),
                false => format!("f{}", (random.f64().powi(2) * 30.0).floor()),
            };
            *functions.entry(name).or_default() += 1;
        }
        let callees = (functions.iter()).map(|(name, &own)| Frame(1, name.clone(), own, 0));
        let frames = [Frame(0, "entry".into(), 0, 0)].into_iter().chain(callees);
        Profile {
            tests: vec![format!("t.{test}")],
            method: Method::Timer,
            busy_us: random.u64(400_000..600_000) << u8::from(is_planted),
            frames: frames.collect(),
            functions,
            ..counted(&[], &[])
        }
    };
    let boots = (0..5).map(|_| boot((0..10).map(|test| profile(test, random)).collect()));
    boots.collect()
}

#[test]
fn sampling_noise_is_rarely_highlighted_and_a_large_change_always() {
    let (mut random, mut alarms) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let explanation = explained([false; 2].map(|planted| sampled(&mut random, planted)));
        let mut lines =
            (explanation.sections.iter()).flat_map(|one| one.lines.iter().chain([&one.total]));
        alarms += usize::from(lines.any(|line| line.changed));
    }
    println!("{alarms} false alarms in 200 reports");
    assert!(alarms <= 12, "{alarms}");
    for _ in 0..20 {
        let explanation = explained([false, true].map(|planted| sampled(&mut random, planted)));
        let first = &explanation.sections[0].lines[0];
        assert_eq!(
            (first.kind, &*first.name, first.changed),
            (Kind::Function, "planted", true)
        );
        let text = words(&explanation);
        assert!(text.contains("planted takes longer, under entry"), "{text}");
    }
}
