//! Home-made tables, as people type them.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

use bootbench_report::read::{Input, read};
use bootbench_report::results::{ProblemKind, Results};

fn try_read(bytes: &[u8]) -> Result<Results, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.txt");
    std::fs::write(&path, bytes).unwrap();
    read(&[Input { name: None, path }], &[]).map_err(|error| error.to_string())
}

/// Each boot as `variant: test*copies=value ...`.
fn found(text: impl AsRef<[u8]>) -> String {
    let mut boots = Vec::new();
    for variant in try_read(text.as_ref()).unwrap().variants {
        for boot in variant.boots {
            let rows = boot.measurements.iter().map(|row| {
                let copies = row.copies.map_or("?".into(), |copies| copies.to_string());
                let value = row
                    .value
                    .map_or(row.status.to_string(), |value| value.to_string());
                format!(" {}*{copies}={value}", row.test.split_once('.').unwrap().1)
            });
            boots.push(format!("{}:{}", variant.name, rows.collect::<String>()));
        }
    }
    boots.join("; ")
}

#[test]
fn tables_of_every_shape_read_alike() {
    let tables = [
        "| Test | old (2 copies) | new (2 copies) | Diff |\n|--|--|--|--|\n| Pipe Throughput | 900000.5 | **450000** | -50% |\n| Process Creation | 8000 | 6000 | -25% |",
        "2-way old new new/old\nPipe Throughput 900000.5 450000 0.50\nProcess Creation 8000 6000 0.75",
        "2 copies;;\n\nTest;old;new\nPipe Throughput;900.000,5;450.000\n;;\nProcess Creation;8.000;6.000",
        "Test,old / 2 CPU,new / 2 CPU,x\nPipe Throughput,\"900,000.5\",450000,0.5\nProcess Creation,8000,6000,0.75",
        "name\tcopies\told\tnew\nunixbench.pipe\t2\t900000.5\t450000\nspawn\t2\t8000\t6000",
        "2 copies\n\n                  old         new\nPipe Throughput   900000.5 lps  450 K (-50%)\nProcess Creation  8000 lps  6000 (-25%)",
        "<table><tr><th>2-way<th>old<th>new</tr>\n<tr><td>Pipe Throughput</td>\n<td>900000.5</td><td>450000</td></tr><tr><td>Process Creation<td>8000<td>6000</table>",
    ];
    for table in tables {
        assert_eq!(
            found(table),
            "old: pipe*2=900000.5 spawn*2=8000; new: pipe*2=450000 spawn*2=6000",
            "{table}"
        );
    }
}

#[test]
fn multi_is_an_unknown_count_and_points_are_not_rates() {
    let table = "Test,a (Single),a (Multi)\nPipe Throughput,700,2000\nProcess Creation,600,1500\n";
    assert_eq!(
        found(table),
        "a: pipe*1=700 spawn*1=600 pipe*?=2000 spawn*?=1500"
    );
    let results = try_read(table.as_bytes()).unwrap();
    assert_eq!(results.variants[0].boots[0].measurements[0].unit, "index");
}

#[test]
fn plain_columns_keep_their_owners() {
    let gaps = "Test old new\nPipe Throughput - 500000\nProcess Creation 5000 n/a";
    assert_eq!(found(gaps), "old: spawn*?=5000; new: pipe*?=500000");
    let uneven = "Test   with patch  without patch gain\nPipe Throughput 600000 500000 +20%";
    assert_eq!(
        found(uneven),
        "with patch: pipe*?=600000; without patch: pipe*?=500000"
    );
}

#[test]
fn what_is_left_out_is_named() {
    let results =
        try_read(b"Test a b\nPipe Throughput 500000 400000\nCoffee 3 4\nProcess Creation 700\n")
            .unwrap();
    let said: Vec<_> = results
        .problems
        .iter()
        .map(|problem| (problem.kind, &problem.message))
        .collect();
    assert!(
        matches!(said[..], [(ProblemKind::Notice, unknown), (ProblemKind::Incomplete, short)]
        if unknown.contains("Coffee") && short.contains("line 4")),
        "{said:?}"
    );
    let refusals = [
        ("Pipe Throughput 500000 400000", "no line above it names"),
        ("Test;a;b\nPipe Throughput;1,234;2,345", "ambiguous"),
    ];
    for (text, cause) in refusals {
        let error = try_read(text.as_bytes()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
