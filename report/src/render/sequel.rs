//! What profiles add to a comparison or an attribution, and the way to them.

use super::document::Block;
use super::explanation::artefact;
use crate::compare::{Warning, WarningKind};
use crate::explanation::Explanation;

#[derive(Default)]
pub struct Sequel {
    /// Of the rows that have been profiled already.
    pub explanation: Explanation,
    /// The `bootbench explain` for the slower rows.
    pub command: Option<String>,
    /// That command has nothing to work with yet.
    pub needs_profile: bool,
}

impl Sequel {
    pub(super) fn next_step(&self) -> Vec<Block> {
        let lead = match self.needs_profile {
            true => {
                "To see which kernel functions are behind that, measure again with --profile, and then:"
            }
            false => "To see which kernel functions are behind that:",
        };
        let blocks = |command: &String| [Block::Text(lead.into()), Block::Command(command.clone())];
        self.command.iter().flat_map(blocks).collect()
    }
}

/// For whoever reads counts without their explanation.
pub fn artefact_warnings(explanation: &Explanation) -> Vec<Warning> {
    let warnings = explanation.sections.iter().filter_map(|section| {
        let words = artefact(section.artefact.as_ref()?);
        let message = format!("{} in {}. {words}", section.name(), section.variant);
        Some(WarningKind::CountingArtefact.says(message))
    });
    warnings.collect()
}
