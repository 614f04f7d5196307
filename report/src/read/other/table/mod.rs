//! Home-made tables: known tests down the side, variants across the top.

mod columns;
mod crowded;
mod header;
mod label;
mod points;
mod row;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use self::columns::Column;
use self::header::{Header, holds_figures, leave_out};
use self::label::LABEL;
use self::row::{Cell, Row};
use super::page::Page;
use super::phrases;
use super::runs::{Owner, Run, Runs};
use crate::read::Cause;
use crate::read::found::Catalogue;
use crate::read::number::pattern;
use crate::results::Measurement;

const MOST_COLUMNS: usize = 1000;

static SHELL_TIME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(?:real|user|sys)\s+\d+m[\d.,]+s"));

struct Table {
    header: Option<Header>,
    rows: Vec<Row>,
}

/// Variant, test and copy count.
type RowKey = (String, String, Option<u32>);

pub struct Reader<'a> {
    catalogue: &'a Catalogue<'a>,
    /// Each column's name as first spelt, by its lower case.
    spellings: HashMap<String, String>,
    /// What earlier tables said of a variant's test, and under which title.
    said: HashMap<RowKey, (Option<f64>, Option<String>)>,
}

impl<'a> Reader<'a> {
    pub fn new(catalogue: &'a Catalogue<'a>) -> Self {
        Self {
            catalogue,
            spellings: HashMap::new(),
            said: HashMap::new(),
        }
    }

    pub fn read(&mut self, page: &Page, runs: &mut Runs) -> Result<(), Cause> {
        let mut open: Option<Table> = None;
        // Lines of text since the open table's last row.
        let mut gap = Vec::new();
        for index in page.fresh_lines() {
            let (text, line) = (page.line(index), page.number(index));
            if page.is_claimed(index) {
                self.close(open.take(), runs)?;
                continue;
            } else if !text.contains(char::is_alphanumeric) {
                continue;
            } else if LABEL.find_iter(text).nth(2).is_some() {
                self.close(open.take(), runs)?;
                self.read_crowded(page, index, runs)?;
                continue;
            }
            let last = open.as_ref().and_then(|table| table.rows.last());
            let found = label::find(text, last.and_then(|row| row.test.known), self.catalogue);
            let is_label = found
                .as_ref()
                .is_some_and(|(_, at)| text[at.clone()].contains(' '));
            // Any log may hold `pipe 3`.
            let is_word = (found.as_ref())
                .is_some_and(|(_, at)| !text[at.clone()].contains([' ', '.', '_', '-']));
            let row = found.and_then(|(test, at)| Row::parse(text, line, test, at));
            let Some(row) = row.filter(|row| !(is_word && open.is_none() && row.is_lone_figure()))
            else {
                if gap.is_empty() && last.is_some_and(|last| holds_figures(page, index, last)) {
                    leave_out(page, index, runs);
                    continue;
                } else if SHELL_TIME.is_match(text) {
                    runs.notice(
                        line,
                        "left out: times from the shell's `time` (real, user, sys) name no test",
                    );
                } else if is_label
                    && LABEL
                        .replace(text, "")
                        .contains(|c: char| c.is_ascii_digit())
                {
                    runs.notice(
                        line,
                        "left out: a test is named, but its figures are in no known layout",
                    );
                }
                gap.truncate(2);
                gap.push(index);
                continue;
            };
            let (table, ended) = place(page, index, row, open.take(), &gap, runs);
            self.close(ended, runs)?;
            open = Some(table);
            page.claim_line(index);
            gap.clear();
        }
        self.close(open, runs)
    }

    fn close(&mut self, table: Option<Table>, runs: &mut Runs) -> Result<(), Cause> {
        let Some(Table { header, rows }) = table.filter(|table| !table.rows.is_empty()) else {
            return Ok(());
        };
        let line = rows[0].line;
        let Some(header) = header.filter(|header| header.names.len() <= MOST_COLUMNS) else {
            let what = "a table was left out, since no line above it names each of its columns; \
                        add a header with one name a column, parted as the rows are";
            runs.loss(line, what);
            return Ok(());
        };
        let columns = columns::of(&header, &rows, runs)?;
        if columns.is_empty() {
            runs.notice(line, "left out: a table of nothing but ratios");
        }
        let is_nameless = |column: &&Column| column.name.is_empty();
        let has_names = columns.iter().filter(is_nameless).count() < columns.len();
        let mut said = Vec::new();
        for mut column in columns {
            if column.name.is_empty() && has_names {
                runs.loss(
                    line,
                    "a column with no name was left out; name it in the header",
                );
                continue;
            } else if !column.name.is_empty() {
                self.reconcile(&mut column, &header.title);
                let key = |row: &Measurement| (column.name.clone(), row.test.clone(), row.copies);
                said.extend(
                    column
                        .rows
                        .iter()
                        .map(|row| (key(row), (row.value, header.title.clone()))),
                );
            }
            add(column, line, &header, runs);
        }
        self.said.extend(said);
        Ok(())
    }

    /// Figures that an earlier table gave count once. Other figures under another title are of
    /// another experiment, such as the same two kernels on another machine.
    fn reconcile(&mut self, column: &mut Column, title: &Option<String>) {
        let spelling = self.spellings.entry(column.name.to_lowercase());
        column.name = spelling.or_insert(column.name.clone()).clone();
        let earlier: Vec<_> = (column.rows.iter())
            .map(|row| {
                self.said
                    .get(&(column.name.clone(), row.test.clone(), row.copies))
            })
            .collect();
        let differing = (column.rows.iter().zip(&earlier))
            .find_map(|(row, said)| said.filter(|(value, _)| *value != row.value));
        let name = |title: &Option<String>| title.as_deref().and_then(phrases::name_in);
        match (differing, name(title)) {
            (Some((_, earlier)), Some(own)) if name(earlier).as_ref() != Some(&own) => {
                column.name = format!("{own}/{}", column.name);
            }
            (Some(_), _) => {}
            (None, _) => {
                let mut earlier = earlier.into_iter();
                column.rows.retain(|_| earlier.next().flatten().is_none());
            }
        }
    }
}

/// A test that a column holds twice was run twice.
fn add(column: Column, line: u64, header: &Header, runs: &mut Runs) {
    let start = || Run {
        column: Some(column.name.clone()).filter(|name| !name.is_empty()),
        ..Run::new(
            "table",
            line,
            Owner {
                title: header.title.clone(),
                ..Owner::default()
            },
        )
    };
    let (mut run, mut seen) = (start(), HashSet::new());
    for row in &column.rows {
        let key = (&row.test, row.copies);
        if !seen.insert(key) {
            runs.add(std::mem::replace(&mut run, start()));
            seen = HashSet::from([key]);
        }
        run.rows.push(row.clone());
    }
    runs.add(run);
}

/// Puts a row into the open table or a new one. Also returns the table that this ends.
fn place(
    page: &Page,
    index: usize,
    row: Row,
    open: Option<Table>,
    gap: &[usize],
    runs: &mut Runs,
) -> (Table, Option<Table>) {
    let same_shape = |table: &Table| {
        let (first, width) = (
            &table.rows[0],
            table.header.as_ref().map_or(0, |header| header.names.len()),
        );
        first.delimiter == row.delimiter
            && match row.delimiter {
                Some(_) => row
                    .cells
                    .iter()
                    .skip(width.max(first.cells.len()))
                    .all(|cell| *cell == Cell::Missing),
                None => first.cells.len() == row.cells.len(),
            }
    };
    let header = match open {
        Some(mut table) if gap.is_empty() => {
            match same_shape(&table) {
                true => table.rows.push(row),
                false => runs.loss(row.line, "a row was left out, since its cells do not line up with the header; write - for a missing value"),
            }
            return (table, None);
        }
        // Right under a tool's report, it is rather a line of that report, cut short.
        _ if row.is_lone_figure() && !page.follows_results(index) => {
            let names = vec![String::new(); row.cells.len()];
            Some(Header {
                names,
                corner: String::new(),
                title: page.title_above(index),
            })
        }
        _ => Header::above(page, index, &row, runs),
    };
    // One line such as `4 copies` between rows is a subheading.
    let header = header.or_else(|| match (gap, &open) {
        (&[only], Some(table)) if same_shape(table) => {
            let title = phrases::title(page.line(only));
            let states_copies = title
                .as_deref()
                .and_then(|title| phrases::heading(title).copies)
                .is_some();
            let above = table.header.clone()?;
            let corner = if states_copies {
                String::new()
            } else {
                above.corner
            };
            let title = if states_copies || above.title.is_none() {
                title
            } else {
                above.title
            };
            Some(Header {
                title,
                corner,
                names: above.names,
            })
        }
        _ => None,
    });
    (
        Table {
            header,
            rows: vec![row],
        },
        open,
    )
}
