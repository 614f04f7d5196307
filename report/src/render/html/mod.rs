//! One self-contained page: no script, and nothing fetched.

mod bars;
mod charts;
mod forest;
mod scale;
mod strips;

use std::collections::HashMap;

use askama::Template;
use bootbench_record::state::{ACCEL, CPU_MODEL, RELEASE};

use super::document::{Answer, Appendix, Block, Table, Tone, opening};
use super::words::{self, count, some_of};
use super::{answers, attribution, comparison, markup};
use crate::attribution::Attribution;
use crate::compare::{Comparison, Level, Remark, Values, Variant};

/// How many colours the style sheet has for series.
const COLOURS: usize = 8;

#[derive(Template)]
#[template(path = "page.html")]
struct Page {
    title: String,
    /// What was booted, and where.
    facts: Vec<String>,
    parts: Vec<Part>,
}

enum Part {
    Block(Block),
    Forest(forest::Forest),
    Bars(bars::Bars),
    Charts(Vec<charts::Chart>),
    Strips(Vec<strips::Card>),
}

/// An entry of a legend.
struct Key {
    name: String,
    colour: usize,
}

pub fn comparison(report: &Comparison) -> String {
    let (baseline, rivals) = (&report.baseline, &report.variants[1..]);
    let mut page = Page::new(
        match rivals {
            [] => baseline.clone(),
            _ => format!(
                "{} against {baseline}",
                some_of(rivals.iter().map(|variant| &variant.name))
            ),
        },
        &report.variants,
    );
    page.open(answers::answers(report), &report.warnings);
    let frame = forest::Frame::new(report);
    for rows in comparison::sections(report) {
        page.section(
            comparison::section_title(report, &rows[0]),
            Part::Forest(forest::Forest::new(&frame, rows)),
        );
    }
    page.append(comparison::lone_values(report));
    if !rivals.is_empty() {
        page.add([Block::Text(comparison::legend(report))]);
    }
    page.doubts(&report.warnings);
    for (title, charts) in [
        (
            "Cost against the rate of system calls",
            charts::sweeps(report),
        ),
        ("Wake-up latencies", charts::latencies(report)),
    ] {
        if !charts.is_empty() {
            page.section(title, Part::Charts(charts));
        }
    }
    page.append(comparison::appendices(report));
    page.close(&report.variants, &report.values)
}

pub fn attribution(report: &Attribution) -> String {
    let mut page = Page::new("What each mitigation costs".into(), &report.variants);
    page.open(attribution::answers(report), &report.warnings);
    if attribution::billed(report).next().is_some() {
        page.section(
            "Each mitigation's share of the cost",
            Part::Bars(bars::Bars::new(report)),
        );
        page.add([Block::Text(attribution::LEGEND.into())]);
    }
    page.doubts(&report.warnings);
    page.append(attribution::appendices(report));
    page.close(&report.variants, &report.values)
}

impl Page {
    fn new(title: String, variants: &[Variant]) -> Self {
        let found = |key: &str| {
            let values = variants
                .iter()
                .filter_map(|variant| variant.state.get(key))
                .flatten();
            Some(some_of(words::distinct(values.cloned()))).filter(|values| !values.is_empty())
        };
        let facts = [
            found(RELEASE).map(|release| format!("Linux {release}")),
            found(CPU_MODEL),
            found(ACCEL).map(|accel| format!("accelerator: {accel}")),
            Some(count(
                variants.iter().map(|variant| variant.boots).sum(),
                "boot",
            )),
        ];
        Self {
            title,
            facts: facts.into_iter().flatten().collect(),
            parts: Vec::new(),
        }
    }

    fn add(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.parts.extend(blocks.into_iter().map(Part::Block));
    }

    fn append(&mut self, appendices: impl IntoIterator<Item = Appendix>) {
        self.add(appendices.into_iter().flat_map(Appendix::blocks));
    }

    fn section(&mut self, title: impl Into<String>, part: Part) {
        self.parts
            .extend([Part::Block(Block::Heading(title.into())), part]);
    }

    /// Ordinary warnings wait until after the plot, which they would push off the screen.
    fn open(&mut self, mut answers: Vec<Answer>, remarks: &[Remark]) {
        let (doubts, others): (Vec<_>, Vec<_>) = remarks
            .iter()
            .cloned()
            .partition(|remark| remark.level == Level::Warning);
        if let Some(answer) = answers.last_mut().filter(|_| !doubts.is_empty()) {
            answer
                .points
                .push(Tone::Doubtful.of(format!("{} below", count(doubts.len(), "warning"))));
        }
        self.add(opening(answers, &others));
    }

    fn doubts(&mut self, remarks: &[Remark]) {
        let doubts: Vec<_> = remarks
            .iter()
            .filter(|remark| remark.level == Level::Warning)
            .cloned()
            .collect();
        if !doubts.is_empty() {
            self.section("Warnings", Part::Block(Block::Remarks(doubts)));
        }
    }

    fn close(mut self, variants: &[Variant], values: &[Values]) -> String {
        if !values.is_empty() {
            self.section(
                "Each boot's values",
                Part::Strips(strips::cards(variants, values)),
            );
        }
        let mut table = Table::new(&["key", "value"]);
        for (key, found) in &variants[0].state {
            if variants
                .iter()
                .all(|variant| variant.state.get(key) == Some(found))
            {
                table.push([key.clone(), found.join(" or ")]);
            }
        }
        self.append([Appendix {
            title: "The state that all variants shared",
            table,
            notes: Vec::new(),
        }]);
        markup(&self)
    }
}

/// A variant has the same colour in every plot.
fn colours(variants: &[Variant]) -> Colours<'_> {
    let names = variants.iter().map(|variant| variant.name.as_str());
    names.zip((0..COLOURS).cycle()).collect()
}

type Colours<'a> = HashMap<&'a str, usize>;

impl Tone {
    fn class(&self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Bad => "bad",
            Self::Good => "good",
            Self::Doubtful => "doubtful",
        }
    }
}
