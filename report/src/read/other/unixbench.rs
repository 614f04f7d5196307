//! UnixBench's text and HTML reports, whole or in part.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use bootbench_record::outcome::Status;
use bootbench_record::state::{CPU_MODEL, RELEASE};
use regex::{Captures, Regex};

use super::known::{self, INDEX_UNIT, Known, UNIXBENCH};
use super::page::Page;
use super::runs::{Owner, Run, Runs};
use super::{phrases, printed};
use crate::read::number::pattern;
use crate::results::Measurement;

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let labels = known::any_of(UNIXBENCH.iter().map(|test| test.label));
    let phrases = [
        r"(?P<banner>Version \S+\s+Based on the Byte Magazine)",
        r"BYTE\s+UNIX\s+Benchmarks\s+\(Version\s+(?P<version>[^\s)]+)\)",
        r"System:[ \t|]+(?P<host>[^\s:]+):",
        r"OS:[ \t|]+\S+\s+--\s+(?P<release>\S+)\s+--",
        r"(?:CPU 0:|CPUs:[ |]+0:[ |]+)\s*(?P<cpu>[^\n]{1,80}?)\s+\([\d.]+\s+bogomips",
        r"(?P<section>Benchmark\s+Run:)(?:[^\n:]{0,40}(?P<from>\d\d:\d\d:\d\d)\s+-\s+(?P<to>\d\d:\d\d:\d\d))?",
        r"(?:CPUs?|properties)(?:\s+in\s+system)?;\s+(?:running\s+)?(?P<copies>\d+)\s+parallel\s+(?:cop|process)",
        r"(?P<index>System\s+Benchmarks\s+(?:Index\s+Values|Partial\s+Index)[\s|]+BASELINE)",
        &format!("(?P<label>{labels})"),
    ];
    pattern(&phrases.join("|"))
});
static RESULT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?: \([\w-]+\))?[\s|]*(\d+(?:[.,]\d+)?)[\s|]*(lps|lpm|MWIPS|KBps)",
        r"[\s|]*(?:\(\s*[\d.,]+\s*s(?:ecs)?,\s*\d+\s+samples\)|\([\d.,]+\s*s|[\d.,]+ s *\|)",
    ))
});
static INDEXED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?: \([\w-]+\))?[\s|]*(\d+[.,]\d+|-+)[\s|]+(\d+[.,]\d+)[\s|]+(\d+[.,]\d|-+)")
});
static SCORE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^:?[\s|]*(\d+[.,]\d)"));
static BY_LABEL: LazyLock<HashMap<String, &Known>> =
    LazyLock::new(|| (UNIXBENCH.iter().map(|test| (known::key(test.label), test))).collect());

/// A report prints each result twice: with its unit, then with its index.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Results,
    Indices,
}

/// The results at one copy count.
struct Section {
    run: Run,
    copies: Option<u32>,
    seen: Vec<(Part, &'static Known)>,
    is_scored: bool,
}

#[derive(Default)]
pub struct Reader {
    /// From the last header, which holds for the sections that follow it.
    owner: Owner,
    in_header: bool,
    section: Option<Section>,
    /// When the last section ended. One that starts then is of the same run.
    ended_at: String,
}

impl Reader {
    pub fn read(&mut self, page: &Page, runs: &mut Runs) {
        for found in PHRASE.captures_iter(page.fresh()) {
            let range = found.get_match().range();
            let text = |name| found.name(name).map(|text| text.as_str().to_owned());
            if let Some(label) = text("label") {
                self.take_row(page, range, BY_LABEL[&known::key(&label)], runs);
            } else if found.name("banner").or(found.name("version")).is_some() {
                let title = page.claim_titled(range);
                if !self.in_header || self.owner.version.is_some() {
                    self.finish(runs);
                    self.owner = Owner {
                        title,
                        ..Owner::default()
                    };
                }
                (self.owner.version, self.in_header) = (text("version"), true);
            } else if found.name("section").is_some() {
                let goes_on = text("from").is_some_and(|from| from == self.ended_at);
                let title = page.claim_titled(range.clone()).filter(|_| !goes_on);
                self.open(page.number_at(range.start), title, runs)
                    .run
                    .stamp = text("from").unwrap_or_default();
                self.ended_at = text("to").unwrap_or_default();
            } else if let Some(copies) = text("copies") {
                let fits = |section: &Section| section.seen.is_empty() && section.copies.is_none();
                self.section_for(page, range, fits, runs).copies = copies.parse().ok();
            } else if found.name("index").is_some() {
                let title = page.claim_titled(range.clone());
                // Other text here is a row of a test that is not known.
                let names_a_side = title.as_deref().is_some_and(phrases::names_a_side);
                let fits = |section: &Section| {
                    section.seen.iter().all(|&(part, _)| part == Part::Results)
                        && !section.is_scored
                        && (!names_a_side || section.seen.is_empty())
                };
                if !self.section.as_ref().is_some_and(fits) {
                    self.open(page.number_at(range.start), title, runs);
                }
            } else if self.in_header {
                self.take_fact(&found);
                page.claim(range);
            }
        }
    }

    fn take_fact(&mut self, found: &Captures) {
        if let Some(host) = found.name("host") {
            self.owner.host = Some(host.as_str().into());
        }
        for (name, key) in [("release", RELEASE), ("cpu", CPU_MODEL)] {
            if let Some(text) = found.name(name) {
                let words: Vec<_> = text.as_str().split_whitespace().collect();
                self.owner.state.insert(key.into(), words.join(" "));
            }
        }
    }

    fn open(&mut self, line: u64, title: Option<String>, runs: &mut Runs) -> &mut Section {
        self.finish(runs);
        let names_another = title.as_deref().and_then(phrases::name_in).is_some();
        if names_another && !self.in_header {
            self.owner = Owner {
                title,
                ..Owner::default()
            };
        }
        self.in_header = false;
        self.section.insert(Section {
            run: Run::new("unixbench", line, self.owner.clone()),
            copies: None,
            seen: Vec::new(),
            is_scored: false,
        })
    }

    /// Claims `range` for the open section if it `fits`, and else for a new one.
    fn section_for(
        &mut self,
        page: &Page,
        range: Range<usize>,
        fits: impl Fn(&Section) -> bool,
        runs: &mut Runs,
    ) -> &mut Section {
        match self.section.take() {
            Some(section) if fits(&section) => {
                page.claim(range);
                self.section.insert(section)
            }
            other => {
                self.section = other;
                let line = page.number_at(range.start);
                self.open(line, page.claim_titled(range), runs)
            }
        }
    }

    fn take_row(
        &mut self,
        page: &Page,
        label: Range<usize>,
        test: &'static Known,
        runs: &mut Runs,
    ) {
        let (before, after) = (&page.fresh()[..label.start], &page.fresh()[label.end..]);
        if before.ends_with(" x ") {
            // Progress: `1 x Pipe Throughput  1 2 3`.
            return page.claim(label);
        }
        if test.unit == INDEX_UNIT {
            let open = (self.section.as_mut())
                .filter(|section| !section.is_scored && !section.seen.is_empty());
            if let (Some(section), Some(found)) = (open, SCORE.captures(after)) {
                let score = printed(&found[1]).map(|score| test.measured(score));
                section.run.rows.extend(score);
                section.is_scored = true;
                page.claim(label.start..label.end + found[0].len());
            }
            return;
        }
        let in_section = self.section.as_ref().is_some_and(|open| !open.is_scored);
        let Some(row) = Row::parse(test, after, in_section) else {
            return;
        };
        let fits = |section: &Section| {
            let is_past = |&(part, seen): &(Part, &Known)| {
                (part == row.part && seen == test)
                    || (part, row.part) == (Part::Indices, Part::Results)
            };
            !section.is_scored && !section.seen.iter().any(is_past)
        };
        let line = page.number_at(label.start);
        let section = self.section_for(page, label.start..label.end + row.length, fits, runs);
        section.seen.push((row.part, test));
        let id = test.id();
        let doubt = |why| test.unmeasured(Status::Lost, format!("line {line} {why}"));
        match section
            .run
            .rows
            .iter_mut()
            .find(|earlier| earlier.test == id)
        {
            Some(earlier) if earlier.value == Some(row.value) => {}
            Some(earlier) => *earlier = doubt("contradicts the result above it"),
            None if !row.adds_up => (section.run.rows).push(doubt("does not match its own index")),
            None => section.run.rows.push(Measurement {
                unit: row.unit,
                ..test.measured(row.value)
            }),
        }
    }

    pub fn finish(&mut self, runs: &mut Runs) {
        let Some(mut section) = self.section.take() else {
            return;
        };
        if let (Some(copies), true) = (section.copies, section.run.rows.is_empty()) {
            let what = format!(
                "the run with {copies} copies has no results: it failed (UnixBench 5.1.3 stops at \
                 16 copies), or the report is cut"
            );
            runs.notice(section.run.line, what);
        }
        section.run.set_copies(section.copies);
        runs.add(section.run);
    }
}

struct Row {
    part: Part,
    value: f64,
    unit: String,
    adds_up: bool,
    length: usize,
}

impl Row {
    /// `None` for figures in any other layout, which are left to the reader of tables.
    fn parse(test: &Known, after_label: &str, in_section: bool) -> Option<Self> {
        if let Some(found) = RESULT.captures(after_label) {
            return Some(Self {
                part: Part::Results,
                value: printed(&found[1])?,
                unit: found[2].into(),
                adds_up: true,
                length: found[0].len(),
            });
        }
        let found = INDEXED.captures(after_label)?;
        let (baseline, value, index) =
            (printed(&found[1]), printed(&found[2])?, printed(&found[3]));
        let adds_up = match (baseline, index) {
            // Both figures were rounded to one decimal.
            (Some(baseline), Some(index)) => {
                (10.0 * value / baseline - index).abs() <= 0.06 + 0.5 / baseline
            }
            (None, None) => test.factor == 0.0,
            _ => false,
        };
        let is_ours = baseline.unwrap_or(0.0) == test.factor && (adds_up || in_section);
        is_ours.then(|| Self {
            part: Part::Indices,
            value,
            unit: test.unit.into(),
            adds_up,
            length: found[0].len(),
        })
    }
}
