//! The switches of hardening, `--inside`, and misspelt parameters, on real kernels.

mod support;

use serde_json::Value;
use support::{Place, Ran, bootbench, fetch_kernel, number, quick_kernel};

fn counted(place: &Place, kernel: &str, words: &str) -> Ran {
    bootbench(
        place,
        &format!("{words} --kernel {kernel} --accel icount --jobs 2 --out out"),
    )
}

fn json(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).expect("a report in JSON")
}

fn linux_6_12() -> String {
    fetch_kernel(&["--series", "6.12"])
}

#[test]
fn only_misspelt_words_are_named_and_the_state_shows_the_others() {
    let place = Place::new();
    let variants = [
        "--variant",
        "a:init_on_free=1 nopti cgroup.memory=nokmem hardened_usercopy=off bootbench.inside=service",
        "b:init_on_fre=1 cgroup.memroy=nokmem bootbench.inside=container",
    ];
    let expected = "--expect a:init_on_free=on b:init_on_free=off a:cgroup.kmem=off b:cgroup.kmem=on \
        a:hardened_usercopy=off b:hardened_usercopy=on b:inside=container a:cmdline.unknown=none \
        --boots 1 --turns off --jobs 2 --format json";
    let options = [&variants[..], &Vec::from_iter(expected.split_whitespace())].concat();
    let report = json(&place.run(&options).expect(0));
    assert_eq!(report["rows"].as_array().unwrap().len(), 1);
    let warnings = report["warnings"].as_array().unwrap().iter();
    let alarms = warnings.filter(|warning| warning["level"] == "alarm");
    assert_eq!(
        Vec::from_iter(alarms.map(|alarm| alarm["message"].as_str().unwrap())),
        ["cgroup.memroy=nokmem", "init_on_fre=1"]
            .map(|word| format!("The kernel of b does not know `{word}`, and ignored it."))
    );
}

#[test]
fn host_refuses_to_make_a_cgroup() {
    let ran = bootbench(&Place::new(), "host --inside service --out out");
    ran.expect(2).saying("systemd-run");
}

#[test]
#[ignore = "slow: four exact boots"]
fn kernel_memory_accounting_costs_only_inside_a_service() {
    let run =
        "run --variant on: off:cgroup.memory=nokmem --tests kernel.open,kernel.fork --format csv";
    let inside = counted(
        &Place::new(),
        &quick_kernel(),
        &format!("{run} --inside service"),
    );
    let inside = inside.expect(0);
    assert!(
        !inside.stderr.to_lowercase().contains("warning"),
        "{}",
        inside.stderr
    );
    assert!(
        inside.rows().iter().all(|row| row["verdict"] == "faster"),
        "{}",
        inside.stdout
    );
    let bare = counted(&Place::new(), &quick_kernel(), run).expect(0);
    let rows = bare.saying("Add --inside service").rows();
    assert!(rows.iter().all(|row| row["verdict"] == "same"));
}

/// Without its ballast, one of these ended at the edge of a page in every draw, and counted 6% more.
#[test]
#[ignore = "slow: downloads a kernel, and makes four exact boots"]
fn a_module_that_no_test_calls_costs_nothing_inside_a_service() {
    let place = Place::new();
    let variants = [
        "a:lsm=apparmor",
        "b:lsm=apparmor,yama",
        "c:lsm=apparmor,ipe",
        "d:lsm=apparmor,yama,ipe",
    ];
    let run = format!(
        "run --variant {} --inside service --tests kernel.open --format csv",
        variants.join(" ")
    );
    for row in counted(&place, &linux_6_12(), &run).expect(0).rows() {
        assert!((number(&row, "ratio") - 1.0).abs() < 0.01, "{row:?}");
        assert!(number(&row, "ci_low") < number(&row, "ci_high"), "{row:?}");
    }
}

#[test]
#[ignore = "slow: downloads a kernel, and makes an exact boot for each of some twenty switches"]
fn every_switch_of_debians_kernel_is_proven_or_named() {
    let place = Place::new();
    let attribute = "attribute --of hardening --switch thp:transparent_hugepage=never --inside container \
        --tests kernel.getppid,kernel.open --format json";
    let bill = json(&counted(&place, &linux_6_12(), attribute).expect(0));
    let switches = bill["switches"].as_array().unwrap();
    let doubtful = switches
        .iter()
        .filter(|switch| switch["effect"] != "took-effect");
    assert_eq!(
        Vec::from_iter(
            doubtful.map(|switch| format!("{} {}", switch["mitigation"], switch["effect"]))
        ),
        [r#""page_table_check" "lacking""#]
    );
    let costs = |switch: &str, test: &str| {
        let mut prices = bill["prices"].as_array().unwrap().iter();
        let price = prices.find(|price| price["mitigation"] == switch && price["test"] == test);
        price.unwrap()["verdict"] == "slower"
    };
    assert!(costs("audit", "kernel.getppid") && !costs("init_on_free", "kernel.getppid"));
    assert!(costs("init_on_free", "kernel.open") && costs("cgroup.memory", "kernel.open"));
    assert!(!costs("thp", "kernel.open") && !costs("yama", "kernel.open"));
    assert!(place.read("out/report.html").contains("class=\"prices\""));
}

#[test]
#[ignore = "slow: downloads a kernel"]
fn a_handler_that_passes_its_word_on_raises_no_alarm() {
    let old = fetch_kernel(&["--suite", "bullseye", "--deb"]);
    let run =
        "run --variant a: b:intel_iommu=off --tests kernel.getppid --expect b:cmdline.unknown=none";
    let ran = counted(&Place::new(), &old, run).expect(0);
    assert!(!ran.stderr.contains("WARNING"), "{}", ran.stderr);
}
