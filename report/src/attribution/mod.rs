//! What each mitigation costs, from boots of the default, of each one off, and of all off.

mod shares;
mod switches;

use serde::Serialize;

use crate::compare::{self, Interval, Options, Remark, Skipped, Subject, Values, Variant, Warning};
use bootbench_results::{ProblemKind, Results};

pub const DEFAULT: &str = "default";
pub const ALL_OFF: &str = "all-off";
/// Followed by the name of the one mitigation that is off.
pub const ONE_OFF: &str = "no-";
/// Every switch is held against every other. A kernel has about twenty.
const MOST_SWITCHES: usize = 100;

/// The report of `bootbench attribute --format json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Attribution {
    /// The version of this format. Fields may be added without raising it.
    pub format: u32,
    /// The default comes first.
    pub variants: Vec<Variant>,
    /// The mitigations in force by default; null if the results do not hold the machine's state.
    pub active: Option<Vec<Mitigated>>,
    /// Those still in force under `mitigations=off`: compiled in, and in no bill.
    pub fixed: Vec<Mitigated>,
    pub switches: Vec<Switch>,
    /// What `mitigations=off` did; null if there was nothing for it to do and it was not booted.
    pub all_off: Option<Switch>,
    /// The costliest test comes first.
    pub bills: Vec<Bill>,
    /// Tests that a variant did not run, or ran too fast to time.
    pub skipped: Vec<Skipped>,
    /// The gravest thing that went wrong: `incomplete`, `unmet-expectation`, `boot-failed`, or null.
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub fault: Option<ProblemKind>,
    /// The gravest comes first.
    pub warnings: Vec<Remark>,
    pub values: Vec<Values>,
}

/// A key of the machine's state that shows a mitigation in force.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Mitigated {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Switch {
    pub mitigation: String,
    pub variant: String,
    pub effect: Effect,
    /// The evidence.
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    TookEffect,
    /// Not billed.
    ChangedNothing,
    /// The results do not hold the state that would tell. Billed all the same.
    Unproven,
    /// No boot gave a result. Not billed.
    Unmeasured,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    pub key: String,
    pub default: String,
    pub found: String,
    /// The other mitigations whose own switches change this key.
    pub shared_with: Vec<String>,
}

/// What the mitigations cost one test. Cost is time, or instructions, per operation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Bill {
    #[serde(flatten)]
    pub subject: Subject,
    pub default_value: f64,
    pub all_off_value: f64,
    /// The default's cost, as a multiple of the cost with all off.
    pub cost: Option<f64>,
    pub cost_interval: Option<Interval>,
    pub total: Total,
    /// Largest first. Empty unless the total is a cost.
    pub shares: Vec<Share>,
    /// The part of the total that the shares do not add up to; negative where they overlap.
    pub remainder: Option<Share>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Total {
    Cost,
    /// The default is the faster.
    Gain,
    /// Not distinguishable from zero.
    Undetected,
    Unreplicated,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Share {
    pub mitigation: String,
    /// What switching it off alone gives back, of all that `mitigations=off` gives back.
    pub percent: f64,
    /// In percent; null if the boots put no bounds on it.
    pub interval: Option<Interval>,
}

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

/// The parts that variants play, as indices into the results.
struct Cast<'a> {
    default: usize,
    all_off: Option<usize>,
    /// Each with its mitigation's name.
    switches: Vec<(usize, &'a str)>,
}

impl<'a> Cast<'a> {
    /// An input's `NAME=` puts the same prefix before every name.
    fn of(results: &'a Results) -> Option<Self> {
        let names = || {
            results
                .variants
                .iter()
                .map(|variant| variant.name.as_str())
                .enumerate()
        };
        let defaults: Vec<_> = names()
            .filter_map(|(index, name)| Some((index, name.strip_suffix(DEFAULT)?)))
            .filter(|(_, prefix)| prefix.is_empty() || prefix.ends_with('/'))
            .collect();
        let &[(default, prefix)] = defaults.as_slice() else {
            return None;
        };
        let roles =
            || names().filter_map(|(index, name)| Some((index, name.strip_prefix(prefix)?)));
        Some(Self {
            default,
            all_off: roles()
                .find(|(_, role)| *role == ALL_OFF)
                .map(|(index, _)| index),
            switches: roles()
                .filter_map(|(index, role)| Some((index, role.strip_prefix(ONE_OFF)?)))
                .collect(),
        })
    }
}

/// Whether the variants are named as those of an attribution are.
pub fn applies_to(results: &Results) -> bool {
    Cast::of(results).is_some_and(|cast| cast.all_off.is_some())
}

pub fn attribute(results: &Results, options: &Options) -> Result<Attribution, Error> {
    let other_experiment = || {
        let names: Vec<_> = results
            .variants
            .iter()
            .map(|variant| variant.name.as_str())
            .collect();
        Error::OtherExperiment(names.join(", "))
    };
    let cast = Cast::of(results).ok_or_else(other_experiment)?;
    if cast.switches.len() > MOST_SWITCHES {
        return Err(Error::TooManySwitches(cast.switches.len()));
    }
    let active = switches::active(&results.variants[cast.default]);
    if cast.all_off.is_none() && active.as_ref().is_none_or(|active| !active.is_empty()) {
        return Err(other_experiment());
    }
    let options = Options {
        baseline: Some(&results.variants[cast.default].name),
        fail_on_regression: None,
        ..*options
    };
    let mut comparison = compare::compare(results, &options)?;
    // Each switch gets a word of its own on that.
    comparison
        .warnings
        .retain(|remark| !matches!(remark.kind, Warning::SameState | Warning::SameAsFarAsKnown));
    let (switches, all_off) = switches::prove(results, &cast);
    let billed: Vec<_> = (cast.switches.iter().zip(&switches))
        .filter(|(_, switch)| switch.effect.is_billed())
        .map(|(role, _)| *role)
        .collect();
    let bills = match (cast.all_off, &all_off) {
        (Some(index), Some(switch)) if switch.effect.is_billed() => {
            shares::bills(results, [cast.default, index], &billed, options.catalogue)
        }
        _ => Vec::new(),
    };
    let all_off_results = cast.all_off.map(|index| &results.variants[index]);
    Ok(Attribution {
        format: compare::FORMAT,
        variants: comparison.variants,
        active,
        fixed: all_off_results
            .and_then(switches::active)
            .unwrap_or_default(),
        switches,
        all_off,
        bills,
        skipped: comparison.skipped,
        fault: comparison.fault,
        warnings: comparison.warnings,
        values: comparison.values,
    })
}

impl Effect {
    fn is_billed(self) -> bool {
        matches!(self, Self::TookEffect | Self::Unproven)
    }
}
