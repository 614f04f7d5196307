//! Guests that measure in turns.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use rustix::process::Signal;
use support::{LONG, Place, Ran, quick_kernel, signal, wait_until};

/// The variants of each group that took turns, by block.
fn groups(place: &Place) -> Vec<(String, String)> {
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .rows();
    let mut groups: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for row in rows.iter().filter(|row| !row["turns"].is_empty()) {
        let members = groups.entry((&row["block"], &row["turns"])).or_default();
        members.insert(row["variant"].as_str());
    }
    let named = |((block, _), names): ((&String, _), BTreeSet<&str>)| {
        (block.clone(), String::from_iter(names))
    };
    let mut groups: Vec<_> = groups.into_iter().map(named).collect();
    groups.sort();
    groups
}

fn with_payload(step: &str) -> Place {
    let place = Place::new();
    let definition = format!("format = 1\nname = 'p'\n[[step]]\nname = 'a'\nrun = '''{step}'''");
    place.write("p.toml", definition);
    place
}

#[test]
fn every_kind_of_test_is_measured_and_the_csv_gives_the_folders_answer() {
    let place = with_payload("sleep 0.3");
    let tests = "kernel.getppid,unixbench.context1,cyclictest.max,p.a";
    let options = [
        "--variant",
        "a:",
        "b:",
        "--boots",
        "2",
        "--smp",
        "2",
        "--time",
        "50ms",
    ];
    let payload = ["--payload", "p.toml", "--tests", tests, "--format", "csv"];
    let ran = place.run(&[&options[..], &payload].concat()).expect(0);
    assert!(place.read("out/plan.toml").contains("turns = \"on\""));
    assert_eq!(
        groups(&place),
        [("1".into(), "ab".into()), ("2".into(), "ab".into())]
    );
    assert_eq!(ran.rows().len(), 7);
    let from_csv = place.bootbench(&["compare", "out/results.csv", "--format", "csv"]);
    assert_eq!(from_csv.expect(0).stdout, ran.stdout);

    let log = place.read(place.logs()[0].to_str().unwrap());
    let stretches = |kind: &str| log.matches(&format!(" 0 {kind} ")).count();
    assert_eq!((stretches("turns"), stretches("whole")), (6, 1));
}

#[test]
fn a_guest_that_panics_in_its_turn_costs_its_own_boot() {
    let panics =
        "read words </proc/cmdline; case $words in *=b*) echo c >/proc/sysrq-trigger;; esac";
    let place = with_payload(panics);
    let options = [
        "--variant",
        "a:",
        "b:",
        "--payload",
        "p.toml",
        "--tests",
        "p.a",
    ];
    let ran = place.run(&options).expect(3);
    ran.saying("(b) failed: kernel panic").saying("(a) took");
    assert_eq!((place.logs().len(), place.processes()), (2, vec![]));
}

fn await_turns(place: &Place) {
    wait_until("a guest asks for its turn", LONG, || {
        let logs = std::fs::read_dir(place.path("out/logs"))
            .into_iter()
            .flatten();
        let mut texts = logs
            .flatten()
            .map(|log| place.read(log.path().to_str().unwrap()));
        texts.any(|text| text.contains("1 0 turns"))
    });
}

#[test]
#[ignore = "slow: boots as the test of a panic does"]
fn a_guest_that_is_killed_in_its_turn_costs_its_own_boot() {
    let place = Place::new();
    let options = ["--variant", "a:", "b:", "--boots", "1", "--time", "1s"];
    let run = place.start(&options);
    await_turns(&place);
    signal(place.running_qemu(), Signal::KILL);
    let ran = run.finish().expect(7);
    ran.saying("killed by signal 9").saying("first delete");
    assert_eq!((place.logs().len(), place.processes()), (1, vec![]));
    place.run(&options).expect(0);
    assert_eq!(place.logs().len(), 2);
}

#[test]
fn an_interrupt_loses_the_block_at_hand_and_leaves_no_guest() {
    let place = Place::new();
    let run = place.start(&["--variant", "a:", "b:", "--time", "1m"]);
    await_turns(&place);
    signal(run.0.id(), Signal::INT);
    run.finish().expect(130);
    assert_eq!((place.logs(), place.processes()), (vec![], vec![]));
}

#[test]
fn each_group_of_a_split_block_has_the_baseline() {
    let place = Place::new();
    let plan = format!(
        "format = 1\nboots = 1\nturns = 'on'\ngroup_size = 2\nqemu.accel = 'tcg'\n\
         measure = {{ tests = ['kernel.getppid'], time = '20ms' }}\n\
         kernel = [{{ name = 'k', path = '{}' }}]\n\
         variant = [{{ name = 'a' }}, {{ name = 'b' }}, {{ name = 'c' }}]",
        quick_kernel()
    );
    place.write("plan.toml", plan);
    place
        .bootbench(&["run", "plan.toml", "--out", "out"])
        .expect(0);
    assert_eq!(
        groups(&place),
        [("1".into(), "ab".into()), ("1".into(), "ac".into())]
    );
}

#[test]
#[ignore = "slow: waits for an answer that never comes"]
fn guests_that_cannot_hear_the_host_are_measured_one_after_the_other() {
    let place = Place::new();
    let deaf = "#!/bin/bash\nPATH=${PATH#*:}\nexec qemu-system-x86_64 \"$@\" </dev/null";
    let ran = place.run_with_qemu(deaf, &["--boots", "1"]).expect(0);
    ran.saying("does not hear the host").saying("no more turns");
    assert_eq!((groups(&place), place.logs().len()), (vec![], 1));
}

#[test]
#[ignore = "slow: boots its guests twice"]
fn a_clock_that_counts_the_pauses_ends_the_turns() {
    let place = Place::new();
    // Its monitor answers every order, and obeys none.
    let unstoppable = r#"#!/bin/bash
        PATH=${PATH#*:}
        [ "${*: -2:1}" = -qmp ] || exec qemu-system-x86_64 "$@"
        socket=${*: -3:1} && socket=${socket##*=}
        while read -r _; do echo '{"return":{}}'; done <&$socket >&$socket 2>&- &
        exec qemu-system-x86_64 "${@:1:$#-4}""#;
    let options = ["--variant", "a:", "b:", "--boots", "1", "--time", "1s"];
    let ran = place.run_with_qemu(unstoppable, &options).expect(0);
    ran.saying("a clock that goes on while it is paused");
    assert_eq!(groups(&place), []);
}

#[test]
#[ignore = "slow: runs KVM inside an emulated guest"]
fn guests_take_turns_and_are_sampled_under_kvm() {
    let (place, kernel) = (Place::new(), quick_kernel());
    let commands =
        "bootbench run --kernel /vmlinuz --variant a: b: --accel kvm --tests kernel.getppid \
        --boots 2 --timeout 600s --profile --out out >/dev/null
        bootbench run --kernel /vmlinuz --tests kernel.getppid --boots 1 --timeout 600s --out auto
        grep accel auto/plan.toml
        bootbench collect out --format csv >/dev/ttyS1
        bootbench explain out";
    let mut pack = place.command(support::repository().join("tests/fixtures/nested-kvm.sh"));
    pack.args([support::BOOTBENCH, &kernel]);
    pack.stdin(File::open(place.write("commands", commands)).unwrap());
    pack.stdout(File::create(place.path("initramfs")).unwrap());
    Ran::from(pack.output().unwrap()).expect(0);

    let machine = "-cpu max -m 3G -no-reboot -serial file:results.csv -initrd initramfs -kernel";
    let mut boot = Vec::from_iter(machine.split(' '));
    boot.extend([&kernel, "-append", "console=ttyS0 quiet panic=-1"]);
    let log = place.qemu(&boot, 6 * LONG);
    assert!(log.contains("(sampled by timer in 2 boots)"), "{log}");
    assert!(log.contains(r#"accel = "kvm""#), "auto gave up: {log}");
    let rows = place.bootbench(&["collect", "results.csv", "--format", "csv"]);
    let rows = rows.expect(0).rows();
    assert_eq!(rows.len(), 4, "{log}");
    assert!(rows.iter().all(|row| !row["turns"].is_empty()), "{log}");
}
