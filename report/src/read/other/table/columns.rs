//! Decides what each column of a table is, and turns the variants' columns into results.

use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use regex::Regex;

use super::header::Header;
use super::points::holds_index_points;
use super::row::{Cell, Row, split_unit, unit_alone};
use crate::read::Cause;
use crate::read::number::{Notation, pattern};
use crate::read::other::bonnie::too_fast;
use crate::read::other::known::{INDEX_UNIT, key};
use crate::read::other::phrases::{self, Stated};
use crate::read::other::runs::Runs;
use crate::results::Measurement;

static DERIVED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)%|Δ|±|比|差|率|\b(?:ratio|diff(?:erence)?|delta|percent(?:age)?|pct|speed-?up|slow-?down",
        r"|improve(?:ment)?|gain|promote|std ?dev|stdev|vs\.?)\b",
        r"|^(?:change|loss|overhead|relative|factor|sd|cv|time|iters\.?|samples|#|no\.?|rank)$",
    ))
});
static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:avg|average|mean|median|geomean|min|max)\b"));
pub static COPIES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(?:copies|parallel|concurrency|threads|cpus|cores)$"));
/// Says what the figures are, not whose.
static QUANTITY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(?:^|\s+)(?:results?|scores?|values?|(index))$"));

/// One variant's results from one column. The name is empty if the header gives none.
pub struct Column {
    pub name: String,
    pub rows: Vec<Measurement>,
}

pub struct Candidate {
    index: usize,
    name: String,
    copies: Option<Stated>,
    pub unit: Option<String>,
    pub values: Vec<Option<f64>>,
}

pub fn of(header: &Header, rows: &[Row], runs: &mut Runs) -> Result<Vec<Column>, Cause> {
    let mut candidates = candidates(header, rows, runs)?;
    drop_derived(&mut candidates, rows, runs);
    let is_indexed = holds_index_points(header, rows, &candidates, runs);
    let copies_column = header.names.iter().position(|name| COPIES.is_match(name));
    let mut columns = Vec::new();
    for column in candidates {
        let mut results = Vec::new();
        for (row, &value) in rows.iter().zip(&column.values) {
            let mut result = row.test.row.clone();
            let unit = match (row.cells.get(column.index), row.test.known) {
                (Some(Cell::Number(_, unit)), _) if value.is_some() => unit.clone(),
                (Some(Cell::TooFast), Some(known)) => {
                    result = Measurement {
                        source: result.source,
                        ..too_fast(known)
                    };
                    None
                }
                (Some(Cell::Text(text)), _) => {
                    let why = format!("line {} has `{text}` for a value", row.line);
                    (result.status, result.reason) = (Status::Lost, Some(why));
                    None
                }
                _ => continue,
            };
            result.value = value;
            let beside = row.cells.iter().find_map(|cell| match cell {
                Cell::Text(text) => unit_alone(text),
                _ => None,
            });
            match unit.or(column.unit.clone()).or(row.unit.clone()).or(beside) {
                _ if result.unit == INDEX_UNIT => {}
                Some(unit) if !is_same_unit(&unit, &result.unit) => result.unit = unit,
                None if is_indexed && row.test.family() == "unixbench" => {
                    result.unit = INDEX_UNIT.into()
                }
                _ => {}
            }
            let in_row = copies_column.and_then(|index| match row.cells.get(index)? {
                Cell::Number(number, _) => number
                    .likeliest()
                    .to_string()
                    .parse()
                    .ok()
                    .map(|n| Stated(Some(n))),
                Cell::Text(text) => phrases::heading(text).copies,
                _ => None,
            });
            let stated = in_row
                .or(row.copies)
                .or(column.copies)
                .or(header.stated_copies());
            let has_one_copy = ["aim9", "bonnie"].contains(&row.test.family());
            result.copies = stated.map_or(has_one_copy.then_some(1), |stated| stated.0);
            results.push(result);
        }
        columns.push(Column {
            name: column.name,
            rows: results,
        });
    }
    Ok(columns)
}

fn is_same_unit(written: &str, own: &str) -> bool {
    let plain = |unit: &str| {
        let unit = key(unit)
            .replace("second", "s")
            .replace("sec", "s")
            .replace('µ', "u");
        match unit.as_str() {
            "ks" | "kbs" | "kibs" | "kbps" => "kbps".into(),
            _ => unit,
        }
    };
    plain(written) == plain(own)
        && (written.contains('/') == own.contains('/') || plain(own) == "kbps")
}

/// The columns whose names and cells allow them to be variants.
fn candidates(header: &Header, rows: &[Row], runs: &mut Runs) -> Result<Vec<Candidate>, Cause> {
    let cells = |index: usize| rows.iter().filter_map(move |row| row.cells.get(index));
    let is_quotient = |name: &str| {
        let is_column = |part: &str| {
            (header.names.iter()).any(|other| other != name && key(other) == key(part))
        };
        (name
            .split_once(['/', '÷'])
            .into_iter()
            .chain(name.split_once('-')))
        .any(|(one, other)| !key(one).is_empty() && is_column(one) && is_column(other))
    };
    let is_before_label = |index| {
        rows[0]
            .label_cell
            .is_some_and(|label| index < label && label < rows[0].cells.len())
    };
    let indices: Vec<_> = (0..header.names.len())
        .filter(|&index| {
            let name = header.names[index].as_str();
            let is_ratio = is_quotient(name) || cells(index).any(|cell| *cell == Cell::Ratio);
            let is_aside = COPIES.is_match(name) || is_before_label(index);
            let may_be_variant = cells(index).any(Cell::is_figure) && !is_ratio && !is_aside;
            if may_be_variant && DERIVED.is_match(name) {
                runs.notice(
                    rows[0].line,
                    format!("by its name, the column `{name}` is no variant"),
                );
                return false;
            }
            may_be_variant
        })
        .collect();
    let mut notation = Notation::between(rows[0].delimiter.unwrap_or(' '));
    for cell in indices.iter().flat_map(|&index| cells(index)) {
        if let Cell::Number(number, _) = cell {
            notation.observe(*number);
        }
    }
    let candidate = |index: usize| {
        let value = |row: &Row| match row.cells.get(index) {
            Some(Cell::Number(number, _)) => {
                (notation.value(*number).map(Some)).map_err(|why| Cause::Line(row.line, why))
            }
            _ => Ok(None),
        };
        let (name, unit) = split_unit(&header.names[index]);
        let says_index = QUANTITY
            .captures(&name)
            .is_some_and(|found| found.get(1).is_some());
        let heading = phrases::heading(&QUANTITY.replace(&name, ""));
        Ok(Candidate {
            index,
            name: heading.name,
            copies: heading.copies,
            unit: unit.or(says_index.then(|| INDEX_UNIT.into())),
            values: rows.iter().map(value).collect::<Result<_, Cause>>()?,
        })
    };
    indices.into_iter().map(candidate).collect()
}

/// Drops the columns that only repeat what others say.
fn drop_derived(columns: &mut Vec<Candidate>, rows: &[Row], runs: &mut Runs) {
    let is_baseline = |column: &Candidate| {
        let factors = rows
            .iter()
            .map(|row| row.test.known.map(|test| test.factor));
        column.name.to_lowercase().ends_with("baseline")
            && (column.values.iter().zip(factors))
                .all(|(value, factor)| value.is_none() || *value == factor)
    };
    columns.retain(|column| !is_baseline(column));
    let is_summary = |column: &Candidate| SUMMARY.is_match(&column.name);
    let is_index = |column: &Candidate| column.unit.as_deref() == Some(INDEX_UNIT);
    let mut index = columns.len();
    while let Some(at) = index.checked_sub(1) {
        index = at;
        let column = &columns[at];
        let others: Vec<_> = columns
            .iter()
            .filter(|other| other.index != column.index)
            .collect();
        let is_twin =
            |other: &&Candidate| (&other.name, other.copies) == (&column.name, column.copies);
        if is_index(column)
            && let Some(rates) = columns
                .iter()
                .position(|other| is_twin(&other) && !is_index(other))
        {
            // The score stands in the column of index points.
            let points = columns[at].values.clone();
            let has_only_score = |row: usize| {
                rows[row].test.row.unit == INDEX_UNIT
                    && points[row].is_some()
                    && columns[rates].values[row].is_none()
            };
            let scores: Vec<_> = (0..rows.len()).map(has_only_score).collect();
            for (value, is_score) in columns[at].values.iter_mut().zip(scores) {
                *value = value.filter(|_| is_score);
            }
        } else if (is_summary(column) && others.iter().any(|other| !is_summary(other)))
            || follows_from(column, &others)
        {
            let what = format!(
                "the column `{}` is worked out from others, and is no variant",
                column.name
            );
            runs.notice(rows[0].line, what);
            columns.remove(at);
        }
    }
}

/// Whether a column is the ratio, percentage or difference of two others in every row.
fn follows_from(column: &Candidate, others: &[&Candidate]) -> bool {
    let rules: [fn(f64, f64) -> f64; 5] = [
        |a, b| a / b,
        |a, b| 100.0 * a / b,
        |a, b| 100.0 * (a - b) / b,
        |a, b| 100.0 * (b - a) / b,
        |a, b| a - b,
    ];
    let holds = |one: &Candidate, other: &Candidate, rule: fn(f64, f64) -> f64| {
        let rows = (one.values.iter().zip(&other.values).zip(&column.values))
            .filter_map(|((a, b), own)| Some((rule((*a)?, (*b)?), (*own)?)));
        let slack = |own: f64| {
            if own.fract() == 0.0 && own.abs() > 2.0 {
                0.51
            } else {
                0.051
            }
        };
        rows.clone().count() > 1
            && rows
                .clone()
                .all(|(due, own)| (due - own).abs() <= slack(own))
    };
    let nearby = others
        .iter()
        .filter(|other| other.index < column.index)
        .take(32);
    nearby.clone().any(|one| {
        (nearby.clone().filter(|other| other.index != one.index))
            .any(|other| rules.iter().any(|&rule| holds(one, other, rule)))
    })
}
