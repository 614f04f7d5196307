//! Recognises the label of a table's row.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use bootbench_record::measurement::Status;

use crate::model::Measurement;
use crate::read::found::Catalogue;
use crate::read::number::patterns;
use crate::read::other::known::{AIM9, ALIASES, BONNIE, CYCLICTEST, Known, UNIXBENCH, any_of, key};

fn all_known() -> impl DoubleEndedIterator<Item = &'static Known> {
    (UNIXBENCH.iter().chain(&AIM9)).chain(BONNIE.iter().chain(&CYCLICTEST))
}

/// Backwards, so that the first of AIM9's three "Shell Scripts" stays in a map.
fn labels() -> impl Iterator<Item = (&'static str, &'static Known)> {
    all_known().rev().flat_map(|test| {
        let aliases = ALIASES.iter().filter(|(name, _)| *name == test.name);
        let aliases = aliases.flat_map(|(_, aliases)| aliases.split('|'));
        aliases.chain([test.label]).map(move |label| (label, test))
    })
}

static BY_LABEL: LazyLock<HashMap<String, &Known>> =
    LazyLock::new(|| labels().map(|(label, test)| (key(label), test)).collect());
static BY_NAME: LazyLock<HashMap<&str, &Known>> =
    LazyLock::new(|| all_known().map(|test| (test.name, test)).collect());
patterns! {
    pub LABEL = r"\b_*", &any_of(labels().map(|it| it.0)), r"(?: ?(?:/ ?|per )sec(?:ond)?)?";
    PER_SECOND = r"(?:/ ?|per )sec(?:ond)?$";
    /// The first word of a cell.
    NAME = r#"(?:^|[|,;\t]|  )[\s"*_]*(?:\d{1,3}[.)]? +)?[A-Za-z][\w.+-]*"#;
}

/// A test, and the place where a table names it.
#[derive(Clone)]
pub struct Test {
    /// Without a value.
    pub result: Measurement,
    pub known: Option<&'static Known>,
    pub line: u64,
    pub at: Range<usize>,
}

/// The test that a line names. `above` is the test of the row before.
pub fn find(text: &str, line: u64, above: Option<&Known>, listed: &Catalogue) -> Option<Test> {
    let (label, before) = (LABEL.find(text), above.map_or("", |above| above.name));
    let named = NAME.find_iter(text).enumerate().find_map(|(place, cell)| {
        let name = (cell.as_str()).trim_start_matches(|c: char| !c.is_ascii_alphabetic());
        let at = cell.end() - name.len()..cell.end();
        if let Some(id) = name.split_once('.') {
            let known = all_known().find(|test| (test.family, test.name) == id);
            return (known.is_some() || listed.get(name).is_some()).then_some((known, at));
        }
        let known = match (before.get(..4), name) {
            // Under bonnie++'s "Create", people write only "Read" and "Delete".
            (Some(order), "Read" | "read") => *BY_NAME.get(&*format!("{order}stat"))?,
            (Some(order), "Delete" | "delete") => *BY_NAME.get(&*format!("{order}del"))?,
            _ => *BY_NAME.get(name)?,
        };
        // Names such as `int` and `max` are too common to mean a test.
        let is_telling = known.factor > 0.0 || known.name.contains(['_', '-']);
        let is_outdone = label.is_some_and(|label| place > 0 || label.range().contains(&at.start));
        (is_telling && !is_outdone).then_some((Some(known), at))
    });
    let (known, at) = named.or_else(|| {
        let text = label?.as_str();
        let known = *BY_LABEL.get(&key(&PER_SECOND.replace(text, "")))?;
        // Three tests share one label, and UnixBench's two begin with it.
        let known = match (known.name, before) {
            ("shell_rtns_1", "shell_rtns_1") => BY_NAME["shell_rtns_2"],
            ("shell_rtns_1", "shell_rtns_2") => BY_NAME["shell_rtns_3"],
            ("shell_rtns_1", _) if !PER_SECOND.is_match(text) && above?.family != "aim9" => None?,
            _ => known,
        };
        Some((Some(known), label?.range()))
    })?;
    let id = &text[at.clone()];
    let bare = Measurement::bare(id, None, Status::Ok);
    let mut result = known.map_or(bare, |known| known.measured(0.0));
    if let (None, Some(test)) = (known, listed.get(id)) {
        (result.label, result.unit) = (test.label.clone(), test.unit.clone());
    }
    // An id does not say which tool measured.
    let tool = known.filter(|_| id != result.test);
    result.source = (tool.map_or("table", |known| known.family)).replace("bonnie", "bonnie++");
    Some(Test {
        result,
        known,
        line,
        at,
    })
}
