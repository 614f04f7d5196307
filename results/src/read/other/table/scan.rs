//! Finds the tables in a page, and puts each into rows with one test apiece.

use super::Reader;
use super::cell::{Kind, is_figure, is_number, kind};
use super::header::{Header, holds_figures, is_corner, lines_above};
use super::label::{self, LABEL, Test};
use super::row::{Parting, Row, fill_blanks, refusal};
use crate::read::error::Cause;
use crate::read::number::patterns;
use crate::read::other::{page::Page, phrases::title, runs::Runs};

const MOST_CELLS: usize = 500_000;
const TOO_LARGE: &str = "the table has over 500,000 cells, the limit; split it";

/// Whether a line was a table's.
type Taken = Result<bool, Cause>;

patterns! {
    SHELL_TIME = r"^\s*(?:real|user|sys)\s+\d+m[\d.,]+s";
    /// Spares a log the search for a header.
    TESTS = r"(?i-u)\b(?:test|benchmark|unixbench|name|case|workload|metric|item)";
    OUTCOME = r"(?i)^(?:fail|error|timeout|crash)";
}

impl Reader<'_> {
    pub fn read(&mut self, page: &Page, runs: &mut Runs) -> Result<(), Cause> {
        for index in page.fresh_lines() {
            let (text, line) = (page.line(index), page.number(index));
            let above = self.rows.last().and_then(|row| row.test.known);
            let is_next = !self.rows.is_empty() && lines_above(page, index).next().is_none();
            if self.rows.len() * self.header.as_ref().map_or(1, |it| it.names.len()) > MOST_CELLS {
                return Err(refusal(line, TOO_LARGE));
            } else if page.is_claimed(index) {
                self.finish(runs)?;
            } else if let Some(test) = label::find(text, line, above, self.catalogue)
                && (self.take_turned(page, index, runs)?
                    || self.take_unbroken(page, index, runs)?
                    || self.take_row(page, index, &test, runs)?)
            {
                page.claim_line(index);
            } else if (self.rows.last())
                .is_some_and(|row| is_next && holds_figures(page, index, row))
            {
                leave_out(page, index, runs);
            } else if SHELL_TIME.is_match(text) {
                runs.notice(line, "left out: the shell's `time` names no test");
            } else if LABEL.find(text).is_some_and(|it| it.as_str().contains(' '))
                && LABEL.replace(text, "").contains(char::is_numeric)
            {
                let what = "left out: a test is named, but its figures are in no known layout";
                runs.notice(line, what);
            }
        }
        Ok(())
    }

    /// Puts a line into the open table or a new one, unless it is no row.
    fn take_row(&mut self, page: &Page, index: usize, test: &Test, runs: &mut Runs) -> Taken {
        let (text, gap) = (page.line(index), Vec::from_iter(lines_above(page, index)));
        let cuts = Parting::all(text).filter_map(|parting| Row::cut(text, test, parting));
        let mut cuts: Vec<_> = cuts.collect();
        cuts.dedup_by(|one, other| one.parting == Parting::Words && one.cells == other.cells);
        let open = self.header.as_ref().map(|header| header.text.as_str());
        let over = gap.first().map(|&above| page.line(above)).or(open);
        let filled = fill_blanks(text, over.unwrap_or_default());
        cuts.extend(Row::cut(&filled, test, Parting::Gaps).filter(|_| !text.contains(['|', '\t'])));
        // Any log may hold `pipe 3`, and any sentence a label and a number.
        let is_telling = text[test.at.clone()].contains(['.', '_', '-']) || LABEL.is_match(text);
        let is_word = |cell: &String| kind(cell) == Kind::Text && !OUTCOME.is_match(cell);
        let is_marked = |row: &Row| matches!(row.parting, Parting::Mark(_));
        let is_clear = |row: &Row| is_marked(row) || !row.cells.iter().any(is_word);
        let mut rows = cuts.iter().filter(|row| row.cells.iter().any(is_number));
        let headed = rows.clone().find_map(|row| {
            let is_likely = is_clear(row) && (is_telling || (row.at == 0 && row.cells.len() > 1));
            (is_likely || gap.iter().any(|&it| TESTS.is_match(page.line(it)))).then_some(())?;
            let header = Header::above(page, index, row)?;
            (is_likely || is_corner(&header.corner)).then(|| (row.clone(), header))
        });
        // One line such as `4 copies` between rows is a subheading.
        let goes_on = gap.is_empty() || (gap.len() == 1 && headed.is_none() && open != Some(""));
        if let Some(last) = self.rows.last().filter(|_| goes_on) {
            if let Some(mut row) = cuts.iter().find(|row| self.has_room_for(row)).cloned() {
                let subheading = gap.first().and_then(|&above| title(page.line(above)));
                row.note.name = subheading.unwrap_or(last.note.name.clone());
                self.rows.push(row);
                return Ok(true);
            } else if gap.is_empty() && rows.clone().any(is_clear) {
                let why = "the row's cells do not line up with those above; write - for a gap";
                if open == Some("") {
                    return Err(refusal(test.line, why));
                }
                runs.loss(test.line, format!("left out: {why}"));
                return Ok(true);
            }
        }
        let has_figures = |row: &Row| row.cells.iter().any(is_figure);
        let unheaded = rows.find(|row| is_telling && is_clear(row) && has_figures(row));
        let Some(mut row) = headed.as_ref().map(|it| &it.0).or(unheaded).cloned() else {
            return Ok(false);
        };
        self.finish(runs)?;
        if let Some((_, mut header)) = headed {
            header.title = page.title_above(header.lines.0);
            for &between in gap.iter().filter(|&&between| between > header.lines.1) {
                match holds_figures(page, between, &row) {
                    true => leave_out(page, between, runs),
                    false => row.note.name = title(page.line(between)).unwrap_or_default(),
                }
            }
            (header.lines.0..index).for_each(|index| page.claim_line(index));
            self.header = Some(header);
        } else if Parting::Words.split(&row.cells.join(" ")).len() == 1
            && !page.follows_results(index)
        {
            // A lone figure needs no header; under a tool's report it is a line of it, cut short.
            let header = Header::new((vec![String::new()], String::new()));
            self.header.insert(header).title = page.title_above(index);
        }
        self.rows.push(row);
        Ok(true)
    }

    /// Whether a row has the first one's shape. No figure may stand beyond the header.
    fn has_room_for(&self, row: &Row) -> bool {
        let first = &self.rows[0];
        let names = self.header.as_ref().map_or(&first.cells, |it| &it.names);
        let is_full = names.iter().skip(row.cells.len()).all(String::is_empty);
        let is_plain = !matches!(first.parting, Parting::Mark('|' | ';' | ','));
        let is_prose = (row.cells.iter().skip(names.len())).any(|it| kind(it) == Kind::Text);
        let is_parted_alike = match row.parting {
            Parting::Mark(_) => first.parting == row.parting,
            own => is_plain && is_full && (own == Parting::Gaps || !is_prose),
        };
        is_parted_alike && row.at == first.at && !row.cells.iter().skip(names.len()).any(is_figure)
    }

    /// A table that lost its line breaks.
    fn take_unbroken(&mut self, page: &Page, index: usize, runs: &mut Runs) -> Taken {
        let (text, line) = (page.line(index), page.number(index));
        let starts = LABEL.find_iter(text).map(|label| label.start());
        let starts = Vec::from_iter(starts.chain([text.len()]));
        let mut rows: Vec<Row> = Vec::new();
        for ends in starts.windows(2).filter(|_| starts.len() > 3) {
            let piece = text[ends[0]..ends[1]].trim_end_matches(['|', ' ']);
            let above = rows.last().and_then(|row| row.test.known);
            let test = label::find(piece, line, above, self.catalogue);
            let cut = |parting| Row::cut(piece, test.as_ref()?, parting);
            let mut cuts = Parting::all(piece).filter_map(cut);
            rows.extend(cuts.find(|row| row.cells.iter().any(is_figure)));
        }
        let Some(first) = rows.first() else {
            return Ok(false);
        };
        self.finish(runs)?;
        let head = text[..starts[0]].trim_end_matches(['|', ' ', '-', ':']);
        let even = rows.iter().filter(|it| it.cells.len() == first.cells.len());
        let header = Header::of(head, first).map(Header::new);
        let header = header.or_else(|| Header::above(page, index, first));
        match header.filter(|_| even.count() + 1 == starts.len()) {
            Some(header) => (self.header, self.rows) = (Some(header), rows),
            None => runs.loss(line, "a table seems to have lost its line breaks"),
        }
        self.finish(runs).map(|()| true)
    }

    /// Tests across the top. Each figure gets a row, with the cells of its line that are no test's.
    fn take_turned(&mut self, page: &Page, index: usize, runs: &mut Runs) -> Taken {
        let text = page.line(index);
        let parting = Parting::all(text).next().unwrap_or(Parting::Gaps);
        let mut names = parting.split(text);
        if parting == Parting::Gaps && text.starts_with("   ") {
            names.insert(0, String::new());
        }
        let find = |name: &str| label::find(name, 0, None, self.catalogue);
        let label = |name: &String| Row::cut(name, &find(name)?, Parting::Mark('\n'));
        if names.len() < 2 || names.iter().any(is_number) {
            return Ok(false);
        }
        let labels: Vec<_> = names.iter().map(label).collect();
        let others = Vec::from_iter((0..names.len()).filter(|&at| labels[at].is_none()));
        let beside = |cells: &[String]| Vec::from_iter(others.iter().map(|&at| cells[at].clone()));
        let (mut rows, mut last) = (Vec::new(), index);
        for below in index + 1..page.fresh_lines().end {
            let (text, line) = (page.line(below), page.number(below));
            let cells = parting.split(text);
            let under = (labels.iter().zip(&cells)).filter_map(|it| Some((it.0.as_ref()?, it.1)));
            let is_even = cells.len() == names.len();
            let has_numbers = under.clone().any(|it| is_number(it.1));
            let is_next = last + 1 == below || text.contains('|');
            let is_row =
                (has_numbers && is_even) || (last > index && (has_numbers || is_even && is_next));
            if !text.contains(char::is_alphanumeric) {
                continue;
            } else if !is_row || page.is_claimed(below) || find(text).is_some() {
                break;
            } else if !is_even {
                return Err(refusal(line, "the row does not line up with the header"));
            } else if (rows.len() + names.len() - others.len()) * (others.len() + 1)
                > 4 * MOST_CELLS
            {
                return Err(refusal(line, TOO_LARGE));
            }
            for (label, cell) in under {
                let mut row = label.clone();
                row.cells = [beside(&cells), vec![cell.clone()]].concat();
                (row.test.line, row.at, row.parting) = (line, others.len(), parting);
                rows.push(row);
            }
            last = below;
        }
        if last > index {
            self.finish(runs)?;
            let names = [beside(&names), vec!["value".into()]].concat();
            let header = self.header.insert(Header::new((names, String::new())));
            (header.title, header.is_turned, self.rows) = (page.title_above(index), true, rows);
            (index..=last).for_each(|index| page.claim_line(index));
            self.finish(runs)?;
        }
        Ok(last > index)
    }
}

fn leave_out(page: &Page, index: usize, runs: &mut Runs) {
    let what = "left out, as no known test: ".to_owned();
    let text = title(page.line(index)).unwrap_or_default();
    runs.notice(page.number(index), what + &text);
    page.claim_line(index);
}
