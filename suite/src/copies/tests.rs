//! Real processes with made-up workloads. The bounds hold however busy the machine is.

use std::fs::File;
use std::thread;

use bootbench_record::measurement::Status;
use rustix::process::{Resource, Rlimit, Uid, getuid, setrlimit};
use rustix::thread::{CpuSet, sched_getaffinity, set_thread_uid};

use super::*;
use crate::counting::job::Counted;
use crate::error::ensure;
use crate::job::Job;
use crate::sampler::clock::Clock;
use crate::spec::{Exact, Unit};
use crate::supervise::tests::Rig;
use crate::sys::memory::Mapping;
use crate::sys::process::fork;
use crate::workload::{Timed, repeat, write_whole};

const RATE: Spec = Spec {
    id: "made.up",
    unit: Unit::rate("lps", 1.0),
    prepare: |_| Ok(burning(1)),
    ..Spec::BASE
};

/// One CPU cannot do more than `1000 / milliseconds` of these in a second.
fn burning(milliseconds: u64) -> Timed {
    repeat(move || {
        let end = Monotonic.cpu_time() + milliseconds * 1_000_000;
        while Monotonic.cpu_time() < end {}
        Ok(())
    })
}

fn run_on(rig: &Rig, spec: Spec, count: u32) -> Measurement {
    let job = match rig.config.exact {
        true => Job::new(spec.id, Counted(spec)),
        false => Job::new(spec.id, Copies { spec, count }),
    };
    let measurement = job.run(&rig.config, &[]).remove(0);
    assert!(rig.scratch_is_empty());
    measurement
}

fn run(prepare: fn(&Setting) -> Result<Timed>, count: u32) -> Measurement {
    run_on(&Rig::new(), Spec { prepare, ..RATE }, count)
}

fn assert_stopped(measurement: &Measurement, status: Status, cause: &str) {
    assert_eq!(
        (measurement.status, measurement.value),
        (status, None),
        "{measurement:?}"
    );
    assert!(measurement.reason_text().contains(cause), "{measurement:?}");
}

fn limit(resource: Resource) -> Result<()> {
    let (current, maximum) = (Some(0), Some(0));
    setrlimit(resource, Rlimit { current, maximum }).or_fail("setrlimit")
}

#[test]
fn copies_on_one_cpu_never_add_up_to_more_than_it_can_do() {
    for count in [1, 4, 17, 64] {
        let measurement = run(RATE.prepare, count);
        assert!(
            (1.0..=1010.0).contains(&measurement.value.unwrap()),
            "{measurement:?}"
        );
        assert_eq!(measurement.samples.len(), count as usize);
        assert!(
            measurement
                .samples
                .iter()
                .all(|samples| (1..=10).contains(&samples.len()))
        );
    }
}

#[test]
fn nor_do_operations_longer_than_the_window() {
    let measurement = run(|_| Ok(burning(50)), 4);
    assert!(measurement.value.unwrap() <= 20.2, "{measurement:?}");
    assert!(
        measurement
            .samples
            .iter()
            .all(|samples| samples.len() == 1 && samples[0].0 == 1)
    );
}

#[test]
fn the_others_wait_for_a_copy_that_is_late() {
    let late_or_checking = |setting: &Setting| {
        if setting.copy == 1 {
            thread::sleep(Duration::from_millis(200));
            File::create("../late").or_fail("create")?;
        }
        // The first operation outlasts the warm-up, so the second is timed.
        let mut warm = false;
        Ok(repeat(move || {
            thread::sleep(Duration::from_millis(10));
            let timed = std::mem::replace(&mut warm, true);
            ensure(
                !timed || path::Path::new("../late").exists(),
                "timed too early",
            )
        }))
    };
    assert_eq!(run(late_or_checking, 2).reason, None);
}

#[test]
fn copies_are_dealt_to_the_cpus_in_turn() {
    let mut rig = Rig::new();
    let allowed = sched_getaffinity(None).unwrap();
    rig.config.cpus = (0..CpuSet::MAX_CPU)
        .filter(|&cpu| allowed.is_set(cpu))
        .take(2)
        .collect();
    let prepare = |setting: &Setting| {
        let pinned = sched_getaffinity(None).or_fail("sched_getaffinity")?;
        let due = setting.cpus[setting.copy as usize % setting.cpus.len()];
        ensure(
            pinned.count() == 1 && pinned.is_set(due),
            "on the wrong CPU",
        )?;
        let apart = setting.other_cpu != due;
        ensure(
            apart == (setting.cpus.len() > 1),
            "the far side is on the wrong CPU",
        )?;
        Ok(burning(1))
    };
    assert_eq!(
        run_on(
            &rig,
            Spec {
                prepare,
                cross_cpu: true,
                ..RATE
            },
            3
        )
        .reason,
        None
    );
}

#[test]
fn one_failing_copy_fails_the_test() {
    let second_aborts = |setting: &Setting| match setting.copy {
        1 => std::process::abort(),
        _ => Ok(burning(1)),
    };
    assert_stopped(
        &run(second_aborts, 3),
        Status::Failed,
        "copy 2 of 3 was killed by SIGABRT",
    );
}

#[test]
fn a_failing_fork_gives_its_errno() {
    let no_processes = |_: &Setting| {
        limit(Resource::Nproc)?;
        // The limit does not bind root.
        if getuid().is_root() {
            set_thread_uid(Uid::from_raw(65534)).or_fail("setuid")?;
        }
        Ok(repeat(|| fork(|| Ok(()))?.wait()))
    };
    assert_stopped(
        &run(no_processes, 1),
        Status::Failed,
        "fork: Resource temporarily unavailable",
    );
}

#[test]
fn a_lack_of_memory_gives_its_errno() {
    let too_much = |_: &Setting| {
        Ok(repeat(|| {
            Mapping::of_small_pages(usize::MAX - 0xffff).map(drop)
        }))
    };
    assert_stopped(
        &run(too_much, 1),
        Status::Failed,
        "mmap: Cannot allocate memory",
    );
}

#[test]
fn a_full_disk_gives_its_errno() {
    let full = |_: &Setting| {
        let full = File::options()
            .write(true)
            .open("/dev/full")
            .or_fail("open")?;
        Ok(repeat(move || write_whole(&full, &[0])))
    };
    assert_stopped(
        &run(full, 1),
        Status::Failed,
        "write: No space left on device",
    );
}

#[test]
fn what_cannot_run_here_is_skipped() {
    let mut rig = Rig::new();
    let cross = Spec {
        cross_cpu: true,
        ..RATE
    };
    assert_stopped(&run_on(&rig, cross, 1), Status::Skipped, "needs two CPUs");
    let huge = Spec {
        footprint: 1 << 50,
        ..RATE
    };
    assert_stopped(&run_on(&rig, huge, 2), Status::Skipped, "lower --copies");
    rig.config.exact = true;
    let waiting = Spec {
        exact: Exact::Waits,
        ..RATE
    };
    assert_stopped(
        &run_on(&rig, waiting, 1),
        Status::Skipped,
        "waits for a timer",
    );
}

#[test]
fn exact_mode_refuses_a_clock_that_tells_the_time() {
    let mut rig = Rig::new();
    rig.config.exact = true;
    assert_stopped(
        &run_on(&rig, RATE, 1),
        Status::Failed,
        "does not count instructions",
    );
}
