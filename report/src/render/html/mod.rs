//! One self-contained page: no script, and nothing fetched.

mod along_commits;
mod bars;
mod charts;
mod colours;
mod flames;
mod forest;
mod gains;
mod links;
mod scale;
mod shares;
mod strips;
mod timelines;

use std::collections::{HashMap, HashSet};

use bootbench_record::state::{ACCEL, CPU_MODEL, RELEASE};
use serde::Serialize;

use super::document::{Block, Finding, Table, Tone, opening};
use super::next_steps::NextSteps;
use super::prices::Prices;
use super::{
    attribution, brief, causes, changes, comparison, configuration, explanation, findings, history,
    markup, option_prices, shared_lines, switch_prices,
};
use crate::attribution::{Attribution, Subject};
use crate::changes::{Changes, Question};
use crate::compare::{Comparison, Level, Order, Row, Values, Variant, Warning};
use crate::explanation::Explanation;
use crate::history::History;
use crate::words::{self, count, some_of};

const SPEED: &str = "Speed is the variant's over the baseline's, whatever the unit: 0.5 is half the rate, or twice the time. So for a time or a count it is the inverse of the ratio in the terminal and the CSV.";
const SHARING: &str = "Cache lines that two CPUs share";

#[derive(Serialize)]
struct Page<'a> {
    title: String,
    /// What was booted, and where.
    facts: Vec<String>,
    parts: Vec<Part<'a>>,
    /// Ordinary warnings wait until after the plot, which they would push off the screen.
    #[serde(skip)]
    deferred: Vec<Warning>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Part<'a> {
    Block(Block),
    /// Closed, under a summary.
    Folded(String, Block),
    Forest(forest::Plot<'a>),
    Shares(shares::Plot<'a>),
    Timelines(Vec<timelines::Timeline>),
    Prices(Prices),
    Bars(bars::Bars<'a>),
    Explained(Explained<'a>),
    Charts(Vec<charts::Chart>),
    Strips(Vec<strips::Card<'a>>),
}

/// One section of an explanation.
#[derive(Serialize)]
struct Explained<'a> {
    anchor: String,
    /// The page has a row to go back to.
    has_row: bool,
    is_open: bool,
    title: String,
    opening: Vec<Block>,
    flames: Option<flames::Flames<'a>>,
    gains: Option<gains::Gains<'a>>,
    closing: Vec<Block>,
}

pub fn comparison(report: &Comparison, next_steps: &NextSteps) -> String {
    let forest = forest::Forest::new(report);
    let (baseline, candidates) = (&report.baseline, &report.variants[1..]);
    let mut page = Page::new(
        match candidates {
            [] => baseline.clone(),
            _ => format!(
                "{} against {baseline}",
                some_of(candidates.iter().map(|variant| &variant.name))
            ),
        },
        &report.variants,
    );
    let sections = next_steps.explanation.sections.iter();
    let explained: HashSet<_> = sections.map(links::of_section).collect();
    page.open(findings::findings(report), &report.warnings);

    page.add(comparison::families(report, candidates.len() > 1));
    for rows in comparison::sections(report) {
        let (title, mut rows) = (
            comparison::section_title(report, &rows[0]),
            Vec::from_iter(rows),
        );
        if !next_steps.is_sorted {
            rows.sort_by(|a, b| Order::Change.of(a, b));
        }
        let (shared, others): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row.metric.is_sharing());
        if !others.is_empty() {
            page.section(title, Part::Forest(forest.plot(&others, &explained)));
        }
        if let Some(Row { variant, .. }) = shared.first() {
            let plot = shares::of_rows(report, &shared, &explained);
            page.section(
                format!("{SHARING}: {variant} against {baseline}"),
                Part::Shares(plot),
            );
        }
    }
    if let Some(plot) = shares::of_values(report, &explained) {
        page.section(SHARING, Part::Shares(plot));
    }
    page.add(comparison::lone_values(report));
    if !candidates.is_empty() {
        page.add([Block::Text(comparison::legend(report, SPEED))]);
    }
    page.add(next_steps.next_step());
    page.add_deferred();
    page.explain(&next_steps.explanation, &report.rows);
    for (title, charts) in [
        (
            "Cost against the rate of system calls",
            charts::sweeps(report),
        ),
        ("Rate against copies", charts::scaling(report)),
        ("Wake-up latencies", charts::latencies(report)),
    ] {
        if !charts.is_empty() {
            page.section(title, Part::Charts(charts));
        }
    }
    page.add(comparison::appendices(report));
    for all in configuration::by_variant(report) {
        let (shown, rest) = configuration::split(all);
        page.add([Block::Heading(configuration::tally(all))]);
        page.add(configuration::table(baseline, shown).block());
        let folded = |table| Part::Folded(format!("{} more", rest.len()), table);
        page.parts
            .extend(configuration::table(baseline, rest).block().map(folded));
    }
    page.add_provenance(next_steps);
    page.close(&report.variants, &report.values)
}

pub fn attribution(report: &Attribution, next_steps: &NextSteps) -> String {
    let title = match report.of {
        Subject::Mitigations => "What each mitigation costs",
        Subject::Hardening => "The price of hardening",
        Subject::Switches => "The price of each switch",
    };
    let mut page = Page::new(title.into(), &report.variants);
    page.open(attribution::findings(report), &report.warnings);
    if report.of == Subject::Mitigations {
        if report.billed().next().is_some() {
            page.section(attribution::TITLE, Part::Bars(bars::Bars::new(report)));
            page.add([Block::Text(attribution::LEGEND.into())]);
        }
        page.add(attribution::remainders(report, &next_steps.explanation));
        page.add(attribution::causes(report, &next_steps.explanation));
    } else {
        page.add_prices(switch_prices::list(report));
        page.add(switch_prices::closing(report, next_steps));
    }
    page.add_deferred();
    page.add(attribution::appendices(report));
    page.add_provenance(next_steps);
    page.close(&report.variants, &report.values)
}

pub fn explanation(report: &Explanation, next_steps: &NextSteps) -> String {
    let mut page = Page::new("Where the work went".into(), &[]);
    page.facts = vec![count(report.sections.len(), "profile")];
    page.explain(report, &[]);
    page.add_provenance(next_steps);
    markup::page(&page)
}

pub fn changes(report: &Changes, next_steps: &NextSteps) -> String {
    let mut page = Page::new(changes::title(report).into(), &[]);
    page.facts = vec![changes::scope(report)];
    page.open(vec![changes::finding(report)], &report.warnings);
    if report.question == Question::Options && !report.changes.is_empty() {
        page.add_prices(option_prices::list(report));
        page.add(option_prices::closing(report));
    }
    page.add(changes::overview(report));
    let (changed, others) = match report.question {
        Question::Series => along_commits::timelines(report),
        Question::Bisection | Question::Options => Default::default(),
    };
    if !changed.is_empty() {
        page.section(
            "The tests that changed, commit by commit",
            Part::Timelines(changed),
        );
    }
    page.add(changes::details(report));
    page.add_deferred();
    page.explain(&report.explanation, &[]);
    if !others.is_empty() {
        page.section("The tests that no commit changed", Part::Timelines(others));
    }
    page.add_provenance(next_steps);
    page.add([Block::Text(changes::how_built(&report.build))]);
    markup::page(&page)
}

pub fn history(report: &History) -> String {
    let mut page = Page::new("History".into(), &[]);
    page.facts = vec![count(report.runs.len(), "run")];
    page.add(history::document(report));
    page.section(
        "Each test, run by run",
        Part::Timelines(timelines::timelines(report)),
    );
    markup::page(&page)
}

impl<'a> Page<'a> {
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
            deferred: Vec::new(),
        }
    }

    fn add(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.parts.extend(blocks.into_iter().map(Part::Block));
    }

    fn section(&mut self, title: impl Into<String>, part: Part<'a>) {
        self.parts
            .extend([Part::Block(Block::Heading(title.into())), part]);
    }

    fn add_prices(&mut self, prices: Prices) {
        if !prices.workloads.is_empty() {
            self.section(prices.title(), Part::Prices(prices));
        }
    }

    fn open(&mut self, mut findings: Vec<Finding>, warnings: &[Warning]) {
        let others: Vec<_>;
        (self.deferred, others) =
            (warnings.iter().cloned()).partition(|warning| warning.level == Level::Warning);
        if let Some(finding) = findings.last_mut().filter(|_| !self.deferred.is_empty()) {
            let below = count(self.deferred.len(), "warning") + " below";
            finding.points.push(Tone::Doubtful.of(below));
        }
        self.add(opening(findings, &others));
    }

    /// A section is folded if its row among `rows` did not change, or without one if it has no cause.
    fn explain(&mut self, report: &'a Explanation, rows: &[Row]) {
        let rows: HashMap<_, _> = rows
            .iter()
            .map(|row| (links::of_row(row), row.has_changed()))
            .collect();
        for section in &report.sections {
            let (anchor, top) = (
                links::of_section(section),
                report.top.unwrap_or(explanation::USUAL_TOP),
            );
            if section.is_sharing() {
                let has_news = section.is_alone() || section.lines.iter().any(|line| line.changed);
                self.parts.extend((!section.lines.is_empty()).then(|| {
                    Part::Explained(Explained {
                        has_row: rows.contains_key(&anchor),
                        is_open: rows.get(&anchor).copied().unwrap_or(has_news),
                        anchor,
                        title: explanation::title(section),
                        opening: shared_lines::blocks(section, report.top),
                        flames: None,
                        gains: None,
                        closing: Vec::new(),
                    })
                }));
                continue;
            }
            let has_cause = causes::of(section).next().is_some();
            let is_open = rows
                .get(&anchor)
                .copied()
                .unwrap_or(has_cause || !section.has_causes_to_tell());
            let [_, finding] = explanation::opening(section);
            self.parts.push(Part::Explained(Explained {
                has_row: rows.contains_key(&anchor),
                anchor,
                is_open: is_open || report.sections.len() == 1,
                title: explanation::title(section),
                opening: [finding]
                    .into_iter()
                    .chain(causes::table(section, top).block())
                    .chain(brief::source_table(section, has_cause.then_some(top)).block())
                    .collect(),
                flames: flames::Flames::new(section).filter(|_| has_cause),
                gains: gains::Gains::new(section, top),
                closing: explanation::closing(section),
            }));
        }
        self.add(explanation::legend(report, true));
    }

    fn add_provenance(&mut self, next_steps: &NextSteps) {
        let blocks = next_steps.provenance.blocks();
        self.add((!blocks.is_empty()).then(|| Block::Heading("How it was made".into())));
        self.add(blocks);
    }

    fn add_deferred(&mut self) {
        let warnings = std::mem::take(&mut self.deferred);
        if !warnings.is_empty() {
            self.section("Warnings", Part::Block(Block::Warnings(warnings)));
        }
    }

    fn close(mut self, variants: &'a [Variant], values: &'a [Values]) -> String {
        // A single boot, or a count that repeats, has no spread to show.
        let varies = |values: &Values| {
            values
                .boots
                .iter()
                .any(|boot| boot.value != values.boots[0].value)
        };
        if values.iter().any(varies) {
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
        self.add(table.section("The state that all variants shared", []));
        markup::page(&self)
    }
}
