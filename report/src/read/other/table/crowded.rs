//! Lines with many labels.

use super::header::Header;
use super::label::{self, LABEL};
use super::row::{self, Cell, Row};
use super::{MOST_COLUMNS, Reader, Table, columns};
use crate::read::Cause;
use crate::read::other::page::Page;
use crate::read::other::runs::Runs;

impl Reader<'_> {
    /// Tests across the top, or a table that lost its line breaks.
    pub(super) fn read_crowded(
        &mut self,
        page: &Page,
        index: usize,
        runs: &mut Runs,
    ) -> Result<(), Cause> {
        let (text, line) = (page.line(index), page.number(index));
        let starts: Vec<_> = LABEL.find_iter(text).map(|label| label.start()).collect();
        let ends = starts[1..].iter().copied().chain([text.len()]);
        let mut rows: Vec<Row> = Vec::new();
        let mut unread = 0;
        for (&start, end) in starts.iter().zip(ends) {
            let piece = text[start..end].trim_end_matches(['|', ' ']);
            let above = rows.last().and_then(|row| row.test.known);
            let found = label::find(piece, above, self.catalogue);
            match found.and_then(|(test, at)| Row::parse(piece, line, test, at)) {
                Some(row) => rows.push(row),
                None => unread += 1,
            }
        }
        let Some(first) = rows.first() else {
            let turned = self.turned(page, index);
            return self.close(turned, runs);
        };
        let head = text[..starts[0]].trim_end_matches(['|', ' ', '-', ':']);
        let is_whole = unread == 0 && rows.iter().all(|row| row.cells.len() == first.cells.len());
        let header = Header::of(head, first).or_else(|| Header::above(page, index, first, runs));
        page.claim_line(index);
        match header.filter(|_| is_whole) {
            Some(header) => self.close(
                Some(Table {
                    header: Some(header),
                    rows,
                }),
                runs,
            )?,
            None => runs.loss(
                line,
                "a table seems to have lost its line breaks; put each row on a line",
            ),
        }
        Ok(())
    }

    /// Turns a table with tests across the top, such as UnixBench's own CSV.
    fn turned(&self, page: &Page, index: usize) -> Option<Table> {
        let text = page.line(index);
        let delimiter = Some(
            ['|', ';', '\t', ',']
                .into_iter()
                .find(|&c| text.contains(c))?,
        );
        let labels = row::split(text, delimiter);
        let below = (index + 1..page.fresh_lines().end)
            .filter(|&below| page.line(below).contains(char::is_alphanumeric))
            .map(|below| (below, row::split(page.line(below), delimiter)))
            .take_while(|(_, cells)| cells.len() == labels.len() && *cells != labels);
        let (indices, lines): (Vec<_>, Vec<_>) = below.take(MOST_COLUMNS).unzip();
        let row = |(column, text): (usize, &String)| {
            let (test, _) = label::find(text, None, self.catalogue)?;
            Some(Row {
                line: page.number(index),
                test,
                copies: None,
                unit: row::split_unit(text).1,
                delimiter,
                label_cell: Some(0),
                cells: lines
                    .iter()
                    .map(|cells| Cell::parse(&cells[column]))
                    .collect(),
            })
        };
        let rows: Vec<_> = labels.iter().enumerate().map(row).collect();
        let name = |cells: &Vec<String>| {
            let others = (0..labels.len()).filter(|&column| rows[column].is_none());
            let part = |column: usize| match columns::COPIES.is_match(&labels[column]) {
                true => Some(format!("({} copies)", cells[column])),
                false => (column == 0).then(|| cells[0].clone()),
            };
            others.filter_map(part).collect::<Vec<_>>().join(" ")
        };
        let header = Header {
            names: lines.iter().map(name).collect(),
            corner: String::new(),
            title: page.title_above(index),
        };
        (index..=*indices.last()?).for_each(|index| page.claim_line(index));
        Some(Table {
            header: Some(header),
            rows: rows.into_iter().flatten().collect(),
        })
    }
}
