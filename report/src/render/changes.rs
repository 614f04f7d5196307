//! What a series or a bisection says.

use super::changes_brief::{self as brief, changed, growth, row_name, section_of};
use super::document::{Block, Cell, Finding, Table, Tone, opening, range, values};
use super::option_prices;
use super::{causes, explanation, shared_lines};
use crate::changes::{Build, Change, Changes, ENDS, Question, Reach, Status, share};
use crate::compare::{GateOutcome, Row, Verdict};
use crate::words::{self, count, some_of};

/// Of a change's rows. The CSV has all.
const MOST_ROWS: usize = 8;
const MOST_CAUSES: usize = 3;

pub fn document(report: &Changes) -> Vec<Block> {
    let mut blocks = opening(vec![finding(report)], &report.warnings);
    if report.question == Question::Options {
        blocks.extend(option_prices::list(report).blocks());
        blocks.extend(option_prices::closing(report));
    }
    blocks.extend(overview(report));
    blocks.extend(sections(report, true));
    blocks.push(Block::Text(how_built(&report.build)));
    blocks
}

/// Without the causes, which a page shows in full.
pub fn details(report: &Changes) -> Vec<Block> {
    sections(report, false)
}

pub fn title(report: &Changes) -> &'static str {
    match report.question {
        Question::Series => "What each commit costs",
        Question::Bisection => "The commits behind a change",
        Question::Options => "The options behind a change",
    }
}

pub fn scope(report: &Changes) -> String {
    format!(
        "{} on {}",
        count(report.candidates, report.noun()),
        report.base.cited()
    )
}

fn tally(rows: &[Row]) -> Option<String> {
    let kinds = [
        (Verdict::Slower, false, "is slower in"),
        (Verdict::Slower, true, "shares more between CPUs in"),
        (Verdict::Faster, false, "is faster in"),
        (Verdict::Faster, true, "shares less in"),
    ];
    let parts = kinds
        .into_iter()
        .filter_map(|(verdict, is_sharing, words)| {
            let own = rows
                .iter()
                .filter(|row| (row.verdict, row.metric.is_sharing()) == (verdict, is_sharing));
            let tests = words::distinct(own.map(|row| row.metric.test.clone())).len();
            (tests > 0).then(|| format!("{words} {}", count(tests, "test")))
        });
    Some(some_of(parts)).filter(|text| !text.is_empty())
}

pub fn headline(report: &Changes) -> String {
    let tests = words::distinct(report.total.iter().map(|row| row.metric.test.clone())).len();
    let (tests, threshold) = (count(tests, "test"), report.threshold_percent);
    let among = count(report.candidates, report.noun());
    match (report.question, tally(&report.total), report.changes.len()) {
        (Question::Series, _, _) if report.tip == report.base => {
            "No commit of the series could be measured.".into()
        }
        (Question::Series, Some(tally), _) => format!("In all, the series {tally}, of {tests}."),
        (Question::Series, None, _) => {
            format!("In all, the series shows no change beyond {threshold}% in {tests}.")
        }
        (_, None, _) => {
            format!("The two ends show no difference beyond {threshold}% in {tests}.")
        }
        (_, _, 0) => {
            format!("The ends differ, but none of the {among} can be named for it.")
        }
        (_, _, found) => format!(
            "{} among {among}, found by trying {} beyond the ends.",
            count(found, "culprit"),
            report.tried
        ),
    }
}

/// What must be known before any figure is believed.
pub fn caveats(report: &Changes) -> Vec<Cell> {
    let names = |is_meant: &dyn Fn(&Change) -> bool| {
        let meant = report.changes.iter().filter(|change| is_meant(change));
        Some(some_of(meant.map(|change| &change.named.name))).filter(|names| !names.is_empty())
    };
    let unmeasured = names(&|change| !change.is_measured());
    let ends_early = report
        .changes
        .last()
        .filter(|last| !last.is_measured() && report.tip != report.base);
    let untested = names(&|change| {
        change
            .coverage
            .as_ref()
            .is_some_and(|own| own.reach <= Reach::NotRun)
    });
    let gate = report.gate.as_ref().map(|gate| match gate.outcome {
        GateOutcome::Passed => Tone::Good.of(&gate.message),
        GateOutcome::Unjudged | GateOutcome::Regression => Tone::Bad.of(&gate.message),
    });
    let lines = [
        report
            .fault
            .filter(|_| unmeasured.is_none())
            .map(|fault| Tone::Bad.of(words::unsound(fault))),
        unmeasured.map(|names| Tone::Bad.of(format!("Could not be measured: {names}."))),
        ends_early.map(|_| Tone::Bad.of(format!("The total ends at {}.", report.tip.name))),
        gate,
        untested.map(|names| {
            Tone::Doubtful.of(format!(
                "No test ran the code of {names}, so \"same\" says nothing there."
            ))
        }),
    ];
    lines.into_iter().flatten().collect()
}

/// Of a bisection that has named a culprit.
pub fn rest_in_words(report: &Changes) -> Option<Cell> {
    let (left, threshold) = (changed(&report.rest), report.threshold_percent);
    let open = report.rest.iter().filter(|row| row.is_undecided()).count();
    let rest = match (left.first(), open) {
        _ if report.question == Question::Series || report.changes.is_empty() => return None,
        (Some(row), _) => Tone::Doubtful.of(format!(
            "{} unexplained, the most in {}: {}.",
            count(left.len(), "row") + if left.len() == 1 { " stays" } else { " stay" },
            row_name(row),
            growth(row)
        )),
        (None, 0) => Tone::Plain.of(format!("The rest is within {threshold}%.")),
        (None, _) => Tone::Doubtful.of("The rest cannot be told from noise."),
    };
    Some(rest)
}

pub fn finding(report: &Changes) -> Finding {
    let mut points = caveats(report);
    points.extend(rest_in_words(report));
    points.extend((report.ranges.iter()).map(|range| {
        Tone::Doubtful.of(format!(
            "A change lies in {}.",
            brief::of_range(report, range)
        ))
    }));
    if report.changes.is_empty()
        && changed(&report.total).is_empty()
        && report.total.iter().any(Row::is_undecided)
    {
        points.extend(brief::of_rows(&report.total));
    }
    Finding {
        headline: headline(report).into(),
        points,
    }
}

pub fn overview(report: &Changes) -> Option<Block> {
    let mut table = Table::new(&[">", report.noun(), "subject", "what it does"]);
    for (number, change) in (1..).zip(&report.changes) {
        let number = (report.question == Question::Series).then(|| format!("{number}"));
        let (mut subject, mut lines) = (
            change.named.subject.clone(),
            brief::of_change(report, change),
        );
        // Two columns of options' long names would leave no room for the text.
        if report.question == Question::Options && !subject.is_empty() {
            lines.push(format!("with it came {}", std::mem::take(&mut subject)).into());
        }
        let mut lead = [
            number.unwrap_or_default(),
            change.named.name.clone(),
            subject,
        ];
        for line in lines {
            table.push(
                std::mem::take(&mut lead)
                    .map(Cell::from)
                    .into_iter()
                    .chain([line]),
            );
        }
    }
    table.block()
}

fn sections(report: &Changes, with_causes: bool) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut add = |title: String, variant: &str, rows: Vec<&Row>, has_shares: bool| {
        let more = (rows.len() > MOST_ROWS).then(|| {
            format!(
                "And {} more, which --format csv has.",
                rows.len() - MOST_ROWS
            )
        });
        let whole = if has_shares { &report.total[..] } else { &[] };
        blocks.extend(row_table(&rows[..rows.len().min(MOST_ROWS)], whole).section(title, more));
        for is_sharing in [false, true].into_iter().filter(|_| with_causes) {
            let mut own = rows
                .iter()
                .filter(|row| row.metric.is_sharing() == is_sharing);
            let Some(section) = own.find_map(|row| section_of(&report.explanation, variant, row))
            else {
                continue;
            };
            blocks.push(Block::Text(format!("{}:", explanation::title(section))));
            match is_sharing {
                true => blocks.extend(shared_lines::blocks(section, None).into_iter().skip(1)),
                false => {
                    blocks.extend(causes::table(section, MOST_CAUSES).block());
                    blocks.extend(super::brief::source_table(section, None).block());
                }
            }
        }
    };
    let is_bisection = report.question != Question::Series;
    for change in &report.changes {
        add(
            change.named.cited(),
            &change.named.name,
            changed(&change.rows),
            is_bisection,
        );
    }
    for range in &report.ranges {
        add(
            format!("{}..{}", range.from.name, range.to.name),
            "",
            changed(&range.rows),
            true,
        );
    }
    if !report.changes.is_empty() {
        let mut rest = Vec::from_iter(&report.rest);
        rest.sort_by(|a, b| b.size().total_cmp(&a.size()));
        add("The rest, which no culprit explains".into(), "", rest, true);
    }
    let (base, tip) = (&report.base.name, &report.tip.name);
    add(
        format!("The total, from {base} to {tip}"),
        ENDS[1],
        changed(&report.total),
        false,
    );
    for change in &report.changes {
        if let Status::Unbuilt { log, .. } = &change.status {
            blocks.push(Block::Text(format!(
                "The log of {}'s build is {log}.",
                change.named.name
            )));
        }
    }
    blocks
}

/// With each row's share of `whole`, if that has any rows.
fn row_table(rows: &[&Row], whole: &[Row]) -> Table {
    let mut table = Table::new(&[
        "test",
        "unit",
        ">before",
        ">after",
        ">change",
        ">95% interval",
        ">share",
        "verdict",
    ]);
    for &row in rows {
        let [old, new] = values(row);
        let interval = range(
            row.interval.filter(|_| !row.metric.is_sharing()),
            brief::fine_growth,
        );
        let share = share(row, whole)
            .map(words::fine_percent)
            .unwrap_or_default();
        let cells = [
            row_name(row),
            row.metric.unit.clone(),
            old,
            new,
            growth(row),
            interval,
            share,
        ];
        table.push(
            cells
                .map(Cell::from)
                .into_iter()
                .chain([Tone::from(row.verdict).of(row.verdict.as_str())]),
        );
    }
    table
}

pub fn how_built(build: &Build) -> String {
    let config = match (&build.config, &build.command) {
        (Some(file), _) => format!(" from {file}"),
        (None, None) => " from bootbench's own configuration".into(),
        (None, Some(_)) => String::new(),
    };
    let tool = (build
        .command
        .as_ref()
        .map(|command| format!(" by `{command}`")))
    .or(build
        .compiler
        .as_ref()
        .map(|compiler| format!(" by {compiler}")));
    let listed = |lead: &str, settings: &[String]| match settings {
        [] => String::new(),
        _ => format!("{lead} {}", settings.join(", ")),
    };
    format!(
        "Built{}{config}{}{}.",
        tool.unwrap_or_default(),
        listed(", with", &build.set),
        listed(". For its guest, bootbench set", &build.added)
    )
}
