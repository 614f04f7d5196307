//! Programs that time themselves, `--command`, and the help with writing payloads.
#![cfg(test)]

mod support;

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use bootbench_record::catalogue::family;
use bootbench_record::selection::PROGRAM_FAMILIES;
use support::{BOOTBENCH, Place, Ran, Started, quick_kernel, repository};

fn host(place: &Place, options: &str) -> Ran {
    place.bootbench(&Vec::from_iter(
        ["host", "--out", "out"]
            .into_iter()
            .chain(options.split(' ')),
    ))
}

/// The rows of the folder `out`, by `TEST xCOPIES`.
fn rows(place: &Place) -> BTreeMap<String, BTreeMap<String, String>> {
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .rows()
        .into_iter();
    rows.map(|row| (format!("{} x{}", row["test"], row["copies"]), row))
        .collect()
}

fn kept(place: &Place, file: &str) -> String {
    place.read(&format!("out/boots/0001-host/{file}.txt"))
}

/// Its name is that of a shipped payload, whose place it takes.
const TESTS: &str = r#"format = 1
name = "redis"
least_time = "30ms"
[[setup]]
run = "sleep 0.2; echo $BOOTBENCH_PORT >port; echo listening; exec sleep 600"
ready = "listening"
[[test]]
run = """test -s port; sleep $((BOOTBENCH_MILLISECONDS))e-3; $BOOTBENCH_CASE; echo "{\\"rate\\": 7, \\"ops\\": ${ops:-20}}" >r.json"""
file = "r.json"
json = "/rate"
operations = "/ops"
unit = "ops/s"
skip_if = ["lacks it"]
fail_if = ["errors:"]
[test.cases]
a_fails = "false"
errors = "echo errors: 3"
fine = "echo told $BOOTBENCH_PORT"
lacking = 'eval echo the kernel lacks it; exit 3'
slow = 'eval ops=$((BOOTBENCH_MILLISECONDS / 5))'
too_slow = "eval ops=2"
"#;

#[test]
fn each_case_stands_alone_behind_a_server_and_rates_add_up() {
    let place = Place::new();
    place.write("p.toml", TESTS);
    host(
        &place,
        "--payload p.toml --tests redis.* --copies 2 --time 1ms",
    )
    .expect(4)
    .saying("errors: 3");
    let rows = rows(&place);
    let outcomes = Vec::from_iter(
        rows.values()
            .map(|row| format!("{}{}", row["status"], row["value"])),
    );
    assert_eq!(
        outcomes,
        ["failed", "failed", "ok14", "skipped", "ok14", "skipped"]
    );
    assert!(rows["redis.lacking x2"]["reason"].ends_with("the kernel lacks it"));
    assert!(rows["redis.too_slow x2"]["reason"].contains("2 operations in 0.48 s"));
    assert!(kept(&place, "redis.fine-x2").contains("\"rate\": 7"));
    assert_eq!(place.processes(), []);
}

#[test]
fn skip_if_excuses_no_failure_and_denies_no_slow_case_its_time() {
    let place = Place::new();
    let definition = r#"format = 1
name = "p"
[[setup]]
run = "echo $$ >server; echo up; exec sleep 600"
ready = "up"
[[test]]
run = """echo 'skipped: 0'; sleep $((BOOTBENCH_MILLISECONDS))e-3; eval "$BOOTBENCH_CASE" """
pattern = "rate: {}"
operations = "done: {}"
unit = "ops/s"
skip_if = ["skipped"]
[test.cases]
a_after_its_figure = "echo rate: 5, done: 50, part skipped; exit 2"
b_before_its_figure = "exit 2"
c_crashes = "echo skipped; kill -SEGV $$"
d_scaled = "echo done: 50, rate: 2.4 M ops/s"
e_slow = "echo one part skipped; echo rate: 5, done: $((BOOTBENCH_MILLISECONDS * 5))"
f_skipped = "echo skipped: 1; echo rate: 0; exit 3"
g_server_dies = "kill -KILL $(cat server); sleep 0.2; echo rate: 5, done: 50"
"#;
    place.write("p.toml", definition);
    host(&place, "--payload p.toml --tests p.* --copies 1 --time 1ms")
        .expect(4)
        .saying("the server was killed");
    let statuses = Vec::from_iter(rows(&place).into_values().map(|row| row["status"].clone()));
    assert_eq!(
        statuses,
        [
            "failed", "failed", "failed", "failed", "ok", "skipped", "failed"
        ]
    );
}

/// The keys of a shipped test that say how to read what its program printed.
const READING_KEYS: [&str; 8] = [
    "file",
    "pattern",
    "first_match",
    "json",
    "operations",
    "unit",
    "skip_if",
    "fail_if",
];

/// See `fixtures/payloads/README.md`.
#[test]
fn what_the_programs_of_each_debian_release_print_is_read_rightly() {
    for name in &PROGRAM_FAMILIES {
        let place = Place::new();
        let path = repository().join(format!("tests/fixtures/payloads/{name}.txt"));
        let recorded = std::fs::read_to_string(path).unwrap();
        let (mut cases, mut expected) = (String::new(), BTreeMap::new());
        for run in recorded.split("#### ").skip(1) {
            let (head, printed) = run.split_once('\n').unwrap();
            let [case, status, outcome] = Vec::from_iter(head.split(' '))[..] else {
                panic!("{head}");
            };
            let (output, file) = printed.split_once("---- file\n").unwrap_or((printed, ""));
            place.write(&format!("{case}.output"), output);
            place.write(&format!("{case}.file"), file);
            cases += &format!("{case} = '{} {status}'\n", place.path(case).display());
            expected.insert(format!("{name}.{case} x1"), outcome);
        }
        let shipped = place
            .bootbench(&["payload", "print", name])
            .expect(0)
            .stdout;
        let last_test = shipped.rsplit("[[test]]").next().unwrap().lines();
        let is_reading = |line: &&str| READING_KEYS.contains(&line.split(' ').next().unwrap());
        let keys = Vec::from_iter(last_test.filter(is_reading)).join("\n");
        // Redis's definition prints that line itself, before it starts the program.
        let replay = "echo Asking for 3000; set -- $BOOTBENCH_CASE; cat $1.output; \
                      tee result.json <$1.file >result.yaml; exit $2";
        place.write(
            "p.toml",
            format!("format = 1\nname = '{name}'\n[[test]]\nrun = '{replay}'\n{keys}\n[test.cases]\n{cases}"),
        );
        host(
            &place,
            &format!("--payload p.toml --tests {name}.* --copies 1 --time 1ms"),
        )
        .expect(4);
        let rows = rows(&place);
        assert_eq!(rows.len(), expected.len());
        for (test, outcome) in expected {
            let row = &rows[&test];
            let is_right = match (outcome.parse::<f64>(), row["value"].parse::<f64>()) {
                (Ok(right), Ok(value)) => (value / right - 1.0).abs() < 1e-4,
                _ => row["status"] == outcome,
            };
            assert!(is_right, "{test} should be {outcome}: {row:?}");
        }
    }
}

#[test]
fn a_server_that_ends_early_is_one_failure_and_a_missing_program_names_its_package() {
    let place = Place::new();
    place.write(
        "p.toml",
        TESTS.replace("echo listening; exec sleep 600", "echo no luck"),
    );
    let ran = host(&place, "--payload p.toml --tests redis.* --copies 1").expect(4);
    assert_eq!(ran.stderr.matches("failed").count(), 1, "{}", ran.stderr);
    ran.saying("before it was ready; its output ends: no luck");

    let printed = place
        .bootbench(&["payload", "print", "hackbench"])
        .expect(0)
        .stdout;
    place.write("p.toml", printed.replace("{ hackbench =", "{ absent ="));
    let refused = place.run(&["--payload", "p.toml", "--tests", "hackbench.*"]);
    refused.expect(2).saying("install the package rt-tests");
    let listed = place
        .bootbench(&["list", "--format", "csv"])
        .expect(0)
        .stdout;
    assert!(
        listed.contains("\nredis.get,redis get,requests/s\n") && listed.contains("\nstress-ng.")
    );
}

#[test]
fn a_failed_step_is_told_once_and_a_servers_time_is_no_noise() {
    let place = Place::new();
    let steps = "format = 1\nname = 'p'\n[[setup]]\nrun = 'while :; do :; done &'\n\
        [[step]]\nname = 'a'\nrun = 'sleep 1'\n[[step]]\nname = 'b'\nrun = 'seq 900; exit 9'\n\
        [[step]]\nname = 'c'\nrun = 'true'";
    place.write("p.toml", steps);
    let ran = host(&place, "--payload p.toml --tests p.* --copies 1").expect(4);
    assert_eq!(ran.stderr.matches("failed").count(), 1, "{}", ran.stderr);
    assert!(!ran.stdout.contains("p.b.user") && !ran.stdout.contains("p.c"));
    assert!(kept(&place, "p.b-x1").starts_with("1\n2\n"));
    let row = &rows(&place)["p.a x1"];
    let server: u64 = row["facts"]
        .strip_prefix("server_cpu_ms=")
        .unwrap()
        .parse()
        .unwrap();
    let [wall, others]: [u64; 2] = ["wall_us", "others_us"].map(|name| row[name].parse().unwrap());
    assert!(
        server > 0 && others <= wall.saturating_sub(server * 1000),
        "{row:?}"
    );
}

#[test]
fn a_command_needs_no_file_and_takes_the_files_that_it_names_into_the_guest() {
    let place = Place::new();
    place.write("data", "b\na\n");
    let mut run = place.command(BOOTBENCH);
    run.args([
        "run",
        "--kernel",
        &quick_kernel(),
        "--variant",
        "x:nopti",
        "--accel=tcg",
        "--boots=1",
        "--out=out",
    ]);
    run.args([
        "--command",
        "bad:exit 3",
        "--command",
        "sorts:sort data >sorted; cat sorted",
    ]);
    Ran::from(run.output().unwrap())
        .expect(4)
        .saying("command.bad failed");
    let rows = rows(&place);
    assert_eq!(
        (rows.len(), &*rows["command.sorts x1"]["status"]),
        (6, "ok")
    );
    assert_eq!(
        place.read("out/boots/0001-x/command.sorts-x1.txt"),
        "a\nb\n"
    );
    assert!(
        place
            .read("out/boots/0001-x/qemu-command")
            .contains(" -accel tcg ")
    );
    assert!(!place.path("sorted").exists());
    place.write("data", "other");
    let resumed = place.bootbench(&["run", "out/plan.toml", "--out", "again"]);
    resumed
        .expect(2)
        .saying("a file of --command sorts has changed");
}

const HIDDEN: &str = r#"format = 1
name = "p"
[[step]]
name = "s"
run = "tool=perl; $tool -Mstrict -e 'system q(uname)'"
"#;

#[test]
fn needs_are_found_by_running_the_payload() {
    let place = Place::new();
    place.write("p.toml", HIDDEN);
    let needs = place
        .bootbench(&["payload", "needs", "p.toml"])
        .expect(0)
        .stdout;
    assert!(
        needs.starts_with("needs = [\n    \"perl\",\n") && needs.contains("/strict.pm\""),
        "{needs}"
    );
    assert!(
        !needs.contains("libc.so") && !needs.contains("/proc"),
        "{needs}"
    );
    place.write("p.toml", needs.clone() + HIDDEN);
    assert_eq!(
        place.bootbench(&["payload", "needs", "p.toml"]).stdout,
        needs
    );
    place.write(
        "p.toml",
        format!("needs = ['deb:no-such-package']\n{HIDDEN}"),
    );
    host(&place, "--payload p.toml")
        .expect(2)
        .saying("is not installed");
}

#[test]
#[ignore = "slow: packs Perl"]
fn the_shell_has_the_payloads_package_and_variables() {
    let place = Place::new();
    place.write(
        "p.toml",
        format!("needs = ['deb:perl']\nenv = {{ A = '6' }}\n{HIDDEN}"),
    );
    let mut command = place.command(BOOTBENCH);
    command.args(["payload", "shell", "p.toml", "--kernel", &quick_kernel()]);
    let mut guest = Started(command.stdin(Stdio::piped()).spawn().unwrap());
    let (mut seen, mut byte) = (Vec::new(), [0]);
    while !seen.ends_with(b"# ") {
        guest
            .0
            .stdout
            .as_mut()
            .unwrap()
            .read_exact(&mut byte)
            .unwrap();
        seen.extend(byte);
    }
    let typed = b"perl -MTime::HiRes -e 'print $ENV{A} * 7, qq(!)'; exit\n";
    guest.0.stdin.as_mut().unwrap().write_all(typed).unwrap();
    assert!(guest.finish().expect(0).stdout.contains("42!"));
}

fn install_programs() {
    let mut setup = Command::new(repository().join("scripts/setup.sh"));
    Ran::from(setup.arg("workloads").output().unwrap()).expect(0);
}

#[test]
fn every_shipped_payload_runs_with_the_installed_programs() {
    install_programs();
    let place = Place::new();
    let tests = "stress-ng.fork,hackbench.pipe_process,fio.randread_psync,sockperf.tcp,redis.get,\
        nginx.keepalive,pgbench.read_only";
    host(&place, &format!("--tests {tests} --copies 1 --time 20ms")).expect(0);
    let rows = rows(&place);
    let measured = rows
        .values()
        .filter(|row| row["value"].parse::<f64>().is_ok_and(|value| value > 0.0));
    let families = BTreeSet::from_iter(measured.map(|row| family(&row["test"])));
    assert_eq!(
        families,
        BTreeSet::from_iter(PROGRAM_FAMILIES.iter().copied())
    );
}

#[test]
#[ignore = "slow: installs the programs, and runs them all under emulation"]
fn every_family_runs_in_a_guest() {
    install_programs();
    let place = Place::new();
    let tests = "server,stress-ng.fork,stress-ng.smi,will-it-scale.*";
    place
        .run(&[
            "--tests",
            tests,
            "--variant=x:nopti",
            "--boots=1",
            "--time=20ms",
        ])
        .expect(0);
    let mut rows = rows(&place);
    rows.retain(|_, row| row["status"] != "ok");
    assert_eq!(Vec::from_iter(rows.keys()), ["stress-ng.smi x1"]);
}

#[test]
#[ignore = "slow: installs the programs, and boots twenty times"]
fn pti_slows_redis_and_explain_gives_its_system_calls() {
    install_programs();
    let place = Place::new();
    let options =
        "--accel tcg --variant off:nopti on:pti=on --tests redis.get --out out --format csv";
    let kernel = quick_kernel();
    let run = ["run", "--kernel", &kernel]
        .into_iter()
        .chain(options.split(' '));
    assert_eq!(
        place.bootbench(&Vec::from_iter(run)).expect(0).rows()[0]["verdict"],
        "slower"
    );
    let lines = place
        .bootbench(&["explain", "out", "--format", "csv"])
        .expect(0)
        .rows();
    let calls = lines.iter().find(|line| line["name"] == "syscall").unwrap();
    assert!(calls["unit"] == "/s" && calls["value"].parse::<f64>().unwrap() > 100.0);
}

#[test]
#[ignore = "slow: counts every case, twice"]
fn will_it_scale_is_counted_exactly() {
    let place = Place::new();
    let options =
        "--accel icount --variant a:nopti b:nopti --tests will-it-scale.* --jobs 2 --format csv";
    let rows = place
        .run(&Vec::from_iter(options.split(' ')))
        .expect(0)
        .rows();
    assert!(
        rows.len() == 64 && rows.iter().all(|row| row["ratio"] == "1"),
        "{rows:?}"
    );
}
