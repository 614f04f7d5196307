//! The options in which the kernels' configurations differ.

use super::document::{Block, Table};
use crate::compare::{Comparison, ConfigDifference};
use crate::words::{count, side_titles};

/// With no more differences than this, a short report has them all.
const FEW: usize = 20;

pub fn by_variant(comparison: &Comparison) -> impl Iterator<Item = &[ConfigDifference]> {
    (comparison.config_differences).chunk_by(|a, b| a.variant == b.variant)
}

pub fn tally(all: &[ConfigDifference]) -> String {
    let number = |is: fn(&ConfigDifference) -> bool| all.iter().filter(|option| is(option)).count();
    let costly = number(ConfigDifference::is_costly);
    let drivers = number(ConfigDifference::is_driver);
    let (variant, options) = (
        &all[0].variant,
        all.len() - number(ConfigDifference::is_compiler),
    );
    let compiler = if options < all.len() {
        "its compiler and "
    } else {
        ""
    };
    match options {
        0 => format!("The configuration of {variant} differs in its compiler"),
        _ => format!(
            "The configuration of {variant} differs in {compiler}{}: {costly} known to cost time, {drivers} of drivers, {} other",
            count(options, "option"),
            options - costly - drivers
        ),
    }
}

/// Those worth the room, and the rest.
pub fn split(all: &[ConfigDifference]) -> (&[ConfigDifference], &[ConfigDifference]) {
    all.split_at(if all.len() <= FEW {
        all.len()
    } else {
        all.partition_point(|option| option.is_compiler() || option.is_costly())
    })
}

pub fn table(baseline: &str, options: &[ConfigDifference]) -> Table {
    let variant = options.first().map_or("", |option| &option.variant);
    let [old, new] = side_titles([baseline, variant]).map(|name| format!("~{name}"));
    let mut table = Table::new(&["kind", "option", &old, &new]);
    for options in options.chunk_by(|a, b| a.group == b.group) {
        let cells =
            |it: &ConfigDifference| [&it.option, &it.baseline_value, &it.value].map(String::clone);
        table.push_group(
            vec![options[0].group.to_owned().into()],
            options.iter().map(cells),
        );
    }
    table
}

pub fn briefly(comparison: &Comparison) -> Vec<Block> {
    let section = |all| {
        let (shown, rest) = split(all);
        let mut blocks = table(&comparison.baseline, shown).section(tally(all), []);
        if blocks.is_empty() {
            blocks.push(Block::Text(tally(all) + "."));
        }
        blocks.extend(
            (!rest.is_empty())
                .then(|| Block::Text("The HTML and JSON reports list them all.".into())),
        );
        blocks
    };
    by_variant(comparison).flat_map(section).collect()
}
