//! `--here`, inside a guest.

use crate::rig::*;
use crate::support::{BOOTBENCH, GUEST, Place, wait_until};

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn a_run_goes_on_by_itself_gives_a_variant_up_and_leaves_its_report() {
    let place = Place::new();
    let guest = Guest::start(&place, "bios");
    guest.upload(&[BOOTBENCH, GUEST]);
    let run = "./bootbench run --here --tests kernel.getppid --boots 2 \
        --variant off:nopti on:pti=on panics:rdinit=/none --yes --out";
    let fleeting = guest.try_shell(&format!("{run} /tmp/out"));
    fleeting.expect(2).saying("will not outlast a reboot");

    guest
        .try_shell(&format!("{run} \"it's here\""))
        .saying("12 reboots");
    let log = || guest.try_shell("cat it*/here.log").stdout;
    wait_until("the run ends", 2 * PATIENCE, || {
        guest.console().matches("bootbench: all sent").count() == 4 && log().contains("exit code")
    });
    let log = log();
    assert!(
        log.ends_with("exit code 3\n") && log.contains("on against off"),
        "{log}"
    );
    assert_eq!(
        guest.shell("ls it*/logs | wc -l; ls it*/report.html"),
        "5\nit's here/report.html\n"
    );
    guest.assert_unchanged();
}
