//! Tells from their names which variants have which mitigations off.

use bootbench_results::Results;

pub const DEFAULT: &str = "default";
pub const ALL_OFF: &str = "all-off";
/// Followed by the name of the one mitigation that is off.
pub const ONE_OFF: &str = "no-";

/// Indices into the results' variants.
pub struct Roles<'a> {
    pub default: usize,
    pub all_off: Option<usize>,
    /// Each with its mitigation's name.
    pub switches: Vec<(usize, &'a str)>,
}

impl<'a> Roles<'a> {
    /// An input's `NAME=` puts the same prefix before every name.
    pub fn of(results: &'a Results) -> Option<Self> {
        let names = || (results.variants.iter().map(|variant| &variant.name)).enumerate();
        let mut defaults = names()
            .filter_map(|(index, name)| Some((index, name.strip_suffix(DEFAULT)?)))
            .filter(|(_, prefix)| prefix.is_empty() || prefix.ends_with('/'));
        let (default, prefix) = defaults.next().filter(|_| defaults.next().is_none())?;
        let roles =
            || names().filter_map(|(index, name)| Some((index, name.strip_prefix(prefix)?)));
        Some(Self {
            default,
            all_off: roles().find_map(|(index, role)| (role == ALL_OFF).then_some(index)),
            switches: roles()
                .filter_map(|(index, role)| Some((index, role.strip_prefix(ONE_OFF)?)))
                .collect(),
        })
    }
}
