//! Reports in every format. Renderers choose words and layout, and do no statistics.

mod answers;
mod attribution;
mod comparison;
mod csv;
mod document;
mod html;
mod junit;
mod markdown;
#[cfg(test)]
mod schemas;
mod terminal;
mod trackers;
pub(crate) mod words;

use serde::Serialize;

use crate::attribution::Attribution;
use crate::compare::Comparison;
use bootbench_results::escape::{inert, inert_json, without_commands};

pub use junit::junit;
pub use trackers::{bencher, github, gobench};

/// The formats that every kind of report has.
pub trait Report: Serialize {
    fn table(&self, colour: bool) -> String;
    fn markdown(&self) -> String;
    fn csv(&self) -> String;
    fn html(&self) -> String;

    fn json(&self) -> String {
        json(self)
    }
}

impl Report for Comparison {
    fn table(&self, colour: bool) -> String {
        terminal::render(&comparison::document(self), colour)
    }

    fn markdown(&self) -> String {
        markdown::render(&comparison::document(self))
    }

    fn csv(&self) -> String {
        csv::comparison(self)
    }

    fn html(&self) -> String {
        html::comparison(self)
    }
}

impl Report for Attribution {
    fn table(&self, colour: bool) -> String {
        terminal::render(&attribution::document(self), colour)
    }

    fn markdown(&self) -> String {
        markdown::render(&attribution::document(self))
    }

    fn csv(&self) -> String {
        csv::attribution(self)
    }

    fn html(&self) -> String {
        html::attribution(self)
    }
}

fn json(value: &(impl Serialize + ?Sized)) -> String {
    inert_json(&serde_json::to_string_pretty(value).expect("reports are plain data"))
}

/// Text from an input, for one line of a log.
pub fn log_line(text: &str) -> String {
    inert(&words::plain(text))
}

/// The template escapes markup. This takes out the characters that no escape makes harmless.
fn markup(template: &impl askama::Template) -> String {
    let text = template
        .render()
        .expect("templates write plain data to memory");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let text: String = lines.map(|line| words::plain(line) + "\n").collect();
    without_commands(&text, |c| format!("&#{};", u32::from(c))).into()
}
