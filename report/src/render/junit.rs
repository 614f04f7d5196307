//! JUnit XML: a suite for each variant, and a case for each row.

use std::collections::{HashMap, HashSet};

use askama::Template;

use super::answers::in_words;
use super::markup;
use super::words::{self, count, row_name};
use crate::compare::{Comparison, GateOutcome, LeftOut, Row, Skipped, Verdict, Warning};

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

impl Suites {
    fn cases(&self) -> usize {
        self.suites.iter().map(|suite| suite.cases.len()).sum()
    }

    fn marked(&self, mark: &str) -> usize {
        self.suites.iter().map(|suite| suite.marked(mark)).sum()
    }
}

pub fn junit(comparison: &Comparison) -> String {
    let limit = comparison.gate.as_ref().map(|gate| gate.limit_percent);
    let mut skips: HashMap<_, Vec<_>> = HashMap::new();
    for skip in &comparison.skipped {
        skips.entry(&skip.variant).or_default().push(skip);
    }
    let suite = |name, variant: &String, mut cases: Vec<Case>| {
        // A test that some boots or the baseline measured has its case already.
        let mut names: HashSet<_> = cases.iter().map(|case| case.name.clone()).collect();
        let skipped = skips
            .get(variant)
            .into_iter()
            .flatten()
            .copied()
            .map(skipped_case);
        cases.extend(skipped.filter(|case| names.insert(case.name.clone())));
        Suite {
            name,
            cases,
            output: Vec::new(),
        }
    };
    let mut suites: Vec<_> = (comparison.rivals())
        .map(|(variant, rows, left_out)| {
            let compared = rows.iter().map(|row| case(row, limit));
            let left_out = left_out.iter().map(|row| left_out_case(row, limit));
            let name = format!("{} against {}", variant.name, comparison.baseline);
            suite(name, &variant.name, compared.chain(left_out).collect())
        })
        .collect();
    if suites.is_empty() {
        let cases = comparison.values.iter().map(|values| Case {
            name: row_name(&values.subject.test, values.subject.copies),
            mark: None,
            message: format!("{} {}", words::value(values.value), values.subject.unit),
        });
        let name = &comparison.baseline;
        suites.push(suite(name.clone(), name, cases.collect()));
    }
    // Said once, since every variant can add to it.
    let gate = comparison.gate.iter().map(|gate| gate.message.clone());
    let warnings = comparison.warnings.iter().map(|remark| remark.text());
    suites[0].output = gate.chain(warnings).collect();
    let cases = outcome_cases(comparison);
    if !cases.is_empty() {
        suites.push(Suite {
            name: "bootbench".into(),
            cases,
            output: Vec::new(),
        });
    }
    markup(&Suites { suites })
}

/// A run that failed must not look green because the rows that survived are.
fn outcome_cases(comparison: &Comparison) -> Vec<Case> {
    let faults = comparison.warnings.iter();
    let faults = faults.filter(|remark| remark.kind == Warning::Fault);
    let faults = faults.zip(1..).map(|(remark, number)| Case {
        name: format!("problem {number}"),
        mark: Some("error"),
        message: remark.message.clone(),
    });
    let gate = comparison.gate.iter();
    let unjudged = gate.filter(|gate| gate.outcome == GateOutcome::Unjudged);
    let unjudged = unjudged.map(|gate| ("gate", gate.message.clone()));
    let unsound = comparison.fault.map(|fault| ("run", words::unsound(fault)));
    let failures = unsound
        .into_iter()
        .chain(unjudged)
        .map(|(name, message)| Case {
            name: name.into(),
            mark: Some("failure"),
            message,
        });
    failures.chain(faults).collect()
}

fn left_out_case(row: &LeftOut, limit: Option<f64>) -> Case {
    Case {
        name: row_name(&row.test, row.copies),
        mark: Some(if limit.is_some() { "error" } else { "skipped" }),
        message: format!("left out: {}", row.reason),
    }
}

fn skipped_case(skip: &Skipped) -> Case {
    Case {
        name: row_name(&skip.test, skip.copies),
        mark: Some("skipped"),
        message: format!("skipped: {}", skip.reason),
    }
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
            "{}: {} (ratio {}, 95% interval {}, from {} against {})",
            row.verdict.as_str(),
            in_words(row),
            row.ratio.map_or("-".into(), words::ratio),
            words::interval(row.interval),
            count(row.boots, "boot"),
            row.baseline_boots
        ),
    }
}
