//! Results as they are, without a comparison: what `collect` prints.

pub(crate) mod csv;
pub(crate) mod json;
mod table;
pub(crate) mod text;

use crate::results::Results;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Csv,
    Json,
}

pub fn render(results: &Results, format: Format) -> String {
    match format {
        Format::Table => table::render(results),
        Format::Csv => csv::render(results),
        Format::Json => json::render(results),
    }
}
