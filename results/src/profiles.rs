//! The profiles that run folders keep apart from their results.

use std::collections::HashMap;
use std::path::Path;

use bootbench_record::catalogue::TestInfo;
use bootbench_record::folder::RunFolder;

use crate::model::{BootResults, Results};
use crate::read::{Input, ReadError, read};

/// For each variant of `results`, which were read from `inputs`, the boots that profiled it: its own,
/// and those made for it later.
pub fn profiled_boots(
    inputs: &[Input],
    results: &Results,
    catalogue: &[TestInfo],
) -> Result<Vec<Vec<BootResults>>, ReadError> {
    let with_profiles = |boots: &[BootResults]| {
        Vec::from_iter(
            boots
                .iter()
                .filter(|boot| !boot.profiles.is_empty())
                .cloned(),
        )
    };
    let variants = results.variants.iter();
    let mut profiled = Vec::from_iter(variants.map(|variant| with_profiles(&variant.boots)));
    let owners: HashMap<_, _> = (results.variants.iter().enumerate())
        .flat_map(|(index, variant)| variant.boots.iter().map(move |boot| (&boot.id, index)))
        .collect();
    let alone = |path: &Path| read(&[Input::unnamed(path)], catalogue);
    let mut seen = Vec::new();
    for input in inputs {
        let (kept, folder) = (
            RunFolder::at(&input.path).profile_paths(),
            input.path.canonicalize().ok(),
        );
        if kept.is_empty() || seen.contains(&folder) {
            continue;
        }
        seen.push(folder);
        // Names change when inputs meet, so a variant is known by its boots.
        let as_planned = alone(&input.path)?;
        for path in kept {
            for variant in alone(&path)?.variants {
                let namesakes = as_planned
                    .variants
                    .iter()
                    .filter(|own| own.name == variant.name);
                let mut boots = namesakes.flat_map(|own| &own.boots);
                if let Some(&owner) = boots.find_map(|boot| owners.get(&boot.id)) {
                    profiled[owner].extend(with_profiles(&variant.boots));
                }
            }
        }
    }
    Ok(profiled)
}
