//! Results as they are, without a comparison: what `collect` prints.

mod table;

use bootbench_results::Results;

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
        Format::Csv => bootbench_results::to_csv(results),
        Format::Json => bootbench_results::to_json(results),
    }
}
