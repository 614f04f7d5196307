//! What the names and texts of a definition must be.

use std::collections::HashSet;

use bootbench_record::catalogue::{Better, EXACT_UNIT, SHARED_UNIT};
use bootbench_record::payload::PLACEHOLDER;

use super::error::Cause;

const LONGEST_NAME: usize = 32;

/// Names are joined by dots into test ids, so they hold none themselves.
pub fn check_names<'a>(
    what: &str,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<(), Cause> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let mut seen = HashSet::new();
    names.into_iter().try_for_each(|name| {
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphanumeric());
        require(
            starts_well && name.len() <= LONGEST_NAME && name.chars().all(allowed),
            || {
                format!(
                    "{name:?} cannot name a {what}: use up to {LONGEST_NAME} letters, digits, `_` \
                     and `-`, and start with a letter or digit"
                )
            },
        )?;
        require(seen.insert(name), || {
            format!("two {what}s are named `{name}`; rename one")
        })
    })
}

pub fn check_text(what: &str, text: &str) -> Result<(), Cause> {
    let fits = (1..=80).contains(&text.chars().count()) && !text.contains(char::is_control);
    require(fits && text.trim() == text, || {
        format!("{text:?} cannot be a {what}: use 1 to 80 characters, with no space at either end")
    })
}

pub fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Cause> {
    holds
        .then_some(())
        .ok_or_else(|| Cause::Invalid(otherwise()))
}

/// `owner` is a figure or a test, with its name.
pub fn check_pattern(owner: &str, pattern: &str) -> Result<(), Cause> {
    let one_line = !pattern.contains(['\n', '\r']);
    require(
        one_line && pattern.matches(PLACEHOLDER).count() == 1,
        || {
            format!(
                "the pattern of {owner} must be one line with one {PLACEHOLDER} where the \
             number stands, such as \"total: {PLACEHOLDER} ms\""
            )
        },
    )
}

/// Checks the unit too.
pub fn direction(owner: &str, unit: &str, stated: Option<Better>) -> Result<Better, Cause> {
    check_text("unit", unit)?;
    require(![EXACT_UNIT, SHARED_UNIT].contains(&unit), || {
        format!("`{unit}` is kept for exact mode; give {owner} another unit")
    })?;
    stated.or(Better::of_unit(unit)).ok_or_else(|| {
        Cause::Invalid(format!(
            "the unit `{unit}` does not say which way is better; give {owner} \
             better = \"higher\" or \"lower\""
        ))
    })
}
