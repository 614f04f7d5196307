//! Recognises the label of a table's row.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use bootbench_record::catalogue::family;
use bootbench_record::outcome::Status;
use regex::Regex;

use crate::read::found::Catalogue;
use crate::read::number::pattern;
use crate::read::other::known::{self, AIM9, BONNIE, CYCLICTEST, Known, UNIXBENCH};
use crate::results::Measurement;

/// Shorter spellings that people use, and the label that each stands for.
const ALIASES: [(&str, &str); 19] = [
    ("Dhrystone", "Dhrystone 2 using register variables"),
    ("Dhrystone 2", "Dhrystone 2 using register variables"),
    ("Whetstone", "Double-Precision Whetstone"),
    ("File Copy 1024", "File Copy 1024 bufsize 2000 maxblocks"),
    ("File Copy 256", "File Copy 256 bufsize 500 maxblocks"),
    ("File Copy 4096", "File Copy 4096 bufsize 8000 maxblocks"),
    ("Context Switching", "Pipe-based Context Switching"),
    ("Index Score", "System Benchmarks Index Score"),
    ("System Benchmarks Index", "System Benchmarks Index Score"),
    ("Sequential Output per char", "Sequential Output Per Chr"),
    ("Sequential Input per char", "Sequential Input Per Chr"),
    (
        "Sequential Output per character",
        "Sequential Output Per Chr",
    ),
    ("Sequential Input per character", "Sequential Input Per Chr"),
    ("Sequential Create", "Sequential Create Create"),
    ("Sequential Delete", "Sequential Create Delete"),
    ("Random Create", "Random Create Create"),
    ("Random Delete", "Random Create Delete"),
    ("Max latency", "Maximum wake-up latency"),
    ("Avg latency", "Average wake-up latency"),
];

fn all_known() -> impl DoubleEndedIterator<Item = &'static Known> {
    UNIXBENCH
        .iter()
        .chain(&AIM9)
        .chain(&BONNIE)
        .chain(&CYCLICTEST)
}

static BY_LABEL: LazyLock<HashMap<String, &Known>> = LazyLock::new(|| {
    // Backwards, so that the first of AIM9's three "Shell Scripts" stays.
    let mut tests: HashMap<_, _> = (all_known().rev())
        .map(|test| (known::key(test.label), test))
        .collect();
    for (alias, label) in ALIASES {
        tests.insert(known::key(alias), tests[&known::key(label)]);
    }
    tests
});
/// Names such as `int` and `max` are too common to mean a test.
static BY_NAME: LazyLock<HashMap<&str, &Known>> = LazyLock::new(|| {
    let telling = |test: &&Known| test.factor > 0.0 || test.name.contains(['_', '-']);
    (all_known().filter(telling).map(|test| (test.name, test))).collect()
});
pub static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let labels = all_known().map(|test| test.label);
    let labels = known::any_of(labels.chain(ALIASES.map(|(alias, _)| alias)));
    pattern(&format!(r"\b{labels}(?: ?(?:/ ?|per )sec(?:ond)?)?"))
});
static NAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[\s|"]*(?:\d{1,3}[.)]?[\s|,;"]+)?([A-Za-z][\w.+-]*)"#));
static PER_SECOND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:/ ?|per )sec(?:ond)?$"));

/// A test as a table names it.
#[derive(Clone)]
pub struct Test {
    /// Without a value.
    pub row: Measurement,
    pub known: Option<&'static Known>,
}

impl Test {
    fn of(known: &'static Known) -> Self {
        let mut row = known.measured(0.0);
        row.source = match known.family {
            "bonnie" => "bonnie++".into(),
            family => family.into(),
        };
        Self {
            row,
            known: Some(known),
        }
    }

    pub fn family(&self) -> &str {
        family(&self.row.test)
    }
}

/// The test that a line names, and where. `above` is the test of the row before.
pub fn find(
    line: &str,
    above: Option<&Known>,
    catalogue: &Catalogue,
) -> Option<(Test, Range<usize>)> {
    let name = NAME.captures(line).and_then(|found| found.get(1));
    let label = LABEL.find(line);
    let is_in_label = |at| label.is_some_and(|label| label.range().contains(&at));
    if let Some(name) =
        name.filter(|name| !is_in_label(name.start()) || name.as_str().contains('.'))
        && let Some(test) = named(name.as_str(), above, catalogue)
    {
        return Some((test, name.range()));
    }
    let label = label?;
    let mut test = *BY_LABEL.get(&known::key(&PER_SECOND.replace(label.as_str(), "")))?;
    if test.name == "shell_rtns_1" {
        // Three tests share this label, and UnixBench's two begin with it.
        let is_aim9 = PER_SECOND.is_match(label.as_str()) || above?.family == "aim9";
        is_aim9.then_some(())?;
        test = match above.map(|above| above.name) {
            Some("shell_rtns_1") => BY_NAME["shell_rtns_2"],
            Some("shell_rtns_2") => BY_NAME["shell_rtns_3"],
            _ => test,
        };
    }
    Some((Test::of(test), label.range()))
}

fn named(name: &str, above: Option<&Known>, catalogue: &Catalogue) -> Option<Test> {
    // Under bonnie++'s "Create", people write only "Read" and "Delete".
    let order = above.filter(|above| above.family == "bonnie");
    let order = order.and_then(|above| above.name.split_once('_'));
    let continued = order.and_then(|(order, _)| match name {
        "Read" | "read" => Some(format!("{order}_stat")),
        "Delete" | "delete" => Some(format!("{order}_del")),
        _ => None,
    });
    if let Some(known) = BY_NAME.get(continued.as_deref().unwrap_or(name)) {
        return Some(Test::of(known));
    }
    let (family, short) = name.split_once('.')?;
    let known = all_known().find(|test| (test.family, test.name) == (family, short));
    let mut test = known.map(Test::of).or_else(|| {
        let listed = catalogue.get(name)?;
        let mut row = Measurement::bare(name, None, Status::Ok);
        (row.label, row.unit) = (listed.label.clone(), listed.unit.clone());
        Some(Test { row, known: None })
    })?;
    // An id does not say which tool measured.
    test.row.source = "table".into();
    Some(test)
}
