//! bonnie++ 1.03 to 2.00: its text tables and its CSV lines.

mod layout;

use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use regex::Regex;

use self::layout::{CsvLayout, VERSION};
use super::known::{BONNIE, Known};
use super::page::Page;
use super::runs::{Owner, Run, Runs};
use super::{cells, printed};
use crate::read::number::{Written, pattern};
use crate::results::Measurement;

/// A rate and its share of the CPU.
const PAIR: &str = r"\s+(?:\d+(?:[.,]\d+)?[kmg]?|\++)\s+(?:\d{1,4}|\++)";
const PHASES: usize = 6;

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:Version\s+(?P<version>\S+)\s+)?-+Sequential\s+(?P<table>Output|Create)-",
        r"|Concurrency\s+(?P<copies>\d+)\s+-Per",
        r"|(?P<columns>(?:K?/sec\s+%\s?CPU?\s*){5}/sec\s+%\s?CPU?)",
        r"|(?P<csv>(?:[,;\t] ?[-+\w.:/\x22]*(?:[ \xa0]\d{3}\b)*){12,})",
    ))
});
static TRANSFER_ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\s*(?P<host>[^\n]{{0,40}}?)\s*(?P<size>\d+[MGT](?::\S*)?)(?P<pairs>(?:{PAIR}){{4,6}})"
    ))
});
static FILES_ROW: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\s*(?:(?P<host>[^\s\d]\S*) +)?(?P<size>\d[\d:/k]*)(?P<pairs>(?:{PAIR}){{6}})"
    ))
});
static LATENCIES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*Latency(?:\s+\d+[um]?s)*"));

/// A run from the text tables. Its CSV line, if one follows, is exact and replaces it.
struct Pending {
    run: Run,
    copies: Option<u32>,
    has_files: bool,
    is_rounded: bool,
}

#[derive(Default)]
pub struct Reader {
    pending: Vec<Pending>,
    /// Of the table whose header was read last.
    owner: Owner,
    copies: Option<u32>,
    is_files_table: bool,
}

impl Reader {
    pub fn read(&mut self, page: &Page, runs: &mut Runs) {
        let mut done = 0;
        while let Some(found) = PHRASE.captures_at(page.fresh(), done) {
            let range = found.get_match().range();
            done = range.end;
            if let Some(table) = found.name("table") {
                let title = page.claim_titled(range);
                let version = found.name("version").map(|version| version.as_str());
                let version = version.filter(|version| VERSION.is_match(version));
                self.is_files_table = table.as_str() == "Create";
                if !self.is_files_table || self.pending.iter().all(|open| open.has_files) {
                    self.finish(runs);
                    let version = version.map(String::from);
                    self.owner = Owner {
                        title,
                        version,
                        ..Owner::default()
                    };
                    self.copies = None;
                }
            } else if let Some(copies) = found.name("copies") {
                self.copies = copies.as_str().parse().ok();
            } else if found.name("columns").is_some() {
                page.claim(range);
                done = self.take_rows(page, done, runs);
            } else {
                done = self.take_csv(page, range.start, runs).max(done);
            }
        }
    }

    /// Reads the rows under a header, and returns where they end.
    fn take_rows(&mut self, page: &Page, start: usize, runs: &mut Runs) -> usize {
        let (row, tests) = match self.is_files_table {
            true => (&FILES_ROW, &BONNIE[PHASES..]),
            false => (&TRANSFER_ROW, &BONNIE[..PHASES]),
        };
        let mut at = start;
        while let Some(found) = row.captures(&page.fresh()[at..]) {
            let rates: Vec<_> = found["pairs"].split_whitespace().step_by(2).collect();
            let rates = match rates[..] {
                [_, _, _, _, _, _] => rates,
                // `-f` leaves out the per-character phases.
                [write, rewrite, read, seeks] if is_fast_mode(page, at + found[0].len()) => {
                    vec!["", write, rewrite, "", read, seeks]
                }
                _ => break,
            };
            let line = page.number_at(at + found[0].len() - 1);
            let mut rows = measurements(tests, &rates).unwrap_or_default();
            let waiting =
                (self.pending.iter()).position(|open| self.is_files_table && !open.has_files);
            let index = waiting.unwrap_or_else(|| {
                let mut owner = self.owner.clone();
                owner.host = found.name("host").map(|host| host.as_str().into());
                owner.setting = Some(found["size"].into());
                self.pending.push(Pending {
                    run: Run::new("bonnie++", line, owner),
                    copies: self.copies,
                    has_files: false,
                    is_rounded: false,
                });
                self.pending.len() - 1
            });
            let open = &mut self.pending[index];
            if self.is_files_table {
                open.has_files = true;
                doubt_file_rates(open.run.owner.version.as_deref(), &found["size"], &mut rows);
            }
            open.is_rounded |= rates.iter().any(|rate| rate.ends_with(['m', 'g']));
            open.run.rows.append(&mut rows);
            at += found[0].len();
            at += LATENCIES
                .find(&page.fresh()[at..])
                .map_or(0, |found| found.end());
        }
        match at == start {
            true => runs.loss(
                page.number_at(start),
                "the row under this bonnie++ header is cut or lacks columns; give the CSV line",
            ),
            false => page.claim(start..at),
        }
        at
    }

    /// Reads the CSV records on the line at `offset`, and returns where they end.
    fn take_csv(&mut self, page: &Page, offset: usize, runs: &mut Runs) -> usize {
        let first = page.index_at(offset);
        let parts = |&c: &char| page.line(first).matches(c).count() > 9;
        let delimiter = [';', '\t'].into_iter().find(parts).unwrap_or(',');
        let (mut text, mut last) = (page.line(first).to_owned(), first);
        let (mut fields, mut from) = (cells(&text, delimiter), 0);
        let line = page.number(first);
        while from < fields.len() {
            let Some(layout) = CsvLayout::at(&fields[from..]) else {
                from += 1;
                continue;
            };
            // Mail breaks a long line anywhere.
            while fields.len() < from + layout.width
                && let Some(next) = Some(last + 1).filter(|next| page.fresh_lines().contains(next))
                && page.line(next).contains(delimiter)
                && CsvLayout::at(&cells(page.line(next), delimiter)).is_none()
                && last < first + 4
            {
                text = format!("{}{}", text.trim_end(), page.line(next).trim_start());
                (fields, last) = (cells(&text, delimiter), next);
            }
            match layout.run(&fields[from..], line) {
                Some(mut run) => {
                    run.owner.title =
                        page.claim_titled(page.offset_of(first)..page.offset_of(last) + 1);
                    self.replace_text_run(run, runs);
                }
                None if layout.is_named => runs.loss(line, "a bonnie++ CSV line is cut or damaged"),
                None => {
                    from += 1;
                    continue;
                }
            }
            // Where line breaks were lost, the last field holds the next record's first.
            from += layout.width - 1;
        }
        page.offset_of(last) + page.line(last).len()
    }

    fn replace_text_run(&mut self, mut run: Run, runs: &mut Runs) {
        let agrees = |open: &Pending| {
            let slack = if open.is_rounded { 0.06 } else { 0.001 };
            open.run.rows.iter().all(|text| {
                let exact = run.rows.iter().find(|exact| exact.test == text.test);
                (text.value.zip(exact.and_then(|exact| exact.value)))
                    .is_none_or(|(text, exact)| (text - exact).abs() <= exact * slack + 1.0)
            })
        };
        if let Some(index) = self.pending.iter().position(agrees) {
            let text = self.pending.remove(index).run.owner;
            run.owner.title = text.title;
            run.owner.version = run.owner.version.or(text.version);
        }
        runs.add(run);
    }

    pub fn finish(&mut self, runs: &mut Runs) {
        for mut open in self.pending.drain(..) {
            if open.is_rounded {
                let what = "bonnie++ rounded these rates; its CSV line has every digit";
                runs.notice(open.run.line, what);
            }
            open.run.set_copies(open.copies);
            runs.add(open.run);
        }
    }
}

/// Four pairs are a whole row only if more of the report follows; otherwise it may be cut.
fn is_fast_mode(page: &Page, row_end: usize) -> bool {
    let (row, rest) = page.fresh().split_at(row_end);
    let seeks = row.split_whitespace().nth_back(1).unwrap_or_default();
    let rest = rest.trim_start();
    !rest.starts_with(|c: char| c.is_ascii_digit())
        && (!rest.is_empty() || seeks.contains(['.', '+']))
}

/// From 1.98 on, the text table may show the number of files where the rates should be.
fn doubt_file_rates(version: Option<&str>, files: &str, rows: &mut [Measurement]) {
    let values: Vec<f64> = rows.iter().filter_map(|row| row.value).collect();
    let files = files.split([':', '/']).next().and_then(printed);
    let is_wrong = match values[..] {
        [only] => Some(only / 1024.0) == files || only == 0.0,
        _ => values.windows(2).all(|pair| pair[0] == pair[1]),
    };
    if is_wrong && version.is_some_and(|version| version >= "1.98") {
        for row in rows.iter_mut().filter(|row| row.value.is_some()) {
            let why = "this bonnie++ prints a wrong rate in its text table; give its CSV line too";
            (row.status, row.value, row.reason) = (Status::Lost, None, Some(why.into()));
        }
    }
}

pub fn too_fast(test: &Known) -> Measurement {
    test.unmeasured(Status::TooFast, "bonnie++ finished too soon to time it")
}

/// `None` if a field is no rate. A phase that was skipped has an empty field and gets no row.
fn measurements(tests: &[Known], rates: &[&str]) -> Option<Vec<Measurement>> {
    let measure = |(test, rate): (&Known, &&str)| {
        if rate.trim_start_matches(['\'', '+']).is_empty() {
            return Some(too_fast(test));
        }
        let steps = ['k', 'm', 'g']
            .iter()
            .position(|&suffix| rate.ends_with(suffix));
        let per_step = |steps: usize| steps + usize::from(test.unit == "/s");
        let scale: f64 = std::iter::repeat_n(1024.0, steps.map_or(0, per_step)).product();
        let rate = Written::parse(rate.trim_end_matches(['k', 'm', 'g']))?;
        Some(test.measured(rate.ungrouped() * scale))
    };
    let given = tests.iter().zip(rates).filter(|(_, rate)| !rate.is_empty());
    given.map(measure).collect()
}
