//! Every test of the catalogue, run briefly on this machine.
#![cfg(test)]

use std::collections::BTreeSet;
use std::fs;
use std::sync::{Mutex, PoisonError};

use bootbench_record::catalogue::Better;
use bootbench_record::measurement::{Measurement, Status};
use bootbench_record::orders::Orders;
use bootbench_suite::{Job, JobConfig, catalogue, jobs};
use rustix::thread::{CpuSet, sched_getaffinity};

const EVERY: &str = "all,will-it-scale.*,memory.*";

fn orders(tests: &str, copies: &str, time: &str) -> Orders {
    let mut orders = Orders::default();
    for (key, value) in [("tests", tests), ("copies", copies), ("time", time)] {
        orders
            .apply_cmdline(&format!("bootbench.{key}={value}"))
            .unwrap();
    }
    orders
}

fn rows(orders: &Orders) -> Vec<(u32, String)> {
    jobs(orders, 2).iter().flat_map(Job::rows).collect()
}

/// On at most `cpus` CPUs. Nothing may fail or be left behind.
fn run(orders: &Orders, cpus: usize) -> Vec<Measurement> {
    // Jobs fork, and must not inherit each other's pipes.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let (scratch, allowed) = (
        tempfile::tempdir().unwrap(),
        sched_getaffinity(None).unwrap(),
    );
    let config = JobConfig {
        checkpoints: None,
        placement: Default::default(),
        profiled: false,
        surroundings: Default::default(),
        scratch: scratch.path().into(),
        program: env!("CARGO_BIN_EXE_bootbench-init").into(),
        cpus: (0..CpuSet::MAX_CPU)
            .filter(|&cpu| allowed.is_set(cpu))
            .take(cpus)
            .collect(),
        time: orders.selection.time.0,
        exact: false,
        hosted: true,
    };
    let mut measurements = Vec::new();
    for job in jobs(orders, 2) {
        measurements.extend(job.run(&config, &measurements));
        assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0, "{}", job.name());
    }
    let faults: Vec<_> = measurements
        .iter()
        .filter(|it| it.status.is_fault())
        .collect();
    assert!(faults.is_empty(), "{faults:#?}");
    measurements
}

#[test]
fn every_test_is_described_once() {
    let tests = catalogue();
    let ids: BTreeSet<&str> = tests.iter().map(|test| test.id.as_str()).collect();
    assert_eq!(ids.len(), tests.len());
    for test in &tests {
        let texts = [&test.label, &test.unit, &test.does, &test.moved_by];
        assert!(texts.iter().all(|text| !text.is_empty()), "{test:?}");
        let own = ["kernel.", "sweep.", "memory."]
            .iter()
            .any(|own| test.id.starts_with(own));
        assert_eq!(test.differs.is_empty(), own, "{}", test.id);
        assert_eq!(
            Better::of_unit(&test.unit),
            Some(test.better),
            "{}",
            test.id
        );
    }
}

#[test]
fn every_test_runs_in_the_catalogues_order() {
    let (tests, measurements) = (catalogue(), run(&orders(EVERY, "1", "5ms"), 2));
    assert_eq!(measurements.len(), tests.len());
    for (test, measurement) in tests.iter().zip(&measurements) {
        assert_eq!(measurement.test, test.id);
        match measurement.value {
            Some(value) => {
                assert!(value.is_finite() && value > 0.0, "{measurement:?}");
                assert_eq!(
                    (&measurement.unit, measurement.revision),
                    (&test.unit, Some(test.revision))
                );
            }
            None => {
                // Any other reason names what this machine lacks: a second CPU, or a privilege.
                let reason = measurement.reason_text();
                assert!(reason.contains("needs --time"), "{}: {reason}", test.id);
            }
        }
    }
}

#[test]
fn threads_are_copies_too_and_all_leaves_them_out() {
    let tests = "will-it-scale.brk1.threads,will-it-scale.context_switch1.threads,will-it-scale.unlink2.threads";
    let measurements = run(&orders(tests, "3", "5ms"), 2);
    assert_eq!(
        Vec::from_iter(measurements.iter().map(|it| it.samples.len())),
        [3; 3]
    );
    let all = rows(&orders("all,*", "1", "1ms"));
    assert!(all.iter().all(|(_, id)| !id.starts_with("will-it-scale")));
    assert_eq!(all.len(), 156);
}

#[test]
fn a_derived_row_brings_what_it_needs() {
    assert_eq!(rows(&orders("unixbench.index", "1,2", "1ms")).len(), 26);
    assert_eq!(
        rows(&orders("cyclictest.max", "2,4", "1ms")),
        [(1, "cyclictest.max".into())]
    );
    let exact = Orders {
        exact: true,
        ..orders("unixbench.index", "4", "1ms")
    };
    assert_eq!(rows(&exact), [(1, "unixbench.index".into())]);
}

#[test]
fn on_one_cpu_thirty_latencies_run_and_the_cross_cpu_ones_say_why_not() {
    let measurements = run(&orders("kernel.*", "1", "1ms"), 1);
    let (cross, local): (Vec<_>, Vec<_>) = measurements
        .iter()
        .partition(|it| it.test.contains("cross"));
    assert!(local.len() >= 30 && local.iter().all(|it| it.unit == "ns/op"));
    let says_why = |it: &&Measurement| it.reason_text().contains("two CPUs");
    assert!(!cross.is_empty() && cross.iter().all(says_why));
}

#[test]
fn sixty_four_copies_run_on_one_cpu() {
    let tests = "unixbench.fs*,unixbench.context1,unixbench.execl,unixbench.shell1,kernel.mmap";
    for measurement in run(&orders(tests, "64", "20ms"), 1) {
        assert_eq!(
            (measurement.status, measurement.samples.len()),
            (Status::Ok, 64)
        );
    }
}

#[test]
#[ignore = "slow: takes minutes"]
fn sixty_four_copies_of_everything_run_on_one_cpu() {
    let measurements = run(&orders(EVERY, "64", "20ms"), 1);
    assert_eq!(measurements.len(), catalogue().len());
}

/// An error in adding up the copies would give a ratio of 4 or of 1/4, which noise does not.
#[test]
fn four_copies_on_one_cpu_do_about_as_much_as_one() {
    let mut ratios = [(); 7].map(|()| {
        let measurements = run(&orders("unixbench.pipe", "1,4", "100ms"), 1);
        measurements[1].value.unwrap() / measurements[0].value.unwrap()
    });
    ratios.sort_by(f64::total_cmp);
    assert!((0.5..2.0).contains(&ratios[3]), "{ratios:?}");
}

#[test]
fn a_sweep_records_its_rate() {
    let measurement = &run(&orders("sweep.ws4m.r2000", "1", "10ms"), 1)[0];
    let fact = |name: &str| measurement.facts[name].parse::<f64>().unwrap();
    assert_eq!(
        (fact("working_set_bytes"), fact("reads_per_call")),
        (4_194_304.0, 2000.0)
    );
    assert!((fact("calls_per_second") - 1e9 / measurement.value.unwrap()).abs() < 1.0);
}

#[test]
fn wake_up_latency_records_its_settings() {
    let measurements = run(&orders("cyclictest.loaded_*", "1", "200ms"), 1);
    let [min, mean, p99, p999, max] = measurements.as_slice() else {
        panic!("{measurements:?}");
    };
    assert_eq!(max.reason, None);
    let facts = ["policy", "priority", "interval_us", "count", "threads"];
    assert_eq!(
        facts.map(|name| &max.facts[name]),
        ["SCHED_FIFO", "90", "200", "1000", "1"]
    );
    assert_eq!(
        max.histogram.iter().map(|bucket| bucket.1).sum::<u64>(),
        1000
    );
    assert!(
        [mean, p99]
            .iter()
            .all(|it| (min.value..=max.value).contains(&it.value))
    );
    assert!(p999.reason_text().ends_with("needs --time 2s"));
}
