//! Finds a results CSV among the titles, quoting, fences and prose of a mail or a page.

use std::io::{BufRead, Read};

use crate::read::number::Written;
use crate::read::text::{self, without_margin};

/// Stands for a line that is no row. The CSV reader would leave an empty one out of its count.
const NO_ROW: &str = " ";

/// Of a cell that spans lines.
const LONGEST_CELL: usize = 4 << 20;

/// What parts the cells, if the start of a file holds the header.
pub fn delimiter(head: &str) -> Option<u8> {
    head.lines().find_map(|line| {
        let mut delimiters = b",;\t|".iter().copied();
        delimiters.find(|&delimiter| is_header(without_margin(line).split(char::from(delimiter))))
    })
}

pub fn is_header<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let names = ["test", "value", "variant", "boot", "status"];
    let mut present = [false; 5];
    for cell in cells {
        let cell = cell.trim_matches([' ', '\t', '"', '#', '\u{a0}', '\u{feff}']);
        if let Some(place) = names
            .iter()
            .position(|name| cell.eq_ignore_ascii_case(name))
        {
            present[place] = true;
        }
    }
    let [test, value, variant, boot, status] = present;
    test && value && (variant || boot || status)
}

/// The headers and rows alone, under their own line numbers.
pub fn tables(text: impl BufRead, delimiter: u8) -> impl Read {
    let mut place = Place {
        delimiter: delimiter.into(),
        ..Place::default()
    };
    text::trimmed(text, move |line| place.row_in(line))
}

/// A quote that is never closed makes one cell of the rows below it.
pub fn check_quotes(cells: &csv::StringRecord, delimiter: u8) -> Result<(), String> {
    let is_row = |line: &str| line.split(char::from(delimiter)).count() >= cells.len().max(3);
    let mut spanning = cells.iter().filter_map(|cell| cell.split_once('\n'));
    match spanning.any(|(_, rest)| rest.len() > LONGEST_CELL || rest.lines().any(is_row)) {
        true => Err("a quote opens here and takes in the rows below; close it".into()),
        false => Ok(()),
    }
}

#[derive(Default)]
struct Place {
    delimiter: char,
    /// Of the last header; 0 above the first.
    width: usize,
    /// Rows have a margin only if their header has: a variant's name may look like one.
    has_margin: bool,
    /// The last line was a header or a row, so a short line is a cut row and no prose.
    in_table: bool,
    in_quotes: bool,
    /// Bytes since the line on which the quote opened.
    quoted: usize,
}

impl Place {
    fn row_in<'a>(&mut self, line: &'a str) -> &'a str {
        let bare = without_margin(line);
        let has_margin = bare.len() < line.len();
        let mut row = if self.has_margin { bare } else { line };
        if !self.in_quotes {
            if is_header(bare.split(self.delimiter)) {
                self.width = bare.split(self.delimiter).count();
                (self.has_margin, self.in_table, row) = (has_margin, true, bare);
            }
            row = row.trim_start_matches(|c: char| c.is_whitespace() && c != self.delimiter);
            let is_break = !row.contains(char::is_alphanumeric)
                || ["```", "~~~", "[/", "</"]
                    .iter()
                    .any(|fence| row.starts_with(fence))
                || (self.has_margin && !has_margin);
            self.in_table = (self.in_table && !is_break) || self.is_row(row);
            if !self.in_table {
                return NO_ROW;
            }
        }
        if row.matches('"').count() % 2 == 1 {
            let opens = row.split(self.delimiter).any(|cell| cell.starts_with('"'));
            (self.in_quotes, self.quoted) = (opens && !self.in_quotes, 0);
        }
        self.quoted += if self.in_quotes { row.len() + 1 } else { 0 };
        // Ends the cell, which `check_quotes` then refuses, before it takes in the whole file.
        if self.quoted > 2 * LONGEST_CELL {
            return "\"";
        }
        row
    }

    fn is_row(&self, line: &str) -> bool {
        let cells = || {
            line.split(self.delimiter)
                .map(|cell| cell.trim_matches([' ', '"']))
        };
        let has_number = || cells().any(|cell| Written::parse(cell).is_some());
        let count = cells().count();
        // A table with another delimiter is refused as a short row, not passed over as prose.
        let is_other_table = || delimiter(line).is_some();
        self.width > 0 && (count >= self.width || (count > 1 && has_number()) || is_other_table())
    }
}
