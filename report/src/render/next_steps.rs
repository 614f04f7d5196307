//! What a report says beside its figures: profiles, next steps, and how it was made.

use std::collections::HashSet;

use super::document::Block;
use super::explanation::artefact;
use super::provenance::Provenance;
use crate::compare::Row;
use crate::compare::{Warning, WarningKind};
use crate::explanation::Explanation;

pub const TO_ACCEPT: &str = "If that is intended, or tests are new or gone, renew the baseline:";

#[derive(Default)]
pub struct NextSteps {
    /// Of the rows that have been profiled already.
    pub explanation: Explanation,
    /// The `bootbench explain` for the slower rows.
    pub command: Option<String>,
    /// That command has nothing to work with yet.
    pub needs_profile: bool,
    /// The `bootbench accept` for the rows that kept a gate from passing.
    pub acceptance: Option<String>,
    /// The words of the `bootbench run` that times the dearest switch of an emulated attribution.
    pub to_time: Option<Vec<String>>,
    pub provenance: Provenance,
    /// The user has chosen the order of the rows.
    pub is_sorted: bool,
}

impl NextSteps {
    pub(super) fn next_step(&self) -> Vec<Block> {
        let lead = match self.needs_profile {
            true => {
                "To see which kernel functions are behind that, measure again with --profile, and then:"
            }
            false => "To see which kernel functions are behind that:",
        };
        let steps = [(lead, &self.command), (TO_ACCEPT, &self.acceptance)].into_iter();
        let blocks = steps.filter_map(|(lead, command)| {
            Some([Block::Text(lead.into()), Block::Command(command.clone()?)])
        });
        blocks.flatten().collect()
    }
}

/// For whoever reads counts without their explanation. Those of `rows` that know their spelling need
/// none, since their ratio is without the artefact.
pub fn artefact_warnings(explanation: &Explanation, rows: &[Row]) -> Vec<Warning> {
    let mended = rows.iter().filter(|row| row.respelt.is_some());
    let mended: HashSet<_> = mended.map(|row| (&row.metric.test, &row.variant)).collect();
    let sections = explanation.sections.iter();
    let sections = sections.filter(|section| !mended.contains(&(&section.test, &section.variant)));
    let warnings = sections.filter_map(|section| {
        let words = artefact(section.artefact.as_ref()?);
        let message = format!("{} in {}. {words}", section.name(), section.variant);
        Some(WarningKind::CountingArtefact.says(message))
    });
    warnings.collect()
}
