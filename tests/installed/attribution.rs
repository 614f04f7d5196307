//! `attribute`, which makes two runs on a machine: the probe, and then the main one.

use crate::rig::*;
use crate::support::{BOOTBENCH, GUEST, Place, Started, quick_kernel, wait_until};

/// Leaves the guest's CPU one mitigation, and so the main run three variants.
const ONE_MITIGATION: &str = "--variant common:nospectre_v1";
const BOOTS_WITH_THE_PROBE: usize = 4;

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn over_ssh_it_resumes_with_a_kernel_file() {
    let place = Place::new();
    let guest = Guest::start(&place, "bios");
    let common = format!(
        "--kernel {} {ONE_MITIGATION} --out out --yes",
        quick_kernel()
    );
    let misspelt = guest.bootbench("attribute", &format!("{common} --tests kernel.getpiid"));
    misspelt.expect(2).saying("kernel.getpiid");
    assert_eq!(guest.boots_made(), 0);

    // The host is killed in the probe, and again in the main run's first boot.
    let options = format!("{common} {BRIEFLY}");
    for boots in [1, 2] {
        let _killed = Started(guest.command("attribute", &options).spawn().unwrap());
        guest.await_console(BOOT_ENDED, boots);
    }
    let resumed = guest.bootbench("attribute", &options).expect(0);
    assert!(resumed.stdout.contains("spectre_v2"), "{}", resumed.stdout);
    assert_eq!(guest.boots_made(), BOOTS_WITH_THE_PROBE);
    guest.assert_unchanged();
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn here_it_goes_on_from_the_probe_to_its_report() {
    let place = Place::new();
    let guest = Guest::start(&place, "bios");
    guest.upload(&[BOOTBENCH, GUEST]);
    let command =
        format!("./bootbench attribute --here {ONE_MITIGATION} {BRIEFLY} --out out --yes");
    guest.try_shell(&command).saying("Up to 34 reboots in all");
    let log = || guest.try_shell("cat out/here.log").stdout;
    wait_until("the run ends", 2 * PATIENCE, || {
        guest.boots_made() == BOOTS_WITH_THE_PROBE && log().contains("exit code")
    });
    let log = log();
    assert!(log.ends_with("exit code 0\n"), "{log}");
    assert!(
        log.contains("variants: default, no-spectre_v2, all-off"),
        "{log}"
    );
    guest.shell("test -s out/report.html");
    guest.assert_unchanged();
}

#[test]
#[ignore = "slow: installs Debian, and reboots it some twenty times"]
fn over_ssh_it_bills_the_hardening_of_the_machines_own_kernel() {
    let place = Place::new();
    let guest = Guest::start(&place, "bios");
    let options = format!("--of hardening --inside service {BRIEFLY} --out out --yes");
    let bill = guest.bootbench("attribute", &options).expect(0).stdout;
    for switch in [
        "init_on_free",
        "hardened_usercopy",
        "apparmor",
        "cgroup.memory",
    ] {
        let mut lines = bill
            .lines()
            .filter(|line| line.starts_with(&format!("no-{switch} ")));
        assert!(lines.any(|line| line.contains("took effect")), "{bill}");
    }
    guest.assert_unchanged();
}
