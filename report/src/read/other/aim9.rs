//! AIM9's console output and its log. Rows are matched by name: numbers count enabled tests only.

use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use regex::{Captures, Regex};

use super::known::{AIM9, Known};
use super::page::Page;
use super::runs::{Owner, Run, Runs};
use super::{phrases, printed};
use crate::read::number::pattern;
use crate::results::Measurement;

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let names: Vec<_> = AIM9.iter().map(|test| test.name).collect();
    let phrases = [
        r#"Suite\s+IX[\s"]+v?(?P<version>\d[\d.]*\d)|(?P<trailer>Suite\s+IX)"#,
        r"Machine's name[ \t]*:[ \t]*(?P<host>\S+)",
        r"Machine's configuration[ \t]*:[ \t]*(?P<setting>\S+)",
        &format!(
            r"(?P<name>{})\s+(?P<elapsed>[\d.,]+)\s+(?:(?P<loops>\d+)\s+)?(?P<rate>\d[\d.,e+]*)\s+(?P<value>\d+[.,]\d\d)",
            names.join("|")
        ),
    ];
    pattern(&phrases.join("|"))
});

#[derive(Default)]
pub struct Reader {
    run: Option<Run>,
    /// A test follows itself: it was repeated, or rows of several runs alternate.
    has_twins: bool,
}

impl Reader {
    pub fn read(&mut self, page: &Page, runs: &mut Runs) {
        for found in PHRASE.captures_iter(page.fresh()) {
            let range = found.get_match().range();
            let line = page.number_at(range.start);
            let text = |name| found.name(name).map(|text| text.as_str().to_owned());
            let test = AIM9
                .iter()
                .find(|test| text("name").as_deref() == Some(test.name));
            let row = test.and_then(|test| row(test, &found, line));
            if test.is_some() && row.is_none() {
                continue;
            }
            let title = page.claim_titled(range);
            let rows = self.run.as_ref().map_or(&[][..], |run| &run.rows);
            if let Some(row) = row {
                let earlier = rows.iter().rposition(|earlier| earlier.test == row.test);
                let is_adjacent = title.is_none() && earlier.is_some_and(|at| at + 1 == rows.len());
                if is_adjacent && rows.last() == Some(&row) {
                    continue;
                }
                let names_a_side = title.as_deref().is_some_and(phrases::names_a_side);
                self.has_twins |= is_adjacent;
                let is_new =
                    (earlier.is_some() && !self.has_twins) || (names_a_side && !rows.is_empty());
                self.open(is_new, line, title, runs).rows.push(row);
            } else if text("trailer").is_none() {
                let is_new = !rows.is_empty();
                let owner = &mut self.open(is_new, line, title, runs).owner;
                owner.version = text("version").or(owner.version.take());
                owner.host = text("host").or(owner.host.take());
                owner.setting = text("setting").or(owner.setting.take());
            }
        }
    }

    fn open(
        &mut self,
        is_new: bool,
        line: u64,
        title: Option<String>,
        runs: &mut Runs,
    ) -> &mut Run {
        if is_new {
            self.finish(runs);
        }
        let owner = Owner {
            title,
            ..Owner::default()
        };
        self.run
            .get_or_insert_with(|| Run::new("aim9", line, owner))
    }

    pub fn finish(&mut self, runs: &mut Runs) {
        let Some(run) = self.run.take() else {
            return;
        };
        if !std::mem::take(&mut self.has_twins) {
            runs.add(run);
        } else if run.rows.iter().all(|row| row.test == run.rows[0].test) {
            for row in run.rows {
                let rows = vec![row];
                runs.add(Run {
                    rows,
                    ..Run::new(run.tool, run.line, run.owner.clone())
                });
            }
        } else {
            let what = "AIM9 rows of several runs alternate from here on, and were left out; \
                put each run's rows together";
            runs.loss(run.line, what);
        }
    }
}

/// `None` unless the figures follow from one another as AIM9's do: a table has other columns.
fn row(test: &Known, found: &Captures, line: u64) -> Option<Measurement> {
    let number = |name| printed(found.name(name)?.as_str());
    let (rate, value) = (number("rate")?, number("value")?);
    let near = |one: f64, other: f64, slack: f64| (one - other).abs() <= slack + other * 2e-5;
    let counts_loops = (number("loops").zip(number("elapsed")))
        .is_some_and(|(loops, seconds)| near(loops / seconds, rate, rate * 0.01));
    // The size of the disk tests' file is a setting.
    let adds_up = near(rate * test.factor, value, 0.01 + test.factor * 1e-5)
        || (counts_loops && test.label.contains("(K)"));
    let row = match (adds_up, counts_loops) {
        (true, _) => test.measured(value),
        (false, true) => {
            let why = format!("line {line} does not match its own iteration rate");
            test.unmeasured(Status::Lost, why)
        }
        (false, false) => return None,
    };
    Some(Measurement {
        copies: Some(1),
        ..row
    })
}
