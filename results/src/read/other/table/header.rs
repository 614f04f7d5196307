//! Finds the names of a table's columns in the lines above it.

use std::collections::HashSet;

use super::cell::{Kind, Note, is_figure, kind};
use super::label::LABEL;
use super::row::{Parting, Row};
use crate::read::number::patterns;
use crate::read::other::{page::Page, phrases::names_a_side};

/// How many lines above the first known row the header may be.
const REACH: usize = 30;

patterns! {
    /// What people write above the labels.
    CORNER = r"(?i)^\s*(?:(?:#|no\.?|system|benchmarks?|unixbench|partial|index|values|tests?|case",
        r"|testcase|name|item|workload|metric|kernel|version|\d+[ -](?:way|cop(?:y|ies))|single",
        r"|multi)(?:\s+|$))+(?:\([^()]*\))?|(?:^|\s)(?:description|test|benchmark)\s*$";
    /// One name in a header whose spaces were collapsed.
    NAME = r"(?i)(?:%|percent) (?:change|diff\w*)(?: from \S+)?",
        r"|(?:(?:with|without|w/o?|no|kernel|linux|run) )?\S+(?: (?:the |this )?(?:patch|fix)\b)?",
        r"(?: / \S+)?(?: \d+ cop(?:y|ies)\b| cpus?\b)?(?: \([^()]*\)| %$)?";
    SENTENCE = r"(?i)[:.]\s*$|(?:^| )(?:are|is|my|our|of|for|and|here|below|results|tests)(?: |$)";
    /// A last name that may have run into the one before it.
    RUN_ON = r"(?i)\w \w+ (?:gain|diff|change|ratio|delta)$";
    RULE = r"^[|: ]*-[-|: ]*\|[-|: ]*$";
}

#[derive(Clone, Default)]
pub struct Header {
    /// One for each cell of a row.
    pub names: Vec<String>,
    /// What stands above the labels.
    pub corner: String,
    pub title: Option<String>,
    /// As it was typed. Empty above a list of lone figures.
    pub text: String,
    /// The indices of its first and last line.
    pub lines: (usize, usize),
    /// The tests stood across the top, so that only the last column holds results.
    pub is_turned: bool,
}

impl Header {
    pub fn new((names, corner): (Vec<String>, String)) -> Self {
        Self {
            names,
            corner,
            ..Self::default()
        }
    }

    /// The header above the line `first`, which holds `row`.
    pub fn above(page: &Page, first: usize, row: &Row) -> Option<Self> {
        let mut lines = lines_above(page, first).filter(|&at| !holds_figures(page, at, row));
        let mut header = Self::at(page, lines.next()?, row).or_else(|| {
            // The nearest line may be a subheading.
            let header = Self::at(page, lines.next()?, row)?;
            (is_corner(&header.corner) || matches!(row.parting, Parting::Mark(_))).then_some(header)
        })?;
        let Some(index) = lines_above(page, header.lines.0).next() else {
            return Some(header);
        };
        let is_plain = row.parting == Parting::Words;
        let mut upper = if is_plain { Parting::Gaps } else { row.parting }.split(page.line(index));
        let width = header.names.len();
        let corner = (upper.len() == width + 1 && row.at <= width).then(|| upper.remove(row.at));
        if corner.is_none() {
            upper.retain(|name| !name.is_empty() && !is_corner(name));
        }
        // A merged cell is saved in the first of its columns, or once for each like group of them.
        let span = (width / upper.len().max(1)).max(1);
        let mut groups = header.names.chunks(span);
        let is_even = upper.len() > 1 && groups.all(|group| *group == header.names[..span]);
        let names = header.names.iter().filter(|name| !name.is_empty());
        let needs_upper = names.clone().collect::<HashSet<_>>().len() < names.clone().count()
            || names.clone().all(|name| Note::measure(name).is_some())
            || (corner.as_deref().is_some_and(is_corner) && !is_corner(&header.corner));
        let fits = span * upper.len() == width && !upper.concat().is_empty();
        if needs_upper && fits && (span == 1 || is_even) {
            let mut group = "";
            for (at, name) in header.names.iter_mut().enumerate() {
                let above = &upper[at / span];
                group = if above.is_empty() { group } else { above };
                let comma = Note::measure(name).map_or("", |_| ",");
                *name = format!("{group}{comma} {name}").trim().into();
            }
            header.lines.0 = index;
        }
        Some(header)
    }

    /// Also a header that was broken after each cell.
    fn at(page: &Page, last: usize, row: &Row) -> Option<Self> {
        let (mut text, mut top) = (page.line(last).to_owned(), last);
        for above in lines_above(page, last) {
            let is_broken = above + 1 == top && page.line(above).trim_end().ends_with('|');
            if is_broken && !text.trim_start().starts_with('|') {
                (text, top) = (format!("{} {text}", page.line(above)), above);
            }
        }
        let mut header = Self::new(Self::of(&text, row)?);
        (header.text, header.lines) = (text, (top, last));
        Some(header)
    }

    /// The names and the corner in one line.
    pub fn of(text: &str, row: &Row) -> Option<(Vec<String>, String)> {
        let fit = |names, corner: &str| Some((over_cells(names, row)?, corner.trim().to_owned()));
        let cornered = |mut names: Vec<String>| {
            let corner = (row.at < names.len()).then(|| names.remove(row.at))?;
            let indent = text.len() - text.trim_start_matches(' ').len();
            let is_indented = row.at == 0 && indent > row.test.at.start + 2 && !text.contains('|');
            fit(names, &corner).filter(|_| !is_indented || is_corner(&corner))
        };
        let is_words = row.parting == Parting::Words;
        let cells = if is_words { Parting::Gaps } else { row.parting }.split(text);
        let is_name = |cell: &String| !cell.is_empty() && !is_corner(cell);
        let may_be_bare = cells.len() > 1 && cells.iter().all(is_name) && !text.contains('|');
        let by_cells = cornered(cells.clone()).or(fit(cells.clone(), "").filter(|_| may_be_bare));
        let corner = CORNER.find(text).map_or("", |corner| corner.as_str());
        let rest = CORNER.replace(text, "");
        let is_telling = !corner.is_empty() || names_a_side(text);
        let may_be_words = is_words || (row.parting == Parting::Gaps && is_telling);
        let is_sentence = cells.len() == 1 && SENTENCE.is_match(&rest);
        let is_whole = by_cells.is_some() && !RUN_ON.is_match(cells.last()?);
        if is_whole || !may_be_words || is_sentence || row.cells.len() < 2 {
            return by_cells;
        }
        let names = || NAME.find_iter(&rest).map(|name| name.as_str().into());
        let by_gaps = fit(Parting::Gaps.split(&rest), corner).filter(|_| by_cells.is_none());
        (by_gaps.or_else(|| fit(names().collect(), corner)))
            .or_else(|| cornered(names().collect()).filter(|_| corner.is_empty()))
            .or_else(|| cornered(Parting::Words.split(text)).filter(|it| is_corner(&it.1)))
            .or(by_cells)
    }
}

/// A name for each cell. Row numbers, percentages and last remarks may have none.
fn over_cells(mut names: Vec<String>, row: &Row) -> Option<Vec<String>> {
    let kinds: Vec<_> = row.cells.iter().map(|cell| kind(cell)).collect();
    let needed = row.cells.iter().rposition(is_figure).map_or(0, |at| at + 1);
    if let Parting::Mark(mark) = row.parting {
        // Tabs that only line up plain columns come in runs.
        let has_runs = mark == '\t' && row.at == 0 && names.first().is_some_and(String::is_empty);
        return (names.len() >= needed && !has_runs && !names.concat().is_empty()).then_some(names);
    }
    names.retain(|name| !["unit", "units"].contains(&name.to_lowercase().as_str()));
    let is_named =
        |at: &usize| kinds[*at] == Kind::Missing || (*at < needed && kinds[*at] != Kind::Ratio);
    let named = (0..kinds.len()).filter(is_named).count();
    if names.len() + 1 == named && named > 2 && kinds.last() == Some(&Kind::Ratio) {
        names.push("change".into());
    }
    if names.len() != named || names.is_empty() {
        return (names.len() == kinds.len()).then_some(names);
    }
    let mut names = names.into_iter();
    let all = (0..kinds.len()).map(|at| is_named(&at).then(|| names.next()).flatten());
    Some(all.map(Option::unwrap_or_default).collect())
}

/// The lines of text since the last results, the nearest first.
pub fn lines_above(page: &Page, first: usize) -> impl Iterator<Item = usize> {
    let free = (first.saturating_sub(REACH)..first).rev();
    let free = free.take_while(|&index| !page.is_claimed(index));
    free.filter(|&index| page.line(index).contains(char::is_alphanumeric))
}

pub fn is_corner(text: &str) -> bool {
    CORNER.find(text).map(|found| found.len()) == Some(text.len())
}

/// Whether a line is a row like this one, and not a header such as `Kernel 6.1 6.12`.
pub fn holds_figures(page: &Page, index: usize, like: &Row) -> bool {
    let cells = like.parting.split(page.line(index));
    let is_words = like.parting == Parting::Words;
    let words = usize::from(is_words) * cells.len().saturating_sub(like.cells.len());
    let label = (cells.get(like.at..like.at + words.max(1))).map(|label| label.join(" "));
    let is_name = |label: &String| !is_figure(label) || cells.len() > like.cells.len();
    let label = label.filter(is_name).unwrap_or_default();
    let count = |cells: &[String]| cells.iter().filter(|cell| is_figure(cell)).count();
    let is_full = 2 * count(&cells) > if is_words { count(&like.cells) } else { 0 };
    let is_ruled = (index == 0 || !page.line(index - 1).contains('|'))
        && (index + 1 < page.fresh_lines().end && RULE.is_match(page.line(index + 1)));
    let is_long = |cell: &String| cell.len() > 4 && is_figure(cell);
    let goes_on = index > 0 && page.is_claimed(index - 1) && cells.iter().any(is_long);
    !((label.is_empty() && !goes_on) || is_corner(&label) || is_ruled)
        && (is_full || LABEL.is_match(&label))
}
