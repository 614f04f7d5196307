//! What ties a row of the page to its explanation. It is a hash, since names are the users' text.

use bootbench_record::hash::sha256;

use crate::compare::{Row, Values};
use crate::explanation::Section;

pub fn of_row(row: &Row) -> String {
    anchor(&row.variant, &row.metric.name())
}

pub fn of_values(values: &Values) -> String {
    anchor(&values.variant, &values.metric.name())
}

pub fn of_section(section: &Section) -> String {
    anchor(&section.variant, &section.name())
}

fn anchor(variant: &str, row: &str) -> String {
    sha256(format!("{variant}\n{row}").as_bytes())[..12].into()
}
