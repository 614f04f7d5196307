//! The main job on real kernels: boot, measure, collect, compare.

mod support;

use std::fs;
use std::time::Duration;

use support::{BRIEFLY, GUEST, Place, Ran, fetch_kernel, kernel, quick_kernel};

const PTI: [&str; 4] = ["--variant", "off:nopti", "--variant", "on:pti=on"];

#[test]
fn run_finds_that_pti_slows_system_calls() {
    let place = Place::new();
    let options = [
        &PTI[..],
        &[
            "--expect",
            "off:pti=off",
            "on:pti=on",
            "--boots",
            "4",
            "--time",
            "200ms",
        ],
    ]
    .concat();
    let ran = place.run(&options).expect(0).saying("left");
    assert!(
        ran.stdout.contains("slower") && ran.stdout.to_lowercase().contains("emulat"),
        "{}",
        ran.stdout
    );

    let compared = place
        .bootbench(&["compare", "out", "--format", "csv"])
        .expect(0);
    let row = &compared.rows()[0];
    assert_eq!(
        [&row["baseline"], &row["variant"], &row["verdict"]],
        ["off", "on", "slower"]
    );
    let from_csv = place
        .bootbench(&["compare", "out/results.csv", "--format", "csv"])
        .expect(0);
    assert_eq!(from_csv.stdout, compared.stdout);

    // A finished folder is only reported again, and a changed plan is refused.
    assert!(!place.run(&options).expect(0).stderr.contains("boot 1/"));
    let gate = ["--format", "csv", "--fail-on-regression", "5"];
    let replayed =
        place.bootbench(&[&["run", "out/plan.toml", "--out", "out"], &gate[..]].concat());
    assert_eq!(replayed.expect(1).stdout, compared.stdout);
    place
        .run(&[&options[..], &["--seed", "5"]].concat())
        .expect(2)
        .saying("seed");
    assert!(place.work_folders("out").is_empty());
}

#[test]
fn attribute_finds_the_active_mitigation_and_boots_without_it() {
    let place = Place::new();
    // An AMD model, on which this leaves the kernel one mitigation.
    let only_one = [
        "--cpu",
        "qemu64",
        "--variant=common:nospectre_v1",
        "--boots",
        "1",
    ];
    let options = [
        "attribute",
        "--kernel",
        &quick_kernel(),
        "--out",
        "out",
        "--format",
        "csv",
    ];
    let ran = place.bootbench(&[&options[..], &only_one, &BRIEFLY].concat());
    let rows = ran
        .expect(0)
        .saying("variants: default, no-spectre_v2, all-off")
        .rows();
    let is_measured = |column| rows[0][column].parse::<f64>().unwrap() > 0.0;
    assert!(is_measured("default_value") && is_measured("all_off_value"));
    let table = place
        .bootbench(&["compare", "--attribute", "out"])
        .expect(0)
        .stdout;
    let effect = table.lines().find(|line| line.starts_with("no-spectre_v2"));
    assert!(
        effect.is_some_and(|line| line.contains("Vulnerable")),
        "{table}"
    );
}

#[test]
fn the_initramfs_is_small_reproducible_and_boots_by_hand() {
    let place = Place::new();
    for out in ["a.cpio.gz", "b.cpio.gz"] {
        place
            .bootbench(&[
                "initramfs",
                "--tests",
                "quick",
                "--time",
                "20ms",
                "--out",
                out,
            ])
            .expect(0);
    }
    let bytes = fs::read(place.path("a.cpio.gz")).unwrap();
    assert!(bytes == fs::read(place.path("b.cpio.gz")).unwrap());
    assert!(bytes.len() <= 2 << 20, "{} bytes", bytes.len());

    let boots = [
        (kernel(), "nopti", "old.log"),
        (
            fetch_kernel(&["--series", "6.12"]),
            "pti=on bootbench.variant=new bootbench.tests=kernel.getppid",
            "new.log",
        ),
    ];
    for (kernel, words, name) in &boots {
        let cmdline = format!("console=ttyS0 {words}");
        let arguments = [
            "-kernel",
            kernel,
            "-initrd",
            "a.cpio.gz",
            "-append",
            &cmdline,
        ];
        let log = place.qemu(&arguments, Duration::from_secs(300));
        assert!(log.contains("Power down"), "{log}");
        let ours: Vec<_> = log
            .lines()
            .skip_while(|line| !line.starts_with("bootbench "))
            .collect();
        assert!(ours.len() > 10, "{log}");
        assert!(
            ours.iter()
                .all(|line| line.trim_end().len() <= 78 && !line.contains('"'))
        );
        place.write(name, log);
    }
    let old = place
        .bootbench(&["collect", "old.log", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(old.len(), 14);
    assert!(
        old.iter()
            .all(|row| row["status"] == "ok" && row["accel"] == "tcg")
    );
    assert!(old[0]["variant"].starts_with("6.1.") && old[0]["variant"].ends_with("nopti"));

    let compared = place
        .bootbench(&["compare", "old.log", "new.log", "--format", "csv"])
        .expect(0)
        .rows();
    let getppid = compared
        .iter()
        .find(|row| row["test"] == "kernel.getppid")
        .unwrap();
    assert_eq!(
        [&getppid["variant"], &getppid["verdict"]],
        ["new", "unreplicated"]
    );
}

#[test]
fn halting_and_losing_cpus_still_make_good_boots() {
    let place = Place::new();
    let variants = ["--variant", "halts:acpi=off", "fewer:nr_cpus=1"];
    place
        .run(
            &[
                &variants[..],
                &[
                    "--smp",
                    "2",
                    "--boots",
                    "1",
                    "--expect",
                    "fewer:cpus.online=1",
                ],
            ]
            .concat(),
        )
        .expect(0);
    let rows = place
        .bootbench(&["collect", "out", "--format", "csv"])
        .expect(0)
        .rows();
    let copies: Vec<_> = rows.iter().map(|row| row["copies"].as_str()).collect();
    assert_eq!(copies, ["1", "2", "1", "2"]);
}

#[test]
fn a_scratch_disk_is_a_real_file_system() {
    let options = [
        "--scratch",
        "ext4:256M",
        "--tests",
        "unixbench.fsbuffer",
        "--time",
        "20ms",
        "--boots",
        "1",
    ];
    Place::new()
        .run(
            &[
                &options[..],
                &["--variant", "disk:", "--expect", "disk:scratch=ext4"],
            ]
            .concat(),
        )
        .expect(0);
}

#[test]
fn host_measures_here_and_each_call_adds_a_boot() {
    let place = Place::new();
    for _ in 0..2 {
        place
            .bootbench(&[
                "host",
                "--tests",
                "kernel.getppid",
                "--copies",
                "1",
                "--time",
                "20ms",
                "--out",
                "h",
            ])
            .expect(0);
    }
    let rows = place
        .bootbench(&["collect", "h", "--format", "csv"])
        .expect(0)
        .rows();
    assert_eq!(
        rows.iter().map(|row| &row["boot"]).collect::<Vec<_>>(),
        ["1", "2"]
    );
}

#[test]
fn the_guest_program_does_nothing_outside_a_guest() {
    Ran::from(Place::new().command(GUEST).output().unwrap())
        .expect(2)
        .saying("only as PID 1");
}

#[test]
fn the_page_of_tests_is_the_catalogue() {
    let listed = Place::new()
        .bootbench(&["list", "--format", "markdown"])
        .expect(0);
    let page = fs::read_to_string(support::repository().join("docs/tests.md")).unwrap();
    assert!(
        listed.stdout == page,
        "run: bootbench list --format markdown > docs/tests.md"
    );
    assert!(
        Place::new()
            .bootbench(&["list", "--format", "csv"])
            .stdout
            .starts_with("test,label,unit\n")
    );
}
