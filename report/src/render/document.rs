//! A report as headings, sentences and tables, before it is laid out for a terminal or a page.

use std::mem::take;

use bootbench_results::ProblemKind;
use serde::Serialize;

use crate::compare::{Interval, Level, Metric, Row, Verdict, Warning, WarningKind};
use crate::explanation::Line;
use crate::words::{self, NAMED};

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    Heading(String),
    Finding(Finding),
    Text(String),
    /// For a shell: it is never wrapped.
    Command(String),
    Warnings(Vec<Warning>),
    Table(Table),
}

/// A headline, and the points that back it.
#[derive(Serialize)]
pub struct Finding {
    pub headline: Cell,
    pub points: Vec<Cell>,
}

#[derive(Serialize)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Serialize)]
pub struct Column {
    pub title: String,
    pub numeric: bool,
    /// In a terminal, it is cut short before any other column has to wrap.
    pub clipped: bool,
}

#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Plain,
    Bad,
    Good,
    Doubtful,
}

impl Table {
    /// A title that begins with `>` heads a column of numbers, and one with `~` a clipped column.
    pub fn new(titles: &[&str]) -> Self {
        let column = |title: &&str| Column {
            title: title.strip_prefix(['>', '~']).unwrap_or(title).into(),
            numeric: title.starts_with('>'),
            clipped: title.starts_with('~'),
        };
        Self {
            columns: titles.iter().map(column).collect(),
            rows: Vec::new(),
        }
    }

    pub fn push<T: Into<Cell>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }

    /// Rows that share their first cells, which only the first of them shows.
    pub fn push_group<const N: usize>(
        &mut self,
        mut shared: Vec<Cell>,
        rows: impl IntoIterator<Item = [String; N]>,
    ) {
        for row in rows {
            self.push(shared.iter_mut().map(take).chain(row.map(Cell::from)));
        }
    }

    /// The table under its title. Nothing if it has no rows.
    pub fn section(
        self,
        title: impl Into<String>,
        notes: impl IntoIterator<Item = String>,
    ) -> Vec<Block> {
        let Some(table) = self.block() else {
            return Vec::new();
        };
        let mut blocks = vec![Block::Heading(title.into()), table];
        blocks.extend(notes.into_iter().map(Block::Text));
        blocks
    }

    /// Without its empty columns. Nothing if it has no rows.
    pub fn block(mut self) -> Option<Block> {
        for index in (0..self.columns.len()).rev() {
            if (self.rows.iter()).all(|row| matches!(row[index].text.as_str(), "" | "-")) {
                self.columns.remove(index);
                for row in &mut self.rows {
                    row.remove(index);
                }
            }
        }
        (!self.rows.is_empty()).then_some(Block::Table(self))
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

impl From<&Line> for Tone {
    fn from(line: &Line) -> Self {
        match (line.changed, line.difference > 0.0) {
            (false, _) => Self::Plain,
            (true, true) => Self::Bad,
            (true, false) => Self::Good,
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

/// `end` spells one end of the interval.
pub fn range(interval: Option<Interval>, end: fn(f64) -> String) -> String {
    match interval {
        None => "-".into(),
        Some(Interval { low, high }) if low == high => "exact".into(),
        Some(Interval { low, high }) => format!("{} to {}", end(low), end(high)),
    }
}

pub fn values(row: &Row) -> [String; 2] {
    [row.baseline_value, row.value].map(|value| figure(&row.metric, value))
}

pub fn figure(metric: &Metric, value: f64) -> String {
    match metric.is_sharing() {
        true => words::shared(value),
        false => words::value(value),
    }
}

/// What follows a figure that is stated in words.
pub fn memory_note(metric: &Metric) -> &'static str {
    match metric.files_in_memory {
        true => " (files in memory)",
        false => "",
    }
}

/// What went wrong in the run. It goes before any other finding.
pub fn fault_finding(fault: Option<ProblemKind>, warnings: &[Warning]) -> Option<Finding> {
    // Problems come with the gravest last.
    let faults = warnings.iter().rev();
    let mut faults = faults.filter(|warning| warning.kind == WarningKind::Fault);
    let named = faults.by_ref().take(NAMED);
    let mut points: Vec<_> = named.map(|fault| Tone::Bad.of(&fault.message)).collect();
    let more = faults.count();
    points.extend((more > 0).then(|| Tone::Bad.of(format!("and {more} more"))));
    Some(Finding {
        headline: Tone::Bad.of(words::unsound(fault?)),
        points,
    })
}

/// The findings come first, unless an alarm says not to believe them.
pub fn opening(findings: Vec<Finding>, warnings: &[Warning]) -> Vec<Block> {
    let (alarms, others) = warnings
        .iter()
        .cloned()
        .partition(|warning| warning.level == Level::Alarm);
    let mut blocks = vec![Block::Warnings(alarms)];
    blocks.extend(findings.into_iter().map(Block::Finding));
    blocks.push(Block::Warnings(others));
    blocks
}
