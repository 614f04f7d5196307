//! One change in a few short lines, the most telling first.

use super::document::{Cell, Tone, memory_note, values};
use super::{brief, causes, shared_lines};
use crate::changes::{Change, Changes, Question, Range, Reach, Status, WhyRange, share};
use crate::compare::{Row, Verdict};
use crate::explanation::{Explanation, Section};
use crate::words::{count, fine_percent, some_of};

/// The changed ones: losses before gains, and the largest first.
pub fn changed(rows: &[Row]) -> Vec<&Row> {
    let mut changed = Vec::from_iter(rows.iter().filter(|row| row.has_changed()));
    let is_gain = |row: &Row| row.verdict == Verdict::Faster;
    changed.sort_by(|a, b| {
        is_gain(a)
            .cmp(&is_gain(b))
            .then(b.size().total_cmp(&a.size()))
    });
    changed
}

/// With one decimal, so that a rest of next to nothing reads as 0.
pub fn fine_growth(ratio: f64) -> String {
    let percent = (ratio - 1.0) * 100.0;
    format!(
        "{}{}",
        if percent >= 0.05 { "+" } else { "" },
        fine_percent(percent)
    )
}

/// Such as `+12.0%`, or `+1.00` for shared lines.
pub fn growth(row: &Row) -> String {
    match row.ratio.filter(|_| !row.metric.is_sharing()) {
        Some(ratio) => fine_growth(ratio),
        None => format!("{:+.2}", row.value - row.baseline_value),
    }
}

/// A row of sharing always has two copies, which its unit tells.
pub fn row_name(row: &Row) -> String {
    match row.metric.is_sharing() {
        true => row.metric.test.clone(),
        false => row.metric.name(),
    }
}

/// The largest of each kind of changed row, each with how many more there are like it.
fn leading(rows: &[Row]) -> Vec<(&Row, usize)> {
    let mut kinds = Vec::<(&Row, usize)>::new();
    for row in changed(rows) {
        let kind = |row: &Row| (row.verdict, row.metric.is_sharing());
        match kinds.iter_mut().find(|(first, _)| kind(first) == kind(row)) {
            Some((_, more)) => *more += 1,
            None => kinds.push((row, 0)),
        }
    }
    kinds
}

fn figure_line(row: &Row, more: usize) -> Cell {
    let (name, [old, new]) = (row_name(row), values(row));
    let text = match (row.metric.is_sharing(), row.loss_percent) {
        (false, Some(loss)) => {
            let (size, way) = (fine_percent(loss.abs()), row.verdict.as_str());
            format!("{name} is {size} {way}{}", memory_note(&row.metric))
        }
        _ => format!("{name} goes from {old} to {new} {}", row.metric.unit),
    };
    let more = (more > 0).then(|| format!(" (and {more} more)"));
    Tone::from(row.verdict).of(text + &more.unwrap_or_default())
}

pub fn section_of<'a>(
    explanation: &'a Explanation,
    variant: &str,
    row: &Row,
) -> Option<&'a Section> {
    explanation.sections.iter().find(|section| {
        (&*section.variant, &section.test, Some(section.copies))
            == (variant, &row.metric.test, row.metric.copies)
    })
}

/// Its largest cause, and the line that changed most in the same way.
fn cause_lines(section: &Section) -> Vec<String> {
    if section.is_sharing() {
        let line = section.lines.iter().find(|line| line.changed);
        let told = line.and_then(|line| {
            Some(format!(
                "{}: {}",
                line.name,
                shared_lines::kind(line.shared.as_ref()?)
            ))
        });
        return Vec::from_iter(told);
    }
    let Some(cause) = causes::rows(section, 1).into_iter().next() else {
        return Vec::new();
    };
    let mut lines = brief::source_lines(section, None).into_iter();
    let line = lines
        .find(|line| line.difference * cause.change > 0.0)
        .map(|line| {
            let text = line.text.as_ref().map(|text| format!(": {text}"));
            brief::place(section, line) + &text.unwrap_or_default()
        });
    [cause.words].into_iter().chain(line).collect()
}

/// What changed in `rows`, which are those of `variant`, and why. Empty if nothing did.
fn difference(
    rows: &[Row],
    explanation: &Explanation,
    variant: &str,
    remark: impl Fn(&Row) -> Option<String>,
) -> Vec<Cell> {
    let (mut lines, mut details) = (Vec::new(), Vec::new());
    for (row, more) in leading(rows) {
        let mut causes = section_of(explanation, variant, row)
            .map(cause_lines)
            .unwrap_or_default()
            .into_iter();
        lines.push(figure_line(row, more));
        lines.extend(remark(row).into_iter().chain(causes.next()).map(Cell::from));
        details.extend(causes.map(Cell::from));
    }
    lines.extend(details);
    lines
}

/// For a log: what changed between the ends of a bisection.
pub fn difference_in_brief(rows: &[Row], explanation: &Explanation, variant: &str) -> Vec<String> {
    let lines = difference(rows, explanation, variant, |_| None);
    lines.into_iter().map(|line| line.text).collect()
}

pub fn of_rows(rows: &[Row]) -> Vec<Cell> {
    let mut lines = difference(rows, &Explanation::default(), "", |_| None);
    if lines.is_empty() {
        lines.push(no_change(rows));
    }
    lines
}

fn no_change(rows: &[Row]) -> Cell {
    match rows.iter().filter(|row| row.is_undecided()).count() {
        _ if rows.is_empty() => Tone::Doubtful.of("no test was measured on both sides"),
        0 => Tone::Plain.of("no change"),
        open => Tone::Doubtful.of(format!(
            "no change shown; {open} of {} undecided",
            count(rows.len(), "row")
        )),
    }
}

/// Never empty.
pub fn of_change(report: &Changes, change: &Change) -> Vec<Cell> {
    let remark = |row: &Row| match report.question {
        Question::Series => taken_back(report, change, row),
        Question::Bisection | Question::Options => share(row, &report.total)
            .map(|share| format!("that is {share:.0}% of the whole change")),
    };
    let mut lines = match &change.status {
        Status::Unbuilt { first_error, .. } => {
            vec![Tone::Bad.of(format!("does not build: {first_error}"))]
        }
        Status::Unbooted { cause } => vec![Tone::Bad.of(format!("does not boot: {cause}"))],
        Status::Measured | Status::SameCode => difference(
            &change.rows,
            &report.explanation,
            &change.named.name,
            remark,
        ),
    };
    if lines.is_empty() {
        lines.extend(unchanged(change));
    }
    if change.includes > 0 {
        let earlier = match change.includes {
            1 => "unmeasured commit".into(),
            several => count(several, "unmeasured commit"),
        };
        lines.insert(
            1,
            Tone::Doubtful.of(format!("together with the {earlier} before it")),
        );
    }
    lines
}

fn unchanged(change: &Change) -> Vec<Cell> {
    let coverage = change.coverage.as_ref();
    let places = some_of(coverage.iter().flat_map(|coverage| &coverage.places));
    let doubt = |text: String| vec![Tone::Doubtful.of(text)];
    match (
        coverage.map(|coverage| coverage.reach),
        change.status == Status::SameCode,
    ) {
        (Some(Reach::NotBuilt), _) => doubt(format!(
            "no test ran the code that it changed: this configuration leaves out {places}"
        )),
        (_, true) => vec![Tone::Plain.of("changes no code of this kernel")],
        (Some(Reach::NotRun), _) => {
            doubt(format!("no test ran the code that it changed, in {places}"))
        }
        (Some(Reach::Unknown), _) if !places.is_empty() => vec![
            no_change(&change.rows),
            Tone::Doubtful.of(format!(
                "not known whether a test ran its code, in {places}"
            )),
        ],
        (Some(Reach::Ran), _) => {
            let Cell { text, tone } = no_change(&change.rows);
            vec![tone.of(format!("{text}, though tests ran {places}"))]
        }
        _ => vec![
            no_change(&change.rows),
            Tone::Doubtful.of("not known whether a test ran its code"),
        ],
    }
}

/// Where a gain follows losses in the same row.
fn taken_back(report: &Changes, change: &Change, gain: &Row) -> Option<String> {
    let earlier = report
        .changes
        .iter()
        .take_while(|other| other.named.id != change.named.id);
    let mut changed = earlier.filter_map(|other| {
        let row = other
            .rows
            .iter()
            .find(|row| row.is_like(gain) && row.has_changed())?;
        Some((other, row))
    });
    let (culprit, loss) = changed.next().filter(|_| changed.next().is_none())?;
    let share = -share(gain, std::slice::from_ref(loss))?;
    (loss.verdict == Verdict::Slower && (0.0..=105.0).contains(&share)).then(|| {
        format!(
            "that takes back {share:.0}% of what {} added",
            culprit.named.name
        )
    })
}

pub fn of_range(report: &Changes, range: &Range) -> String {
    let why = match range.why {
        WhyRange::Unmeasurable => {
            "those that were tried do not build or boot; mend that with --build, or read them"
        }
        WhyRange::Spread => "each part is well within the threshold; lower --threshold to go on",
        WhyRange::Noise => {
            "they are too noisy to tell apart; raise --boots, or count with --accel icount"
        }
        WhyRange::Merge => "it comes with the merge, and not with the commits that it brings",
    };
    format!(
        "{}..{}, {}: {why}",
        range.from.name,
        range.to.name,
        count(range.commits, report.noun())
    )
}
