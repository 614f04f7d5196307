//! The results as JSON, as `collect --format json` writes them.

use std::collections::HashSet;
use std::io::Read;
use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use regex::Regex;
use serde::Deserialize;

use super::Cause;
use super::found::{Contents, Found};
use super::number::pattern;
use crate::listing::json::FORMAT;
use crate::results::{BootResults, Problem, VariantResults};

/// A tool that reorders keys may have moved the boots ahead of the name.
static KIND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^\s*\{[^\[]*(?:"bootbench"\s*:\s*"results"|"variants"\s*:\s*\[[^\[]*"boots"\s*:\s*\[\s*\{)"#,
    )
});
static VERSION: LazyLock<Regex> = LazyLock::new(|| pattern(r#""format"\s*:\s*([0-9]+)"#));

#[derive(Deserialize)]
struct Document {
    format: u32,
    #[serde(default)]
    problems: Vec<Problem>,
    variants: Vec<VariantResults>,
}

pub fn starts(head: &str) -> bool {
    KIND.is_match(head)
}

pub fn read(head: &str, text: impl Read) -> Result<Contents, Cause> {
    // The version comes first: what a newer format has changed is not the cause.
    if let Some(format) = VERSION
        .captures(head)
        .and_then(|found| found[1].parse().ok())
    {
        check_format(format)?;
    }
    let document: Document = serde_json::from_reader(text).map_err(|error| {
        Cause::unusable(format!("its JSON is damaged ({error}); collect it again"))
    })?;
    check_format(document.format)?;
    let mut found = Vec::new();
    for VariantResults { name, boots } in document.variants {
        for boot in boots {
            check_rows(&name, &boot)?;
            found.push(Found {
                name: name.clone(),
                boot,
                ..Found::default()
            });
        }
    }
    Ok(Contents {
        problems: document.problems,
        ..Contents::of_found(found)
    })
}

fn check_format(format: u32) -> Result<(), Cause> {
    match format {
        FORMAT => Ok(()),
        _ => Err(Cause::unusable(format!(
            "it has format {format}, and this bootbench reads format {FORMAT}; upgrade bootbench"
        ))),
    }
}

fn check_rows(variant: &str, boot: &BootResults) -> Result<(), Cause> {
    let mut seen = HashSet::new();
    for row in &boot.measurements {
        let fault = if row.value.is_some() != (row.status == Status::Ok) {
            "must have a value exactly when its status is `ok`"
        } else if !seen.insert((&row.test, row.copies)) {
            "is there twice"
        } else {
            continue;
        };
        return Err(Cause::unusable(format!(
            "{} in boot {} of `{variant}` {fault}",
            row.test, boot.number
        )));
    }
    Ok(())
}
