//! A history whose "build" picks one of Debian's kernels.

use std::fs;
use std::path::Path;

use rustix::process::Signal;

use crate::support::{
    BOOTBENCH, LONG, Place, Ran, Started, fetch_kernel, path_from, quick_kernel, repository,
    signal, wait_until,
};
use crate::{fingerprint, shell, verdicts};

/// Linux 6.1 obeys a `nopti` that stands after `--`, and 6.12 does not, so moving to 6.12 turns PTI on.
fn with_history() -> Place {
    let (place, new) = (
        Place::new(),
        fetch_kernel(&["--series", "6.12", "--flavour", "cloud"]),
    );
    let [old, new] =
        [quick_kernel(), new].map(|image| format!("cp {image} $BOOTBENCH_BUILD/bzImage"));
    let script = format!(
        r#"git init -q linux; cd linux
        commit() {{ echo "$2 # $1" >build.sh; git add build.sh; git commit -qm "$1"; }}
        commit start '{old}'; commit remark '{old}'; commit broken 'echo a.c:1: error: no; false'
        commit mended '{old}'; commit PTI '{new}'; commit garbage 'cp build.sh $BOOTBENCH_BUILD/bzImage'
        commit later '{new}'; echo edited >>build.sh"#
    );
    shell(&place.path(""), &script);
    place
}

fn command(place: &Place, words: &str, build: &str) -> std::process::Command {
    let mut command = place.command(BOOTBENCH);
    command
        .args(words.split(' '))
        .args(["--build", build, "--variant", "x:-- nopti"]);
    command.args("--tree linux --cache cache --tests kernel.getppid".split(' '));
    // As in a hook of the user's repository.
    command
        .env("GIT_INDEX_FILE", place.path("linux/.git/index"))
        .env("GIT_DIR", place.path("linux/.git"));
    command
}

#[test]
fn a_series_and_a_bisection_name_the_commit_that_turns_pti_on() {
    let place = with_history();
    let before = fingerprint(&place.path("linux"));
    let run = |words: &str| Ran::from(command(&place, words, "sh build.sh").output().unwrap());
    let priced = run("series HEAD~6..HEAD --no-sharing --timeout 300s --out a --format csv")
        .expect(4)
        .saying("a.c:1: error: no");
    let header = "change,subject,against,test,copies,unit,baseline_value,value,ratio,ci_low,ci_high,verdict\n";
    assert!(priced.stdout.starts_with(header) && place.read("a/changes.csv") == priced.stdout);
    let rows = priced.rows();
    assert_eq!(
        verdicts(&rows, "kernel.getppid", "insn/op").join(", "),
        "remark: same, broken: unbuilt, mended: same, PTI: slower, garbage: unbooted, later: same, total: slower"
    );
    assert_eq!(
        (&rows[2]["against"], rows[0]["change"].len()),
        (&rows[0]["change"], 40)
    );
    assert_eq!(
        priced.stderr.matches("boot 1/1").count(),
        2,
        "{}",
        priced.stderr
    );
    assert!(place.read("a/report.html").contains("commit by commit"));

    let found = run("bisect HEAD~6 HEAD --out a --format csv")
        .expect(0)
        .saying("the ends differ");
    assert_eq!(
        verdicts(&found.rows(), "kernel.getppid", "insn/op"),
        ["PTI: slower", "rest: same", "total: slower"]
    );
    run("bisect HEAD~6 HEAD~3 --out a").expect(6);
    run("series HEAD~4..HEAD --out a")
        .expect(2)
        .saying("does not build");
    run("netboot --kernel old=git:HEAD~6 git:HEAD --out tftp").expect(0);
    assert_eq!(fingerprint(&place.path("linux")), before);
}

#[test]
fn a_bisection_of_options_names_the_one_that_turns_pti_on() {
    let place = with_history();
    let off = "ABCDEFGHIJ"
        .chars()
        .map(|name| format!("CONFIG_{name}=n\n"));
    place.write("mine.config", String::from_iter(off));
    place.write(
        "more.config",
        "CONFIG_A=y\nCONFIG_B=y\nCONFIG_C=y\nCONFIG_D=y\n",
    );
    let build = r#"from=HEAD~6; ! grep -q CONFIG_B=y "$BOOTBENCH_BUILD/.config" || from=HEAD
        git show $from:build.sh | sh"#;
    let words =
        "bisect HEAD --config mine.config --to-config more.config --set D=n --out a --format csv";
    let found = Ran::from(command(&place, words, build).output().unwrap())
        .expect(0)
        .saying("overrules CONFIG_D=y;")
        .saying("1 culprit among 3 options");
    assert_eq!(
        verdicts(&found.rows(), "kernel.getppid", "insn/op"),
        ["CONFIG_B=y: slower", "rest: same", "total: slower"]
    );
    let dearest = place.read("a/dearest.config");
    assert!(
        dearest.contains("CONFIG_B=y") && !dearest.contains("CONFIG_A=y"),
        "{dearest}"
    );
}

#[test]
#[ignore = "slow: boots what the test above has booted"]
fn the_ci_example_fails_a_pull_request_that_costs_and_writes_its_summary() {
    let place = with_history();
    let example = fs::read_to_string(repository().join("examples/ci/github-series.yml")).unwrap();
    let line = example
        .lines()
        .find(|line| line.contains("bootbench series"))
        .unwrap();
    let own = "--build 'sh build.sh' --cache ../cache --tests kernel.getppid --no-sharing --variant 'x:-- nopti' --timeout 300s";
    let script = format!("cd linux; git checkout -qf HEAD~2; BASE=HEAD~; {line} {own}");
    let mut shell = place.command("sh");
    shell
        .args(["-euc", &script])
        .env("GITHUB_STEP_SUMMARY", place.path("summary.md"));
    shell.env("PATH", path_from(&Path::new(BOOTBENCH).with_file_name("")));
    Ran::from(shell.output().unwrap())
        .expect(1)
        .saying("The gate failed");
    let summary = place.read("summary.md");
    assert!(
        summary.contains("The gate failed") && summary.contains("kernel.getppid is"),
        "{summary}"
    );
}

#[test]
fn a_kill_ends_the_build_and_keeps_no_kernel() {
    let place = with_history();
    let build = "echo half >$BOOTBENCH_BUILD/bzImage; sleep 600 & sleep 600";
    let sleepers = || {
        place
            .processes()
            .iter()
            .filter(|(_, name)| name == "sleep")
            .count()
    };
    for (stop, code) in [(Signal::KILL, None), (Signal::INT, Some(130))] {
        let started = Started(
            command(&place, "series HEAD~..HEAD --out a", build)
                .spawn()
                .unwrap(),
        );
        wait_until("it builds", LONG, || sleepers() == 2);
        signal(started.0.id(), stop);
        assert_eq!(started.finish().code, code);
        wait_until("the build ends", LONG, || sleepers() == 0);
    }
    assert!(fs::read_dir(place.path("cache/builds-1/kernels")).is_err());
}

#[test]
fn a_mistake_is_refused_before_anything_is_built() {
    let place = with_history();
    fs::create_dir(place.path("mine")).unwrap();
    place.write("mine/report.html", "my own");
    for (words, advice) in [
        ("series HEAD --out a", "is no range"),
        (
            "series HEAD~..HEAD --out a --tests kernel.nothing",
            "kernel.nothing",
        ),
        (
            "series HEAD~..HEAD --out a --variant y:",
            "at most one --variant",
        ),
        (
            "series HEAD~..HEAD --out a --accel tcg --sharing",
            "--sharing needs",
        ),
        (
            "series HEAD~..HEAD --out a --config nothing",
            "cannot use the configuration",
        ),
        ("series HEAD~..HEAD --out mine", "move it away"),
        ("bisect HEAD HEAD~ --out a", "the older one first"),
        ("run --kernel git:nothing --out a", "names no commit"),
        ("run --kernel vmlinuz --out a", "give --kernel git:REV"),
    ] {
        let ran = Ran::from(command(&place, words, "true").output().unwrap());
        assert!(!ran.expect(2).saying(advice).stderr.contains("(\""));
    }
}
