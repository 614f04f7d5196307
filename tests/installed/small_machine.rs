//! A whole `run --ssh` that is quick enough for every test run. GRUB, the disk, the reboots and the
//! machine's shell are real. There is no systemd, and scripts stand in for `ssh` and `sshd`.

use std::fs;
use std::process::Command;

use crate::rig::{BOOT_ENDED, rebooting};
use crate::support::{
    BOOTBENCH, LONG, Place, Ran, free_port, path_from, quick_kernel, repository, wait_until,
};

const FINGERPRINT: &str =
    "find /boot /var/lib -printf '%p %y %m ' -type f -exec cksum {} ';' | sort";

#[test]
fn it_measures_its_own_kernel_and_comes_back_unchanged() {
    let (place, port) = (Place::new(), free_port().to_string());
    let fixture = repository().join("tests/fixtures/small-machine");
    let ran = |command: &mut Command| {
        Ran::from(
            command
                .env("PATH", path_from(&place.path("")))
                .output()
                .unwrap(),
        )
    };
    ran(place.command(fixture.join("make.sh")).arg(quick_kernel())).expect(0);
    fs::copy(fixture.join("ssh.sh"), place.path("ssh")).unwrap();
    let machine = "qemu-system-x86_64 -cpu qemu64 -m 256M \
        -drive if=none,id=disk,format=raw,file=disk.raw -device nvme,drive=disk,serial=1";
    let _power = rebooting(&place, "small", machine, &port);
    let fingerprint = || ran(place.command("ssh").args([&port, FINGERPRINT]));
    wait_until("the machine is up", LONG, || fingerprint().code == Some(0));
    let before = fingerprint().expect(0).stdout;
    assert!(before.contains("/boot/grub/grub.cfg f 644"), "{before}");

    let options = "--variant off:nopti on:pti=on --expect off:pti=off on:pti=on \
        --tests kernel.getppid --time 20ms --boots 1 --timeout 200s --out out --yes --format csv";
    let mut run = place.command(BOOTBENCH);
    let rows = ran(run.args(["run", "--ssh", &port]).args(options.split(' ')))
        .expect(0)
        .rows();
    assert!(rows[0]["ratio"].parse::<f64>().unwrap() > 1.5, "{rows:?}");
    assert_eq!(place.read("small.log").matches(BOOT_ENDED).count(), 2);
    assert_eq!(fingerprint().expect(0).stdout, before);
}
