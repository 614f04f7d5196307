//! Signals for `run` and for QEMU, and rivals for the folder.

use std::thread::{available_parallelism, sleep};
use std::time::{Duration, SystemTime};

use rustix::process::Signal;

use crate::support::{LONG, Place, Started, WITHOUT_PAUSES, signal, wait_until};
use crate::{Saved, assert_whole};

#[test]
#[ignore = "slow: some thirty boots; see scripts/faults.sh"]
fn a_run_killed_at_random_moments_resumes() {
    let seed = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let (place, mut saved) = (Place::new(), Saved::default());
    let options = ["--variant", "off:nopti", "on:pti=on", "--boots", "4"];
    for kill in 0..30 {
        let run = place.start(&options);
        // Files are written at the start, and around the end of a boot.
        let longest = match kill {
            0..12 => 150,
            _ if kill % 3 == 0 => 8000,
            _ => {
                let done = place.logs().len();
                let next = || place.logs().len() > done.min(7);
                wait_until("a boot ends", LONG, next);
                [20, 1000][kill % 2]
            }
        };
        sleep(Duration::from_micros(random.u64(..longest * 1000)));
        signal(run.0.id(), Signal::KILL);
        run.finish();
        wait_until("QEMU dies too", LONG, || place.processes().is_empty());
        saved.check(&place.path("out"));
        if (1..8).contains(&saved.0.len()) {
            let collected = place.bootbench(&["collect", "out"]);
            collected.expect(4).saying("resume");
        }
    }
    place.run(&options).expect(0);
    saved.check(&place.path("out"));
    assert_whole(&place, &place.path("out"), 8);
}

#[test]
#[ignore = "slow: some ten boots; see scripts/faults.sh"]
fn a_killed_qemu_is_named_and_its_boot_made_again() {
    let (place, mut saved) = (Place::new(), Saved::default());
    let options = [
        "--boots",
        "6",
        "--time",
        "3s",
        "--variant",
        "a:",
        "--turns",
        "off",
    ];
    // The newest QEMU is one that waits for its turn, where the host has the CPUs for that.
    for (how, measuring, newest) in [
        (Signal::KILL, false, true),
        (Signal::TERM, false, false),
        (Signal::KILL, true, false),
        (Signal::TERM, true, true),
        (Signal::KILL, true, true),
    ] {
        let draft = place.path(&format!("out/logs/{:04}-a.partial", saved.0.len() + 1));
        let _none_yet = std::fs::remove_file(&draft);
        let run = place.start(&options);
        place.running_qemu();
        let has_spoken = || draft.metadata().is_ok_and(|log| log.len() > 0);
        wait_until("the guest speaks", LONG, || !measuring || has_spoken());
        sleep(Duration::from_secs(1));
        let guests = place.guests();
        signal(guests[if newest { guests.len() - 1 } else { 0 }], how);
        let ended = run.finish().expect(7);
        ended.saying("QEMU was killed").saying("resumes");
        assert_eq!(place.processes(), []);
        saved.check(&place.path("out"));
    }
    place.run(&options).expect(0);
    saved.check(&place.path("out"));
    assert_whole(&place, &place.path("out"), 6);
}

#[test]
fn of_runs_on_one_folder_all_but_one_are_refused() {
    for _ in 0..3 {
        let place = Place::replaying();
        let hold = place.write("recorded/hold", "");
        let options = [
            &["--variant", "off:nopti", "--boots", "2"],
            &WITHOUT_PAUSES[..],
        ]
        .concat();
        let commands = [(); 4].map(|()| place.run_command(&options));
        let mut rivals = commands.map(|mut command| Started(command.spawn().unwrap()));
        place.running_qemu();
        let host = place.bootbench(&["host", "--out", "out"]);
        host.expect(2).saying("another bootbench");
        wait_until("three have ended", LONG, || {
            let ended = rivals
                .iter_mut()
                .filter_map(|rival| rival.0.try_wait().unwrap());
            ended.count() >= 3
        });
        std::fs::remove_file(hold).unwrap();
        let mut ended = rivals.map(Started::finish);
        ended.sort_by_key(|ran| ran.code);
        let [winner, losers @ ..] = ended;
        winner.expect(0);
        for loser in losers {
            loser.expect(2).saying("another bootbench");
        }
        assert_whole(&place, &place.path("out"), 2);
    }
}

#[track_caller]
fn assert_two_cpus() {
    let cpus = available_parallelism().unwrap().get();
    assert!(cpus >= 2, "guests start side by side only on two CPUs");
}

/// As after Ctrl-Z, when nobody pauses the guests that started side by side.
#[test]
fn guests_that_measured_side_by_side_are_booted_again() {
    assert_two_cpus();
    let place = Place::new();
    let run = place.start(&["--boots", "2", "--turns", "off"]);
    wait_until("both guests start", LONG, || place.guests().len() == 2);
    signal(run.0.id(), Signal::STOP);
    wait_until("both power off", LONG, || place.guests().is_empty());
    signal(run.0.id(), Signal::CONT);
    run.finish().expect(0).saying("booted again");
    assert_whole(&place, &place.path("out"), 2);
}

#[test]
#[ignore = "slow: waits for a time-out; see scripts/faults.sh"]
fn guests_whose_qemu_does_not_answer_are_booted_again() {
    assert_two_cpus();
    let place = Place::new();
    // It puts no monitor behind the socket, and holds that open beyond the guest's power-off.
    let deaf = r#"#!/bin/bash
        PATH=${PATH#*:}
        [ "${*: -2:1}" = -qmp ] || exec qemu-system-x86_64 "$@"
        qemu-system-x86_64 "${@:1:$#-2}"
        exec sleep 600"#;
    let ran = place.run_with_qemu(deaf, &["--boots", "2"]).expect(0);
    ran.saying("did not obey `stop`").saying("no more turns");
    assert_whole(&place, &place.path("out"), 2);
}
