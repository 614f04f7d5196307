//! What a released bootbench stored opens whole, and what a newer one stores is refused.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use bootbench_record::folder::read_plan;
use bootbench_record::journal::BLOCK;
use flate2::read::GzDecoder;
use support::{Place, repository};

fn fixtures() -> PathBuf {
    repository().join("tests/fixtures/format-1")
}

/// A copy of the fixtures, with the journal unpacked.
fn stored() -> Place {
    let place = Place::new();
    let mut copy = place.command("cp");
    copy.arg("-r").arg(fixtures().join(".")).arg(".");
    assert!(copy.status().unwrap().success());
    let packed = fs::File::open(place.path("journal.img.gz")).unwrap();
    let mut journal = fs::File::create(place.path("journal.img")).unwrap();
    io::copy(&mut GzDecoder::new(packed), &mut journal).unwrap();
    place
}

#[test]
fn every_stored_result_is_read() {
    let place = stored();
    for (input, expected) in [
        ("run", "run"),
        ("run/results.csv", "run"),
        ("results.json", "run"),
        ("exact", "exact"),
        ("serial.log", "serial"),
        ("journal.img", "journal"),
    ] {
        let expected = csv::Reader::from_path(place.path(&format!("expected/{expected}.csv")));
        let expected: Vec<BTreeMap<String, String>> = expected
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect();
        let collected = place.bootbench(&["collect", input, "--format", "csv"]);
        let mut rows = collected.expect(0).rows();
        // Later releases may add columns.
        for row in &mut rows {
            row.retain(|column, _| expected[0].contains_key(column));
        }
        assert_eq!(rows, expected, "{input}");
    }
}

#[test]
fn stored_runs_keep_their_state_and_verdicts() {
    let place = stored();
    for input in ["run", "journal.img"] {
        let report = place.bootbench(&["compare", input]).expect(0).stdout;
        assert!(report.contains("Mitigation: PTI"), "{report}");
    }
    let gate = ["compare", "exact", "--fail-on-regression", "2"];
    place.bootbench(&gate).expect(1);
}

/// Shards and resumed runs rely on a plan's id and order of boots staying as they were.
#[test]
fn a_stored_plan_means_the_same_boots() {
    let place = stored();
    let by_hand = read_plan(&place.path("plan.toml")).unwrap();
    let order = by_hand.schedule().into_iter().map(|slot| slot.variant.name);
    assert_eq!(Vec::from_iter(order), ["on", "off", "on", "off"]);
    let id = read_plan(&place.path("run/plan.toml")).unwrap().id();
    assert_eq!(id, "de8cce1102c2");

    let again = place.bootbench(&["run", "run/plan.toml", "--out", "run"]);
    assert!(again.expect(0).stdout.contains("kernel.getppid"));
}

#[test]
fn the_budget_of_a_stored_baseline_does_not_widen_a_new_runs_intervals() {
    let place = stored();
    let mut rows = csv::Reader::from_path(place.path("run/results.csv")).unwrap();
    let columns = rows.headers().unwrap().clone();
    let mut budgeted = csv::Writer::from_path(place.path("budgeted.csv")).unwrap();
    budgeted.write_record(&columns).unwrap();
    for row in rows.records().map(Result::unwrap) {
        let cells = columns.iter().zip(&row);
        let cells = cells.map(|(column, cell)| if column == "first_look" { "2" } else { cell });
        budgeted.write_record(cells).unwrap();
    }
    budgeted.flush().unwrap();
    place.write("plain.csv", place.read("run/results.csv"));

    let output = |arguments: &[&str]| {
        let ran = place.bootbench(&[arguments, &["--format", "csv"]].concat());
        ran.expect(0).stdout
    };
    let against = |file| output(&["run", "run/plan.toml", "--out", "run", "--against", file]);
    assert_ne!(
        output(&["compare", "budgeted.csv"]),
        output(&["compare", "plain.csv"])
    );
    assert_eq!(against("budgeted.csv"), against("plain.csv"));
}

#[test]
fn a_newer_format_is_refused() {
    let place = stored();
    let change = |name: &str, from: &str, to: &str| {
        assert!(place.read(name).contains(from), "{name}");
        place.write(name, place.read(name).replace(from, to));
    };
    change("plan.toml", "format = 1", "format = 2\nnew_key = 1");
    change("run/plan.toml", "format = 1", "format = 2");
    change("run/results.csv", ",1,,", ",2,,");
    change("results.json", "\"format\": 1", "\"format\": 2");

    let frame = "@bb2:anything";
    let checksum = crc32fast::hash(frame.as_bytes());
    place.write("serial.log", format!("{frame};{checksum:08x}\r\n"));

    let mut journal = fs::read(place.path("journal.img")).unwrap();
    for header in journal[BLOCK..33 * BLOCK].chunks_mut(16 * BLOCK) {
        let (body, checksum) = header.split_last_chunk_mut().unwrap();
        body["bootbench-header".len()] = 2;
        *checksum = crc32fast::hash(body).to_le_bytes();
    }
    place.write("journal.img", journal);

    let refused = |arguments: &[&str]| {
        let ran = place.bootbench(arguments).expect(2);
        ran.saying("format 2").saying("upgrade bootbench");
    };
    refused(&["run", "plan.toml", "--out", "new"]);
    for input in [
        "run",
        "run/results.csv",
        "results.json",
        "serial.log",
        "journal.img",
    ] {
        refused(&["compare", input]);
    }
}

#[test]
fn a_results_csv_gives_the_report_and_the_warnings_of_its_folder() {
    let place = stored();
    for folder in ["run", "exact"] {
        let collected = place.bootbench(&["collect", folder, "--format", "csv"]);
        place.write("again.csv", &collected.expect(0).stdout);
        let [whole, again] = [folder, "again.csv"].map(|input| {
            let compared = place.bootbench(&["compare", input]).expect(0);
            // Only a folder can be booted again, so the ways to a profile differ.
            let report = compared.stdout.split("To see which kernel").next();
            (report.map(String::from), compared.stderr)
        });
        assert_eq!(again, whole, "{folder}");
    }
}

#[test]
fn the_results_files_carry_the_block_and_keep_their_empty_fields() {
    let place = stored();
    let csv = place.bootbench(&["collect", "run", "--format", "csv"]);
    place.write("new.csv", &csv.stdout);
    let blocks = csv
        .rows()
        .into_iter()
        .map(|row| (row["boot"].clone(), row["block"].clone()));
    assert!(blocks.into_iter().all(|(boot, block)| boot == block));

    let json = place.bootbench(&["collect", "new.csv", "--format", "json"]);
    let [now, then] = [json.stdout, place.read("results.json")].map(|text| {
        let results: serde_json::Value = serde_json::from_str(&text).unwrap();
        results["variants"][0]["boots"][1].clone()
    });
    assert_eq!(now["block"], 2);
    let row = then["measurements"][0].as_object().unwrap();
    for field in row.keys().filter(|field| *field != "samples") {
        assert!(now["measurements"][0].get(field).is_some(), "{field}");
    }
}
