//! Reports in every format. Renderers choose words and layout, and do no statistics.

mod comparison;
mod csv;
mod document;
mod markdown;
mod terminal;
pub(crate) mod words;

use crate::compare::Comparison;

pub use self::csv::comparison as csv;

pub fn table(comparison: &Comparison, colour: bool) -> String {
    terminal::render(&comparison::document(comparison), colour)
}

pub fn markdown(comparison: &Comparison) -> String {
    markdown::render(&comparison::document(comparison))
}
