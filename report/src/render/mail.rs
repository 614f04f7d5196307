//! A comparison as plain ASCII of at most 72 columns, for a commit message or a mailing list.

use std::collections::HashSet;

use bootbench_record::folder::shell_argument;
use bootbench_record::state::{BUILD, CMDLINE, RELEASE};

use super::document::{memory_note, values};
use super::explanation_mail::{INSTRUCTIONS, add_changes};
use super::findings::{findings, headline};
use super::next_steps::NextSteps;
use super::plain_text::{Mail, WIDTH};
use super::{configuration, shared_lines};
use crate::compare::states::shown;
use crate::compare::{Comparison, Level, Order, Row, Verdict, WarningKind};
use crate::explanation::{Kind, Section};
use crate::words::{self, count, fine_percent, some_of};

const MOST_OPTIONS: usize = 12;
/// With more unchanged rows than this, they are only counted.
const FEW_ROWS: usize = 15;

pub fn mail(comparison: &Comparison, next_steps: &NextSteps) -> String {
    let mut mail = Mail::default();
    let alarms = comparison
        .warnings
        .iter()
        .filter(|warning| warning.level == Level::Alarm);
    alarms.for_each(|alarm| mail.paragraph(&format!("CHECK THIS FIRST: {}", alarm.message)));
    // The variants' own findings are left to their rows.
    let own = Vec::from_iter(
        comparison
            .candidates()
            .map(|(variant, rows, left_out)| headline(comparison, variant, rows, left_out)),
    );
    let headlines: HashSet<_> = own.iter().collect();
    for finding in findings(comparison)
        .iter()
        .filter(|finding| !headlines.contains(&finding.headline.text))
    {
        mail.paragraph(&finding.headline.text);
        finding
            .points
            .iter()
            .for_each(|point| mail.line(2, &point.text));
    }
    for ((_, rows, _), headline) in comparison.candidates().zip(&own) {
        mail.paragraph(headline);
        add_rows(&mut mail, rows);
    }
    if own.is_empty() {
        mail.paragraph(&format!("Results of {}:", comparison.baseline));
        for values in &comparison.values {
            mail.line(
                2,
                &format!(
                    "{}: {} {}",
                    values.metric.name(),
                    words::value(values.value),
                    values.metric.unit
                ),
            );
        }
    }
    let changed = comparison.rows.iter().filter(|row| row.has_changed());
    let changed: HashSet<_> = changed
        .map(|row| (&row.variant, row.metric.name()))
        .collect();
    let has_changed = |section: &&Section| changed.contains(&(&section.variant, section.name()));
    for section in next_steps.explanation.sections.iter().filter(has_changed) {
        add_explanation(&mut mail, section);
    }
    add_kernels(&mut mail, comparison);
    next_steps
        .provenance
        .sentence()
        .inspect(|sentence| mail.paragraph(sentence));
    let doubts = comparison.warnings.iter().filter(|warning| {
        use WarningKind::*;
        warning.level != Level::Alarm
            && !matches!(warning.kind, Fault | Input | Skipped | SameSetup)
    });
    for (index, doubt) in doubts.enumerate() {
        if index == 0 {
            mail.paragraph("Bear in mind:");
        }
        mail.line(2, &doubt.message);
    }
    if !next_steps.provenance.commands.is_empty() {
        mail.paragraph("To repeat it:");
        mail.0.extend(
            next_steps
                .provenance
                .commands
                .iter()
                .map(|words| command(words)),
        );
    }
    mail.finish()
}

/// A loss as the gate counts it: the part of a rate that is gone, or what a time has grown by.
fn in_words(loss: f64) -> String {
    format!(
        "{} {}",
        fine_percent(loss.abs()),
        if loss < 0.0 { "faster" } else { "slower" }
    )
}

fn add_rows(mail: &mut Mail, rows: &[Row]) {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|a, b| Order::Change.of(a, b));
    let (changed, rest) = rows.split_at(rows.partition_point(|row| row.has_changed()));
    // Without a verdict, a ratio is all that there is to tell.
    let is_told = |row: &&&Row| rest.len() <= FEW_ROWS || row.verdict == Verdict::Unreplicated;
    let (told, counted): (Vec<_>, Vec<_>) = rest.iter().partition(is_told);
    for (index, row) in changed.iter().chain(told).enumerate() {
        if index == 0 || index == changed.len() {
            mail.0.push('\n');
        }
        let (name, unit) = (row.metric.name(), &row.metric.unit);
        let [old, new] = values(row);
        let ends = format!("from {old} to {new} {unit}{}", memory_note(&row.metric));
        if row.metric.is_sharing() {
            mail.line(2, &format!("{name}: {}, {ends}", row.verdict.as_str()));
            continue;
        }
        let bounds = match row.loss_bounds().filter(|_| row.metric.better.is_some()) {
            Some([least, most]) if least == most => "exact".into(),
            Some([least, most]) if most < 0.0 => {
                format!("95%: {} to {}", in_words(most), in_words(least))
            }
            Some([least, most]) => format!("95%: {} to {}", in_words(least), in_words(most)),
            None => ends.clone(),
        };
        match row.loss_percent.filter(|_| row.has_changed()) {
            Some(loss) => {
                mail.line(2, &format!("{name}: {} ({bounds})", in_words(loss)));
                mail.line(6, &ends);
            }
            None => mail.line(2, &format!("{name}: {} ({bounds})", row.verdict.as_str())),
        }
    }
    for verdict in Verdict::ALL {
        let names = counted
            .iter()
            .filter(|row| row.verdict == verdict)
            .map(|row| row.metric.name());
        let names = Vec::from_iter(names);
        if !names.is_empty() {
            mail.paragraph(&format!(
                "{}, {}: {}.",
                count(names.len(), "test"),
                verdict.as_str(),
                some_of(&names)
            ));
        }
    }
}

fn add_explanation(mail: &mut Mail, section: &Section) {
    if section.is_sharing() {
        let (test, variant) = (&section.test, &section.variant);
        mail.paragraph(&format!("The cache lines that {test} shares in {variant}:"));
        shared_lines::add_to_mail(mail, section, None);
    } else if section
        .lines
        .iter()
        .any(|line| line.changed && line.kind == Kind::Function)
    {
        let (name, variant) = (section.name(), &section.variant);
        let unit = section.total.unit.replace("insn/op", INSTRUCTIONS);
        mail.paragraph(&format!("Where {name} changed in {variant}, in {unit}:"));
        add_changes(mail, section, None);
    }
}

fn add_kernels(mail: &mut Mail, comparison: &Comparison) {
    mail.paragraph("Kernels:");
    for variant in &comparison.variants {
        let known = [RELEASE, BUILD, CMDLINE]
            .into_iter()
            .filter(|&key| variant.state.contains_key(key));
        mail.line(
            2,
            &format!("{}, {}", variant.name, count(variant.boots, "boot")),
        );
        known.for_each(|key| mail.line(4, &format!("{key}: {}", shown(&variant.state, key))));
    }
    for all in configuration::by_variant(comparison) {
        let (shown, _) = configuration::split(all);
        mail.paragraph(&(configuration::tally(all) + "."));
        for option in shown.iter().take(MOST_OPTIONS) {
            mail.line(
                2,
                &format!(
                    "{}: {} -> {}",
                    option.option, option.baseline_value, option.value
                ),
            );
        }
        if shown.len() > MOST_OPTIONS {
            mail.line(2, &format!("and {} more", all.len() - MOST_OPTIONS));
        }
    }
}

/// Lines that a shell joins again. A word that is longer than a line goes on in the first column.
pub fn command(words: &[String]) -> String {
    const ROOM: usize = WIDTH - " \\".len();
    let mut lines = vec![String::from(" ")];
    for word in words {
        for (index, piece) in pieces(word).iter().enumerate() {
            let last = lines.len() - 1;
            let gap = if index == 0 { " " } else { "" };
            if lines[last].len() + gap.len() + piece.len() <= ROOM {
                lines[last] += &format!("{gap}{piece}");
            } else {
                lines[last] += &format!("{gap}\\");
                lines.push(format!("{}{piece}", gap.repeat(4)));
            }
        }
    }
    lines.join("\n") + "\n"
}

/// Quoted parts of a word, each short enough for a line.
fn pieces(word: &str) -> Vec<String> {
    let is_plain = |byte: &u8| (b' '..=b'~').contains(byte);
    let whole = shell_argument(word);
    if whole.len() <= WIDTH - 6 && whole.bytes().all(|byte| is_plain(&byte)) {
        return vec![whole];
    }
    let piece = |bytes: &[u8]| match bytes.iter().all(is_plain) {
        true => shell_argument(&String::from_utf8_lossy(bytes)),
        false => format!(
            "$'{}'",
            String::from_iter(bytes.iter().map(|byte| format!("\\x{byte:02x}")))
        ),
    };
    let parts = word.split_inclusive(['/', '=', ',']).flat_map(|part| {
        // A byte that needs spelling out takes up to five columns.
        let is_short = part.len() <= WIDTH - 6 && shell_argument(part) == part && part.is_ascii();
        part.as_bytes().chunks(if is_short { WIDTH } else { 12 })
    });
    parts.map(piece).collect()
}
