//! Counted profiles of Debian's kernels.

use std::fs;
use std::process::Command;

use crate::support::{Place, Ran, fetch_kernel, quick_kernel, repository};
use crate::{
    PTI, Row, bootbench, causes, counted, explained, figures, net_change, number, of_kind,
};

#[test]
fn counts_name_what_pti_adds_and_repeat() {
    let (place, kernel) = (Place::new(), quick_kernel());
    let tests = "kernel.getppid,unixbench.pipe,unixbench.context1,unixbench.spawn";
    let options = format!("--kernel {kernel} {PTI} --tests {tests}");
    let rows = counted(&place, "a", &options);
    let added = |test, name| {
        let [old, new] = figures(&rows, test, name);
        new - old
    };
    assert_eq!(added("kernel.getppid", "entry_SYSCALL_64"), 4.0);
    assert_eq!(added("kernel.getppid", "syscall_return_via_sysret"), 4.0);
    assert!(added("unixbench.spawn", "pgd_alloc") > 200.0);
    for (test, event, expected) in [
        ("kernel.getppid", "syscall", [1.0, 1.0]),
        ("kernel.getppid", "buffer_clear", [1.0, 1.0]),
        ("kernel.getppid", "page_table_switch", [0.0, 2.0]),
        ("unixbench.pipe", "page_table_switch", [0.0, 4.0]),
        ("unixbench.context1", "page_table_switch", [2.0, 10.0]),
    ] {
        assert_eq!(figures(&rows, test, event), expected, "{test} {event}");
    }

    for test in tests.split(',') {
        let [functions, causes, tasks] =
            ["function", "cause", "task"].map(|kind| net_change(&rows, test, kind));
        assert!((causes - functions).abs() < 0.01, "{test}");
        assert!((tasks - functions).abs() < 0.01, "{test}");
    }
    assert_eq!(added("kernel.getppid", "bootbench"), 8.0);
    // A waker that is preempted at once does not sleep, and needs no wake-up itself.
    let wakeups = figures(&rows, "unixbench.context1", "wakeup");
    assert!(wakeups.iter().all(|each| (1.0..=2.0).contains(each)));
    let entry = causes(&rows, "kernel.getppid");
    assert!(
        entry
            .iter()
            .any(|path| path.ends_with(";syscall_return_via_sysret")),
        "{entry:?}"
    );
    // What PTI adds to a fork is within the count's luck, which is no proof that it adds nothing.
    let spawn = bootbench(&place, "explain a --tests unixbench.spawn")
        .expect(0)
        .stdout;
    assert!(!spawn.contains("No work was added"), "{spawn}");
    // A task that sleeps in `read` wakes there, whichever task ran meanwhile.
    let folded = bootbench(
        &place,
        "explain a --tests unixbench.context1 --format folded",
    );
    let folded = folded.expect(0).stdout;
    let mut woken = folded.lines().filter(|line| line.contains(";pipe_read;"));
    assert!(
        woken.any(|line| line.contains(";finish_task_switch")),
        "{folded}"
    );
    let mut reads = folded.lines().filter(|line| line.contains(";pipe_read;"));
    assert!(reads.all(|line| !line.contains(";vfs_write;")), "{folded}");

    let report = bootbench(&place, "compare a").expect(0).stdout;
    let last = report.lines().last().unwrap().trim();
    let hint = last.strip_prefix("bootbench ").unwrap();
    let table = bootbench(&place, hint).expect(0).stdout;
    assert!(table.contains("Broadwell +412"), "{table}");
    assert!(place.read("a/report.html").contains("entry_SYSCALL_64"));

    fs::remove_dir_all(place.path("a/profile")).unwrap();
    assert_eq!(explained(&place, "a --tests *"), rows);
}

#[test]
#[ignore = "slow: a timed run, and two exact boots"]
fn a_timed_run_of_a_kernel_against_itself_shows_no_difference_even_after_the_next_make() {
    let place = Place::new();
    fs::copy(quick_kernel(), place.path("vmlinuz")).unwrap();
    let run = "run --kernel vmlinuz --variant a: b: --accel tcg --tests kernel.getppid --time 20ms \
        --boots 1 --out out";
    bootbench(&place, run).expect(0);
    let before = bootbench(&place, "collect out --format csv").stdout;
    fs::copy(fetch_kernel(&["--series", "6.12"]), place.path("vmlinuz")).unwrap();
    let table = bootbench(&place, "explain out").expect(0).stdout;
    assert!(table.contains("No difference"), "{table}");
    assert!(causes(&explained(&place, "out"), "kernel.getppid").is_empty());
    assert_eq!(bootbench(&place, "collect out --format csv").stdout, before);

    place.write("results.csv", before);
    bootbench(&place, "explain results.csv")
        .expect(2)
        .saying("--profile");
    fs::remove_dir_all(place.path("out/profile")).unwrap();
    // The first release kept no images.
    fs::remove_dir_all(place.path("out/kernels")).unwrap();
    bootbench(&place, "explain out").expect(2).saying("changed");
    fs::remove_file(place.path("vmlinuz")).unwrap();
    bootbench(&place, "explain out").expect(2).saying("vmlinuz");
}

#[test]
#[ignore = "slow: four more boots for a rule that the report's own tests cover"]
fn a_change_of_string_instruction_is_an_artefact_and_no_verdict() {
    let place = Place::new();
    let options =
        "--cpu Nehalem,+erms --variant words:clearcpuid=erms bytes: --tests kernel.write_1m";
    counted(
        &place,
        "out",
        &format!("--kernel {} {options}", quick_kernel()),
    );
    let words = "An artefact of counting";
    let table = bootbench(&place, "explain out").expect(0).stdout;
    assert!(table.contains(words), "{table}");
    let compared = bootbench(&place, "compare out --format csv").expect(0);
    assert_eq!(compared.saying(words).rows()[0]["verdict"], "same");
}

fn assert_counts_system_calls(kernel: &str, variants: &str) -> Vec<Row> {
    let tests = "kernel.getppid,unixbench.context1,unixbench.spawn";
    let options = format!("--kernel {kernel} {variants} --tests {tests}");
    let rows = counted(&Place::new(), "out", &options);
    assert_eq!(figures(&rows, "kernel.getppid", "syscall"), [1.0, 1.0]);
    assert!(rows.iter().any(|row| row["name"].ends_with("sys_getppid")));
    rows
}

#[test]
#[ignore = "slow: downloads two kernels"]
fn debians_oldest_and_newest_kernels_are_counted() {
    for suite in ["bullseye", "sid"] {
        let rows = assert_counts_system_calls(&fetch_kernel(&["--suite", suite, "--deb"]), PTI);
        let switches = figures(&rows, "kernel.getppid", "page_table_switch");
        assert_eq!(switches, [0.0, 2.0], "{suite}");
        assert_eq!(
            of_kind(&rows, "unixbench.spawn", "task")[0]["name"],
            "bootbench"
        );
    }
}

#[test]
#[ignore = "slow: downloads two kernels, and makes twelve exact boots"]
fn the_known_causes_of_real_changes_are_among_the_first_five() {
    let cloud = |series| fetch_kernel(&["--series", series, "--flavour", "cloud"]);
    let [oldest, newest] = ["bullseye", "sid"].map(|suite| fetch_kernel(&["--suite", suite]));
    let kernels = [oldest, cloud("6.1"), cloud("6.12"), newest];
    let steps: [&[(&str, &str)]; 3] = [
        &[("will-it-scale.brk1", "mas_")],
        &[
            ("kernel.write_1m", "fault_in_readable"),
            ("kernel.create", "simple_offset_add"),
            ("kernel.create", "simple_offset_remove"),
        ],
        &[
            ("kernel.pipe", "touch_atime"),
            ("kernel.pipe", "file_update_time"),
        ],
    ];
    for (pair, known) in kernels.windows(2).zip(steps) {
        let tests = Vec::from_iter(known.iter().map(|(test, _)| *test)).join(",");
        let options = format!(
            "--kernel old={} --kernel new={} --tests {tests}",
            pair[0], pair[1]
        );
        let rows = counted(&Place::new(), "out", &options);
        for (test, function) in known {
            let first = Vec::from_iter(causes(&rows, test).into_iter().take(5));
            let is_known = |path: &&str| path.rsplit(';').next().unwrap().starts_with(function);
            assert!(first.iter().any(is_known), "{function} in {first:?}");
        }
    }
}

#[test]
#[ignore = "slow: builds for two architectures"]
fn arm_kernels_are_counted() {
    for (arch, variants) in [
        ("aarch64", "--variant off:kpti=0 on:kpti=1"),
        ("armv7", "--variant a: b:"),
    ] {
        let mut cross = Command::new(repository().join("scripts/cross.sh"));
        Ran::from(cross.arg(arch).output().unwrap()).expect(0);
        let rows = assert_counts_system_calls(&fetch_kernel(&["--arch", arch]), variants);
        let has_trampoline = rows.iter().any(|row| row["name"] == "[pti_trampoline]");
        assert_eq!(has_trampoline, arch == "aarch64");
        let names_tasks = rows.iter().any(|row| row["name"] == "bootbench");
        assert_eq!(names_tasks, arch == "aarch64");
    }
}

#[test]
#[ignore = "slow: counts every test, twice"]
fn the_whole_suite_adds_up_and_does_not_differ_from_itself() {
    let options = format!("--kernel {} --variant a: b:", quick_kernel());
    let rows = counted(&Place::new(), "out", &options);
    let counts = rows.iter().filter(|row| row["unit"] == "insn/op");
    let differing = Vec::from_iter(counts.filter(|row| number(row, "difference") != 0.0));
    assert!(differing.is_empty(), "{differing:?}");
}

#[test]
#[ignore = "slow: downloads a debug package of 300 MB, and counts Redis"]
fn ptis_cost_for_each_redis_request_comes_out_and_a_debug_package_adds_its_lines() {
    let (place, package) = (
        Place::new(),
        fetch_kernel(&["--series", "6.12", "--flavour", "cloud", "--deb"]),
    );
    let name = package.rsplit('/').next().unwrap();
    fs::copy(&package, place.path(name)).unwrap();
    let rows = counted(
        &place,
        "out",
        &format!("--kernel {name} {PTI} --tests redis.get,kernel.getppid"),
    );
    let [_, calls] = figures(&rows, "redis.get", "syscall");
    assert_eq!(
        figures(&rows, "redis.get", "page_table_switch")[1]
            - figures(&rows, "redis.get", "page_table_switch")[0],
        2.0 * calls
    );
    let for_one_call = ["syscall_return_via_sysret", "entry_SYSCALL_64"].map(|function| {
        let [off, on] = figures(&rows, "kernel.getppid", function);
        assert!(on - off >= 4.0, "{function}");
        (function, on - off)
    });
    for (function, added) in for_one_call {
        let mut found = of_kind(&rows, "redis.get", "cause").into_iter();
        let cause = found
            .find(|row| row["name"].ends_with(function))
            .expect(function);
        assert_eq!(
            (number(cause, "difference") / calls).round(),
            added,
            "{cause:?}"
        );
    }
    for task in ["redis-server", "redis-benchmark"] {
        assert!(figures(&rows, "redis.get", task)[0] > 10_000.0, "{task}");
    }
    assert!(of_kind(&rows, "kernel.getppid", "line").is_empty());

    let debug = format!("{}-dbg", name.split('_').next().unwrap());
    let download = place.command("apt-get").args(["download", &debug]).output();
    Ran::from(download.unwrap()).expect(0);
    let rows = explained(&place, "out --tests kernel.getppid");
    let lines = of_kind(&rows, "kernel.getppid", "line");
    for (line, (_, added)) in lines[..2].iter().zip(for_one_call) {
        assert!(
            line["name"].starts_with("arch/x86/entry/entry_64.S:"),
            "{line:?}"
        );
        assert_eq!(number(line, "difference"), added);
    }
}
