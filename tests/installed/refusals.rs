//! What needs no machine. A script stands in for `ssh`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{BOOTBENCH, Place, Ran, path_from};

fn with_ssh(place: &Place, script: &str, arguments: &[&str]) -> Ran {
    let ssh = place.write("ssh", format!("#!/bin/sh\n{script}"));
    fs::set_permissions(ssh, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = place.command(BOOTBENCH);
    command.env("PATH", path_from(&place.path("")));
    command.args(arguments).output().unwrap().into()
}

#[test]
fn a_machine_that_cannot_be_reached_is_named_with_the_cause() {
    let place = Place::new();
    let script = "printf '%s\\n' \"$@\" >words; echo 'sudo: a password is required' >&2; exit 1";
    for command in [&["run", "--out", "out"][..], &["restore"]] {
        let arguments = [command, &["--ssh", "me@lab;$(id)"]].concat();
        let ran = with_ssh(&place, script, &arguments).expect(7);
        ran.saying("me@lab;$(id): sudo: a password is required");
        assert!(place.read("words").contains("\n--\nme@lab;$(id)\nsh -c "));
    }
    assert!(!place.path("out").exists());
}

#[test]
fn a_login_that_talks_is_passed_over_and_nonsense_is_quoted() {
    let script = "printf 'Welcome\\n\\nbootbench-session\\nrm \\033[2J\\n'; cat >/dev/null";
    let ran = with_ssh(&Place::new(), script, &["restore", "--ssh", "lab"]);
    assert!(
        !ran.expect(7)
            .saying("lab: it replied `rm ")
            .stderr
            .contains('\x1b')
    );
}

#[test]
fn options_that_do_not_go_with_a_machine_are_refused_before_it_is_called() {
    let place = Place::new();
    let cases: [(&[&str], &str); 7] = [
        (&["--ssh=-oProxyCommand=x"], "is no host"),
        (&["--ssh", "lab", "--smp", "2"], "--smp"),
        (&["--ssh", "lab", "--accel", "icount"], "--accel"),
        (&["--ssh", "lab", "--ssh-config", "none"], "does not exist"),
        (&["--kernel", "k", "--yes"], "--ssh"),
        (&["--kernel", "k", "--no-turbo"], "add --ssh"),
        (&["--kernel", "installed:6.1"], "add --ssh"),
    ];
    for (options, words) in cases {
        let arguments = [&["run", "--out", "out"], options].concat();
        with_ssh(&place, "touch called", &arguments)
            .expect(2)
            .saying(words);
    }
    let plan = "format = 1\nboots = 1\ntarget = 'installed'\nkernel = [{name = 'k', path = 'installed:6.1'}]";
    place.write("plan.toml", plan);
    let ran = with_ssh(
        &place,
        "touch called",
        &["run", "plan.toml", "--out", "out"],
    );
    ran.expect(2).saying("add --ssh HOST or --here");
    assert!(!place.path("called").exists() && !place.path("out").exists());
}
