//! What exact mode does about luck and spelling, and how it counts programs.
#![cfg(test)]

mod support;

use support::{Place, Ran, Row, fetch_kernel, number};

fn counted(place: &Place, words: &str, more: &[&str]) -> Ran {
    let kernel = fetch_kernel(&["--series", "6.12", "--flavour", "cloud"]);
    let line =
        format!("run --kernel {kernel} --accel icount --jobs 2 --format csv --out out {words}");
    let words = line.split_whitespace().chain(more.iter().copied());
    place.bootbench(&Vec::from_iter(words))
}

fn row<'a>(rows: &'a [Row], test: &str) -> &'a Row {
    let found = rows.iter().find(|row| row["test"] == test);
    found.unwrap_or_else(|| panic!("no {test} in {rows:?}"))
}

fn changed(rows: &[Row]) -> Vec<&Row> {
    let has_changed = |row: &&Row| ["slower", "faster"].contains(&row["verdict"].as_str());
    rows.iter().filter(has_changed).collect()
}

#[test]
fn a_meaningless_word_moves_no_verdict_and_a_baseline_keeps_the_draws() {
    let place = Place::new();
    let options = "--variant a: b:nothing=1 --threshold 0.5 \
                   --tests kernel.getppid,kernel.fork,kernel.pipe_round_trip,memory.mprotect_400k";
    let rows = counted(&place, options, &[]).expect(0).rows();
    assert!(rows.len() == 4 && changed(&rows).is_empty(), "{rows:?}");
    let width = |test| number(row(&rows, test), "ci_high") - number(row(&rows, test), "ci_low");
    assert!(width("kernel.getppid") < 0.0005, "{rows:?}");
    assert!((0.001..0.01).contains(&width("kernel.fork")), "{rows:?}");

    let again = [
        "compare",
        "out/results.csv",
        "--threshold",
        "0.5",
        "--format",
        "csv",
    ];
    assert_eq!(place.bootbench(&again).expect(0).rows(), rows);
}

/// With so short an interval, one ends in the wait before every count.
#[test]
#[ignore = "slow: two exact boots"]
fn a_few_operations_do_not_pay_for_the_interval_of_kfence() {
    let options = "--variant off:kfence.sample_interval=0 on:kfence.sample_interval=20 \
                   --threshold 0.5 --tests kernel.poll_500,kernel.select_500,kernel.stat";
    let rows = counted(&Place::new(), options, &[]).expect(0).rows();
    assert_eq!(rows.len(), 3);
    assert!(rows.iter().all(|row| row["verdict"] == "same"), "{rows:?}");
}

const OWN_PROGRAMS: &str = r#"
format = 1
name = "own"

[[test]]
cases = { asked = "", more = "" }
run = "echo 1 s"
counted_run = """
set -- $BOOTBENCH_CASE; i=0
while [ $i -lt $((BOOTBENCH_OPERATIONS * ${1:-1})) ]; do i=$((i + 1)); done
"""
pattern = "{} s"
unit = "s"

[[test]]
cases = { whole = "" }
run = "echo 1 s"
counted_run = "i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done"
counted_operations = 1
pattern = "{} s"
unit = "s"

[[test]]
cases = { printed = "" }
run = "i=0; while [ $i -lt 1000 ]; do i=$((i + 1)); done; echo $i turns in 1 s"
pattern = "in {} s"
operations = "{} turns"
unit = "s"

[[test]]
cases = { filling = "" }
run = "sleep $BOOTBENCH_SECONDS; echo 5 us"
pattern = "{} us"
unit = "us"
"#;

#[test]
fn programs_are_counted_for_each_operation_without_their_idle_time() {
    let place = Place::new();
    place.write("own.toml", OWN_PROGRAMS);
    let options = "--payload own.toml --tests own.* --option own.more:2 \
                   --variant k:bootbench.operations=own.more:4096";
    let once = "once:old=$(cat /proc/sys/fs/lease-break-time); echo 7 >/proc/sys/fs/lease-break-time; [ $old != 7 ]";
    let rows = counted(
        &place,
        options,
        &["--command", "nap:sleep 5", "--command", once],
    )
    .expect(0)
    .rows();
    let value = |test| number(row(&rows, test), "value");
    let near = |found: f64, expected: f64, share: f64| {
        assert!(
            (found / expected - 1.0).abs() < share,
            "{found} against {expected} in {rows:?}"
        );
    };
    near(value("own.more"), 2.0 * value("own.asked"), 0.02);
    assert_ne!(
        row(&rows, "own.more")["revision"],
        row(&rows, "own.asked")["revision"]
    );
    // The same loop without a multiplication, and with the shell's start.
    near(value("own.printed"), value("own.asked"), 0.5);
    near(value("own.whole"), 1000.0 * value("own.printed"), 0.05);
    assert!(row(&rows, "own.more")["facts"].contains("chosen_operations=4096"));
    assert!(row(&rows, "own.filling")["reason"].contains("`operations`"));

    // Its five seconds would be five thousand million by the guest's clock.
    assert!((1e6..2e7).contains(&value("command.nap")), "{rows:?}");
    assert_eq!(row(&rows, "command.nap")["unit"], "insn/op");
    assert!(number(row(&rows, "command.nap"), "draws") >= 3.0);
    assert_eq!(row(&rows, "command.nap.user")["status"], "skipped");
    let unrepeatable = row(&rows, "command.once");
    assert!(unrepeatable["draws"] == "1" && unrepeatable["facts"].contains("not_repeated"));
}

#[test]
#[ignore = "slow: four exact boots"]
fn a_copy_in_a_loop_is_the_same_copy_and_clearing_on_free_is_no_gain() {
    let place = Place::new();
    let tests = "--tests kernel.stat,kernel.read_4k,kernel.page_fault,kernel.munmap,kernel.fork";
    let variants = "--variant usual: loops:clearcpuid=rep_good free:init_on_free=1";
    let ran = counted(&place, &format!("{variants} {tests} --threshold 1"), &[]);
    let rows = ran.expect(0).saying("untimed part").rows();
    let of = |variant: &str| {
        Vec::from_iter(rows.iter().filter(|row| row["variant"] == variant).cloned())
    };
    let (loops, free) = (of("loops"), of("free"));
    assert!(changed(&loops).is_empty(), "{loops:?}");
    let is_far =
        |row: &Row| (number(row, "value") / number(row, "baseline_value") - 1.0).abs() > 0.02;
    assert!(loops.iter().any(is_far), "{loops:?}");
    assert_eq!(row(&free, "kernel.page_fault")["verdict"], "inconclusive");
    assert_eq!(row(&free, "kernel.munmap")["verdict"], "slower");
}

#[test]
#[ignore = "slow: counts Redis and a stressor four times"]
fn shipped_programs_are_gated_and_explained() {
    let place = Place::new();
    let options = "--variant off:nopti --tests redis.get,stress-ng.fork --fail-on-regression 1";
    let dearer = ["--variant", "on:pti=on init_on_free=1"];
    let rows = counted(&place, options, &dearer).expect(1).rows();
    assert!(rows.len() == 2 && rows.iter().all(|row| row["unit"] == "insn/op"));
    assert_eq!(row(&rows, "stress-ng.fork")["verdict"], "slower");

    let explain = ["explain", "out", "--tests", "redis.get", "--format", "csv"];
    let lines = place.bootbench(&explain).expect(0).rows();
    let event = |name: &str| lines.iter().find(|line| line["name"] == name).unwrap();
    let calls = number(event("syscall"), "value");
    // With the program's start and end left out, a request makes a whole number of them.
    let is_whole = (calls - calls.round()).abs() < 0.05;
    assert!(is_whole && calls >= 4.0, "{calls} calls a request");
    let switches = number(event("page_table_switch"), "difference");
    assert!(
        (switches / calls - 2.0).abs() < 0.1,
        "{switches} for {calls}"
    );
}
