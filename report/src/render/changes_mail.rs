//! A series or a bisection as a paragraph for a cover letter: plain ASCII of at most 72 columns.

use bootbench_record::catalogue::{EXACT_UNIT, SHARED_UNIT};

use super::changes::{headline, how_built, rest_in_words};
use super::changes_brief as brief;
use super::document::Cell;
use super::option_prices;
use super::plain_text::{Mail, WIDTH};
use crate::changes::{Changes, Named, Question};
use crate::compare::{Level, WarningKind};
use crate::words::{self, count};

/// The whole mail has at most this many lines for each commit, and as many as for eight if they are fewer.
const LINES_FOR_EACH: usize = 5;
const USUAL_COMMITS: usize = 8;
const INDENT: usize = 4;
/// The lines that one statement may take.
const MOST_WRAPPED: usize = 2;

pub fn changes_mail(report: &Changes) -> String {
    let mut opening = Mail::default();
    opening.paragraph(&match report.question {
        Question::Series => format!(
            "What each commit costs against its parent, by bootbench, on {}:",
            report.base.name
        ),
        Question::Bisection | Question::Options => format!(
            "bootbench bisected from {} to {}. {}",
            report.base.name,
            report.tip.name,
            headline(report)
        ),
    });
    if report.question == Question::Options && !report.changes.is_empty() {
        opening.0.push('\n');
        option_prices::list(report).add_to_mail(&mut opening);
        opening.line(0, &option_prices::caption(report));
    }
    let entry = |change| entry(brief::of_change(report, change));
    let mut entries = Vec::from_iter(report.changes.iter().map(entry));
    let closing = closing(report);

    // Details go from the longest entries, until it fits.
    let lines = |mail: &Mail| mail.0.lines().count();
    let frame = lines(&opening).min(MOST_WRAPPED) + 2 + entries.len() + lines(&closing);
    let room = (LINES_FOR_EACH * entries.len().max(USUAL_COMMITS)).saturating_sub(frame);
    let length = |entry: &Vec<Mail>| entry.iter().map(lines).sum::<usize>();
    let mut excess = entries
        .iter()
        .map(length)
        .sum::<usize>()
        .saturating_sub(room);
    while excess > 0
        && let Some(longest) = entries
            .iter_mut()
            .filter(|entry| entry.len() > 1)
            .max_by_key(|entry| length(entry))
    {
        excess = excess.saturating_sub(longest.pop().as_ref().map_or(0, lines));
    }

    let mut mail = opening;
    mail.0.extend((!entries.is_empty()).then_some('\n'));
    for (change, entry) in report.changes.iter().zip(entries) {
        mail.line(0, &title(&change.named));
        mail.0
            .extend(entry.into_iter().map(|statement| statement.0));
    }
    mail.0 += &format!("\n{}", closing.0);
    mail.finish()
}

/// In one line.
fn title(commit: &Named) -> String {
    let room = (WIDTH - 1).saturating_sub(commit.name.len() + " (\"\")".len());
    let subject = shortened(&commit.subject.replace(|c: char| !c.is_ascii(), "?"), room);
    Named {
        subject,
        ..commit.clone()
    }
    .cited()
}

fn shortened(text: &str, room: usize) -> String {
    match text.chars().count() <= room {
        true => text.into(),
        false => format!("{text:.*}...", room.saturating_sub(3)),
    }
}

fn entry(statements: Vec<Cell>) -> Vec<Mail> {
    statements
        .iter()
        .map(|statement| at_most(MOST_WRAPPED, INDENT, &statement.text))
        .collect()
}

/// `text`, cut short where it would take more lines.
fn at_most(lines: usize, indent: usize, text: &str) -> Mail {
    let mut room = lines * WIDTH;
    loop {
        let mut mail = Mail::default();
        mail.line(indent, &shortened(text, room));
        if mail.0.lines().count() <= lines {
            return mail;
        }
        room -= 4;
    }
}

fn closing(report: &Changes) -> Mail {
    let mut mail = Mail::default();
    let mut add = |lines, indent, text: &str| mail.0 += &at_most(lines, indent, text).0;
    let tests = words::distinct(report.total.iter().map(|row| row.metric.test.clone())).len();
    let ends_early = report
        .changes
        .last()
        .is_some_and(|last| !last.is_measured());
    let end = ends_early.then(|| format!(" up to {}", report.tip.name));
    add(
        1,
        0,
        &format!(
            "In all{}, of {}:",
            end.unwrap_or_default(),
            count(tests, "test")
        ),
    );
    (brief::of_rows(&report.total).iter()).for_each(|line| add(1, INDENT, &line.text));
    (rest_in_words(report).iter()).for_each(|line| add(2, 0, &line.text));
    (report.ranges.iter()).for_each(|range| {
        add(
            3,
            0,
            &format!("A change lies in {}.", brief::of_range(report, range)),
        )
    });
    let is_told_above = report.changes.iter().any(|change| !change.is_measured());
    (report.fault.iter().filter(|_| !is_told_above))
        .for_each(|&fault| add(1, 0, &words::unsound(fault)));
    (report.gate.iter()).for_each(|gate| {
        add(
            1,
            0,
            &format!("{} at {}%.", gate.outcome.headline(), gate.limit_percent),
        )
    });
    let alarm = report
        .warnings
        .iter()
        .find(|warning| warning.level == Level::Alarm);
    alarm.inspect(|alarm| add(2, 0, &format!("CHECK THIS FIRST: {}", alarm.message)));

    let has = |unit| report.total.iter().any(|row| row.metric.unit == unit);
    let is_emulated = report
        .warnings
        .iter()
        .any(|warning| warning.kind == WarningKind::Emulated);
    let kind = match (has(EXACT_UNIT), has(SHARED_UNIT), is_emulated) {
        (true, true, _) => {
            "These are emulated instruction counts, not time; shared/op is cache lines that two CPUs contend for."
        }
        (true, false, _) => {
            "These are emulated instruction counts, not time. They miss contention."
        }
        (false, _, true) => "These are times under emulation.",
        (false, _, false) => "These are times.",
    };
    // A path of the sender's machine means nothing to a list.
    let mut build = report.build.clone();
    build.config = build.config.map(|_| "the sender's configuration".into());
    build.command = build.command.map(|_| "--build".into());
    let added = std::mem::take(&mut build.added);
    let added = (!added.is_empty()).then(|| format!(" bootbench set {}.", words::some_of(&added)));
    let threshold = report.threshold_percent;
    add(
        5,
        0,
        &format!(
            "{kind} Changes count from {threshold}%. {}{}",
            how_built(&build),
            added.unwrap_or_default()
        ),
    );
    mail
}
