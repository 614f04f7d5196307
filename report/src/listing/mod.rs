//! Results as they are, without a comparison: what `collect` prints.

pub(crate) mod csv;
pub(crate) mod json;
mod table;
pub(crate) mod text;

use crate::results::Results;

pub use table::render as table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    Json,
}

/// Only [`table`] is given the catalogue, and can tell which tests use files.
pub fn render(results: &Results, format: Format) -> String {
    match format {
        Format::Table => table(results, &[]),
        Format::Csv => csv::render(results),
        Format::Json => json::render(results),
    }
}
