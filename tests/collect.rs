//! `collect --follow` on a serial line, a pipe and a growing log.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use bootbench_record::measurement::Measurement;
use bootbench_record::record::{BootId, End, Record};
use bootbench_record::serial::encode;
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};
use support::{BOOTBENCH, Place, Ran, Started, signal, wait_until};

const LIMIT: Duration = Duration::from_secs(120);

fn log(variant: &str, value: f64) -> String {
    let start = serde_json::json!({"start": {
        "role": {"variant": variant}, "release": "6.1.0", "build": "#1", "cmdline": "",
        "guest_version": "0.1.0", "guest_hash": "abc", "optimised": true, "time": "200ms",
        "planned": [],
    }});
    let records = [
        serde_json::from_value(start).unwrap(),
        Record::Test(Measurement::measured("kernel.getppid", 1, value, "ns/op")),
        Record::End(End::default()),
    ];
    let id = BootId::from_entropy(variant.as_bytes());
    let lines = records
        .iter()
        .zip(1..)
        .map(|(record, number)| encode(id, number, record));
    "firmware \x03\x04\x13 noise\r\n".repeat(100) + &lines.collect::<String>()
}

/// Returns when the program has opened its input.
fn follow(place: &Place, arguments: &[&str]) -> Started {
    let mut command = place.command(BOOTBENCH);
    command.args(["collect", "--follow", "--format=csv", "--save=raw.log"]);
    let started = Started(
        command
            .args(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    wait_until("it listens", LIMIT, || place.path("raw.log").exists());
    started
}

fn values(ran: &Ran) -> Vec<String> {
    let value =
        |row: std::collections::BTreeMap<_, _>| format!("{}={}", row["variant"], row["value"]);
    ran.rows().into_iter().map(value).collect()
}

#[test]
fn a_serial_line_is_followed_until_the_last_boot() {
    let place = Place::new();
    let far_end = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::unlockpt(&far_end).unwrap();
    let device = pty::ptsname(&far_end, Vec::new()).unwrap();
    let started = follow(
        &place,
        &[device.to_str().unwrap(), "--baud=115200", "--boots=2"],
    );
    let (mut far_end, sent) = (File::from(far_end), log("off", 1.5) + &log("on", 2.5));
    // 115200 baud carries 115 bytes in 10 ms.
    for piece in sent.as_bytes().chunks(115) {
        far_end.write_all(piece).unwrap();
        thread::sleep(Duration::from_millis(10));
    }
    let ran = started.finish().expect(0).saying("boot 2/2: on started");
    assert_eq!(values(&ran), ["off=1.5", "on=2.5"]);
    assert_eq!(place.read("raw.log"), sent);
}

#[test]
fn a_pipe_that_ends_early_is_incomplete() {
    let place = Place::new();
    let mut started = follow(&place, &["-", "--boots=2"]);
    let mut pipe = started.0.stdin.take().unwrap();
    pipe.write_all(log("off", 1.5).as_bytes()).unwrap();
    drop(pipe);
    let ran = started.finish().expect(4).saying("only 1 of 2 boots");
    assert_eq!(values(&ran), ["off=1.5"]);
}

#[test]
fn ctrl_c_on_a_growing_log_prints_what_arrived() {
    let place = Place::new();
    let path = place.write("growing.log", log("off", 1.5));
    let started = follow(&place, &["growing.log"]);
    let mut file = File::options().append(true).open(&path).unwrap();
    file.write_all(log("on", 2.5).as_bytes()).unwrap();
    let whole = fs::read_to_string(&path).unwrap();
    wait_until("all is read", LIMIT, || place.read("raw.log") == whole);
    signal(started.0.id(), Signal::INT);
    assert_eq!(values(&started.finish().expect(130)), ["off=1.5", "on=2.5"]);
}
