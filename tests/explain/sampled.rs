//! Sampled profiles.

use crate::support::{Place, quick_kernel};
use crate::{PTI, bootbench, explained, figures, net_change, of_kind};

#[test]
fn a_profiled_run_samples_tests_and_payloads_apart_from_their_results() {
    let place = Place::new();
    let step = "i=0; while [ $i -lt 300 ]; do echo x >file; i=$((i + 1)); done";
    let payload = format!("format = 1\nname = 'own'\n[[step]]\nname = 'write'\nrun = '{step}'\n");
    place.write("own.toml", payload);
    let kernel = quick_kernel();
    let run = format!(
        "run --kernel {kernel} {PTI} --accel tcg --payload own.toml --tests kernel.getppid,own.* \
        --time 20ms --boots 1 --profile --out out"
    );
    bootbench(&place, &run).expect(0);
    let results = bootbench(&place, "collect out --format csv").rows();
    let timed = results.iter().filter(|row| row["test"] == "kernel.getppid");
    assert_eq!(timed.count(), 2);

    let rows = explained(&place, "out");
    assert!(!place.path("out/profile").exists());
    let has = |test: &str, name: &str, unit: &str| {
        let mut own = rows.iter().filter(|row| row["test"].starts_with(test));
        own.any(|row| row["name"].contains(name) && row["unit"] == unit)
    };
    assert!(has("kernel.getppid", "syscall", "ns/op"), "{rows:?}");
    assert!(has("own.", "[user]", "ns/op"), "{rows:?}");
    for name in ["syscall", "ctxt", "pgfault"] {
        assert!(has("own.", name, "/op"), "no {name} in {rows:?}");
    }
    assert!(
        has("own.", "sh", "ns/op") && has("kernel.getppid", "bootbench", "ns/op"),
        "{rows:?}"
    );
    let folded = bootbench(&place, "explain out --format folded")
        .expect(0)
        .stdout;
    let is_chain = |line: &str| line.contains(";do_syscall_64;") && line.contains(";vfs_write");
    assert!(folded.lines().any(is_chain), "{folded}");
    // A serial log alone holds as much.
    let logs = place.logs();
    let log = logs[0].to_str().unwrap();
    assert!(!explained(&place, log).is_empty());
}

#[test]
#[ignore = "slow: ten boots with Redis"]
fn a_payload_that_loses_two_thirds_takes_that_much_longer_for_each_request() {
    let (place, kernel) = (Place::new(), quick_kernel());
    let run =
        format!("run --kernel {kernel} {PTI} --accel tcg --tests redis.get --profile --out out");
    bootbench(&place, &run).expect(0);
    let rows = explained(&place, "out");
    let tasks = of_kind(&rows, "redis.get", "task");
    assert!(
        tasks[..2]
            .iter()
            .all(|task| task["name"].starts_with("redis-") && task["unit"] == "ns/op"),
        "{tasks:?}"
    );
    let [before, _] = figures(&rows, "redis.get", "redis-server");
    assert!(net_change(&rows, "redis.get", "cause") > before, "{rows:?}");
    let calls = figures(&rows, "redis.get", "syscall");
    assert!(
        calls.iter().all(|calls| (8.0..14.0).contains(calls)),
        "{calls:?}"
    );
}
