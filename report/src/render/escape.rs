//! Finished text, made safe for the terminal or the log that it is printed to.

use bootbench_results::escape::{inert, inert_json, without_commands};
use serde::Serialize;

use crate::words;

pub fn json(value: &(impl Serialize + ?Sized)) -> String {
    inert_json(&serde_json::to_string_pretty(value).expect("reports are plain data"))
}

/// Text from an input, for one line of a log.
pub fn log_line(text: &str) -> String {
    inert(&words::plain(text))
}

/// The template escapes markup. This takes out the characters that no escape makes harmless.
pub fn markup(template: &impl askama::Template) -> String {
    let text = template
        .render()
        .expect("templates write plain data to memory");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let text: String = lines.map(|line| words::plain(line) + "\n").collect();
    without_commands(&text, |c| format!("&#{};", u32::from(c))).into()
}
