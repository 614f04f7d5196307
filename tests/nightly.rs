//! A gate that is kept for a month: `accept`, `--allow`, `history`, and extending a run.
#![cfg(test)]

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use support::{
    BOOTBENCH, GUEST, Place, Ran, bootbench, fetch_kernel, path_from, quick_kernel, repository,
};

/// Counts of `t.a`, `t.b` and so on, by a kernel of this release.
fn write_counts(place: &Place, release: &str, counts: &[u32]) {
    let rows = counts
        .iter()
        .zip('a'..)
        .map(|(count, test)| format!("{release},1,t.{test},1,{count},insn/op,{release}\n"));
    let header = "variant,boot,test,copies,value,unit,release\n";
    place.write(
        &format!("{release}.csv"),
        header.to_owned() + &String::from_iter(rows),
    );
}

#[test]
fn a_loss_and_a_new_test_are_accepted_by_the_command_that_the_gate_prints() {
    let place = Place::new();
    write_counts(&place, "k1", &[1000, 1000]);
    write_counts(&place, "k2", &[1100, 1005, 7]);
    bootbench(&place, "accept k1.csv --into ci/b.csv").expect(0);
    let before = place.read("ci/b.csv");
    let gate = "compare ci/b.csv k2.csv --fail-on-regression 1";
    let accept = "accept k2.csv --into ci/b.csv --tests t.a,t.c";
    bootbench(&place, gate).expect(1).saying(accept);
    bootbench(&place, &format!("{gate} --allow t.*=20 --tests t.a,t.b")).expect(0);
    bootbench(&place, &format!("{gate} --allow t.*=20 --allow t.b=0.1"))
        .expect(1)
        .saying("t.b in k2 (allowed 0.1%)");

    let told = bootbench(&place, accept).expect(0).stdout;
    assert!(
        told.contains("+10%") && told.contains("absent") && !told.contains("t.b"),
        "{told}"
    );
    assert!(
        place
            .read("ci/b.csv")
            .contains(before.lines().nth(2).unwrap())
    );
    let rows = bootbench(&place, &format!("{gate} --format csv --sort change"))
        .expect(0)
        .rows();
    let ratios = Vec::from_iter(
        rows.iter()
            .map(|row| format!("{} {}", row["test"], row["ratio"])),
    );
    assert_eq!(ratios, ["t.b 1.005", "t.a 1", "t.c 1"]);
    // Another input does not join the baseline for having its name.
    bootbench(&place, "compare ci/b.csv k1.csv --tests t.a --format csv").expect(0);
}

#[test]
fn accept_takes_no_fault_and_loses_nothing_of_a_file_that_was_edited() {
    let place = Place::new();
    let edited = "# ours\nvariant;boot;test;copies;value;unit;why\nk;1;t.a;1;2,5;insn/op;slow\nk;1;t.z;1;1,5;insn/op;\n";
    place.write("b.csv", edited);
    place.write("new.csv", "variant,boot,test,copies,value,unit,status\nk,1,t.a,1,3,insn/op,ok\nk,1,t.b,1,,insn/op,failed\n");
    bootbench(&place, "accept new.csv --into b.csv")
        .expect(4)
        .saying("nothing was accepted");
    bootbench(&place, "accept new.csv --into b.csv --tests t.x")
        .expect(2)
        .saying("`t.x`");
    assert_eq!(place.read("b.csv"), edited);
    bootbench(&place, "accept new.csv --into b.csv --tests t.a").expect(0);
    assert_eq!(place.read("b.csv.old1"), edited);
    let rows = bootbench(&place, "collect b.csv --format csv")
        .expect(0)
        .rows();
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["value"])),
        ["1.5", "3"]
    );
}

#[test]
fn history_follows_a_kernel_whose_name_changes() {
    let place = Place::new();
    for (release, counts) in [("k1", [100, 100]), ("k2", [101, 100]), ("k3", [110, 50])] {
        write_counts(&place, release, &counts);
    }
    let csv = bootbench(
        &place,
        "history k1.csv k2.csv k3.csv --tests t.b --format csv",
    )
    .expect(0)
    .stdout;
    assert_eq!(
        csv,
        "test,copies,variant,run,input,before,after,ratio,verdict\nt.b,1,k3,3,k3.csv,100,50,0.5,faster\n"
    );
    let table = bootbench(&place, "history k1.csv k2.csv k3.csv")
        .expect(0)
        .stdout;
    assert!(
        table.contains("Run 3, k3.csv: from k2 to k3") && table.contains("+8.9%"),
        "{table}"
    );
}

#[test]
fn more_boots_extend_a_finished_run_and_pay_for_the_look() {
    let place = Place::new();
    let run = |boots| place.run(&["--variant", "x:nopti", "--boots", boots, "--format", "mail"]);
    run("1").expect(0);
    let first = fs::read(&place.logs()[0]).unwrap();
    let mail = run("2").expect(0).stdout;
    assert!(
        mail.contains("was extended") && mail.contains("--boots 2") && mail.contains("under QEMU"),
        "{mail}"
    );
    run("1").expect(0);
    assert_eq!(
        (place.logs().len(), fs::read(&place.logs()[0]).unwrap()),
        (2, first)
    );
    let json = bootbench(&place, "compare out --format json")
        .expect(0)
        .stdout;
    assert!(json.contains("\"alpha\": 0.0125"), "{json}");
}

/// The commands of `docs/ci.md`, under the variables that it names.
struct Month {
    place: Place,
    /// Where `bootbench` is, and perhaps QEMU.
    programs: PathBuf,
    kernel: String,
    tests: &'static str,
    day: u32,
}

impl Month {
    fn follow(&self, heading: &str) -> Ran {
        let page = fs::read_to_string(repository().join("docs/ci.md")).unwrap();
        let section = page.split_once(&format!("### {heading}\n")).unwrap().1;
        self.shell(
            section
                .split_once("```sh\n")
                .unwrap()
                .1
                .split_once("```")
                .unwrap()
                .0,
        )
    }

    fn shell(&self, script: &str) -> Ran {
        let mut bash = self.place.command("bash");
        bash.args(["-euc", script])
            .env("PATH", path_from(&self.programs));
        bash.env("KERNEL", &self.kernel)
            .env("GOOD", &self.kernel)
            .env("TESTS", self.tests);
        bash.env("DATE", format!("{:02}", self.day))
            .output()
            .unwrap()
            .into()
    }

    fn night(&mut self) -> Ran {
        self.day += 1;
        self.follow("Every night")
    }

    fn accept_as_told(&self, gate: &Ran) {
        self.shell(gate.stderr.lines().last().unwrap())
            .expect(0)
            .stdout
            .find("Accepted")
            .unwrap();
    }

    /// Counts repeat, so the nights on which nothing changes are copies of one.
    fn quiet_until(&mut self, day: u32) {
        self.night().expect(0);
        self.shell(&format!("for day in $(seq -w $DATE {day:02} | tail -n +2); do cp -r nights/$DATE nights/$day; done")).expect(0);
        self.day = day;
    }
}

#[test]
#[ignore = "slow: a dozen exact boots"]
fn a_month_of_nights_by_the_manual() {
    let place = Place::new();
    let programs = Path::new(BOOTBENCH).with_file_name("");
    let mut month = Month {
        place,
        programs,
        kernel: fetch_kernel(&["--series", "6.12", "--flavour", "cloud"]),
        tests: "kernel.getppid,kernel.mmap,stress-ng.pipe,redis.get",
        day: 0,
    };
    month.follow("Starting").expect(0);
    month.quiet_until(6);

    // Its mmap takes more instructions.
    month.kernel = quick_kernel();
    let gate = month.night().expect(1);
    month.accept_as_told(&gate);
    month.quiet_until(12);
    let mail = month
        .shell("bootbench compare nights/06 nights/07 --format mail")
        .expect(0)
        .stdout;
    assert!(
        mail.contains("known to cost time") && !mail.contains("RETPOLINE"),
        "{mail}"
    );

    month.tests = "kernel.getppid,kernel.mmap,kernel.read,stress-ng.pipe,redis.get";
    let gate = month.night().expect(6).saying("--tests kernel.read");
    month.accept_as_told(&gate);
    month.tests = "kernel.read";
    month
        .night()
        .expect(0)
        .saying("as not selected: kernel.getppid, kernel.mmap");
    month.tests = "kernel.getppid,kernel.mmap,kernel.read,stress-ng.pipe,redis.get";
    month.quiet_until(18);

    month
        .shell(&format!(
            "mkdir new; cp '{BOOTBENCH}' '{GUEST}' new; echo >>new/bootbench-init"
        ))
        .expect(0);
    month.programs = month.place.path("new");
    let unpinned = "bootbench run --kernel $KERNEL --accel icount --tests $TESTS --against ci/baseline.csv --out refused";
    month.shell(unpinned).expect(2).saying("--init");
    assert!(!month.place.path("refused").exists());
    month.follow("A new bootbench, or a new QEMU").expect(0);
    month.quiet_until(24);

    let qemu = "#!/bin/sh\n[ $1 != --version ] || exec echo QEMU 99\nPATH=${PATH#*:} exec qemu-system-x86_64 \"$@\"\n";
    let qemu = month.place.write("new/qemu-system-x86_64", qemu);
    fs::set_permissions(qemu, fs::Permissions::from_mode(0o755)).unwrap();
    month.follow("A new bootbench, or a new QEMU").expect(0);
    month.quiet_until(30);

    let history = month.follow("Looking back").expect(0).stdout;
    let steps = Vec::from_iter(history.lines().filter(|line| line.starts_with("Run ")));
    assert!(
        steps.len() == 1 && steps[0].starts_with("Run 7, nights/07: from 6.12."),
        "{history}"
    );
    assert!(
        history.contains("19  nights/19  the guest program")
            && history.contains("25  nights/25  QEMU"),
        "{history}"
    );
    assert!(month.place.read("history.html").contains("<polyline"));
}
