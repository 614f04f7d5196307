//! A section's causes, in words.

use bootbench_record::profile::Method;

use super::document::{Table, Tone};
use crate::explanation::{Kind, Line, REST, Section};
use crate::words::{count, fine_percent, signed, value};

/// How many causes a table or a mail shows by default.
pub const USUALLY_SHOWN: usize = 5;
/// How many callers a sentence names above a function.
const CALLERS: usize = 2;

/// Without the rest.
pub fn of(section: &Section) -> impl Iterator<Item = &Line> {
    (section.of_kind(Kind::Cause)).filter(|line| line.name != REST)
}

/// Two paths can end alike. Each then also names its nearest caller that the other lacks.
fn distinct_sentence(section: &Section, cause: &Line) -> String {
    let sentence = |cause| sentence(cause, section.method == Method::Counted);
    let own = sentence(cause);
    let twin = of(section).find(|other| other.name != cause.name && sentence(other) == own);
    let telling = twin.and_then(|twin| {
        let mut upwards = cause.name.rsplit(';');
        upwards.find(|caller| !twin.name.split(';').any(|other| other == *caller))
    });
    match telling {
        Some(caller) => format!("{own} (from {caller})"),
        None => own,
    }
}

/// A sampled path without samples may still have run, so it never came or went.
fn sentence(cause: &Line, is_counted: bool) -> String {
    let mut upwards = cause.name.rsplit(';');
    let function = upwards.next().unwrap_or_default();
    let mut callers: Vec<_> = upwards.take(CALLERS).collect();
    let way = match (is_counted, cause.difference > 0.0) {
        (true, true) => "does more",
        (true, false) => "does less",
        (false, true) => "takes longer",
        (false, false) => "takes less time",
    };
    let [came, went] = [cause.baseline_value, cause.value].map(|work| is_counted && work == 0.0);
    match callers.first() {
        None if came => format!("{function} is new"),
        None if went => format!("{function} is gone"),
        None => format!("{function} {way}"),
        Some(caller) if came => format!("{caller} now calls {function}"),
        Some(caller) if went => format!("{caller} no longer calls {function}"),
        Some(_) => {
            callers.reverse();
            format!("{function} {way}, under {}", callers.join(" > "))
        }
    }
}

/// What answers a suspicion, where the paths show that nothing does more.
pub fn nothing_added(section: &Section) -> Option<String> {
    let knows_all = section.has_causes_to_tell() && section.method == Method::Counted;
    if !knows_all || of(section).any(|cause| cause.difference > 0.0) {
        return None;
    }
    Some(
        match (section.paths.as_ref()?.hidden_below, of(section).next()) {
            (Some(luck), _) => format!(
                "No call path does more by {} or over. Less can be the count's luck; --top shows the functions.",
                value(luck)
            ),
            (None, None) if section.total.changed => {
                "No work was added or removed: what differs is placement, inlining or spelling."
                    .into()
            }
            (None, _) => "No work was added.".into(),
        },
    )
}

/// A line of a table of causes.
pub struct Row {
    pub change: f64,
    /// Of the net change, if there is one.
    pub share: String,
    pub words: String,
    is_cause: bool,
}

/// For the largest `shown`, and then for all that they leave.
pub fn rows(section: &Section, shown: usize) -> Vec<Row> {
    let net = &section.total;
    let row = |change: f64, words, is_cause| Row {
        change,
        share: match net.changed {
            true => fine_percent(100.0 * change / net.difference),
            false => String::new(),
        },
        words,
        is_cause,
    };
    let largest = of(section).take(shown);
    let mut rows: Vec<_> = largest
        .map(|cause| row(cause.difference, distinct_sentence(section, cause), true))
        .collect();
    let left = net.difference - rows.iter().map(|row| row.change).sum::<f64>();
    let more = of(section).count() - rows.len();
    if more > 0 {
        let words = format!("{} and the rest", count(more, "smaller cause"));
        rows.push(row(left, words, false));
    } else if !rows.is_empty() && left.abs() >= 0.5 {
        let words = match left.abs() <= section.luck() {
            true => "the rest, which is within the count's luck",
            false => "the rest",
        };
        rows.push(row(left, words.into(), false));
    }
    rows
}

pub fn table(section: &Section, shown: usize) -> Table {
    let mut table = Table::new(&[">change", ">share", "cause"]);
    for row in rows(section, shown) {
        let tone = match (row.is_cause, row.change > 0.0) {
            (false, _) => Tone::Plain,
            (true, true) => Tone::Bad,
            (true, false) => Tone::Good,
        };
        table.push([
            tone.of(signed(row.change)),
            row.share.into(),
            row.words.into(),
        ]);
    }
    table
}
