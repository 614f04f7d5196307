//! An explanation as plain ASCII of at most 72 columns.

use bootbench_record::profile::Method;

use super::explanation::{BRIEF_TOP, headline, title, top_functions};
use super::next_steps::NextSteps;
use super::plain_text::Mail;
use super::{brief, causes, shared_lines};
use crate::explanation::{Explanation, Section};
use crate::words;

pub fn explanation_mail(explanation: &Explanation, next_steps: &NextSteps) -> String {
    let mut mail = Mail::default();
    for section in &explanation.sections {
        mail.paragraph(&format!("{}:", title(section)));
        if section.is_sharing() {
            mail.line(0, &shared_lines::headline(section));
            shared_lines::add_to_mail(&mut mail, section, explanation.top);
            continue;
        }
        mail.line(
            0,
            &headline(section)
                .replacen("insn/op", INSTRUCTIONS, 1)
                .replace(" insn/op", ""),
        );
        add_changes(&mut mail, section, explanation.top);
        brief::tasks_and_events(section).inspect(|text| mail.line(0, text));
    }
    if explanation.sections.iter().any(Section::is_sharing) {
        mail.paragraph(shared_lines::LEGEND);
    }
    let is_count = |section: &Section| section.method == Method::Counted && !section.is_sharing();
    if explanation.sections.iter().any(is_count) {
        mail.paragraph("These are instructions under emulation, not time. They cannot see caches, TLBs or pipelines.");
    }
    (next_steps.provenance.sentence()).inspect(|sentence| mail.paragraph(sentence));
    mail.finish()
}

pub const INSTRUCTIONS: &str = "instructions per operation";

/// The causes and source lines, or without causes the functions. `top` is how many, if the user said.
pub fn add_changes(mail: &mut Mail, section: &Section, top: Option<usize>) {
    if section.has_causes_to_tell() {
        for row in causes::rows(section, top.unwrap_or(causes::USUALLY_SHOWN)) {
            let lead = format!("{:>9} {:>7}  ", words::signed(row.change), row.share);
            mail.item(&lead, &row.words);
        }
        for line in brief::source_lines(section, top) {
            let lead = format!("{:>9} {:>7}  ", words::signed(line.difference), "in");
            mail.item(&lead, &brief::place(section, line));
            (line.text.iter()).for_each(|text| mail.item(&" ".repeat(lead.len() + 2), text));
        }
        causes::nothing_added(section).inspect(|sentence| mail.line(0, sentence));
        return;
    }
    for line in top_functions(section, top.unwrap_or(BRIEF_TOP)) {
        let (figure, way) = match line.difference {
            _ if section.is_alone() => (line.value, ""),
            _ if !line.changed => continue,
            ..0.0 => (-line.difference, " less"),
            _ => (line.difference, " more"),
        };
        mail.line(
            2,
            &format!("{:>8}{way} in {}", words::value(figure), line.name),
        );
    }
}
