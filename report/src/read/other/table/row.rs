//! Cuts a line of a table into cells, and reads each.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::label::{LABEL, Test};
use crate::read::number::{Written, pattern};
use crate::read::other::cells;
use crate::read::other::phrases::{self, Stated};

const UNIT: &str = r"(?i:lps|lpm|MWIPS|index|[KMG]i?(?:B ?)?(?:ps|/ ?s(?:ec)?)|/ ?s(?:ec(?:ond)?)?|[nuµm]?s(?:/op)?|insn/op)";
const ASIDE: &str = r"\([^()]*\)|(?:±|\+/?-) ?[\d.,]+ ?%?";

static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\*?(?P<number>[-+]?[\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?)(?: ?(?P<scale>[kKMG]))?? ?(?P<unit>{UNIT})?\*?(?: ?(?:{ASIDE}))*$"
    ))
});
static RATIO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^\w]*x?[\d.,]+ ?[%x×][^\w]*$|^[x×][\d.,]+$|^\([^()]*\)$"));
static MISSING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:[-?]*|n/?a|nan|#.*[!?]|#n/a|none)$"));
/// One cell of a row whose cells are parted by spaces alone.
static PLAIN_CELL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"\S+(?: [kKMG%x](?:$| ))?(?:(?:[ ]*{UNIT})(?:$|\s))?(?:\s*(?:{ASIDE}))*"
    ))
});
static UNIT_ALONE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^[(\[]?({UNIT})[)\]]?$")));
static BRACKETED_UNIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r" *[(\[]({UNIT})[)\]]")));
/// What still belongs to the label in a row of plain columns: `(lps):`, or a line of dots.
static LABEL_TAIL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\s*[(\[][^()]*[)\]])*(?:\s*[:=]|\s*\.{2,})?"));
static ORDINAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\s*•-]*(?:\d{1,3}[.)]?(?:\s+|$))?"));

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Number(Written, Option<String>),
    /// A percentage or a factor.
    Ratio,
    TooFast,
    Missing,
    Text(String),
}

impl Cell {
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let number = VALUE.captures(text).and_then(|found| {
            let power = match found.name("scale").map(|scale| scale.as_str()) {
                None => 0,
                Some("M") => 6,
                Some("G") => 9,
                Some(_) => 3,
            };
            let unit = found.name("unit").map(|unit| unit.as_str().into());
            Some(Self::Number(
                Written::scaled(found["number"].trim(), power)?,
                unit,
            ))
        });
        number.unwrap_or_else(|| match text {
            _ if MISSING.is_match(text) => Self::Missing,
            _ if RATIO.is_match(text) => Self::Ratio,
            _ if text.starts_with("+++") => Self::TooFast,
            _ => Self::Text(text.into()),
        })
    }

    pub fn is_figure(&self) -> bool {
        matches!(self, Self::Number(..) | Self::TooFast)
    }
}

pub fn unit_alone(text: &str) -> Option<String> {
    Some(UNIT_ALONE.captures(text)?[1].into())
}

/// The text without a unit in brackets, and that unit.
pub fn split_unit(text: &str) -> (String, Option<String>) {
    let unit = BRACKETED_UNIT.captures(text).map(|found| found[1].into());
    (BRACKETED_UNIT.replace(text, "").into(), unit)
}

/// The cells of a line; `None` parts them by spaces. A border does not make a cell.
pub fn split(line: &str, delimiter: Option<char>) -> Vec<String> {
    match delimiter {
        Some('|') => {
            let line = line.trim();
            let line = line.strip_prefix('|').unwrap_or(line);
            cells(line.strip_suffix('|').unwrap_or(line), '|')
        }
        Some(delimiter) => cells(line, delimiter),
        None => (PLAIN_CELL
            .find_iter(line)
            .map(|cell| cell.as_str().trim().into()))
        .collect(),
    }
}

pub struct Row {
    pub line: u64,
    pub test: Test,
    pub copies: Option<Stated>,
    pub unit: Option<String>,
    pub delimiter: Option<char>,
    /// Which cell held the label, where cells have a delimiter.
    pub label_cell: Option<usize>,
    /// All cells but the label.
    pub cells: Vec<Cell>,
}

impl Row {
    /// A label and one figure need no header.
    pub fn is_lone_figure(&self) -> bool {
        let columns = self
            .cells
            .iter()
            .filter(|cell| !matches!(cell, Cell::Text(_)));
        self.delimiter.is_none() && columns.count() == 1
    }

    /// `None` for a sentence that mentions a test.
    pub fn parse(text: &str, line: u64, test: Test, label: Range<usize>) -> Option<Self> {
        let (before, after) = (&text[..label.start], &text[label.end..]);
        let delimiter = delimiter_beside(before, after);
        let (label_cell, remark, cells) = match delimiter {
            Some(_) => {
                let marked = format!("{before}\0{after}");
                let mut cells = split(&marked, delimiter);
                let index = cells.iter().position(|cell| cell.contains('\0'))?;
                let remark = ORDINAL.replace(&cells.remove(index), "").replace('\0', "");
                (Some(index), remark, cells)
            }
            None => {
                // AIM9 puts a description after the figures, with or without a name before them.
                let after = LABEL.replace(after, "");
                let start = LABEL_TAIL.find(&after).map_or(0, |tail| tail.end());
                let before = split(&ORDINAL.replace(before, ""), None);
                let cells = [before, split(&after[start..], None)].concat();
                (None, after[..start].to_owned(), cells)
            }
        };
        let cells: Vec<_> = cells.iter().map(|cell| Cell::parse(cell)).collect();
        let (remark, unit) = split_unit(&remark);
        let remark = phrases::heading(&remark);
        let unit = unit.or(unit_alone(&remark.name));
        let is_remark_known = remark.name.is_empty() || unit.is_some();

        let is_prose = delimiter.is_none() && cells.iter().any(is_word);
        (is_remark_known && !is_prose && cells.iter().any(Cell::is_figure)).then_some(Self {
            line,
            test,
            copies: remark.copies,
            unit,
            delimiter,
            label_cell,
            cells,
        })
    }
}

fn is_word(cell: &Cell) -> bool {
    let is_outcome = |text: &str| {
        ["fail", "error", "timeout"]
            .iter()
            .any(|word| text.to_lowercase().starts_with(word))
    };
    matches!(cell, Cell::Text(text) if unit_alone(text).is_none() && !is_outcome(text))
}

/// Tabs that only line up plain columns come in runs, or among spaces.
fn delimiter_beside(before: &str, after: &str) -> Option<char> {
    let first_digit = after
        .find(|c: char| c.is_ascii_digit())
        .unwrap_or(after.len());
    let gap = &after[..first_digit];
    let is_aligned = before.contains('\t') && before.trim().is_empty()
        || after.contains(" \t")
        || after.contains("\t ");
    let is_beside = |c: char| match c {
        '|' | ';' => before.contains(c) || after.contains(c),
        '\t' => after.contains(c) && !is_aligned,
        _ => {
            gap.contains(c)
                || after.contains("),")
                || before.trim_end_matches(['"', ' ']).ends_with(c)
        }
    };
    ['|', ';', '\t', ','].into_iter().find(|&c| is_beside(c))
}
