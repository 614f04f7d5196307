//! Which CPUs the tests run on: isolated ones, chosen ones, and those of a big machine.
#![cfg(test)]

mod support;

use std::time::Duration;

use bootbench_record::boot::Boot;
use bootbench_record::measurement::{Measurement, Status};
use bootbench_record::serial;
use support::{LONG, Place, quick_kernel};

/// One boot on a machine that `run` has no options for.
fn boot(machine: &str, cmdline: &str, limit: Duration) -> Boot {
    let (place, kernel) = (Place::new(), quick_kernel());
    place
        .bootbench(&["initramfs", "--out", "initramfs"])
        .expect(0);
    let cmdline =
        format!("console=ttyS0 quiet panic=-1 no_timer_check nopti bootbench.time=20ms {cmdline}");
    let mut arguments = Vec::from_iter(machine.split_whitespace());
    arguments.extend([
        "-no-reboot",
        "-initrd",
        "initramfs",
        "-kernel",
        &kernel,
        "-append",
        &cmdline,
    ]);
    let log = place.qemu(&arguments, limit);
    let boot = serial::scan(log.as_bytes()).unwrap().remove(0);
    assert_eq!(boot.failure(), None);
    boot
}

fn result(boot: &Boot, test: &str) -> Measurement {
    let mut all = boot.measurements().into_iter();
    all.find(|result| result.test == test).unwrap()
}

#[test]
fn latency_is_measured_on_the_isolated_cpu_and_a_partner_is_no_sibling() {
    let cmdline =
        "isolcpus=3 bootbench.copies=1 bootbench.tests=kernel.cross_switch,cyclictest.max";
    let boot = boot("-smp 4,threads=2", cmdline, LONG);
    let state = boot.state();
    let found = ["cpus.used", "cpus.isolated", "cpus.cores", "cpus.sockets"].map(|key| &state[key]);
    assert_eq!(found, ["0-2", "3", "2", "0-3"]);
    assert_eq!(result(&boot, "cyclictest.max").facts["cpus"], "3");
    let facts = result(&boot, "kernel.cross_switch").facts;
    assert_eq!([&facts["cpus"], &facts["partner"]], ["0,2", "another core"]);
}

#[test]
fn a_listed_cpu_is_used_though_it_is_isolated() {
    let place = Place::new();
    // The program says where it really runs.
    let payload = "format = 1\nname = 'where'\nneeds = ['grep']\n[[step]]\nname = 'cpu'\n\
        run = 'grep -q \"^Cpus_allowed_list:.1$\" /proc/self/status'\n";
    place.write("where.toml", payload);
    let options = "--smp 2 --copies 1 --cpu-list 1 --variant isolated:isolcpus=1 --boots 1 \
        --payload where.toml --tests where.*,kernel.getppid --time 20ms --expect isolated:cpus.used=1";
    place
        .run(&Vec::from_iter(options.split_whitespace()))
        .expect(0);
    assert!(place.read("out/plan.toml").contains(r#"cpu_list = "1""#));
}

#[test]
fn a_cpu_that_is_not_there_is_refused_before_any_boot() {
    let place = Place::new();
    let ran = place.run(&["--smp", "2", "--cpu-list", "1-2"]);
    ran.expect(2)
        .saying("names CPU 2, and the machine's last is 1");
    let host = place.bootbench(&["host", "--cpu-list", "0,1000", "--out", "out"]);
    host.expect(2).saying("names 1000, which is absent");
    place
        .run(&["--cpu-list", "0x3"])
        .expect(2)
        .saying("such as 2,3");
    assert!(!place.path("out").exists());
}

#[test]
#[ignore = "slow: runs every test on 64 emulated CPUs"]
fn every_test_runs_or_says_why_not_on_64_cpus_in_two_nodes() {
    let node = |number| {
        format!(
            "-object memory-backend-ram,id=m{number},size=4G -numa node,memdev=m{number},cpus={}-{}",
            32 * number,
            32 * number + 31
        )
    };
    let machine = format!("-m 8G -smp 64,sockets=2,threads=2 {} {}", node(0), node(1));
    let boot = boot(&machine, "", 20 * LONG);
    assert_eq!(boot.state()["cpus.nodes"], "0-31 32-63");
    let results = boot.measurements();
    let explained =
        |result: &Measurement| result.status == Status::Skipped && result.reason.is_some();
    let faults = results
        .iter()
        .filter(|result| result.value.is_none() && !explained(result));
    assert_eq!(Vec::from_iter(faults), [] as [&Measurement; 0]);

    let bytes = |copies| {
        let some = results
            .iter()
            .filter(|result| result.copies == Some(copies));
        some.map(|result| serde_json::to_vec(result).unwrap().len())
            .sum::<usize>()
    };
    assert!(bytes(64) <= 64 * bytes(1), "{} {}", bytes(64), bytes(1));
}
