//! Each way that a run goes wrong ends with its exit code, its cause, and no QEMU left running.

mod support;

use rustix::process::Signal;
use support::{LONG, Place, Ran, signal, wait_until};

#[track_caller]
fn assert_ends(options: &[&str], code: i32, cause: &str) -> Place {
    let place = Place::new();
    place.run(options).expect(code).saying(cause);
    assert_eq!(place.processes(), []);
    place
}

#[test]
fn bad_arguments_are_refused_before_any_boot() {
    let overlong = format!("long:{}", "x=y ".repeat(600));
    let cases: [(&[&str], &str); 12] = [
        (&["--kernel", file!()], file!()),
        (&["--kernel", support::BOOTBENCH], "kernel"),
        (&["--variant", &overlong], "too long"),
        (&["--tests", "unixbnech.*"], "unixbnech"),
        (&["--variant", "a:", "--expect", "a:ptl=on"], "no key"),
        (&["--variant", "a:", "b:", "--baseline", "c"], "no variant"),
        (&["--accel", "icount", "--smp", "2"], "one CPU"),
        (
            &["--accel", "icount", "--tests", "cyclictest.*,*.cross_*"],
            "can count none",
        ),
        (&["--option", "kernel.getppid:--fast"], "take no options"),
        (&["--option", "fast"], "GLOB:WORDS"),
        (&["--out", "/proc/none/out"], "cannot write"),
        (&["--cpu", "Nehalam"], "CPU model"),
    ];
    for (options, cause) in cases {
        assert!(
            !assert_ends(options, 2, cause)
                .path("out/plan.toml")
                .exists()
        );
    }
}

#[test]
fn a_kernel_panic_costs_one_boot() {
    let place = assert_ends(
        &["--variant", "bad:rdinit=/none panic=0"],
        3,
        "kernel panic",
    );
    assert_eq!(place.logs().len(), 1);
}

#[test]
fn a_hung_guest_times_out() {
    assert_ends(
        &[
            "--variant",
            "hangs:rdinit=/none root=/dev/none rootwait",
            "--timeout",
            "5s",
        ],
        3,
        "hung",
    );
}

#[test]
fn too_little_memory_is_named() {
    assert_ends(&["--memory", "32M"], 3, "--memory");
}

#[test]
fn a_kernel_without_a_serial_port_is_suspected_of_it() {
    assert_ends(&["--variant", "mute:8250.nr_uarts=0"], 3, "serial driver");
}

#[test]
fn an_unmet_expectation_says_what_was_found() {
    let place = assert_ends(
        &["--variant", "on:nopti", "--expect", "on:pti=on"],
        5,
        "pti=off",
    );
    assert_eq!(place.logs().len(), 1);
    // The CSV outlives its folder as a baseline, and must not pass for a clean run.
    let read = place.bootbench(&["collect", "out/results.csv"]);
    read.expect(5).saying("pti=off");
}

#[test]
fn a_misspelt_boot_parameter_measures_nothing() {
    assert_ends(
        &["--variant", "typo:bootbench.time=fast"],
        3,
        "bootbench.time",
    );
}

#[test]
fn a_missing_qemu_names_its_package() {
    let place = Place::new();
    Ran::from(
        place
            .run_command(&[])
            .env("BOOTBENCH_QEMU", "/none")
            .output()
            .unwrap(),
    )
    .expect(7)
    .saying("qemu-system-x86");
}

#[test]
fn a_killed_qemu_is_the_hosts_failure() {
    for how in [Signal::KILL, Signal::TERM] {
        let place = Place::new();
        let run = place.start(&["--time", "1m"]);
        signal(place.running_qemu(), how);
        run.finish().expect(7).saying("killed");
        assert_eq!(place.logs().len(), 0);
    }
}

#[test]
fn the_last_words_of_a_qemu_that_crashes_are_shown() {
    let place = Place::new();
    let crashing =
        "#!/bin/sh\n[ $1 != --version ] || exit\necho 'assertion failed: lock' >&2\nkill -ABRT $$";
    let ran = place.run_with_qemu(crashing, &[]).expect(7);
    ran.saying("signal 6 (assertion failed: lock)");
}

#[test]
#[ignore = "slow: boots until a variant is given up"]
fn a_variant_that_is_given_up_keeps_no_paused_guest() {
    let place = Place::new();
    // By this seed `bad` ends the first block and begins the second, so both its guests start at once.
    let variants = [
        "--variant",
        "a:",
        "b:",
        "bad:nopti",
        "--expect",
        "bad:pti=on",
    ];
    let run = place.start(
        &[
            &variants[..],
            &["--boots", "2", "--seed", "13", "--turns", "off"],
        ]
        .concat(),
    );
    let third = place.path("out/logs/0003-bad.log");
    let fifth = ["a", "b"].map(|name| place.path(&format!("out/logs/0005-{name}.partial")));
    wait_until("the fifth boot begins", LONG, || {
        fifth.iter().any(|log| log.exists())
    });
    place.running_qemu();
    let guests = place.guests();
    assert!(!guests.is_empty());
    for guest in guests {
        let arguments = std::fs::read_to_string(format!("/proc/{guest}/cmdline"));
        assert!(!arguments.unwrap_or_default().contains("variant=bad"));
    }
    run.finish().expect(5).saying("`bad` is not booted again");
    assert!(third.exists() && place.logs().len() == 5);
    assert!(place.read("out/plan.toml").contains("seed = 13"));
}

#[test]
fn an_interrupted_run_loses_one_boot_and_resumes() {
    let (place, options) = (Place::new(), ["--boots", "2"]);
    let run = place.start(&options);
    wait_until("a boot has ended", LONG, || place.logs().len() == 1);
    place.running_qemu();
    signal(run.0.id(), Signal::INT);
    run.finish().expect(130).saying("resumes");
    assert_eq!(place.processes(), []);
    let first = std::fs::read(&place.logs()[0]).unwrap();

    let run = place.start(&options);
    place.running_qemu();
    place.run(&options).expect(2).saying("another bootbench");
    signal(run.0.id(), Signal::KILL);
    wait_until("QEMU dies with its parent", LONG, || {
        place.processes().is_empty()
    });

    place.run(&options).expect(0).saying("boot 1/1");
    assert_eq!(std::fs::read(&place.logs()[0]).unwrap(), first);
    assert_eq!(place.logs().len(), 2);
}
