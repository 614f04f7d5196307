//! Reports in every format. Renderers choose words and layout, and do no statistics.

mod acceptance;
mod attribution;
mod attribution_csv;
mod attribution_mail;
mod brief;
mod causes;
mod changes;
mod changes_brief;
mod changes_mail;
mod comparison;
mod configuration;
mod csv;
mod document;
mod escape;
mod explanation;
mod explanation_mail;
mod findings;
mod folded;
mod history;
mod history_gaps;
mod html;
mod junit;
mod listing;
mod mail;
mod markdown;
mod markup;
mod next_steps;
mod option_prices;
mod plain_text;
mod prices;
mod provenance;
mod shared_lines;
mod switch_prices;
mod terminal;
#[cfg(test)]
mod tests;
mod trackers;

use bootbench_record::catalogue::TestInfo;
use bootbench_results::Results;
use serde::Serialize;

use self::document::Block;
use crate::attribution::Attribution;
use crate::changes::{Changes, Question};
use crate::compare::Comparison;
use crate::explanation::Explanation;
use crate::history::History;

pub use acceptance::acceptance;
pub use attribution_mail::attribution_mail;
pub use changes_brief::difference_in_brief;
pub use changes_mail::changes_mail;
pub use escape::log_line;
pub use explanation_mail::explanation_mail;
pub use folded::folded;
pub use junit::junit;
pub use mail::mail;
pub use next_steps::{NextSteps, TO_ACCEPT, artefact_warnings};
pub use provenance::Provenance;
pub use trackers::{bencher, github, gobench};

/// The results as they are, without a comparison: the table that `collect` prints.
pub fn listing(results: &Results, catalogue: &[TestInfo]) -> String {
    terminal::render(&listing::document(results, catalogue), false)
}

/// Headings, sentences and tables, not yet laid out.
pub struct Document(Vec<Block>);

impl Document {
    pub fn table(&self, colour: bool) -> String {
        terminal::render(&self.0, colour)
    }

    pub fn markdown(&self) -> String {
        markdown::render(&self.0)
    }
}

/// The formats that every kind of report has. Those for people show what profiles add to it.
pub trait Report: Serialize {
    fn document(&self, next_steps: &NextSteps) -> Document;
    fn page(&self, next_steps: &NextSteps) -> String;
    fn csv(&self) -> String;

    fn json(&self) -> String {
        escape::json(self)
    }
}

impl Report for Comparison {
    fn document(&self, next_steps: &NextSteps) -> Document {
        let mut blocks = comparison::document(self);
        blocks.extend(configuration::briefly(self));
        blocks.extend(next_steps.provenance.blocks());
        blocks.extend(next_steps.next_step());
        Document(blocks)
    }

    fn page(&self, next_steps: &NextSteps) -> String {
        html::comparison(self, next_steps)
    }

    fn csv(&self) -> String {
        csv::comparison(self)
    }
}

impl Report for Attribution {
    fn document(&self, next_steps: &NextSteps) -> Document {
        let mut blocks = attribution::document(self, next_steps);
        blocks.extend(next_steps.provenance.blocks());
        Document(blocks)
    }

    fn page(&self, next_steps: &NextSteps) -> String {
        html::attribution(self, next_steps)
    }

    fn csv(&self) -> String {
        attribution_csv::csv(self)
    }
}

impl Report for Explanation {
    fn document(&self, next_steps: &NextSteps) -> Document {
        let mut blocks = explanation::document(self);
        blocks.extend(next_steps.provenance.blocks());
        Document(blocks)
    }

    fn page(&self, next_steps: &NextSteps) -> String {
        html::explanation(self, next_steps)
    }

    fn csv(&self) -> String {
        csv::explanation(self)
    }
}

impl Report for Changes {
    fn document(&self, next_steps: &NextSteps) -> Document {
        let mut blocks = changes::document(self);
        blocks.extend(next_steps.provenance.blocks());
        Document(blocks)
    }

    fn page(&self, next_steps: &NextSteps) -> String {
        html::changes(self, next_steps)
    }

    fn csv(&self) -> String {
        csv::changes(self)
    }
}

impl Changes {
    /// What goes with the CSV, which has no place for untested commits and for ranges.
    pub fn remarks(&self) -> Vec<String> {
        let finding = changes::finding(self);
        let is_gate = |text: &String| self.gate.as_ref().is_some_and(|gate| gate.message == *text);
        let lines = [finding.headline].into_iter().chain(finding.points);
        lines
            .map(|line| line.text)
            .filter(|text| !is_gate(text))
            .chain(
                (self.question == Question::Options)
                    .then(|| option_prices::remarks(self))
                    .into_iter()
                    .flatten(),
            )
            .collect()
    }
}

impl History {
    pub fn document(&self) -> Document {
        Document(history::document(self))
    }

    pub fn page(&self) -> String {
        html::history(self)
    }

    pub fn csv(&self) -> String {
        csv::history(self)
    }

    /// What goes with the CSV, whose rows are the steps alone.
    pub fn remarks(&self) -> Vec<String> {
        history::remarks(self)
    }
}
