//! Payloads from end to end: on this machine, and in a guest.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use support::{BOOTBENCH, GUEST, Place, Ran, fetch_kernel, repository};

const HEAD: &str = "format = 1\nname = 'p'\n";
const NOBODY: u32 = 65534;
const PAYLOAD: [&str; 4] = ["--payload", "p.toml", "--tests", "p.*"];

fn place_with(definition: &str) -> Place {
    let place = Place::new();
    place.write("p.toml", format!("{HEAD}{definition}"));
    fs::create_dir(place.path("files")).unwrap();
    place
}

fn shell(place: &Place, line: &str) {
    let output = place.command("sh").args(["-ec", line]).output();
    Ran::from(output.unwrap()).expect(0);
}

fn host(place: &Place, options: &[&str]) -> Ran {
    place.bootbench(&[&["host", "--out", "out", "--payload", "p.toml"], options].concat())
}

fn host_without_root(place: &Place) -> Ran {
    // The build may lie where another user cannot go.
    shell(
        place,
        &format!("cp '{BOOTBENCH}' '{GUEST}' .; mkdir -m 777 tmp"),
    );
    fs::set_permissions(place.path(""), Permissions::from_mode(0o777)).unwrap();
    let mut command = place.command(place.path("bootbench"));
    command
        .args(["host", "--out", "out", "--copies", "1"])
        .args(PAYLOAD);
    if rustix::process::geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
        .env("TMPDIR", place.path("tmp"))
        .output()
        .unwrap()
        .into()
}

/// The rows of the folder `out`, by test and copy count.
struct Rows(Vec<BTreeMap<String, String>>);

impl Rows {
    fn of(place: &Place) -> Self {
        Self(
            place
                .bootbench(&["collect", "out", "--format", "csv"])
                .rows(),
        )
    }

    #[track_caller]
    fn cell(&self, test: &str, copies: &str, column: &str) -> &str {
        let mut rows = self.0.iter();
        let row = rows.find(|row| row["test"] == test && row["copies"] == copies);
        &row.unwrap_or_else(|| panic!("no {test} in {:?}", self.0))[column]
    }

    #[track_caller]
    fn value(&self, test: &str, copies: &str) -> f64 {
        assert_eq!(self.cell(test, copies, "status"), "ok", "{test}");
        self.cell(test, copies, "value").parse().unwrap()
    }
}

/// A step `name` with a figure `n`, read from a line `n=NUMBER`.
fn step(name: &str, run: &str, more: &str) -> String {
    format!(
        "[[step]]\nname = '{name}'\nrun = '''{run}'''\n{more}\n\
         [[step.figure]]\nname = 'n'\npattern = 'n={{}}'\nunit = 'points'\nbetter = 'higher'\n"
    )
}

#[test]
fn each_step_gives_three_times_and_set_up_gives_none() {
    let place = place_with(
        "[[setup]]\nrun = ['true']\n\
         [[step]]\nname = 'nap'\nrun = ['sleep', '0.3']\n\
         [[step]]\nname = 'spin'\nrun = 'i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done'",
    );
    host(&place, &["--tests", "p.*", "--copies", "1"]).expect(0);
    let rows = Rows::of(&place);
    assert_eq!(rows.0.len(), 6);
    assert!(rows.0.iter().all(|row| row["unit"] == "s"));
    let cpu =
        |step| rows.value(&format!("{step}.user"), "1") + rows.value(&format!("{step}.sys"), "1");
    assert!(rows.value("p.nap", "1") >= 0.3 && cpu("p.nap") < cpu("p.spin"));
    assert!(rows.value("p.spin.user", "1") > rows.value("p.spin.sys", "1"));
    assert_eq!(rows.cell("p.nap.sys", "1", "label"), "p nap (sys)");
}

#[test]
fn figures_are_means_over_copies_that_each_have_their_own_files() {
    let count = "echo >> data; echo n=$(($(wc -l < data) * BOOTBENCH_COPY))";
    let place = place_with(&format!(
        "files = 'files'\n{}",
        step("s", count, "repeat = 3")
    ));
    place.write("files/data", "\n");
    host(&place, &["--tests", "p.s.n", "--copies", "1,3"]).expect(0);
    let rows = Rows::of(&place);
    assert_eq!(rows.0.len(), 2);
    assert_eq!(
        (rows.value("p.s.n", "1"), rows.value("p.s.n", "3")),
        (3.0, 6.0)
    );
    assert_eq!(rows.cell("p.s.n", "1", "better"), "higher");
    assert_eq!(place.read("files/data"), "\n");
}

#[test]
fn a_selected_step_runs_after_the_earlier_ones_and_without_the_later() {
    let place = place_with("");
    let steps = [
        step("a", "echo n=7 > made", ""),
        step("b", "cat made", ""),
        step("c", &format!("touch {}", place.path("late").display()), ""),
    ];
    place.write(
        "p.toml",
        format!("{HEAD}parallel = true\n{}", steps.concat()),
    );
    host(&place, &["--tests", "p.b*", "--copies", "2"]).expect(0);
    assert_eq!(Rows::of(&place).value("p.b.n", "1"), 7.0);
    assert!(!place.path("late").exists());
}

#[test]
fn a_failing_step_keeps_the_tail_of_its_output_and_the_earlier_results() {
    let fails = "seq 5000; [ $BOOTBENCH_COPY = 1 ] || ls no-such-file; echo n=1";
    let steps = [
        step("a", "echo none", ""),
        step("b", fails, ""),
        step("c", "echo n=1", ""),
    ];
    let place = place_with(&steps.concat());
    host(&place, &["--tests", "p.*", "--copies", "2"])
        .expect(4)
        .saying("no line matches `n={}`")
        .saying("copy 2 of 2: the command exited with status 2")
        .saying("4999 | 5000 | ls: cannot access");
    let rows = Rows::of(&place);
    assert!(rows.value("p.a", "2") > 0.0);
    for test in ["p.a.n", "p.b", "p.b.user", "p.c", "p.c.n"] {
        assert_eq!(rows.cell(test, "2", "status"), "failed", "{test}");
    }
}

#[test]
fn a_hanging_step_times_out_and_leaves_nothing_behind() {
    let hangs = "mkdir -p a/b; chmod 500 a; setsid sleep 600 & sleep 600";
    let place = place_with(&step("s", hangs, "timeout = '2s'"));
    host_without_root(&place).expect(4).saying("timeout of 2s");
    assert_eq!(Rows::of(&place).cell("p.s", "1", "status"), "timeout");
    assert_eq!(place.processes(), []);
    assert_eq!(fs::read_dir(place.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_payload_with_its_own_root_sees_only_that() {
    let place = place_with("root = 'root'\n[[step]]\nname = 's'\nrun = ['/app']");
    let source = r#"#include <unistd.h>
        int main() { return access("/proc/self", F_OK) || !access("/usr", F_OK); }"#;
    place.write("check.c", source);
    shell(&place, "mkdir root; cc -static -o root/app check.c");
    host_without_root(&place).expect(0);
    let rows = Rows::of(&place);
    let reason = rows.cell("p.s", "1", "reason");
    let needs = "this test needs user namespaces";
    assert_eq!(rows.cell("p.s", "1", "status"), "ok", "{needs}: {reason}");
}

#[test]
fn a_payload_with_a_server_shares_no_loopback_with_the_machine() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("bash -c ': </dev/tcp/127.0.0.1/{port}' 2>&1 || true");
    let server = "user = 'nobody'\n[[setup]]\nrun = 'echo up; exec sleep 600'\nready = 'up'\n";
    let test = step("s", &format!("{connect}; echo n=$(id -u)"), "");
    for as_ourselves in [true, false] {
        let place = place_with(&format!("{server}{test}"));
        match as_ourselves {
            true => host(&place, &["--tests", "p.*", "--copies", "1"]).expect(0),
            false => host_without_root(&place).expect(0),
        };
        assert_ne!(Rows::of(&place).value("p.s.n", "1"), 0.0, "it ran as root");
        // With loopback down, the network would be unreachable.
        let output = place.read("out/boots/0001-host/p.s-x1.txt");
        assert!(output.contains("Connection refused"), "{output}");
    }
}

#[test]
fn what_cannot_run_is_refused_before_any_boot() {
    let place = place_with("");
    let refused = |definition: &str, cause: &str| {
        place.write("p.toml", format!("{HEAD}{definition}"));
        place.run(&PAYLOAD).expect(2).saying(cause);
        assert!(!place.path("out/logs").exists());
    };
    place
        .run(&["--payload", "gone.toml"])
        .expect(2)
        .saying("gone.toml: No such file");
    refused("[[step]\n", "line 3");
    let taken = "format = 1\nname = 'kernel'\nstep = [{ name = 's', run = 'true' }]";
    place.write("p.toml", taken);
    place.run(&PAYLOAD).expect(2).saying("built-in");
    let definition = "files = 'files'\n[[step]]\nname = 's'\nrun = ['./program']";
    refused(definition, "\"./program\" is not found");

    place.write("main.c", "int main() {}");
    shell(
        &place,
        "cc -static -o files/program main.c; truncate -s 200M files/big",
    );
    refused(definition, "too big for a guest with 512M");

    fs::remove_file(place.path("files/big")).unwrap();
    let mut program = fs::read(place.path("files/program")).unwrap();
    program[18] = 183; // e_machine = EM_AARCH64
    place.write("files/program", program);
    refused(definition, "wrong architecture: aarch64");
}

#[test]
fn dynamic_programs_and_the_example_run_in_a_guest_on_its_scratch_disk() {
    let steps = [
        step("own", "bin/main", ""),
        step("ext4", "stat -f -c n=%t . | tr -d ef > /dev/stdout", ""),
    ];
    let place = place_with(&format!("files = 'p.tar.xz'\n{}", steps.concat()));
    place.write("answer.c", "int answer() { return 42; }");
    let main = r#"#include <stdio.h>
        int answer(); int main() { printf("n=%d\n", answer()); }"#;
    place.write("main.c", main);
    shell(
        &place,
        "cd files; mkdir bin lib; cc -shared -fPIC -o lib/libanswer.so ../answer.c
         cc -o bin/main ../main.c -Llib -lanswer '-Wl,-rpath,$ORIGIN/../lib'
         tar -cJf ../p.tar.xz .",
    );
    let example = repository().join("examples/payload/payload.toml");
    let payloads = [
        "--payload",
        "p.toml",
        "--payload",
        example.to_str().unwrap(),
    ];
    let options = [
        "--tests",
        "p.*,example.*",
        "--boots",
        "1",
        "--scratch",
        "ext4:128M",
    ];
    // Only the package holds the modules for the disk.
    let kernel = fetch_kernel(&["--series", "6.1", "--deb"]);
    let run = ["run", "--kernel", &kernel, "--accel", "tcg", "--out", "out"];
    place
        .bootbench(&[&run[..], &payloads, &options].concat())
        .expect(0);
    let rows = Rows::of(&place);
    assert_eq!(rows.value("p.own.n", "1"), 42.0);
    assert_eq!(rows.value("p.ext4.n", "1"), 53.0, "ext4 is 0xef53");
    assert!(rows.value("example.gzip.user", "1") > 0.0);
    assert_eq!(rows.cell("example.spawn.rate", "1", "unit"), "processes/s");
}

#[test]
#[ignore = "slow: fills an emulated guest's memory"]
fn a_payload_that_fills_the_guests_memory_fails_alone() {
    let fill = |file| format!("cat /dev/zero >> {file} || true; ");
    let payloads = [
        (
            "files",
            ["/tmp/a", "/dev/shm/a", "/dev/a"].map(fill).concat(),
        ),
        (
            "grown",
            ["/etc/hosts", "/dev/shm/a", "a"].map(fill).concat(),
        ),
        ("ipc", "./hog segments; ".into()),
        ("inodes", "./hog inodes; ".into()),
    ];
    let place = place_with(&step(
        "s",
        "head -c 30M /dev/zero | tee /tmp/a > /dev/shm/a; echo n=1",
        "",
    ));
    let source = r#"#include <fcntl.h>
        #include <stdio.h>
        #include <string.h>
        #include <sys/shm.h>
        #include <sys/stat.h>
        int main(int count, char **words) {
            while (words[1][0] == 's') {
                char *segment = shmat(shmget(IPC_PRIVATE, 1 << 20, 0600), 0, 0);
                shmdt(memset(segment, 1, 1 << 20));
            }
            char name[40];
            do sprintf(name, "/tmp/%d", count++); while (!mknod(name, S_IFREG, 0));
        }"#;
    place.write("hog.c", source);
    shell(&place, "cc -o files/hog hog.c");
    let mut options = Vec::new();
    for (name, fills) in &payloads {
        let step = step("s", &format!("{fills}false"), "");
        let definition = format!("format = 1\nname = '{name}'\nfiles = 'files'\n{step}");
        place.write(&format!("{name}.toml"), definition);
        options.push(format!("--payload={name}.toml"));
    }
    let mut options: Vec<_> = options.iter().map(String::as_str).collect();
    options.extend(["--payload", "p.toml", "--tests", "*.s.n"]);
    options.extend(["--boots", "1", "--memory", "256M"]);
    place.run(&options).expect(4).saying("lack of memory");
    let rows = Rows::of(&place);
    for (name, _) in payloads {
        assert_eq!(rows.cell(&format!("{name}.s.n"), "1", "status"), "failed");
    }
    assert_eq!(rows.value("p.s.n", "1"), 1.0);
}

#[test]
#[ignore = "slow: downloads a toolchain, and builds part of GCC under emulation"]
fn the_gcc_payload_measures_the_published_ids() {
    let place = Place::new();
    let script = place
        .command(repository().join("scripts/payload-gcc.sh"))
        .output();
    let definition = Ran::from(script.unwrap()).expect(0).stdout;
    let options = ["--tests", "gcc.*", "--boots", "1", "--memory", "768M"];
    place
        .run(&[&["--payload", definition.trim()], &options[..]].concat())
        .expect(0);
    let rows = Rows::of(&place);
    for step in ["gcc.configure", "gcc.make"] {
        for part in ["", ".user", ".sys"] {
            assert!(rows.value(&format!("{step}{part}"), "1") > 0.0);
        }
    }
}
