//! Finds the names of a table's columns in the lines above it.

use std::sync::LazyLock;

use regex::Regex;

use super::row::{Cell, Row, split};
use crate::read::number::pattern;
use crate::read::other::page::Page;
use crate::read::other::phrases::{self, Stated};
use crate::read::other::runs::Runs;

/// How many lines above the first known row the header may be.
const REACH: usize = 30;

/// What people write above the labels.
static CORNER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^\s*(?:(?:#|no\.?|system|benchmarks?|unixbench|partial|index|values|tests?|testcase",
        r"|case|name|item|workload|metric|kernel|version|\d+[ -](?:way|cop(?:y|ies))|single|multi)(?:\s+|$))+",
    ))
});
static DESCRIPTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\s+description\s*$"));
static WIDE_GAP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s*\t\s*| {2,}"));
/// One name in a header whose spaces were collapsed.
static WORDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)(?:%|percent) (?:change|diff\w*)(?: from \S+)?",
        r"|(?:(?:with|without|w/o?|no|kernel|linux|run) )?\S+(?: (?:the |this )?(?:patch|fix)\b)?",
        r"(?: / \S+)?(?: \d+ cop(?:y|ies)\b| cpus?\b)?(?: \([^()]*\)| %$)?",
    ))
});

#[derive(Clone, Default)]
pub struct Header {
    /// One for each cell of a row.
    pub names: Vec<String>,
    /// What stands above the labels.
    pub corner: String,
    pub title: Option<String>,
}

impl Header {
    pub fn stated_copies(&self) -> Option<Stated> {
        let in_title = self.title.as_deref().map(phrases::heading);
        let in_title = in_title.filter(|title| !title.is_hardware || title.name.is_empty());
        (phrases::heading(&self.corner).copies).or(in_title.and_then(|title| title.copies))
    }

    /// The header above the line `first`, which holds `row`. Its lines are claimed.
    pub fn above(page: &Page, first: usize, row: &Row, runs: &mut Runs) -> Option<Self> {
        let mut lines = (0..first)
            .rev()
            .take(REACH)
            .take_while(|&index| !page.is_claimed(index))
            .filter(|&index| page.line(index).contains(char::is_alphanumeric))
            .skip_while(|&index| {
                holds_figures(page, index, row) || is_group(page.line(index), row)
            });
        let mut top = lines.next()?;
        let mut text = page.line(top).to_owned();
        let mut header = Self::of(&text, row);
        // A header that was broken after each cell.
        while row.delimiter == Some('|')
            && (header.is_none() || !text.trim_start().starts_with('|'))
            && top > 0
            && page.line(top - 1).trim_end().ends_with('|')
            && !page.is_claimed(top - 1)
        {
            top -= 1;
            text = format!("{} {text}", page.line(top));
            header = Self::of(&text, row);
        }
        let mut header = header?;
        if header.repeats_itself()
            && let Some(index) = lines.find(|&index| index < top)
            && let Some(upper) = Self::of(page.line(index), row).filter(|_| row.delimiter.is_some())
        {
            header.put_under(&upper);
            top = index;
        }
        header.title = page.title_above(top);
        for index in top..first {
            if index > top && holds_figures(page, index, row) {
                leave_out(page, index, runs);
            }
            page.claim_line(index);
        }
        Some(header)
    }

    pub fn of(text: &str, row: &Row) -> Option<Self> {
        let (names, corner) = match row.label_cell {
            Some(label) if row.delimiter != Some('\t') || !is_aligned(text, row) => {
                let mut names = split(text, row.delimiter);
                let filled = |names: &[String]| names.iter().rposition(|name| !name.is_empty());
                let needed = row.cells.iter().rposition(Cell::is_figure)? + 1;
                if names.len() == row.cells.len() && label == 0 && !CORNER.is_match(&names[0]) {
                    names.insert(0, String::new());
                }
                (names.len() > needed.max(label)).then_some(())?;
                let corner = names.remove(label);
                filled(&names)?;
                names.resize(names.len().max(row.cells.len()), String::new());
                (names, corner)
            }
            _ => plain_names(text, row)?,
        };
        Some(Self {
            names,
            corner,
            title: None,
        })
    }

    /// `1 copy, 4 copies, 1 copy, 4 copies` needs the line above it.
    fn repeats_itself(&self) -> bool {
        let names = self.names.iter().filter(|name| !name.is_empty());
        names
            .clone()
            .any(|name| names.clone().filter(|other| *other == name).count() > 1)
    }

    /// A merged cell above several columns is saved in the first of them.
    fn put_under(&mut self, upper: &Self) {
        let mut group = "";
        for (name, above) in self.names.iter_mut().zip(&upper.names) {
            group = if above.is_empty() { group } else { above };
            *name = format!("{group} {name}").trim().into();
        }
    }
}

fn is_aligned(header: &str, row: &Row) -> bool {
    header.contains("\t\t")
        && !row.cells.contains(&Cell::Missing)
        && split(header, Some('\t')).len() != row.cells.len() + 1
}

fn plain_names(text: &str, row: &Row) -> Option<(Vec<String>, String)> {
    let text = DESCRIPTION.replace(text, "");
    let corner = CORNER.find(&text).map_or("", |corner| corner.as_str());
    let rest = text[corner.len()..].trim();
    let spaced: Vec<_> = WIDE_GAP.split(rest).map(String::from).collect();
    let words: Vec<_> = WORDS
        .find_iter(rest)
        .map(|word| word.as_str().to_owned())
        .collect();
    // Units and trailing differences often have no name.
    let named: Vec<_> = (0..row.cells.len())
        .filter(|&index| !matches!(row.cells[index], Cell::Text(_)))
        .collect();
    let ratios = row
        .cells
        .iter()
        .rev()
        .take_while(|&cell| *cell == Cell::Ratio)
        .count();
    let is_sentence = spaced.len() == 1 && rest.ends_with([':', '.']);
    let mut counts = vec![named.len(), named.len() - ratios];
    if ratios > 0
        && named.len() > ratios + 2
        && is_difference(&row.cells, named[named.len() - ratios - 1])
    {
        counts.push(named.len() - ratios - 1);
    }
    // One name more than columns is a corner, unless the line starts over the figures.
    let may_have_corner = corner.trim().is_empty() && !text.starts_with("   ");
    let fit = |count: usize| {
        let has_corner = |length| may_have_corner && count == named.len() && length == count + 1;
        let mut ways = [&spaced, &words].into_iter();
        let names = ways.find(|names| names.len() == count || has_corner(names.len()))?;
        Some((names.clone(), count))
    };
    let is_header = !is_sentence && !rest.is_empty();
    let (mut found, count) = counts.into_iter().find_map(fit).filter(|_| is_header)?;
    let corner = if found.len() > count {
        found.remove(0)
    } else {
        corner.trim().into()
    };
    found.resize(named.len(), "change".into());
    let mut names = vec![String::new(); row.cells.len()];
    for (index, name) in named.into_iter().zip(found) {
        names[index] = name;
    }
    Some((names, corner))
}

fn is_difference(cells: &[Cell], index: usize) -> bool {
    let value = |cell: &Cell| match cell {
        Cell::Number(number, _) => Some(number.likeliest()),
        _ => None,
    };
    match cells[..=index].iter().filter_map(value).collect::<Vec<_>>()[..] {
        [.., old, new, change] => ((new - old).abs() - change.abs()).abs() <= 0.11,
        _ => false,
    }
}

/// A line with nothing but a first cell, such as `| CPU tests | | |`.
fn is_group(line: &str, row: &Row) -> bool {
    let cells = split(line, row.delimiter);
    row.delimiter.is_some() && cells.len() > 1 && cells[1..].iter().all(String::is_empty)
}

pub fn leave_out(page: &Page, index: usize, runs: &mut Runs) {
    let start: String = page
        .line(index)
        .trim_matches(['|', ' '])
        .chars()
        .take(24)
        .collect();
    runs.notice(
        page.number(index),
        format!("left out, as no known test: {start}"),
    );
    page.claim_line(index);
}

/// Whether a line is a row with an unknown label, and not a header such as `Kernel 6.1 6.12`.
pub fn holds_figures(page: &Page, index: usize, like: &Row) -> bool {
    let line = page.line(index);
    let cells = split(line, like.delimiter);
    let Some(start) = cells
        .len()
        .checked_sub(like.cells.len())
        .filter(|&start| start > 0)
    else {
        return false;
    };
    let label = cells[..start].join(" ");
    let is_corner = label.is_empty()
        || CORNER
            .find(&label)
            .is_some_and(|found| found.len() == label.len());
    let next = Some(index + 1).filter(|next| *next < page.fresh_lines().end);
    let is_ruled = like.delimiter == Some('|')
        && (index == 0 || !page.line(index - 1).contains('|'))
        && next.is_some_and(|next| page.line(next).contains("--"));
    let figures: Vec<_> = cells[start..]
        .iter()
        .map(|cell| Cell::parse(cell))
        .collect();
    let is_alike =
        |(own, other): (&Cell, &Cell)| !other.is_figure() || !matches!(own, Cell::Text(_));
    !is_corner
        && !is_ruled
        && figures.iter().any(Cell::is_figure)
        && figures.iter().zip(&like.cells).all(is_alike)
}
