//! Kernels old, new, real-time and minimal.
#![cfg(test)]

mod support;

use std::time::Duration;

use bootbench_image::{Arch, GuestProgram, Initramfs};
use bootbench_record::orders::Orders;
use support::{GUEST, Place, Ran, fetch_kernel, quick_kernel, repository};

/// Runs every test briefly, and returns those that were skipped. Exit code 0 means that none failed.
fn skipped_in_whole_suite(kernel: &str) -> Vec<String> {
    let place = Place::new();
    let options = [
        "--accel=tcg",
        "--timeout=300s",
        "--time=20ms",
        "--tests=all,will-it-scale.*,memory.*",
        "--boots=1",
        "--out=out",
    ];
    let run = [&["run", "--kernel", kernel], &options[..]].concat();
    place.bootbench(&run).expect(0);
    let collected = place.bootbench(&["collect", "out", "--format", "csv"]);
    let rows = collected.expect(0).rows();
    assert!(rows.len() > 100, "{} rows", rows.len());
    let skipped = rows.iter().filter(|row| row["status"] == "skipped");
    skipped.map(|row| row["test"].clone()).collect()
}

fn assert_runs_the_suite(kernel: &str) {
    let skipped = skipped_in_whole_suite(kernel);
    let essential = |test: &String| test.starts_with("unixbench.") || test.starts_with("aim9.");
    assert!(!skipped.iter().any(essential), "{skipped:?}");
}

/// The status of each test, on Linux 6.1 with all that is newer than 2.6.32 refused.
fn simulated(tests: &str) -> Vec<String> {
    let place = Place::new();
    let mut rustc = place.command("rustc");
    rustc.args([
        "--edition=2024",
        "-Ctarget-feature=+crt-static",
        "-Cstrip=symbols",
    ]);
    rustc.arg(repository().join("tests/fixtures/linux_2_6_32.rs"));
    Ran::from(rustc.output().unwrap()).expect(0);

    let guest = GuestProgram::open(GUEST.as_ref(), Arch::host().unwrap()).unwrap();
    let mut initramfs = Initramfs::new(&guest, Orders::default());
    let wrapper = std::fs::read(place.path("linux_2_6_32")).unwrap();
    initramfs.add_file("filtered", 0o755, wrapper);
    place.write("initramfs", initramfs.to_plain_bytes().unwrap());

    let cmdline = &format!(
        "console=ttyS0 quiet panic=-1 nopti rdinit=/filtered bootbench.tests={tests} bootbench.time=20ms"
    );
    let kernel = quick_kernel();
    let boot = [
        "-no-reboot",
        "-kernel",
        &kernel,
        "-initrd",
        "initramfs",
        "-append",
        cmdline,
    ];
    let log = place.qemu(&boot, Duration::from_secs(900));
    assert!(log.contains("getrandom: Function not implemented"), "{log}");
    assert!(log.contains("AT_EMPTY_PATH: Invalid argument"), "{log}");
    assert!(log.contains("Power down"), "{log}");

    let collected = place.bootbench(&["collect", "serial.log", "--format", "csv"]);
    let rows = collected.expect(0).rows();
    rows.iter().map(|row| row["status"].clone()).collect()
}

#[test]
fn unixbench_needs_no_call_or_flag_newer_than_2_6_32() {
    assert_eq!(
        simulated("unixbench.*"),
        ["ok"; 13],
        "twelve and their index"
    );
}

#[test]
#[ignore = "slow: runs every test"]
fn no_test_fails_for_a_call_or_flag_newer_than_2_6_32() {
    let statuses = simulated("all");
    assert!(statuses.iter().filter(|status| *status == "ok").count() > 130);
}

#[test]
#[ignore = "slow: runs every test; needs a CentOS 6 kernel's path in BOOTBENCH_OLD_KERNEL"]
fn a_real_2_6_32_runs_the_suite() {
    let kernel = std::env::var("BOOTBENCH_OLD_KERNEL").expect("set BOOTBENCH_OLD_KERNEL");
    assert_runs_the_suite(&kernel);
}

#[test]
#[ignore = "slow: downloads a kernel and runs every test"]
fn linux_5_10_runs_the_suite() {
    assert_runs_the_suite(&fetch_kernel(&["--suite", "bullseye", "--deb"]));
}

#[test]
#[ignore = "slow: downloads a kernel and runs every test"]
fn debians_newest_kernel_runs_the_suite() {
    assert_runs_the_suite(&fetch_kernel(&["--suite", "sid", "--deb"]));
}

#[test]
#[ignore = "slow: builds a kernel; needs flex, bison, bc and libelf-dev"]
fn tinyconfig_with_the_fragment_runs_the_suite() {
    let place = Place::new();
    support::build_tiny_kernel(&place, "");
    assert_runs_the_suite(place.path("linux-source-6.1").to_str().unwrap());
    let inside = "run --kernel linux-source-6.1 --inside service --tests kernel.getppid --accel icount --out inside";
    let listing = support::bootbench(&place, inside).expect(0).stdout;
    assert!(listing.contains("CONFIG_CGROUPS=y"), "{listing}");
}

#[test]
#[ignore = "slow: downloads a kernel and boots four times"]
fn preempt_rt_is_compared_at_one_and_two_copies() {
    let place = Place::new();
    let ordinary = format!("ordinary={}", fetch_kernel(&[]));
    let real_time = format!("rt={}", fetch_kernel(&["--flavour", "rt"]));
    let options = "--expect rt:preempt=rt --accel tcg --smp 2 --copies 1,2 --boots 2 --time 50ms --timeout 300s \
        --tests kernel.getppid,cyclictest.* --format csv --out out";
    let mut run = vec!["run", "--kernel", &ordinary, "--kernel", &real_time];
    run.extend(options.split_whitespace());
    let rows = place.bootbench(&run).expect(0).rows();
    let copies = |test: &str| -> Vec<_> {
        let of_test = rows.iter().filter(|row| row["test"] == test);
        of_test.map(|row| row["copies"].as_str()).collect()
    };
    assert_eq!(copies("kernel.getppid"), ["1", "2"]);
    // The wake-up tests run once, on every CPU.
    assert_eq!(copies("cyclictest.max"), ["1"]);
    assert_eq!(copies("cyclictest.loaded_max"), ["1"]);
}
