//! A report as headings, sentences and tables, before it is laid out for a terminal or a page.

use super::words::{self, NAMED};
use crate::compare::{Level, Remark, Verdict, Warning};
use bootbench_results::ProblemKind;

pub enum Block {
    Heading(String),
    /// A finding, and the points that back it.
    Answer(Answer),
    Text(String),
    Remarks(Vec<Remark>),
    Table(Table),
}

pub struct Answer {
    pub finding: Cell,
    pub points: Vec<Cell>,
}

#[derive(Default)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Column {
    pub title: String,
    pub numeric: bool,
}

#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Bad,
    Good,
    Doubtful,
}

impl Table {
    /// A title that begins with `>` heads a column of numbers.
    pub fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| Column {
            title: title.strip_prefix('>').unwrap_or(title).into(),
            numeric: title.starts_with('>'),
        };
        Self {
            columns: titles.iter().map(column).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push<T: Into<Cell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    pub fn without_empty_columns(mut self) -> Self {
        for index in (0..self.columns.len()).rev() {
            if self
                .rows
                .iter()
                .all(|row| matches!(row[index].text.as_str(), "" | "-"))
            {
                self.columns.remove(index);
                for row in &mut self.rows {
                    row.remove(index);
                }
            }
        }
        self
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Tone::Plain.of(text)
    }
}

impl Tone {
    pub fn of(self, text: impl Into<String>) -> Cell {
        Cell {
            text: text.into(),
            tone: self,
        }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Slower => Self::Bad,
            Verdict::Faster => Self::Good,
            Verdict::Same => Self::Plain,
            Verdict::Inconclusive | Verdict::Unreplicated => Self::Doubtful,
        }
    }
}

/// A table with its title and its notes.
pub struct Appendix {
    pub title: &'static str,
    pub table: Table,
    pub notes: Vec<String>,
}

impl Appendix {
    /// None if the table is empty.
    pub fn blocks(self) -> Vec<Block> {
        if self.table.rows.is_empty() {
            return Vec::new();
        }
        let table = [
            Block::Heading(self.title.into()),
            Block::Table(self.table.without_empty_columns()),
        ];
        table
            .into_iter()
            .chain(self.notes.into_iter().map(Block::Text))
            .collect()
    }
}

/// What went wrong in the run. It goes before any other answer.
pub fn fault_answer(fault: Option<ProblemKind>, remarks: &[Remark]) -> Option<Answer> {
    // Problems come with the gravest last.
    let faults = remarks.iter().rev();
    let mut faults = faults.filter(|remark| remark.kind == Warning::Fault);
    let named = faults.by_ref().take(NAMED);
    let mut points: Vec<_> = named.map(|fault| Tone::Bad.of(&fault.message)).collect();
    let more = faults.count();
    points.extend((more > 0).then(|| Tone::Bad.of(format!("and {more} more"))));
    Some(Answer {
        finding: Tone::Bad.of(words::unsound(fault?)),
        points,
    })
}

/// The answers come first, unless an alarm says not to believe them.
pub fn opening(answers: Vec<Answer>, remarks: &[Remark]) -> Vec<Block> {
    let (alarms, others) = remarks
        .iter()
        .cloned()
        .partition(|remark| remark.level == Level::Alarm);
    let answers = answers.into_iter().map(Block::Answer);
    [Block::Remarks(alarms)]
        .into_iter()
        .chain(answers)
        .chain([Block::Remarks(others)])
        .collect()
}
