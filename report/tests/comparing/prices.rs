//! An attribution of hardening, or of the user's own switches.

use bootbench_record::draws::Draws;
use bootbench_record::switches::hardening::SWITCHES;
use bootbench_report::attribution::{Attribution, Effect, Subject, attribute};
use bootbench_report::compare::{Options, Verdict, WarningKind};
use bootbench_report::render::{NextSteps, Report, attribution_mail};
use bootbench_results::VariantResults;

use crate::made_up::*;

/// A variant that counts `call` and `open`, and whose state is the default's but for `found`.
fn booted(
    name: &str,
    cmdline: &str,
    [call, open]: [f64; 2],
    found: &[(&str, &str)],
) -> VariantResults {
    let tests: [(_, _, &[f64]); 2] = [
        ("t.call", "insn/op", &[call]),
        ("t.open", "insn/op", &[open]),
    ];
    let mut variant = variant(name, &tests);
    let default = [
        ("cmdline", cmdline),
        ("cmdline.unknown", "page_table_check=on"),
        ("inside", "bare"),
        ("cgroup.kmem", "off"),
        ("init_on_free", "on"),
        ("audit", "on"),
        ("psi", "on"),
        ("thp", "always"),
        ("lsm", "capability,yama,apparmor"),
    ];
    set_state(&mut variant, &[&default, found].concat());
    variant
}

fn hardening() -> Attribution {
    let on = Vec::from_iter(SWITCHES.iter().filter_map(|switch| switch.on)).join(" ");
    let without = |word: &str, off: &str| format!("{} {off}", on.replace(word, ""));
    let with = |off: &str| format!("{on} {off}");
    let variants = [
        booted("default", &on, [150.0, 1000.0], &[]),
        booted(
            "no-init_on_free",
            &without("init_on_free=1", "init_on_free=0"),
            [150.0, 800.0],
            &[("init_on_free", "off")],
        ),
        booted(
            "no-audit",
            &without("audit=1", "audit=0"),
            [100.0, 950.0],
            &[("audit", "off")],
        ),
        booted("no-psi", &without("psi=1", "psi=0"), [75.0, 500.0], &[]),
        booted(
            "no-hardened_usercopy",
            &without("hardened_usercopy=on", "hardened_usercopy=off"),
            [150.0, 995.0],
            &[],
        ),
        booted(
            "no-apparmor",
            &with("lsm=capability,yama"),
            [150.0, 900.0],
            &[("lsm", "capability,yama")],
        ),
        booted(
            "all-off",
            "audit=0 lsm=capability",
            [100.0, 645.0],
            &[("audit", "off"), ("lsm", "capability")],
        ),
    ];
    attribute(&results(variants), &Options::default()).expect("an attribution")
}

fn effect(attribution: &Attribution, name: &str) -> Effect {
    let mut switches = attribution.switches.iter();
    switches
        .find(|switch| switch.mitigation == name)
        .expect("a switch")
        .effect
}

#[test]
fn only_a_switch_that_may_have_taken_effect_is_billed_and_the_others_are_named() {
    let bill = hardening();
    assert_eq!(bill.of, Subject::Hardening);
    for (name, expected) in [
        ("init_on_free", Effect::TookEffect),
        ("apparmor", Effect::TookEffect),
        ("psi", Effect::ChangedNothing),
        ("hardened_usercopy", Effect::Unproven),
        ("page_table_check", Effect::Lacking),
        ("cgroup.memory", Effect::NeedsCgroup),
    ] {
        assert_eq!(effect(&bill, name), expected, "{name}");
    }
    assert!(bill.prices.iter().all(|price| price.mitigation != "psi"));
    assert!(
        bill.warnings
            .iter()
            .all(|warning| !warning.message.contains("page_table_check"))
    );
}

#[test]
fn the_list_has_the_dearest_first_in_every_format() {
    let (bill, next_steps) = (
        hardening(),
        NextSteps {
            to_time: Some(
                ["bootbench", "run", "--variant", "off:a b"]
                    .map(String::from)
                    .into(),
            ),
            ..NextSteps::default()
        },
    );
    let (table, mail) = (
        bill.document(&next_steps).table(false),
        attribution_mail(&bill, &next_steps),
    );
    for text in [&table, &mail] {
        let words = Vec::from_iter(
            text.split_whitespace()
                .filter(|word| !word.starts_with("--")),
        )
        .join(" ");
        let list = "switch 1:open 2:call audit +5.3% +50.0% init_on_free +25.0% . apparmor +11.1% . \
            hardened_usercopy . . (all) +55.0% +50.0%";
        for expected in [
            list,
            "only in the caches",
            "run 'off:a b'",
            "keeps it off: page_table_check",
        ] {
            assert!(words.contains(expected), "no `{expected}` in {text}");
        }
    }
    assert!(mail.is_ascii() && mail.lines().all(|line| line.len() <= 72));
    let page = bill.page(&next_steps);
    assert!(
        page.contains("<th>switch</th>") && page.matches("--heat: 0").count() == 4,
        "{page}"
    );
    let csv = bill.csv();
    assert!(
        csv.contains(",cost,audit,100,100,100,1.5,1.5,1.5,slower\n"),
        "{csv}"
    );
}

#[test]
fn the_users_own_switch_is_billed_unless_the_state_speaks_against_it() {
    let own = |name, cmdline, found: &[_]| booted(name, cmdline, [100.0, 900.0], found);
    let variants = [
        booted("default", "", [100.0, 1000.0], &[]),
        own("no-thp", "transparent_hugepage=never", &[("thp", "never")]),
        own("no-idle", "transparent_hugepage=always", &[]),
        own("no-tick", "nohz=off", &[]),
        own("no-typo", "nohs=off", &[("cmdline.unknown", "nohs=off")]),
        own(
            "all-off",
            "transparent_hugepage=never nohz=off",
            &[("thp", "never")],
        ),
    ];
    let bill = attribute(&results(variants), &Options::default()).unwrap();
    assert_eq!(bill.of, Subject::Switches);
    assert_eq!(
        ["thp", "idle", "tick", "typo"].map(|name| effect(&bill, name)),
        [
            Effect::TookEffect,
            Effect::ChangedNothing,
            Effect::Unproven,
            Effect::Lacking
        ]
    );
    assert_eq!(bill.warnings[0].kind, WarningKind::UnknownParameter);
}

/// Of `rounds` lists of 16 switches and 10 tests, with 5 boots and 2% noise: the share with a false
/// price, and the share that find the one true price of 10%. One idle switch is `wild` times as noisy.
fn simulated(rounds: u32, wild: f64) -> [f64; 2] {
    let (mut random, mut counts) = (fastrand::Rng::with_seed(30), [0, 0]);
    let tests = Vec::from_iter((0..10).map(|number| format!("t.{number}")));
    let switches = (0..16).map(|number| format!("no-{number}"));
    let names = Vec::from_iter(switches.chain(["default", "all-off"].map(String::from)));
    for _ in 0..rounds {
        let variants = names.iter().map(|name| {
            let deviation = if name == "no-1" { 0.02 * wild } else { 0.02 };
            let values = Vec::from_iter(tests.iter().map(|test| {
                let is_spared = test == "t.0" && ["no-0", "all-off"].contains(&name.as_str());
                let level = if is_spared { 100.0 } else { 110.0 };
                [(); 5].map(|()| level * noise(&mut random, deviation))
            }));
            let series = tests.iter().zip(&values);
            let series = series.map(|(test, values)| (test.as_str(), "ns/op", &values[..]));
            variant(name, &Vec::from_iter(series))
        });
        let bill = attribute(&results(variants), &Options::default()).expect("an attribution");
        let sure = (bill.prices.iter())
            .filter(|price| matches!(price.verdict, Verdict::Slower | Verdict::Faster));
        let (right, wrong): (Vec<_>, Vec<_>) = sure.partition(|price| {
            price.metric.test == "t.0" && ["0", "all"].contains(&price.mitigation.as_str())
        });
        counts[0] += u32::from(!wrong.is_empty());
        counts[1] += u32::from(right.iter().any(|price| price.mitigation == "0"));
    }
    counts.map(|count| f64::from(count) / f64::from(rounds))
}

#[test]
fn shared_noise_finds_a_timed_price_and_invents_none() {
    for (wild, least_found) in [(1.0, 0.9), (4.0, 0.5)] {
        let [invented, found] = simulated(200, wild);
        println!("one switch {wild} times as noisy: {invented} false, {found} found");
        assert!(
            invented <= 0.06 && found >= least_found,
            "{invented} {found}"
        );
    }
}

/// Of each variant's price in `t.a`, from its count and its untimed work for each operation.
fn verdicts(counts: &[(&str, f64, u64)]) -> Vec<(String, Verdict)> {
    const OPERATIONS: u64 = 100_000;
    let variants = counts.iter().map(|&(name, count, untimed)| {
        let mut variant = variant(name, &[("t.a", "insn/op", &[count])]);
        let draws = Draws {
            count: 3,
            operations: OPERATIONS,
            untimed: untimed * OPERATIONS,
            ..Draws::default()
        };
        measurements(&mut variant).for_each(|row| row.draws = Some(draws));
        variant
    });
    let bill = attribute(&results(variants), &Options::default()).expect("an attribution");
    let prices = bill.prices.into_iter();
    prices
        .map(|price| (price.mitigation, price.verdict))
        .collect()
}

#[test]
fn work_that_a_switch_moves_out_of_the_count_is_no_gain() {
    let found = verdicts(&[
        ("default", 3145.0, 1750),
        ("no-moves", 3685.0, 1200),
        ("all-off", 3685.0, 1750),
    ]);
    let expected = [
        ("moves".into(), Verdict::Inconclusive),
        ("all".into(), Verdict::Faster),
    ];
    assert_eq!(found, expected);
}

/// As three security modules that each have the same one hook.
#[test]
fn switches_that_cost_the_very_same_are_each_billed() {
    let found = verdicts(&[
        ("default", 1000.0, 0),
        ("no-a", 970.0, 0),
        ("no-b", 970.0, 0),
        ("no-c", 970.0, 0),
        ("all-off", 910.0, 0),
    ]);
    let verdicts = Vec::from_iter(found.iter().map(|(_, verdict)| *verdict));
    assert_eq!(verdicts, [Verdict::Slower; 4]);
}
