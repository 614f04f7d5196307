//! What `disk`, `format` and the script make and refuse. Nothing here boots.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use bootbench_image::Kernel;

use crate::rig::*;
use crate::support::{BOOTBENCH, Place, Ran, kernel, repository};

#[test]
fn an_image_is_sparse_and_its_plan_is_pending() {
    let place = Place::new();
    disk(&place, STICK, &["--scratch", "ext4:4G"]).expect(0);
    let file = fs::metadata(place.path(STICK)).unwrap();
    assert!(file.len() > 4 << 30 && file.blocks() * 512 < 40 << 20);
    assert!(contents(&place).problems[0].contains("0 of its 5 boots"));
}

#[test]
fn an_attribution_stick_tries_every_switch() {
    let place = Place::new();
    disk(&place, STICK, &["--attribute", "--boots", "1"])
        .expect(0)
        .saying("compare --attribute");
    assert!(contents(&place).problems[0].contains("0 of its 16 boots"));
}

#[test]
fn refusals_name_the_cause_and_leave_the_old_image() {
    let place = Place::new();
    place.write(STICK, "old");
    place.write("bare", Kernel::open(kernel().as_ref()).unwrap().image());
    let long = format!("long:{}", "x".repeat(1900));
    let cases = [
        (
            ["--kernel", "bare=bare"],
            "bare could not reach the disk over usb: it lacks xhci_pci, usb_storage, sd_mod",
        ),
        (["--kernel", STICK], "not a kernel"),
        (["--microcode", STICK], "holds no microcode"),
        (["--variant", &long], "too long"),
        (
            ["--variant", "hot:bootbench.turbo=of"],
            "`of` is not one of on, off and keep",
        ),
        (["--out", "."], "is not a file"),
    ];
    for (options, cause) in cases {
        disk(&place, STICK, &options).expect(2).saying(cause);
    }
    assert_eq!(place.read(STICK), "old");
    assert_eq!(fs::read_dir(place.path(".")).unwrap().count(), 2);
}

#[test]
fn format_takes_only_what_is_empty() {
    let place = Place::new();
    let mut used = vec![0; 3 << 20];
    place.write("empty", &used);
    place.write("tiny", [0; 4096]);
    used[(3 << 20) - 1] = 1;
    place.write("used", used);
    place.bootbench(&["format", "empty"]).expect(0);
    let files = Untouched::watch(&place, &["empty", "used", "tiny"]);
    let cases = [
        ("empty", "results partition already"),
        ("used", "holds data"),
        ("tiny", "too small"),
        (".", "neither"),
    ];
    for (name, cause) in cases {
        place.bootbench(&["format", name]).expect(2).saying(cause);
    }
    files.check();
}

/// A loop device over the file `medium` in a place.
struct Loop<'a>(&'a Place, String);

impl Drop for Loop<'_> {
    fn drop(&mut self) {
        for (program, arguments) in [
            ("umount", ["-q", "mounted"]),
            ("losetup", ["--detach", &self.1]),
        ] {
            let _perhaps_not_needed = self.0.command(program).args(arguments).output();
        }
    }
}

#[test]
#[ignore = "slow: needs root and a loop device"]
fn the_script_asks_writes_and_verifies_and_spares_a_disk_in_use() {
    let place = Place::new();
    let run = |program: &str, arguments: &[&str]| {
        Ran::from(place.command(program).args(arguments).output().unwrap()).expect(0)
    };
    place.write("medium", vec![0; 64 << 20]);
    let device = Loop(
        &place,
        run("losetup", &["--find", "--show", "medium"])
            .stdout
            .trim()
            .into(),
    );
    let device = device.1.as_str();
    let script = |answer: &str| {
        let mut command = place.command(repository().join("scripts/bare-metal.sh"));
        command.env("BOOTBENCH", BOOTBENCH).stdin(Stdio::piped());
        let child = command
            .args(["--device", device, "--boots", "1"])
            .args(BRIEFLY)
            .spawn()
            .unwrap();
        let _refused_before_asking = child.stdin.as_ref().unwrap().write_all(answer.as_bytes());
        Ran::from(child.wait_with_output().unwrap())
    };

    run("mke2fs", &["-q", "-t", "ext4", device]);
    let medium = Untouched::watch(&place, &["medium"]);
    fs::create_dir(place.path("mounted")).unwrap();
    run("mount", &["-r", device, "mounted"]);
    script("yes\n").expect(2).saying("is mounted");
    place
        .bootbench(&["format", device])
        .expect(2)
        .saying("mounted or in use");
    run("umount", &["mounted"]);
    let holder = fs::File::open(device).unwrap();
    script("yes\n").expect(2).saying("is in use");
    drop(holder);
    script("no\n")
        .expect(2)
        .saying("64M")
        .saying("nothing was written");
    medium.check();

    script("yes\n")
        .expect(0)
        .saying("verified")
        .saying("first in the boot order");
    let image = fs::read(place.path(STICK)).unwrap();
    assert!(fs::read(place.path("medium")).unwrap().starts_with(&image));
    place
        .bootbench(&["collect", device])
        .saying("0 of its 2 boots");
}
