//! Home-made tables, as people type them.
#![allow(clippy::unwrap_used, reason = "a failure here should fail the test")]

mod support;
mod table_titles;

use bootbench_results::ProblemKind;
use support::{found, try_read};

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
    assert!(said(gaps).contains("`old` lacks some figures"));
    let tight = "old new\nPipe Throughput   5000   4000";
    assert_eq!(found(tight), "old: pipe*?=5000; new: pipe*?=4000");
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
        .filter(|problem| !problem.message.contains("variants:"))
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

/// `P` and `S` stand for two labels, `/` with spaces around it for a line's end.
fn spelt(table: &str) -> Vec<Vec<String>> {
    let cell = |cell: &str| {
        let (first, rest) = cell.split_once(' ').unwrap_or((cell, ""));
        match first {
            "P" => format!("Pipe Throughput {rest}").trim().into(),
            "S" => format!("System Call Overhead {rest}").trim().into(),
            _ => cell.to_owned(),
        }
    };
    let row = |row: &str| row.split(',').map(cell).collect();
    table.split(" / ").map(row).collect()
}

/// As CSV, TSV, Markdown, HTML and plain columns.
fn saved(table: &str) -> [String; 5] {
    let rows = spelt(table);
    let lines = |start: &str, between: &str, end: &str, width: usize| -> String {
        let line = |row: &Vec<String>| {
            let cells: Vec<_> = row.iter().map(|cell| format!("{cell:width$}")).collect();
            format!("{start}{}{end}\n", cells.join(between))
        };
        rows.iter().map(line).collect()
    };
    [
        lines("", ",", "", 0),
        lines("", "\t", "", 0),
        lines("| ", " | ", " |", 0).replacen('\n', "\n|---|---|\n", 1),
        lines("<tr><td>", "<td>", "</tr>", 0),
        lines("", "  ", "", 30),
    ]
}

fn said(text: &str) -> String {
    let problems = try_read(text.as_bytes()).unwrap().problems;
    problems.into_iter().map(|it| it.message + "\n").collect()
}

#[test]
fn every_column_and_row_is_read_or_named() {
    #[rustfmt::skip]
    let tables = [
        ("old,new,test / 81200,79000,P / 1500000,21000,S", ""),
        ("old,test,new / 81200,P,79000 / 1500000,S,21000", ""),
        ("UnixBench,old,new / pipe,81200,79000 / syscall,1500000,21000", ""),
        ("#,Test,old,new / 1,P,81200,79000 / 2,S,1500000,21000", "`#`: it numbers"),
        ("test,kernel,result / P,old,81200 / P,new,79000 / S,old,1500000 / S,new,21000", ""),
        ("os,test,mean,sd / old,P,81200,9 / new,P,79000,8 / old,S,1500000,7 / new,S,21000,6", "`sd`"),
        ("kernel,P,S / old,81200,1500000 / new,79000,21000 / ratio,0.97,0.01", "`ratio/value`"),
        ("kernel,P,Tea,S / old,81200,3,1500000 / new,79000,4,21000", "`Tea`"),
        ("Test,old,err,new,σ / P,81200,312,79000,287 / S,1500000,900,21000,441", "`σ`: it is an error"),
        ("Test,old,max,new / P,81200,81900,79000 / S,1500000,1500900,21000", "`max`: it sums up"),
        ("Test,seconds,old,new / P,10,81200,79000 / S,10,1500000,21000", "`seconds`"),
        ("Test,old,new,new-old / P,81200,79000,-2200 / S,1500000,21000,-1479000", "`new-old`: it compares"),
        ("Test,old,new / P,81200 ✅,79000 ↓ / S,⚠ 1500000,21000 ▼ 98%", "follows a figure"),
        ("kernel,test,result / old,P,81200 / 〃,S,1500000 / new,P,79000 / ditto,S,21000", ""),
        ("Test,old,new,notes / P,81200,79000,fine / S,1500000,21000,see below", "`notes`"),
        ("Test,old,new / P,81200,79000 / S,1500000,21000 / Total,1581200,100000", "no known test: Total"),
        ("Test,old,new / P,81200,79000 / S,1500000,21000 / P,81200,79000", "twice counts once"),
        ("Test,old,new / P,81200,79000 / Test,new,old / S,21000,1500000", ""),
        ("Test,old,new / P,81200*,79000 (3 runs) / S,1500000 ± 9,**21000**", "follows a figure"),
        ("Test,old,new / P,81 200,79k / S,1.5 M lps,2.1e4", ""),
        ("Test,old (K lps),new [M] / P,81.2,0.079 / S,1500,0.021", ""),
        ("Test,old,new / P (K lps),81.2,79 / S (millions),1.5,0.021", ""),
        ("Test,unit,old,new / P,K lps,81.2,79 / S,lps,1500000,21000", ""),
        ("Test,old,new / ,K lps,M lps / P,81.2,0.079 / S,1500,0.021", ""),
    ];
    let due = "old: pipe*?=81200 syscall*?=1500000; new: pipe*?=79000 syscall*?=21000";
    for (table, message) in tables {
        for text in saved(table) {
            assert_eq!(found(&text), due, "{text}");
            let said = said(&text);
            assert!(
                said.contains("variants: `old`, `new`; units: lps"),
                "{text}{said}"
            );
            assert!(said.contains(message), "{text}{said}");
        }
    }
}

#[test]
fn figures_keep_their_variants_and_copies() {
    #[rustfmt::skip]
    let tables = [
        ("Test,a,b,a-b / P,81200,79000,40100", "a: pipe*?=81200; b: pipe*?=79000; a-b: pipe*?=40100"),
        ("test,kernel,result / P,6.1,81200 / P,6.10,79000", "6.1: pipe*?=81200; 6.10: pipe*?=79000"),
        ("test,preempt,result / P,none,81200 / P,full,79000", "none: pipe*?=81200; full: pipe*?=79000"),
        ("pti,test,result / 1,P,81200 / 0,P,79000", "pti 1: pipe*?=81200; pti 0: pipe*?=79000"),
        ("test,kernel,run,result / P,a,1,81200 / P,a,2,79000", "a: pipe*?=81200; a: pipe*?=79000"),
        ("Test,a,b / P,81200,(crashed) / S,90000,21000", "a: pipe*?=81200 syscall*?=90000; b: pipe*?=lost syscall*?=21000"),
        ("Test,a,b / P,,79000 / S,90000,21000", "a: syscall*?=90000; b: pipe*?=79000 syscall*?=21000"),
        ("kernel,P / a,81200 / b,crashed / c,79000", "a: pipe*?=81200; b: pipe*?=lost; c: pipe*?=79000"),
        ("Test,threads,a / P,1,81200 / P,4,300000", "a: pipe*1=81200 pipe*4=300000"),
        (",a,,b, / Test,1 copy,2 copies,1 copy,2 copies / P,500,900,400,700", "a: pipe*1=500 pipe*2=900; b: pipe*1=400 pipe*2=700"),
        ("Test,a,b / P,2.844 M,1.373 M / S,855,787", "a: pipe*?=2844000 syscall*?=855; b: pipe*?=1373000 syscall*?=787"),
        (",6.1,6.12 / P,81200,79000", "6.1: pipe*?=81200; 6.12: pipe*?=79000"),
        ("Test,a,b / Max latency,9000,50", "a: max*?=9000; b: max*?=50"),
    ];
    for (table, due) in tables {
        for text in saved(table) {
            assert_eq!(found(&text), due, "{text}");
        }
    }
    assert!(said("Test,a (ns),b (ns)\nSystem Call Overhead,80,420").contains("units: ns"));
}

/// The errors for `table` in each form that it is saved in. All must name `cause` and a line.
#[track_caller]
fn refusals(table: &str, cause: &str) -> Vec<String> {
    let mut errors = Vec::new();
    for text in saved(table) {
        let error = try_read(text.as_bytes()).map(|_| found(&text)).unwrap_err();
        assert!(
            error.contains(cause) && error.contains("line "),
            "{text}{error}"
        );
        errors.push(error);
    }
    errors
}

#[test]
fn a_table_with_two_readings_is_refused_with_a_way_out() {
    #[rustfmt::skip]
    let tables = [
        ("Test,a,b / P,1.050,980 / S,2.310,2.205", "`1.050`: a value is ambiguous"),
        ("Test,a,b / P,1.050,980 / S,55.5,54.5", "`1.050` may be a thousand times"),
        ("Test,a,b / P,81200,79.1 / S,1500000,1490.6", "`79.1` may be no result"),
        ("Test,a,b / P,+1.5,-2.7 / S,-0.3,-85.7", "`+1.5` may be a result or a difference"),
        ("Test,a,b / P,1.00,0.97 / S,1.00,0.14", "`1.00` may be a ratio"),
        ("Test,a,b / P,100,97 / S,100,14", "`100` may be a setting"),
        ("Test,a,delta / P,81200,80100 / S,90000,91000", "`80100` may be a comparison"),
        ("Test,a,b / Max latency,1.2 ms,900", "`900` may be in us or not"),
        ("Test,Delta(%) / P,4.1 / S,31.4", "holds no results"),
        ("kernel,test,result / a,P,81200 / b,P,79000 / -,S,21000", "every row of `kernel`"),
        ("P,81200,79000 / S,1500000,21000", "no line above it names"),
    ];
    for (table, cause) in tables {
        for error in refusals(table, cause) {
            let csv: Vec<_> = error.rsplit('`').collect();
            assert_eq!(
                found(format!("{}\n{}", csv[3], csv[1])),
                "old: pipe*?=812400.5"
            );
        }
    }
}

#[test]
fn too_many_columns_are_refused_as_such() {
    let table = |count: u32| {
        let names: String = (0..count).map(|at| format!(",k{at}")).collect();
        let figures: String = (0..count).map(|at| format!(",{}", 90_000 + at)).collect();
        try_read(format!("Test{names}\nPipe Throughput{figures}\n").as_bytes())
    };
    assert_eq!(table(1000).unwrap().variants.len(), 1000);
    assert!(table(1001).unwrap_err().contains("over 1000 columns"));
}

#[test]
fn a_ditto_or_a_blank_label_repeats_the_test_above() {
    for label in ["\"", "''", "〃", "ditto", ""] {
        let table =
            format!("Test,Threads,a / P,1,81200 / {label},8,520000 / S,1,90000 / {label},8,610000");
        for text in saved(&table) {
            let due = "a: pipe*1=81200 pipe*8=520000 syscall*1=90000 syscall*8=610000";
            assert_eq!(found(&text), due, "{text}");
        }
    }
    let merged = "<tr><th>Test<th>Threads<th>a</tr><tr><td rowspan=2>Pipe Throughput<td>1<td>81200</tr>\n\
                  <tr><td>8<td>520000</tr>";
    assert!(try_read(merged.as_bytes()).unwrap_err().contains("line 2"));
}

#[test]
fn a_row_or_a_column_that_may_hold_results_does_not_vanish() {
    #[rustfmt::skip]
    let tables = [
        ("Test,a,b / P,81200,79000 / ,312,287", "the row names no test"),
        ("Test,a,b / P,81200,79000 worse / S,90000,21000 worse", "`79000 worse` under `b`"),
        ("Test,a,b / P,81200,↓ 2200 / S,90000,↓ 69000", "a result or a difference"),
        ("Test,a,b,cost / P,812400,790100,22300 / S,1502210,640877,861333", "may be a comparison"),
        ("Test,a,Test,b / P,81200,S,21000", "names two tests"),
    ];
    for (table, cause) in tables {
        refusals(table, cause);
    }
    for text in saved("Test,a,b / P,81200,crashed / S,90000,crashed") {
        assert!(
            found(&text).ends_with("b: pipe*?=lost syscall*?=lost"),
            "{text}"
        );
    }
}

#[test]
fn only_runs_without_numbers_get_the_note_on_repeats() {
    #[rustfmt::skip]
    let tables = [
        ("Test,a #1,a #2,b #1 / P,81200,81300,79000", false),
        ("Test,a_run1,a_run2,b (run 1) / P,81200,81300,79000", false),
        ("kernel,run,P / a,1,81200 / a,2,81300 / b,1,79000", false),
        ("kernel,P / a #1,81200 / a #2,81300 / b #1,79000", false),
        ("Test,a,a,b / P,81200,81300,79000", true),
    ];
    for (table, has_note) in tables {
        for text in saved(table) {
            assert_eq!(
                found(&text),
                "a: pipe*?=81200; a: pipe*?=81300; b: pipe*?=79000",
                "{text}"
            );
            assert_eq!(said(&text).contains("no name tells"), has_note, "{text}");
        }
    }
}

#[test]
fn a_table_is_read_whole_wherever_it_stands_in_a_long_log() {
    let noise = "nothing to see here\n".repeat((1 << 20) / 20);
    let table = "| Test | a |\n\n| Pipe Throughput | 81200 |\n\n| Process Creation | 900 |\n\n";
    let text = format!("{noise}{table}{noise}");
    assert_eq!(found(text), "a: pipe*?=81200 spawn*?=900");
}
