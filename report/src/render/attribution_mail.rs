//! An attribution as a paragraph for a mail: plain ASCII of at most 72 columns.

use super::mail::command;
use super::next_steps::NextSteps;
use super::plain_text::Mail;
use super::{attribution, prices, switch_prices};
use crate::attribution::Attribution;
use crate::compare::{Level, WarningKind};

const INDENT: usize = 2;

pub fn attribution_mail(report: &Attribution, next_steps: &NextSteps) -> String {
    let mut mail = Mail::default();
    for finding in attribution::findings(report) {
        mail.paragraph(&finding.headline.text);
        (finding.points.iter()).for_each(|point| mail.line(INDENT, &point.text));
    }
    let list = switch_prices::list(report);
    if !list.workloads.is_empty() {
        mail.0.push('\n');
        list.add_to_mail(&mut mail);
        mail.line(0, &switch_prices::caption(report));
    }
    let measured = next_steps.provenance.sentence();
    measured.iter().for_each(|text| mail.paragraph(text));
    for warning in &report.warnings {
        let tells_of_emulation = [WarningKind::Emulated, WarningKind::InstructionCounts];
        if warning.level != Level::Note || tells_of_emulation.contains(&warning.kind) {
            mail.line(0, &warning.message);
        }
    }
    if let Some(words) = &next_steps.to_time {
        mail.paragraph(prices::TO_TIME);
        mail.0 += &command(words);
    }
    mail.finish()
}
