//! The results as JSON, with nothing left out.

use std::fmt::Write;

use serde::Serialize;

use super::text::is_unsafe;
use crate::results::{Problem, Results, VariantResults};

pub const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    /// What kind of document this is.
    bootbench: &'static str,
    format: u32,
    problems: &'a [Problem],
    variants: &'a [VariantResults],
}

pub fn render(results: &Results) -> String {
    let document = Document {
        bootbench: "results",
        format: FORMAT,
        problems: &results.problems,
        variants: &results.variants,
    };
    // All maps have text keys, so this cannot fail.
    let plain = serde_json::to_string_pretty(&document).unwrap_or_default();
    let mut text = String::with_capacity(plain.len() + 1);
    for c in plain.chars() {
        // JSON itself escapes only ASCII's control characters.
        if c > '~' && is_unsafe(c) {
            let _infallible = write!(text, "\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text + "\n"
}
