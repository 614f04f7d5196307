//! The figures after a test's name in AIM9's output, checked against one another.
//!
//! The console has seconds, iterations, their rate and the result; some builds add CPU times.
//! The log has milliseconds, the rate and the result.

use std::sync::LazyLock;

use regex::Regex;

use crate::read::number::{Written, pattern};
use crate::read::other::figures::{MARK_AFTER, MARK_BEFORE, rest_of_line, unmarked};
use crate::read::other::known::Known;

/// The size of the disk tests' file in KiB, unless the user chose another.
const USUAL_FILE_SIZE: f64 = 5120.0;
const MOST_CELLS: usize = 12;

static CELL: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"-?(?:\d(?:[.,]?\d)*(?:e[-+]\d+)?|nan\b|inf\b)";
    pattern(&format!(r"^[\s|]+({MARK_BEFORE}{number}{MARK_AFTER})"))
});

pub struct Row {
    /// The error goes on a sentence that begins with the row's line.
    pub value: Result<f64, &'static str>,
    /// In KiB, where a disk test shows it.
    pub file_size: Option<f64>,
    pub has_more_figures: bool,
    pub length: usize,
}

struct Cell<'a> {
    text: &'a str,
    /// NaN if it is none.
    number: f64,
    end: usize,
}

impl Cell<'_> {
    fn decimals(&self) -> usize {
        self.text
            .rsplit_once('.')
            .or(self.text.rsplit_once(','))
            .map_or(0, |(_, end)| end.len())
    }
}

impl Row {
    /// `None` unless the figures follow from one another as AIM9's do: a table has other columns.
    pub fn parse(test: &Known, after_name: &str) -> Option<Self> {
        let cells = cells(after_name);
        // Only the rate has five decimals, but a log or a spreadsheet may give it fewer.
        let by_decimals = (1..cells.len()).find(|&place| cells[place].decimals() == 5);
        let mut places = by_decimals.into_iter().chain([2, 1]);
        places.find_map(|place| Self::with_rate_at(place, test, &cells, after_name))
    }

    fn with_rate_at(place: usize, test: &Known, cells: &[Cell], text: &str) -> Option<Self> {
        let ([elapsed, between @ ..], [rate, result, more @ ..]) = cells.split_at_checked(place)?
        else {
            return None;
        };
        let loops = between.iter().rfind(|cell| cell.decimals() == 0);
        let has_its_decimals = rate.decimals() == 5 && result.decimals() == 2;
        let (seconds, rate, value) = (elapsed.number, rate.number, result.number);

        let counts_loops = loops.is_some_and(|loops| {
            rate != 0.0 && (loops.number / seconds - rate).abs() <= rate.abs() * 0.01 + 1e-5
        });
        let gives_result = |factor: f64| {
            (rate * factor - value).abs() <= 0.01 + factor * 1e-5 + value.abs() * 2e-5
        };
        // The size of the disk tests' file is a setting.
        let is_disk_test = test.label.contains("(K)");
        let factor = match is_disk_test && counts_loops && !gives_result(test.factor) {
            true => (value / rate).round(),
            false => test.factor,
        };
        let adds_up = gives_result(factor) && rate != 0.0 && result.decimals() >= 2;
        let is_ours = adds_up || has_its_decimals || (counts_loops && result.decimals() == 2);
        let value = if loops.is_some_and(|loops| loops.number == 0.0) || rate == 0.0 {
            Err("gives a result of no iterations")
        } else if rate < 0.0 || value < 0.0 {
            Err("gives a negative rate")
        } else if seconds <= 0.0 {
            Err("gives a result that took no time")
        } else if !adds_up {
            Err("does not match its own iteration rate")
        } else {
            Ok(value)
        };
        let is_beside = |cell: &Cell| {
            cell.decimals() == 2
                && !text[result.end..cell.end].contains('\n')
                && !text[cell.end..].starts_with('%')
        };
        is_ours.then(|| Self {
            value,
            file_size: (is_disk_test && value.is_ok())
                .then_some(factor * USUAL_FILE_SIZE / test.factor),
            has_more_figures: more.first().is_some_and(is_beside),
            length: result.end,
        })
    }

    /// For a place where only a row can stand. `None` for a sentence.
    pub fn torn(after_name: &str) -> Option<Self> {
        let rest = rest_of_line(after_name);
        let length = cells(rest).last().map_or(0, |cell| cell.end);
        (length > 0 || !rest.trim_start().starts_with(char::is_lowercase)).then_some(Self {
            value: Err("is cut or damaged"),
            file_size: None,
            has_more_figures: false,
            length,
        })
    }
}

fn cells(text: &str) -> Vec<Cell<'_>> {
    let (mut cells, mut end) = (Vec::new(), 0);
    while cells.len() < MOST_CELLS
        && let Some(cell) = CELL.captures(&text[end..]).and_then(|found| found.get(1))
    {
        end += cell.end();
        let text = unmarked(cell.as_str());
        let number = Written::parse(text).map_or(f64::NAN, Written::likeliest);
        cells.push(Cell { text, number, end });
    }
    cells
}
