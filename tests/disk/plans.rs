//! Plans that run from the first boot to power-off.

use std::fs;

use bootbench_record::params;

use crate::rig::*;
use crate::support::{Place, fetch_kernel, kernel};

const PTI: [&str; 6] = [
    "--variant",
    "off:nopti",
    "on:pti=on",
    "--expect",
    "off:pti=off",
    "on:pti=on",
];

#[test]
fn a_usb_stick_runs_its_plan_and_writes_no_other_disk() {
    let place = Place::new();
    let others = bystanders(&place);
    let variants = ["--variant", "on:pti=on", "misspelt:nopit"];
    disk(
        &place,
        STICK,
        &[&variants[..], &["--boots", "1", "--scratch", "ext4:128M"]].concat(),
    )
    .expect(0);
    // A real stick is larger than the image.
    let stick = fs::File::options()
        .write(true)
        .open(place.path(STICK))
        .unwrap();
    stick
        .set_len(stick.metadata().unwrap().len() + (8 << 20))
        .unwrap();
    run_to_power_off(&place, &[BYSTANDERS, USB]);

    let boots = good_boots(&place);
    let roles = boots.iter().map(|boot| &boot.start().unwrap().role);
    assert!(
        roles
            .map(|role| (role.block, role.position))
            .eq([(Some(1), Some(1)), (Some(1), Some(2))])
    );
    for boot in &boots {
        assert!(boot.role().unwrap().kernel_hash.is_some());
        assert_eq!(boot.state()["scratch"], "ext4");
        assert_eq!(boot.state()["tweak.watchdog"], "Software Watchdog");
    }
    assert_eq!(
        place
            .bootbench(&["collect", STICK, "--format", "csv"])
            .expect(0)
            .rows()
            .len(),
        2
    );
    let report = place.bootbench(&["compare", STICK]).expect(0);
    report.saying("same state").saying("does not know `nopit`");
    others.check();

    let finished = Untouched::watch(&place, &[STICK]);
    run_to_power_off(&place, &[USB]);
    disk(&place, STICK, &[]).expect(2).saying("holds results");
    finished.check();
}

#[test]
#[ignore = "slow: 8 boots"]
fn eight_boots_run_under_bios() {
    run_eight_boots("");
}

#[test]
#[ignore = "slow: 8 boots"]
fn eight_boots_run_under_uefi() {
    run_eight_boots(UEFI);
}

fn run_eight_boots(firmware: &str) {
    let place = Place::new();
    let others = bystanders(&place);
    let new = format!("new={}", fetch_kernel(&["--series", "6.12"]));
    disk(
        &place,
        STICK,
        &[&PTI[..], &["--kernel", &new, "--boots", "2"]].concat(),
    )
    .expect(0);
    run_to_power_off(&place, &[firmware, BYSTANDERS, VIRTIO]);
    let boots = good_boots(&place);
    assert_eq!(boots.len(), 8);
    let cmdline = |index: usize| params::significant(&boots[index].start().unwrap().cmdline);
    let twin = (4..8).find(|&index| boots[index].variant() == boots[0].variant());
    assert_eq!(cmdline(0), cmdline(twin.unwrap()));

    let rows = place
        .bootbench(&["collect", STICK, "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(rows.iter().filter(|row| row["boot"] == "2").count(), 4);
    let rows = place
        .bootbench(&["compare", STICK, "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(
        rows.iter().filter(|row| !row["ci_low"].is_empty()).count(),
        3
    );
    others.check();
}

#[test]
#[ignore = "slow: 3 boots"]
fn the_disk_is_reached_over_nvme_ahci_and_usb_2() {
    let place = Place::new();
    let new = fetch_kernel(&["--series", "6.12"]);
    let usb2 = "-device usb-ehci -device usb-storage,drive=stick,bootindex=0";
    for (kernel, hardware) in [
        (&new, [UEFI, NVME]),
        (&kernel(), ["", AHCI]),
        (&new, [UEFI, usb2]),
    ] {
        let options = [
            "disk",
            "--kernel",
            kernel,
            "--boots",
            "1",
            "--scratch",
            "--out",
            STICK,
        ];
        place
            .bootbench(&[&options[..], &BRIEFLY].concat())
            .expect(0);
        run_to_power_off(&place, &hardware);
        assert_eq!(good_boots(&place).len(), 1, "{hardware:?}");
        fs::remove_file(place.path(STICK)).unwrap();
    }
}

#[test]
#[ignore = "slow: 2 boots on four CPUs"]
fn tweaks_are_recorded_and_can_be_turned_off() {
    let place = Place::new();
    place.write("update.bin", [1, 0, 0, 0].repeat(512));
    let plain = "plain:bootbench.smt=keep bootbench.irqs=keep bootbench.watchdog=off 'x=\"a $b;\"";
    disk(&place, STICK, &["--variant", plain])
        .expect(2)
        .saying("GRUB would change");
    let plain = plain.replace('\'', "");
    let options = [
        "--boots",
        "1",
        "--copies",
        "1",
        "--no-smt",
        "--microcode",
        "update.bin",
    ];
    disk(
        &place,
        STICK,
        &[&options[..], &["--variant", "quiet:", &plain]].concat(),
    )
    .expect(0);
    let board = "-M q35 -global ICH9-LPC.noreboot=off -smp 4,cores=2,threads=2";
    run_to_power_off(&place, &[board, VIRTIO]);

    for boot in good_boots(&place) {
        let is_plain = boot.variant().unwrap() == "plain";
        let expected = match is_plain {
            true => ["kept", "4", "kept", "off"],
            false => ["off", "2", "moved", "iTCO_wdt"],
        };
        let state = boot.state();
        assert_eq!(
            ["tweak.smt", "cpus.online", "tweak.irqs", "tweak.watchdog"].map(|key| &state[key]),
            expected
        );
        assert_eq!(
            params::words(&state["cmdline"]).contains(&"x=a $b;".into()),
            is_plain
        );
    }
}

#[test]
#[ignore = "slow: boots a stick some twenty times"]
fn a_stick_bills_hardening_and_names_what_its_kernel_lacks() {
    let place = Place::new();
    let options = ["--of", "hardening", "--inside", "service", "--boots", "1"];
    disk(&place, STICK, &options)
        .expect(0)
        .saying("--attribute");
    run_to_power_off(&place, &[USB]);
    let bill = place
        .bootbench(&["compare", "--attribute", STICK])
        .expect(0);
    assert!(!bill.stderr.contains("WARNING"), "{}", bill.stderr);
    for (switch, effect) in [
        ("init_on_free", "took effect"),
        ("apparmor", "took effect"),
        ("cgroup.memory", "took effect"),
        ("kfence", "lacking"),
        ("schedstats", "changed nothing"),
    ] {
        let mut lines = bill
            .stdout
            .lines()
            .filter(|line| line.starts_with(&format!("no-{switch} ")));
        assert!(lines.any(|line| line.contains(effect)), "{}", bill.stdout);
    }
}
