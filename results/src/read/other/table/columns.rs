//! Decides what each column is, and gathers the figures that may be one variant's.

use std::collections::{HashMap, HashSet};

use super::cell::{Kind, Note, figure, is_figure, kind};
use super::header::Header;
use super::row::{Row, refusal};
use crate::read::error::Cause;
use crate::read::number::{Written, patterns};
use crate::read::other::{phrases::name_in, runs::Runs};

const MOST_COLUMNS: usize = 1000;
const SUBHEADINGS: &str = "subheadings";

patterns! {
    COPIES = r"(?i)^(?:# ?|n[r_ ]*)?(?:copies|parallel|concurrency|threads|jobs|cpus|cores)$";
    VARIANT = r"(?i)^(?:kernel|linux|variant|config\w*|version|release|build)(?: version)?$";
    VERSION = r"^[2-7][.,]\d\d?$";
    /// Tells boots apart at most.
    INCIDENTAL = r"(?i)^(?:#|no\.?|nr\.?|id|row|rank|n|run|boot|try|trial|iter(?:ation)?|round|rep",
        r"|sample|date|year|time(?:stamp)?|notes?|comments?|remarks?|description|status)(?: ?#)?$";
    SETTING = r"(?i)^(?:sec(?:ond)?s?|(?:time|duration|elapsed|runtime)(?: ?[(\[]\w+[)\]])?|m?hz",
        r"|\w*size|load|temp|weight|cpu|mem(?:ory)?|ram)$|%\s?cpu?|cpu ?\(?%",
        r"|(?:^|[ _#])(?:runs|boots|samples|iter(?:ation)?s\.?|passes|count|n)$";
    /// Says what the figures are, not whose.
    pub QUANTITY = r"(?i)(?:^|[\s/]+)(?:results?|scores?|values?)$",
        r"|(?:^|/)(?:rate|throughput|latency|mean|avg|average|median)$";
}

pub struct Entry<'a> {
    pub row: &'a Row,
    pub text: &'a str,
    /// All that the cell, its row, its column and its table say of it. The name is its remark.
    pub note: Note,
    pub number: Option<Written>,
    pub value: Option<f64>,
}

/// The figures of one column, or of those rows of it that name one variant.
#[derive(Default)]
pub struct Series<'a> {
    /// As it was typed.
    pub heading: String,
    pub name: String,
    pub entries: Vec<Entry<'a>>,
    /// Where each test's first entry is.
    pub places: HashMap<&'a str, usize>,
}

/// A column's cells that are not empty, each with the index of its row.
type Cells<'a> = Vec<(usize, &'a str)>;

pub fn leave_out(heading: &str, line: u64, why: &str, runs: &mut Runs) {
    runs.notice(line, format!("left out the column `{heading}`: {why}"));
}

pub fn of<'a>(header: &Header, rows: &'a [Row], runs: &mut Runs) -> Result<Vec<Series<'a>>, Cause> {
    let (line, test) = (rows[0].test.line, |at: usize| &rows[at].test.result.test);
    let widths = rows.iter().map(|row| row.cells.len());
    let mut columns = vec![Cells::new(); widths.fold(header.names.len(), usize::max)];
    let mut seen = HashSet::new();
    for (at, Row { note, cells, .. }) in rows.iter().enumerate() {
        if !seen.insert((test(at), note.copies.map(|it| it.0), &note.name, cells)) {
            runs.notice(rows[at].test.line, "a row that is there twice counts once");
            continue;
        }
        for (column, text) in columns.iter_mut().zip(cells) {
            column.extend((kind(text) != Kind::Missing).then_some((at, text.as_str())));
        }
    }
    let is_quantity = |name: &str| QUANTITY.replace(&Note::of(name).name, "").is_empty();
    let has = |is: &dyn Fn(&String) -> bool| header.names.iter().any(is);
    let is_long = has(&|name| !name.is_empty() && !SETTING.is_match(name) && is_quantity(name));
    let has_copies = has(&|name| name.eq_ignore_ascii_case("copies"));
    // What each row says of its figures. The name is that of their variant.
    let mut notes = vec![Note::default(); rows.len()];
    let subheadings = rows.iter().map(|row| row.note.name.as_str()).enumerate();
    let subheadings = Vec::from_iter(subheadings.filter(|cell| !cell.1.is_empty()));
    let (mut words, mut figures) = (vec![(SUBHEADINGS, subheadings)], Vec::new());
    let width = columns.len();
    for (place, cells) in columns.into_iter().enumerate() {
        let name = header.names.get(place).map_or("", String::as_str);
        let count = |wanted| cells.iter().filter(|it| kind(it.1) == wanted).count();
        let all = |is: &dyn Fn(&str) -> bool| cells.iter().all(|cell| is(cell.1));
        let (numbers, is_beside) = (count(Kind::Figure), header.is_turned && place + 1 < width);
        let is_ordinal = place < rows[0].at && all(&|text| text.len() < 3 && is_figure(text));

        let is_version = all(&|text| !is_figure(text) || VERSION.is_match(text));
        // Settings recur from test to test, and results do not.
        let pairs: HashSet<_> = cells.iter().map(|&(at, text)| (test(at), text)).collect();
        let recurs = 2 * HashSet::<_>::from_iter(pairs.iter().map(|it| it.1)).len() <= pairs.len();
        let is_setting = SETTING.is_match(name) || COPIES.is_match(name) || is_beside;
        let is_key = is_version && (is_beside || VARIANT.is_match(name));
        let is_key = is_key || if is_beside { place == 0 } else { is_ordinal };
        let may_name = SETTING.is_match(name) || (is_long && !is_beside && !is_quantity(name));
        let why = if cells.is_empty() && name.is_empty() {
            continue;
        } else if cells.is_empty() {
            "it is empty"
        } else if COPIES.is_match(name) && (!has_copies || name.eq_ignore_ascii_case("copies")) {
            for (at, text) in cells {
                let stated = Note::of(&format!("{} copies", text.trim_end_matches(".0"))).copies;
                let wrong = || refusal(rows[at].test.line, &format!("`{text}` is no copy count"));
                notes[at].copies = Some(stated.or(Note::of(text).copies).ok_or_else(wrong)?);
            }
            continue;
        } else if numbers == 0 && ["unit", "units"].contains(&&*name.to_lowercase()) {
            for (at, text) in cells {
                let measure = Note::measure(text).map(|it| (it.power, it.unit));
                (notes[at].power, notes[at].unit) = measure.unwrap_or((0, text.into()));
            }
            continue;
        } else if INCIDENTAL.is_match(name) || (is_ordinal && name.is_empty()) {
            "it numbers or describes the rows"
        } else if count(Kind::Ratio) > numbers && !(header.is_turned && place + 1 == width) {
            "it holds percentages, factors or errors"
        } else if numbers == 0 || is_key || (recurs && may_name && !name.contains('%')) {
            words.push((name, cells));
            continue;
        } else if is_setting {
            "it is a setting, a count or no known test"
        } else {
            if cells.len() < seen.len() {
                runs.notice(line, format!("the column `{name}` lacks some figures"));
            }
            figures.push((name, cells));
            continue;
        };
        leave_out(name, line, why, runs);
    }
    // Words name variants only where they tell apart the rows of one test.
    for (name, cells) in words {
        let mut parts = vec![String::new(); rows.len()];
        let has_gaps = name != SUBHEADINGS && cells.len() < seen.len();
        for (at, text) in cells {
            let note = beside(text);
            parts[at] = note.name.clone();
            if is_figure(text) && !VERSION.is_match(text) && !VARIANT.is_match(name) {
                parts[at] = format!("{name} {text}");
            }
            notes[at] = notes[at].clone().within(&note);
        }
        let mut firsts = HashMap::new();
        let mut differs = |at| *firsts.entry(test(at)).or_insert(&parts[at]) != &parts[at];
        if (0..rows.len()).any(&mut differs) || (is_long && VARIANT.is_match(name)) {
            if has_gaps {
                return Err(refusal(line, &format!("fill in every row of `{name}`")));
            }
            for (note, part) in notes.iter_mut().zip(&parts) {
                note.name = joined(&note.name, part);
            }
        } else if !parts.concat().is_empty() {
            leave_out(name, line, "it holds no results or variants", runs);
        }
    }
    let title = beside(header.title.as_deref().unwrap_or_default());
    let above = Note::of(&header.corner).within(&title);
    let mut all: Vec<Series> = Vec::new();
    for (heading, cells) in figures {
        let (own, mut places) = (Note::of(heading), HashMap::new());
        for (at, text) in cells {
            let (row, owner) = (&rows[at], &notes[at].name);
            let place = *places.entry(owner).or_insert(all.len());
            all.resize_with(all.len().max(place + 1), Series::default);
            let series = &mut all[place];
            (series.heading, series.name) = (joined(owner, heading), joined(owner, &own.name));
            let (number, note) = figure(text).unzip();
            let outer = [&own, &notes[at], &row.note, &above];
            let mut note = (outer.into_iter()).fold(note.unwrap_or_default(), Note::within);
            note.copies = notes[at].copies.or(row.note.copies).or(note.copies);
            (series.places.entry(test(at))).or_insert(series.entries.len());
            series.entries.push(Entry {
                row,
                text,
                note,
                number,
                value: None,
            });
        }
    }
    let why = format!("the table has over {MOST_COLUMNS} columns or variants, the limit; split it");
    let all = (width.max(all.len()) <= MOST_COLUMNS).then_some(all);
    all.ok_or(refusal(line, &why))
}

/// Among other words, `4 CPUs` may only describe the machine.
fn beside(text: &str) -> Note {
    let mut note = Note::of(text);
    if note.copies.is_some() && name_in(text).as_deref() == Some(text) {
        (note.name, note.copies) = (text.into(), None);
    }
    note
}

fn joined(one: &str, other: &str) -> String {
    format!("{one}/{other}").trim_matches('/').into()
}
