//! The payloads that come with bootbench.

use bootbench_record::catalogue::TestInfo;
use bootbench_record::payload::PLACEHOLDER;
use bootbench_record::selection::Selection;

use super::definition::Definition;
use super::installed;

macro_rules! definitions {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../payloads/", $name, ".toml")))),+]
    };
}

/// Each name, with its definition.
pub const SHIPPED: [(&str, &str); 7] = definitions!(
    "stress-ng",
    "hackbench",
    "fio",
    "sockperf",
    "redis",
    "nginx",
    "pgbench"
);

/// Stands for the cases that only the installed program knows.
const ANY_CASE: &str = "STRESSOR";

/// Those that `selection` names, unless one of the user's payloads has the name.
pub fn named<'a>(
    selection: &'a Selection,
    taken: &'a [String],
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_meant =
        |name: &str| selection.names_family(name) && !taken.iter().any(|own| own == name);
    SHIPPED.into_iter().filter(move |(name, _)| is_meant(name))
}

/// With `asks`, an installed program is run to name its cases.
pub fn catalogue(asks: bool) -> Vec<TestInfo> {
    let tests = SHIPPED.iter().filter_map(|(_, text)| {
        let mut definition = Definition::from_toml(text).ok()?;
        let _listed_though_absent = asks.then(|| installed::complete(&mut definition));
        for test in definition
            .tests
            .iter_mut()
            .filter(|test| test.cases.is_empty())
        {
            test.cases.insert(ANY_CASE.into(), String::new());
        }
        let payload = definition.orders().ok()?;
        let least = payload.least_time.map(|time| format!("At least {time}"));
        let infos = payload.cases().map(|(id, test, _)| TestInfo {
            label: test
                .label
                .replace(PLACEHOLDER, &id[payload.name.len() + 1..]),
            id,
            unit: test.unit.clone(),
            better: test.better,
            revision: 0,
            control: false,
            uses_files: false,
            does: least.clone().unwrap_or_default(),
            moved_by: String::new(),
            differs: String::new(),
        });
        Some(Vec::from_iter(infos))
    });
    tests.flatten().collect()
}

#[cfg(test)]
mod tests {
    use bootbench_record::catalogue::family;
    use bootbench_record::selection::PROGRAM_FAMILIES;

    use super::*;

    #[test]
    fn every_definition_is_valid_and_its_family_is_outside_all() {
        let tests = catalogue(false);
        let mut families = Vec::from_iter(tests.iter().map(|test| family(&test.id)));
        families.dedup();
        assert_eq!(families, PROGRAM_FAMILIES);
        assert!(tests.iter().all(|test| !test.does.is_empty()));
    }
}
