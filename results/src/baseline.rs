//! A stored baseline, renewed test by test.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{BootResults, Measurement, Results, VariantResults};
use crate::write::csv::header;

/// One test at one copy count in one variant: each boot's row, before and after.
#[derive(Default)]
pub struct Replaced {
    pub old: Vec<Measurement>,
    pub new: Vec<Measurement>,
}

/// By variant, test and copy count.
pub type Changes = BTreeMap<(String, String, Option<u32>), Replaced>;

/// Puts every row of `new` into `baseline`, in place of those of the same test and copy count.
pub fn accept(baseline: &mut Results, new: &[VariantResults]) -> Result<Changes, String> {
    if baseline.variants.is_empty() {
        let empty = |variant: &VariantResults| VariantResults {
            name: variant.name.clone(),
            boots: Vec::new(),
        };
        baseline.variants = new.iter().map(empty).collect();
    }
    let is_one_to_one = (baseline.variants.len(), new.len()) == (1, 1);
    let mut changes = Changes::new();
    for stored in &mut baseline.variants {
        if let Some(new) = new
            .iter()
            .find(|new| is_one_to_one || new.name == stored.name)
        {
            replace(stored, new, &mut changes);
        }
    }
    if changes.is_empty() {
        let names = |variants: &[VariantResults]| {
            Vec::from_iter(variants.iter().map(|variant| variant.name.as_str())).join(", ")
        };
        return Err(format!(
            "the baseline holds {}, and the results {}; choose one of those with --variant, or name it as the baseline does, with NAME=RESULTS",
            names(&baseline.variants),
            names(new)
        ));
    }
    if (baseline.variants.iter().flat_map(|variant| &variant.boots)).all(|boot| boot.accepted) {
        baseline.problems.clear();
    }
    Ok(changes)
}

fn replace(stored: &mut VariantResults, new: &VariantResults, changes: &mut Changes) {
    let key = |row: &Measurement| (stored.name.clone(), row.test.clone(), row.copies);
    for row in new.rows() {
        changes.entry(key(row)).or_default().new.push(row.clone());
    }
    for boot in &mut stored.boots {
        boot.measurements
            .retain(|row| match changes.get_mut(&key(row)) {
                Some(change) => {
                    change.old.push(row.clone());
                    false
                }
                None => true,
            });
    }
    stored.boots.retain(|boot| !boot.measurements.is_empty());
    let taken: BTreeSet<_> = stored.boots.iter().map(|boot| boot.number).collect();
    let free = (1..).filter(|number| !taken.contains(number));
    let boots = new
        .boots
        .iter()
        .filter(|boot| !boot.measurements.is_empty());
    // Without its id and its place in a plan, a boot can still be compared with its own run.
    stored
        .boots
        .extend(boots.zip(free).map(|(boot, number)| BootResults {
            number,
            accepted: true,
            id: None,
            block: None,
            position: None,
            first_look: None,
            ..boot.clone()
        }));
    stored.boots.sort_by_key(|boot| boot.number);
}

/// Whether a file holds more than results, such as a user's own columns or comments.
pub fn has_additions(file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(file);
    let mut lines = text.lines();
    let columns: Vec<_> = lines.next().unwrap_or_default().split(',').collect();
    !columns
        .iter()
        .all(|&name| header().any(|known| known == name))
        || lines.any(|line| {
            line.starts_with('#') || !line.is_empty() && line.split(',').count() < columns.len()
        })
}
