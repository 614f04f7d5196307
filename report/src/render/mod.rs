//! Reports in every format. Renderers choose words and layout, and do no statistics.

mod attribution;
mod comparison;
mod csv;
mod document;
mod html;
mod junit;
mod markdown;
mod terminal;
mod trackers;
pub(crate) mod words;

use serde::Serialize;

use crate::attribution::Attribution;
use crate::compare::Comparison;
use crate::listing::text::is_unsafe;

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
    let text = serde_json::to_string_pretty(value).expect("reports are plain data");
    // JSON is printed to terminals too, and lets some of their control characters stand.
    let mut safe = String::with_capacity(text.len() + 1);
    for letter in text.chars() {
        if is_unsafe(letter) && letter != '\n' {
            safe += &format!("\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe + "\n"
}

/// The template escapes markup. This takes out the characters that no escape makes harmless.
fn markup(template: &impl askama::Template) -> String {
    let text = template
        .render()
        .expect("templates write plain data to memory");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| words::plain(line) + "\n").collect()
}
