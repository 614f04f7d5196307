//! What `collect` and `compare` do with a file.

use std::hint::black_box;
use std::path::PathBuf;
use std::sync::LazyLock;

use bootbench_record::catalogue::TestInfo;
use bootbench_report::compare::{Comparison, Options, compare};
use bootbench_report::explanation::explain;
use bootbench_report::history::{History, Run, sort_by_date};
use bootbench_report::render::{self, NextSteps, Report};
use bootbench_results::{BootResults, Input, Results, VariantResults, read};

static CATALOGUE: LazyLock<Vec<TestInfo>> = LazyLock::new(bootbench_suite::catalogue);

pub fn results(path: PathBuf) -> Option<Results> {
    let read = read(&[Input { name: None, path }], &CATALOGUE);
    read.map_err(|error| black_box(error.to_string())).ok()
}

/// Returns whether the file held any variant. Its length picks one of the formats, since rendering
/// all would take most of the fuzzer's time.
pub fn report(path: PathBuf, length: usize) -> bool {
    let Some(results) = results(path) else {
        return false;
    };
    let options = Options {
        fail_on_regression: Some(5.0),
        catalogue: &CATALOGUE,
        ..Options::default()
    };
    let compared = |render: fn(&Comparison) -> String| {
        compare(&results, &options).map_or(String::new(), |comparison| render(&comparison))
    };
    black_box(match length % 16 {
        0 => render::listing(&results, &CATALOGUE),
        1 => bootbench_results::to_csv(&results),
        2 => bootbench_results::to_json(&results),
        3 => compared(|comparison| comparison.document(&NextSteps::default()).table(true)),
        4 => compared(|comparison| comparison.document(&NextSteps::default()).markdown()),
        5 => compared(Report::csv),
        6 => compared(|comparison| comparison.page(&NextSteps::default())),
        7 => compared(Report::json),
        8 => compared(render::junit),
        9 => compared(render::gobench),
        10 => compared(render::bencher),
        11 => compared(render::github),
        12 => compared(|comparison| render::mail(comparison, &NextSteps::default())),
        13 => history(&results),
        _ => explained(&results),
    });
    !results.variants.is_empty()
}

/// Each boot stands for a run.
fn history(results: &Results) -> String {
    let boots = results.variants.iter().flat_map(|variant| &variant.boots);
    let run = |boot: &BootResults| {
        let variant = VariantResults {
            name: "night".into(),
            boots: vec![boot.clone()],
        };
        Run::of(
            String::new(),
            &Results {
                variants: vec![variant],
                problems: Vec::new(),
            },
        )
    };
    let mut runs = boots.map(run).collect();
    black_box(sort_by_date(&mut runs).map_err(|error| error.to_string())).ok();
    let history = History::of(runs, 2.0);
    history.page() + &history.csv() + &history.remarks().concat()
}

pub fn explained(results: &Results) -> String {
    let Ok(comparison) = compare(results, &Options::default()) else {
        return String::new();
    };
    let report = explain(
        results,
        &comparison.baseline,
        &comparison.row_ids(|_, _| true),
    );
    let none = NextSteps::default();
    let texts = [
        report.document(&none).table(true),
        report.page(&none),
        report.csv(),
        report.json(),
        render::explanation_mail(&report, &none),
    ];
    texts.concat() + &render::folded(&report)
}
