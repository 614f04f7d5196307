//! Gives a table's figures their sizes and units.

use bootbench_record::catalogue::Better;
use bootbench_record::measurement::Status;

use super::checks;
use super::columns::{self, Entry, Series};
use super::header::Header;
use super::row::{PLAIN_CSV, Parting, Row, refusal};
use crate::model::Measurement;
use crate::read::error::Cause;
use crate::read::number::{Notation, patterns};
use crate::read::other::bonnie::too_fast;
use crate::read::other::known::INDEX_UNIT;
use crate::read::other::runs::Runs;

patterns! {
    RELATIVE = r"(?i)(?:^|[^\d])%|\b(?:percent|ratio|delta|relative to|normali[sz]ed|speed-?up)";
    COST = r"(?im)(?:lower|less|smaller) is better|^latency$";
    KILOBYTES = r"^k(?:i?b)?(?:ps|/s)$";
    SECOND = r"s(?:ec(?:ond)?s?)\b";
}

/// Each variant's name and results.
type Variants = Vec<(String, Vec<Measurement>)>;

pub fn of(header: &Header, rows: &[Row], runs: &mut Runs) -> Result<Variants, Cause> {
    let mut all = columns::of(header, rows, runs)?;
    let mut notation = Notation::default();
    let mut entries = all.iter().flat_map(|series| &series.entries);
    (entries.clone().filter_map(|it| it.number)).for_each(|it| notation.observe(it));
    let has_whole = entries.any(|it| it.text.len() > 2 && it.text.parse::<u64>().is_ok());
    for entry in all.iter_mut().flat_map(|series| &mut series.entries) {
        // Three decimals are usual after a multiplier, in a time and from a program.
        let is_cost = |unit| Better::of_unit(&spelt(unit)) == Some(Better::Lower);
        let is_time = is_cost(&entry.note.unit) || is_cost(&entry.row.test.result.unit);
        let is_usual = entry.note.power > 0 || is_time || entry.row.parting == Parting::Mark(',');

        let has_peer = has_whole && entry.text.ends_with(char::is_numeric);
        notation.doubts_points = !is_usual || has_peer || entry.row.parting == Parting::Mark(';');
        let value = entry.number.map(|it| notation.value(it)).transpose();
        let located = |why| refusal(entry.row.test.line, &format!("`{}`: {why}", entry.text));
        // A multiplication would round.
        let scaled = |value| format!("{value}e{}", entry.note.power).parse().ok();
        entry.value = (value.map_err(located)?.and_then(scaled)).filter(|it: &f64| it.is_finite());
    }
    let all = checks::variants(&all, runs)?;
    let entries = || all.iter().flat_map(|series| &series.entries);
    let above = [header.title.as_deref().unwrap_or_default(), &header.corner].join("\n");
    let may_be_percent = |entry: &Entry| entry.note.is_bare() && entry.value < Some(200.0);
    if all.is_empty() || (RELATIVE.is_match(&above) && entries().all(may_be_percent)) {
        let what = "the table holds no results, only percentages, ratios, settings or words";
        runs.notice(rows[0].test.line, format!("{what}. {PLAIN_CSV}"));
        return Ok(Vec::new());
    }
    let (is_indexed, mut variants) = (holds_index_points(header, &all, runs), Vec::new());
    let is_foreign = |it: &Entry| !it.has_own_unit() && !it.is_index();
    let with_unit = all.iter().find(|it| it.entries.iter().any(is_foreign));
    let is_mixed = entries().any(|it| it.row.test.result.unit == "us");
    for series in &all {
        let is_twin = |it: &&&Series| !it.entries[0].is_index() && it.variant() == series.variant();
        let rates = (series.entries[0].is_index()).then(|| all.iter().find(is_twin));
        let is_cost = !is_mixed && (COST.is_match(&above) || COST.is_match(&series.heading));
        let mut results = Vec::new();
        for entry in &series.entries {
            let (row, text, note) = (entry.row, entry.text, &entry.note);
            let (line, mut result) = (row.test.line, row.test.result.clone());
            let other = with_unit.and_then(|other| other.beside(entry));
            let is_rate = Better::of_unit(&result.unit) == Some(Better::Higher);
            let is_doubtful = other.is_some_and(|it| !it.has_own_unit()) || (is_cost && is_rate);
            result.value = entry.value;
            if rates.flatten().and_then(|it| it.beside(entry)).is_some() {
                columns::leave_out(&series.heading, line, "it repeats rates as points", runs);
                continue;
            } else if let Some(known) = row.test.known.filter(|_| text.starts_with("+++")) {
                result.reason = too_fast(known).reason;
                result.status = Status::TooFast;
            } else if entry.value.is_none() {
                result.status = Status::Lost;
                result.reason = Some(format!("line {line} has `{text}` for a value"));
            } else if note.unit.is_empty() && is_doubtful {
                let why = format!("`{text}` may be in {} or not; write its unit", result.unit);
                return Err(refusal(line, &why));
            } else if !note.name.is_empty() {
                runs.notice(line, "left out what follows a figure: a remark or an error");
            }
            if !entry.has_own_unit() {
                let known = Better::of_unit(&note.unit).filter(|_| !entry.is_index());
                result.unit = known.map_or(spelt(&note.unit), |_| note.unit.clone());
            } else if is_indexed && note.is_bare() && entry.is_of("unixbench.") {
                result.unit = INDEX_UNIT.into();
            }
            let has_one_copy = entry.is_of("aim9.") || entry.is_of("bonnie.");
            result.copies = note.copies.map_or(has_one_copy.then_some(1), |it| it.0);
            results.push(result);
        }
        variants.push((series.variant(), results));
    }
    Ok(variants)
}

impl Entry<'_> {
    fn has_own_unit(&self) -> bool {
        let (written, own) = (spelt(&self.note.unit), spelt(&self.row.test.result.unit));
        let is_kilobytes = KILOBYTES.is_match(&written) && KILOBYTES.is_match(&own);
        written.is_empty() || written == own || own == INDEX_UNIT || is_kilobytes
    }
}

fn spelt(unit: &str) -> String {
    let unit = unit.to_lowercase().replace(['µ', 'μ'], "u");
    SECOND.replace(&unit, "s").replace(' ', "")
}

/// UnixBench's rates differ as its baselines do, by orders of magnitude; its index points do not.
fn holds_index_points(header: &Header, all: &[&Series], runs: &mut Runs) -> bool {
    let logs = |entry: &Entry| {
        let test = entry.row.test.known.filter(|test| test.factor > 0.0)?;
        let value = entry.value.filter(|&it| it > 0.0 && entry.note.is_bare())?;
        (entry.is_of("unixbench.")).then(|| [value.ln(), (value / test.factor).ln()])
    };
    let (mut lead, mut largest) = (0.0, None::<f64>);
    for series in all {
        let logs: Vec<_> = series.entries.iter().filter_map(logs).collect();
        let scatter = |way: usize| {
            let mean = logs.iter().map(|it| it[way]).sum::<f64>() / logs.len() as f64;
            logs.iter().map(|it| (it[way] - mean).powi(2)).sum::<f64>()
        };
        lead += scatter(1) - scatter(0);
        largest = logs.iter().map(|it| it[0]).chain(largest).reduce(f64::max);
    }
    if lead.abs() > 4.0 * all.len() as f64 {
        return lead > 0.0;
    }
    let says_index = header.corner.to_lowercase().contains(INDEX_UNIT);
    let is_small = largest.is_some_and(|largest| largest.exp() < 1e5);
    if is_small && !says_index {
        let what = "read as rates, not index points; if they are points, add (index) to the header";
        runs.notice(all[0].entries[0].row.test.line, what);
    }
    says_index && is_small
}
