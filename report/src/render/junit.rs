//! JUnit XML: a suite for each variant, and a case for each row.

use askama::Template;

use super::comparison::in_words;
use super::markup;
use super::words::{self, row_name};
use crate::compare::{Comparison, GateOutcome, Row, Verdict, Warning};

#[derive(Template)]
#[template(path = "junit.xml")]
struct Suites {
    suites: Vec<Suite>,
}

struct Suite {
    name: String,
    cases: Vec<Case>,
    output: Vec<String>,
}

struct Case {
    name: String,
    /// The name of the element that says why the case did not pass.
    mark: Option<&'static str>,
    message: String,
}

impl Suite {
    fn marked(&self, mark: &str) -> usize {
        self.cases
            .iter()
            .filter(|case| case.mark == Some(mark))
            .count()
    }
}

pub fn junit(comparison: &Comparison) -> String {
    let limit = comparison.gate.as_ref().map(|gate| gate.limit_percent);
    let suite = |name: &String| {
        let compared = comparison
            .rows
            .iter()
            .filter(|row| row.variant == *name)
            .map(|row| case(row, limit));
        let left_out = comparison
            .left_out
            .iter()
            .filter(|row| row.variant == *name)
            .map(|row| Case {
                name: row_name(&row.test, row.copies),
                mark: Some(if limit.is_some() { "error" } else { "skipped" }),
                message: format!("left out: {}", row.reason),
            });
        Suite {
            name: format!("{name} against {}", comparison.baseline),
            cases: compared.chain(left_out).collect(),
            output: comparison
                .warnings
                .iter()
                .map(|remark| remark.text())
                .collect(),
        }
    };
    let mut suites: Vec<_> = comparison.variants[1..]
        .iter()
        .map(|variant| suite(&variant.name))
        .collect();
    // A run that failed must not look green because the rows that survived are.
    let faults = comparison
        .warnings
        .iter()
        .filter(|remark| remark.kind == Warning::Fault)
        .map(|remark| &remark.message);
    let empty_gate = comparison
        .gate
        .iter()
        .filter(|_| comparison.rows.is_empty())
        .map(|gate| &gate.message);
    let cases: Vec<_> = (faults.chain(empty_gate).zip(1..))
        .map(|(message, number)| Case {
            name: format!("problem {number}"),
            mark: Some("error"),
            message: message.clone(),
        })
        .collect();
    if !cases.is_empty() {
        suites.push(Suite {
            name: "bootbench".into(),
            cases,
            output: Vec::new(),
        });
    }
    markup(&Suites { suites })
}

/// With a gate, a case fails exactly where the gate does.
fn case(row: &Row, limit: Option<f64>) -> Case {
    let mark = match (limit.map(|limit| row.at_gate(limit)), row.verdict) {
        (Some(GateOutcome::Regression), _) | (None, Verdict::Slower) => Some("failure"),
        (Some(GateOutcome::Unjudged), _) => Some("error"),
        (_, Verdict::Inconclusive | Verdict::Unreplicated) => Some("skipped"),
        _ => None,
    };
    Case {
        name: row_name(&row.subject.test, row.subject.copies),
        mark,
        message: format!(
            "{}: {} (ratio {}, 95% interval {})",
            row.verdict.as_str(),
            in_words(row),
            row.ratio.map_or("-".into(), words::ratio),
            words::interval(row.interval)
        ),
    }
}
