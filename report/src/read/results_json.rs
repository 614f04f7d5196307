//! The results as JSON, as `collect --format json` writes them.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use regex::Regex;
use serde::Deserialize;

use super::found::{Contents, Found};
use super::number::pattern;
use super::{Cause, text};
use crate::listing::json::FORMAT;
use crate::results::{BootResults, Problem, VariantResults};

/// A tool that reorders keys may have moved the boots ahead of the name.
static KIND: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^\{[^\[]*(?:"bootbench"\s*:\s*"results"|"variants"\s*:\s*\[[^\[]*"boots"\s*:\s*\[\s*\{)"#,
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

/// The format that the document states, if the start of a file holds one.
pub fn format_in(head: &str) -> Option<u32> {
    let lines: Vec<_> = head.lines().map(unquoted).collect();
    let head = lines.join("\n");
    let stated = VERSION.captures(&head[KIND.find(&head)?.start()..]);
    Some(
        stated
            .and_then(|found| found[1].parse().ok())
            .unwrap_or(FORMAT),
    )
}

fn unquoted(line: &str) -> &str {
    text::without_margin(line).trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// Reads every document in the text. Each starts a line.
pub fn read(text: impl BufRead, format: u32) -> Result<Contents, Cause> {
    // The version comes first: what a newer format has changed is not the cause.
    check_format(format)?;
    let mut text = BufReader::new(text::trimmed(text, unquoted));
    let mut contents = Contents::default();
    while let Some(&first) = text.fill_buf()?.first() {
        if first != b'{' {
            text.skip_until(b'\n')?;
            continue;
        }
        let document = Document::deserialize(&mut serde_json::Deserializer::from_reader(&mut text));
        let document = document.map_err(|error| {
            Cause::unusable(format!("its JSON is damaged ({error}); collect it again"))
        })?;
        add(document, &mut contents)?;
    }
    Ok(contents)
}

fn add(document: Document, contents: &mut Contents) -> Result<(), Cause> {
    check_format(document.format)?;
    for VariantResults { name, boots } in document.variants {
        for boot in boots {
            check_rows(&name, &boot)?;
            contents.found.push(Found {
                name: name.clone(),
                boot,
                ..Found::default()
            });
        }
    }
    contents.problems.extend(document.problems);
    Ok(())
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
