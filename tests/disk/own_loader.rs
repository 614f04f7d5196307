//! The plain initramfs with a results partition, started as any boot loader would.

use std::fs;
use std::process::Command;

use crate::rig::*;
use crate::support::{Place, kernel};

const RESULTS: &str = "bootbench.results=PARTUUID=0BADCAFE-01";

/// A disk with an MBR and one partition, and an initramfs. The first sector lies in a mebibyte.
fn prepare(formatted: bool) -> Place {
    let place = Place::new();
    place.write("partition", vec![0; 1 << 20]);
    if formatted {
        place.bootbench(&["format", "partition"]).expect(0);
    }
    let mut disk = vec![0; 1 << 20];
    disk[440..444].copy_from_slice(&0x0bad_cafe_u32.to_le_bytes());
    // A Linux partition of 2048 sectors, from sector 2048 on.
    (disk[450], disk[455], disk[459], disk[510], disk[511]) = (0x83, 8, 8, 0x55, 0xaa);
    disk.extend(fs::read(place.path("partition")).unwrap());
    place.write(STICK, disk);
    let options = ["initramfs", "--kernel", &kernel(), "--out", "initramfs"];
    place
        .bootbench(&[&options[..], &BRIEFLY].concat())
        .expect(0);
    place
}

fn boot(place: &Place, hardware: &str, cmdline: &str) -> Command {
    let mut command = machine(
        place,
        &[
            "-device virtio-blk-pci,drive=stick -initrd initramfs",
            hardware,
        ],
    );
    command.args([
        "-kernel",
        &kernel(),
        "-append",
        &format!("quiet {RESULTS} {cmdline}"),
    ]);
    command
}

#[test]
fn with_no_usable_console_the_results_reach_the_disk() {
    let place = prepare(true);
    Pc::power_on(&mut boot(
        &place,
        "-vga none",
        "console=ttyS3 bootbench.variant=blind",
    ))
    .await_power_off();
    assert_eq!(good_boots(&place)[0].variant().unwrap(), "blind");
}

#[test]
#[ignore = "slow: 2 boots"]
fn the_screen_shows_progress_and_the_summary_with_or_without_a_serial_port() {
    let place = prepare(true);
    for port in [
        "",
        "-chardev file,id=log,path=serial.log -device isa-serial,chardev=log",
    ] {
        let mut pc = Pc::power_on(&mut boot(
            &place,
            port,
            "console=ttyS0 console=tty0 bootbench.end=halt",
        ));
        let screen = pc.await_screen(&place, "System halted");
        assert!(screen.contains("[1/1] kernel.getppid") && screen.contains("= kernel.getppid"));
        assert!(!screen.contains("@bb"));
        fs::remove_file(place.path("screen")).unwrap();
    }
    assert!(place.read("serial.log").contains("= kernel.getppid"));
    // The log's boot is on the partition too, and counts once.
    let both = place.bootbench(&["collect", STICK, "serial.log", "--format", "csv"]);
    assert_eq!(both.expect(0).rows().len(), 2);
}

#[test]
#[ignore = "slow: a boot"]
fn a_partition_without_the_header_is_left_alone() {
    let place = prepare(false);
    let disk = Untouched::watch(&place, &[STICK]);
    let port = "-chardev file,id=log,path=serial.log -device isa-serial,chardev=log";
    Pc::power_on(&mut boot(&place, port, "console=ttyS0")).await_power_off();
    disk.check();
    let report = place
        .bootbench(&["collect", "serial.log"])
        .saying("not a results partition");
    assert!(report.stdout.contains("kernel.getppid"));
}
