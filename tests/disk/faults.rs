//! Plans that meet panics, hangs, power cuts and bad disks.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::boot::Boot;
use bootbench_record::measurement::Status;

use crate::rig::*;
use crate::support::{Place, wait_until};

#[test]
#[ignore = "slow: waits for two watchdog resets"]
fn panics_and_hangs_cost_one_boot_each_and_are_named() {
    let place = Place::new();
    let variants = [
        "good:",
        "panics:rdinit=/none panic=0",
        "hangs-early:rdinit=/none root=/dev/none rootwait",
        "hangs-late:sysctl.kernel.panic=0 unknown_nmi_panic bootbench.time=10s",
    ];
    disk(
        &place,
        STICK,
        &[&["--boots", "1", "--variant"], &variants[..]].concat(),
    )
    .expect(0);
    let mut pc = Pc::power_on(&mut machine(&place, &[VIRTIO, "-device i6300esb"]));
    let is_measuring =
        |boot: &Boot| boot.variant().unwrap() == "hangs-late" && !boot.state().is_empty();
    wait_until("the late one measures", PATIENCE, || {
        contents(&place).boots.iter().any(is_measuring)
    });
    pc.monitor("nmi");
    pc.await_power_off();

    let found = contents(&place);
    assert_eq!((found.boots.len(), found.problems.len()), (4, 0));
    assert!(
        found
            .boots
            .iter()
            .all(|boot| boot.failure().is_none() == (boot.variant().unwrap() == "good"))
    );
    let report = place.bootbench(&["compare", STICK]).expect(3);
    report
        .saying("panics")
        .saying("hangs-early")
        .saying("hangs-late");
}

#[test]
#[ignore = "slow: about 25 boots"]
fn twenty_power_cuts_lose_only_the_boots_that_they_interrupt() {
    let place = Place::new();
    let others = bystanders(&place);
    let tests = [
        "--tests",
        "kernel.getppid",
        "--copies",
        "1,2,3,4",
        "--time",
        "300ms",
    ];
    disk(
        &place,
        STICK,
        &[
            &tests[..],
            &[
                "--boots",
                "26",
                "--variant",
                "fast:mitigations=off cryptomgr.notests",
            ],
        ]
        .concat(),
    )
    .expect(0);
    let has_ended = |boot: &Boot| boot.end().is_some();
    let mut cut_short = Vec::new();
    let mut saved: Vec<Boot> = Vec::new();
    let mut boot_time = Duration::ZERO;
    for cut in 0..20 {
        let began = Instant::now();
        let mut pc = Pc::power_on(&mut machine(&place, &[BYSTANDERS, VIRTIO]));
        let [chance] = random_bytes();
        let share = f64::from(chance) / 255.0;
        if cut == 0 {
            wait_until("a boot ends", PATIENCE, || {
                contents(&place).boots.iter().any(has_ended)
            });
            boot_time = began.elapsed();
        }
        // Most of a boot is the kernel starting, so every other cut aims at the time of writing.
        if cut % 2 == 1 {
            let has_begun = || {
                contents(&place).boots[saved.len()..]
                    .iter()
                    .any(|boot| !boot.state().is_empty())
            };
            wait_until("a boot measures", PATIENCE, || pc.is_off() || has_begun());
            sleep(Duration::from_secs(2).mul_f64(share));
        } else {
            sleep(boot_time.mul_f64(share));
        }
        assert!(!pc.is_off(), "the plan ended before cut {cut}");
        let seen = contents(&place).boots;
        drop(pc);

        let now = contents(&place).boots;
        assert_kept(&seen, &now);
        assert_kept(&saved, &now);
        cut_short.extend(
            now.last()
                .filter(|boot| !has_ended(boot))
                .map(|boot| boot.id),
        );
        saved = now;
    }
    run_to_power_off(&place, &[BYSTANDERS, VIRTIO]);

    let found = contents(&place);
    assert_eq!((found.boots.len(), found.problems), (26, Vec::new()));
    assert_kept(&saved, &found.boots);
    for boot in &found.boots {
        let interrupted = cut_short.contains(&boot.id);
        assert_eq!(boot.failure().is_some(), interrupted);
        assert!(
            interrupted
                || boot
                    .measurements()
                    .iter()
                    .all(|measurement| measurement.status == Status::Ok)
        );
    }
    let failed: Vec<_> = found
        .boots
        .iter()
        .filter(|boot| boot.failure().is_some())
        .collect();
    let partial = failed
        .iter()
        .filter(|boot| !boot.records.is_empty())
        .count();
    println!(
        "{} boots were interrupted, {partial} of them after their first record",
        failed.len()
    );
    place.bootbench(&["collect", STICK]).expect(3);
    others.check();
}

fn assert_kept(before: &[Boot], after: &[Boot]) {
    assert!(before.len() <= after.len());
    for (old, new) in before.iter().zip(after) {
        assert!(
            old.records
                .iter()
                .all(|(number, record)| new.records.get(number) == Some(record))
        );
    }
}

#[test]
#[ignore = "slow: 3 boots"]
fn a_power_cut_ends_one_boot_and_a_copy_of_the_stick_is_not_mistaken_for_it() {
    let place = Place::new();
    disk(&place, STICK, &["--boots", "2"]).expect(0);
    fs::copy(place.path(STICK), place.path("copy.img")).unwrap();
    let copy = Untouched::watch(&place, &["copy.img"]);
    let hardware = ["-drive if=virtio,format=raw,file=copy.img", USB];
    let pc = Pc::power_on(&mut machine(&place, &hardware));
    wait_until("GRUB counts a boot", PATIENCE, || {
        !contents(&place).boots.is_empty()
    });
    drop(pc);
    place
        .bootbench(&["collect", STICK])
        .saying("1 of its 2 boots");

    run_to_power_off(&place, &hardware);
    let failed = contents(&place)
        .boots
        .into_iter()
        .map(|boot| boot.failure().is_some());
    assert!(failed.eq([true, false]));
    copy.check();
}

#[test]
fn a_write_protected_stick_boots_nothing() {
    let place = Place::new();
    disk(&place, STICK, &[]).expect(0);
    let mut command = machine(&place, &[USB, "-no-shutdown -no-reboot"]);
    command.args(["-set", "drive.stick.read-only=on"]);
    Pc::power_on(&mut command).await_screen(&place, "write-protected");
}
