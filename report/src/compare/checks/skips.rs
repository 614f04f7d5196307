//! Names every test that was skipped, with its reason.

use std::collections::{BTreeMap, HashMap};

use crate::compare::grid::Grid;
use crate::compare::{Remark, Skipped, Warning};
use crate::render::words::{row_name, some_of};

pub fn check(grid: &Grid, skipped: &[Skipped]) -> Vec<Remark> {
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
    let mut tests: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for skips in skipped.chunk_by(alike) {
        let scope = match skips.len() == boots.len() && skips.iter().all(is_total) {
            true => String::new(),
            false => format!(" in {}", some_of(skips.iter().map(place))),
        };
        let name = row_name(&skips[0].test, skips[0].copies);
        tests
            .entry((scope, &skips[0].reason))
            .or_default()
            .push(name);
    }
    (tests.into_iter())
        .map(|((scope, reason), tests)| {
            Warning::Skipped.says(format!("Skipped{scope} ({reason}): {}.", tests.join(", ")))
        })
        .collect()
}
