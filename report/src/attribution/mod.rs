//! What each switch costs, from boots of the default, of each one off, and of all off.

mod model;
mod prices;
pub(crate) mod remainder;
mod roles;
mod shares;
mod switches;

use bootbench_results::Results;

use crate::compare::{self, Options, WarningKind};
pub use model::*;
use roles::Roles;
pub use roles::{ALL_OFF, DEFAULT, ONE_OFF};

/// Every switch is held against every other. A kernel has about twenty.
pub const MOST_SWITCHES: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "attribution needs one variant called `{DEFAULT}` and one called `{ALL_OFF}`, and these results have: {0}; give the results of one `bootbench attribute` or `disk --attribute`"
    )]
    OtherExperiment(String),
    #[error(
        "these results have {0} variants called `{ONE_OFF}...`, and an attribution takes at most {MOST_SWITCHES}; compare them without --attribute"
    )]
    TooManySwitches(usize),
    #[error(transparent)]
    Compare(#[from] compare::Error),
}

/// Whether the variants are named as those of an attribution are.
pub fn applies_to(results: &Results) -> bool {
    Roles::of(results).is_some_and(|roles| roles.all_off.is_some())
}

pub fn attribute(results: &Results, options: &Options) -> Result<Attribution, Error> {
    let other_experiment = || Error::OtherExperiment(compare::variant_names(results));
    let mut roles = Roles::of(results).ok_or_else(other_experiment)?;
    if roles.switches.len() > MOST_SWITCHES {
        return Err(Error::TooManySwitches(roles.switches.len()));
    }
    let active = switches::active(&results.variants[roles.default]);
    if roles.all_off.is_none() && active.as_ref().is_none_or(|active| !active.is_empty()) {
        return Err(other_experiment());
    }
    let options = Options {
        baseline: Some(&results.variants[roles.default].name),
        fail_on_regression: None,
        ..*options
    };
    let mut comparison = compare::compare(results, &options)?;
    // Each switch gets a word of its own on that.
    comparison.warnings.retain(|warning| {
        !matches!(
            warning.kind,
            WarningKind::SameState
                | WarningKind::SameAsFarAsKnown
                | WarningKind::UnrecordedEffect
                | WarningKind::OutsideCgroup
                | WarningKind::LackingParameter
        )
    });
    let of = switches::subject(results, &roles);
    let (switches, all_off) = switches::prove(results, &roles, of);
    let mut effects = switches.iter().map(|switch| switch.effect);
    roles
        .switches
        .retain(|_| effects.next().is_some_and(Effect::is_billed));
    let bills = match &all_off {
        Some(switch) if switch.effect.is_billed() => {
            shares::breakdowns(results, &roles, options.catalogue)
        }
        _ => Vec::new(),
    };
    let all_off_results = roles.all_off.map(|index| &results.variants[index]);
    Ok(Attribution {
        format: compare::FORMAT,
        of,
        threshold_percent: comparison.threshold_percent,
        variants: comparison.variants,
        active,
        fixed: all_off_results.map_or_else(Vec::new, |all_off| switches::fixed(all_off, of)),
        prices: prices::of(
            &prices::rows(results, &roles, &options),
            &switches,
            all_off.as_ref(),
        ),
        switches,
        all_off,
        bills,
        skipped: comparison.skipped,
        fault: comparison.fault,
        warnings: comparison.warnings,
        values: comparison.values,
    })
}
