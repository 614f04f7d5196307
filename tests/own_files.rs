//! No command deletes or replaces what bootbench did not write.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;

use std::fs;

use rustix::process::Signal;
use support::{BOOTBENCH, LONG, Place, Ran, Started, quick_kernel, signal, wait_until};

const MINE: &str = "the user's own\n";

fn holding(names: &[&str]) -> Place {
    let place = Place::new();
    for name in names {
        fs::create_dir_all(place.path(name).parent().unwrap()).unwrap();
        place.write(name, MINE);
    }
    place
}

#[track_caller]
fn assert_kept(place: &Place, names: &[&str]) {
    for name in names {
        assert_eq!(place.read(name), MINE, "{name}");
    }
}

#[test]
fn a_run_is_refused_before_it_boots_where_it_would_replace_a_file() {
    for name in ["results.csv", "report.html", "bootbench-init", "plan.toml"] {
        let path = format!("out/{name}");
        let place = holding(&[&path]);
        place.run(&[]).expect(2).saying(&path);
        assert_kept(&place, &[&path]);
        assert_eq!(fs::read_dir(place.path("out")).unwrap().count(), 1);
    }
}

#[test]
fn a_run_leaves_other_files_alone_and_rewrites_only_its_own_reports() {
    let others = [
        "out/.work/notes",
        "out/bootbench-work-mine/notes",
        "out/plan.partial",
        "out/results.partial",
        "out/logs/notes.txt",
    ];
    let (place, once) = (holding(&others), ["--boots", "1"]);
    place.run(&once).expect(0);
    place.run(&once).expect(0).saying("wrote out/report.html");
    assert_kept(&place, &others);

    // Another run's results are in bootbench's form, and still not to be replaced.
    fs::create_dir(place.path("next")).unwrap();
    place.write("next/results.csv", place.read("out/results.csv"));
    let next = place.run(&["--out", "next", "--against", "next/results.csv"]);
    next.expect(2)
        .saying("next/results.csv is not from this run");

    place.write("out/report.html", MINE);
    place.run(&once).expect(2).saying("out/report.html");
    assert_kept(&place, &["out/report.html"]);
}

#[test]
fn host_clears_what_a_killed_call_left_and_nothing_else() {
    let others = ["a/.work/notes", "tmp/bootbench-work-mine/notes"];
    let place = holding(&others);
    let host = |out: &str, time: &str| {
        let mut command = place.command(BOOTBENCH);
        command.args(["host", "--tests", "kernel.getppid", "--copies", "1"]);
        command.args(["--out", out, "--time", time]);
        Started(command.env("TMPDIR", place.path("tmp")).spawn().unwrap())
    };
    let in_use = || place.work_folders("tmp").len() - 1;
    let long = host("a", "1h");
    let spoken = || fs::metadata(place.path("a/logs/0001-host.partial")).map_or(0, |log| log.len());
    wait_until("the worker speaks", LONG, || spoken() > 0);
    host("b", "1ms").finish().expect(0);
    assert_eq!(in_use(), 1);

    signal(long.0.id(), Signal::KILL);
    long.finish();
    wait_until("its tests end", LONG, || place.processes().is_empty());
    assert_eq!(in_use(), 1);
    host("a", "1ms").finish().expect(0);
    assert_eq!((in_use(), place.work_folders("a").len()), (0, 0));
    assert_kept(&place, &others);
}

#[test]
fn netboot_replaces_its_own_files_only() {
    let (place, kernel) = (Place::new(), quick_kernel());
    let netboot = |kernels: &[&str]| -> Ran {
        place.bootbench(&[&["netboot", "--out", "tftp", "--kernel"], kernels].concat())
    };
    netboot(&[&kernel]).expect(0);
    let others = ["tftp/pxelinux.0", "tftp/vmlinuz-2", "tftp/rescue.ipxe"];
    others.iter().for_each(|name| drop(place.write(name, MINE)));
    netboot(&[&kernel]).expect(0);
    netboot(&[&kernel, &kernel]).expect(2).saying("vmlinuz-2");
    place.write("tftp/pxelinux.cfg/default", MINE);
    netboot(&[&kernel]).expect(2).saying("pxelinux.cfg/default");
    assert_kept(&place, &others);
    assert!(place.path("tftp/vmlinuz-1").exists());
}

#[test]
fn manual_replaces_its_own_pages_only() {
    let (place, manual) = (Place::new(), ["manual", "--out", "man"]);
    place.bootbench(&manual).expect(0);
    place.bootbench(&manual).expect(0);
    place.write("man/bootbench-run.1", MINE);
    place.bootbench(&manual).expect(2).saying("bootbench-run.1");
    assert_kept(&place, &["man/bootbench-run.1"]);
}
