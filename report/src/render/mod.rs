//! Reports in every format. Renderers choose words and layout, and do no statistics.

mod attribution;
mod comparison;
mod csv;
mod document;
mod escape;
mod findings;
mod html;
mod junit;
mod listing;
mod markdown;
mod terminal;
#[cfg(test)]
mod tests;
mod trackers;

use bootbench_record::catalogue::TestInfo;
use bootbench_results::Results;
use serde::Serialize;

use crate::attribution::Attribution;
use crate::compare::Comparison;

pub use escape::log_line;
pub use junit::junit;
pub use trackers::{bencher, github, gobench};

/// The results as they are, without a comparison: the table that `collect` prints.
pub fn listing(results: &Results, catalogue: &[TestInfo]) -> String {
    terminal::render(&listing::document(results, catalogue), false)
}

/// The formats that every kind of report has.
pub trait Report: Serialize {
    fn table(&self, colour: bool) -> String;
    fn markdown(&self) -> String;
    fn csv(&self) -> String;
    fn html(&self) -> String;

    fn json(&self) -> String {
        escape::json(self)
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
