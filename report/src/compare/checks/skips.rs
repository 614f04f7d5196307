//! Names every test that was skipped, with its reason.

use std::collections::HashMap;

use crate::compare::grid::Grid;
use crate::compare::model::Skipped;
use crate::compare::warning::{Warning, WarningKind};
use crate::group;
use crate::words::{row_name, some_of};

pub fn check(grid: &Grid, skipped: &[Skipped]) -> Vec<Warning> {
    let boots: HashMap<_, _> = (grid.variants.iter())
        .map(|variant| (&variant.name, variant.boots.len()))
        .collect();
    let is_total = |skip: &Skipped| skip.boots >= boots[&skip.variant];
    let place = |skip: &Skipped| match is_total(skip) {
        true => skip.variant.clone(),
        false => format!(
            "{} of {} boots of {}",
            skip.boots, boots[&skip.variant], skip.variant
        ),
    };
    let alike =
        |a: &Skipped, b: &Skipped| (&a.test, a.copies, &a.reason) == (&b.test, b.copies, &b.reason);
    let tests = skipped.chunk_by(alike).map(|skips| {
        let scope = match skips.len() == boots.len() && skips.iter().all(is_total) {
            true => String::new(),
            false => format!(" in {}", some_of(skips.iter().map(place))),
        };
        let name = row_name(&skips[0].test, skips[0].copies);
        ((scope, &skips[0].reason), name)
    });
    (group::by_key(tests).into_iter())
        .map(|((scope, reason), tests)| {
            WarningKind::Skipped.says(format!("Skipped{scope} ({reason}): {}.", tests.join(", ")))
        })
        .collect()
}
