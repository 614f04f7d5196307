//! Each kind of machine does the main job, and comes back unchanged from what can go wrong.

use std::fs;

use crate::rig::*;
use crate::support::{Place, fetch_kernel};

const MEASURING: &str = "[1/1] kernel.getppid";

fn journey(place: &Place, guest: &mut Guest, loader: &str) {
    let pti =
        "--variant off:'nopti kpti=0' --variant on:'pti=on kpti=1' --expect off:pti=off on:pti=on";
    let main = format!("{pti} --tests kernel.getppid --time 5s --boots 1 --out pti");
    let dry = guest
        .bootbench("run", &format!("{main} --dry-run"))
        .expect(0);
    assert!(dry.stdout.contains(loader) && dry.stdout.contains("4 reboots"));
    guest.bootbench("run", &main).expect(2).saying("add --yes");
    assert!(!place.path("pti").exists());
    guest.assert_unchanged();

    // The host is killed in the first boot, which is not made again.
    let killed = guest.begin(&format!("{main} --yes"));
    guest.await_console(MEASURING, 1);
    drop(killed);
    let resumed = guest.bootbench("run", &format!("{main} --yes --format csv"));
    let rows = resumed.expect(0).saying("waiting for").rows();
    assert!(rows[0]["ratio"].parse::<f64>().unwrap() > 1.5);
    assert_eq!(guest.console().matches(MEASURING).count(), 2);
    guest.assert_unchanged();

    let faults = "--variant cut:bootbench.time=10m --variant panics:'rdinit=/none panic=0'";
    let run = guest.begin(&format!("{faults} {BRIEFLY} --out faults --yes"));
    guest.await_console(MEASURING, 3);
    guest.cut_power();
    guest.power_on();
    let ran = run.finish().expect(3);
    ran.saying("(cut) failed: it ended early")
        .saying("(panics) failed: it left no record");
    assert!(guest.console().contains("Unable to mount root fs"));
    guest.assert_unchanged();

    guest.cut_power();
    guest.bootbench("run", &main).expect(0);
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn grub_under_bios() {
    let place = Place::new();
    let mut guest = Guest::start(&place, "bios");
    guest.shell("printf '# mine, with no line end' >/boot/grub/custom.cfg");
    guest.remember();
    journey(&place, &mut guest, "BIOS, GRUB");
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn grub_under_secure_boot() {
    let place = Place::new();
    let mut guest = Guest::start(&place, "secure-boot");
    journey(&place, &mut guest, "UEFI with Secure Boot, GRUB");
    let state = place.bootbench(&["collect", "pti", "--format", "json"]);
    assert!(state.stdout.contains(r#""lockdown": "integrity""#));
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn systemd_boot() {
    let place = Place::new();
    let mut guest = Guest::start(&place, "systemd-boot");
    journey(&place, &mut guest, "UEFI, systemd-boot");
}

#[test]
#[ignore = "slow: installs Debian under emulation, and reboots it"]
fn grub_on_arm64() {
    let place = Place::new();
    let mut guest = Guest::start(&place, "arm64");
    journey(&place, &mut guest, "UEFI, GRUB");
}

#[test]
#[ignore = "slow: installs Debian, and reboots it"]
fn secure_boot_takes_a_signed_kernel_and_no_other() {
    let place = Place::new();
    let guest = Guest::start(&place, "secure-boot");
    let signed = fetch_kernel(&["--series", "6.12", "--flavour", "cloud"]);
    let mut image = fs::read(&signed).unwrap();
    let unsigned = image.clone();
    // A copy among the same modules, whose signature no longer fits.
    let middle = image.len() / 2;
    image[middle] ^= 1;
    fs::create_dir(place.path("boot")).unwrap();
    let root = signed.split("/boot/").next().unwrap();
    std::os::unix::fs::symlink(format!("{root}/usr"), place.path("usr")).unwrap();
    std::os::unix::fs::symlink(format!("{root}/lib"), place.path("lib")).unwrap();
    place.write("boot/forged", image);
    place.write("boot/unsigned", without_signature(unsigned));

    let refused = guest.bootbench("run", "--kernel boot/unsigned --out none --yes");
    refused
        .expect(2)
        .saying("is not signed, and Secure Boot is on");
    let kernels = format!("--kernel forged=boot/forged --kernel signed={signed}");
    let ran = guest.bootbench("run", &format!("{kernels} {BRIEFLY} --out out --yes"));
    ran.expect(3)
        .saying("(forged) failed: GRUB would not load the kernel")
        .saying("(signed) took");
    guest.assert_unchanged();
}

/// Empties the certificate table of a PE32+ file.
fn without_signature(mut image: Vec<u8>) -> Vec<u8> {
    let header = usize::from(u16::from_le_bytes([image[0x3c], image[0x3d]]));
    image[header + 24 + 144..][..8].fill(0);
    image
}
