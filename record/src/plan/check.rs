//! What makes a plan that parses unusable all the same.

use std::collections::HashSet;

use super::{MOST_BOOTS, NamedCmdline, Plan, PlanError};
use crate::expect::Expectation;
use crate::tweaks::Tweaks;
use crate::{name, state};

const MOST_CPUS: u32 = 255;
const MOST_VARIANTS: usize = 500;
const MOST_BOOTS_IN_ALL: usize = 20_000;

impl Plan {
    pub fn check(&self) -> Result<(), PlanError> {
        require(!self.kernels.is_empty(), || {
            "no kernel is named; add --kernel FILE".into()
        })?;
        require(!self.selection.tests.is_empty(), || {
            "no test is selected".into()
        })?;
        require((1..=MOST_BOOTS).contains(&self.boots), || {
            format!("the number of boots must be from 1 to {MOST_BOOTS}")
        })?;
        let variants = self
            .kernels
            .len()
            .saturating_mul(self.cmdlines.len().max(1));
        require(
            variants <= MOST_VARIANTS && variants * self.boots as usize <= MOST_BOOTS_IN_ALL,
            || {
                format!(
                    "a plan takes at most {MOST_VARIANTS} variants, and {MOST_BOOTS_IN_ALL} boots \
                     in all; split it"
                )
            },
        )?;
        require((1..=MOST_CPUS).contains(&self.qemu.smp), || {
            format!("the number of CPUs must be from 1 to {MOST_CPUS}")
        })?;
        if let Some(shard) = self.shard {
            require(shard.count <= self.boots, || {
                format!(
                    "{} boots cannot fill {} shards; raise --boots",
                    self.boots, shard.count
                )
            })?;
        }
        require(self.budget.is_none() || self.shard.is_none(), || {
            "a budget cannot be shared among shards; leave out one of them".into()
        })?;
        require(
            self.first_look
                .is_none_or(|first| (1..=self.boots).contains(&first)),
            || "first_look must be from 1 to the number of boots; take it out".into(),
        )?;
        require(self.group_size.is_none_or(|size| size >= 2), || {
            "a group holds the baseline and another variant; raise group_size".into()
        })?;
        require(!self.sharing || self.is_exact(), || {
            "--sharing needs the emulator of --accel icount; leave out one of them".into()
        })?;
        Tweaks::of(&self.tweaks)?;
        check_names("kernels", self.kernels.iter().map(|kernel| &kernel.name))?;
        check_names(
            "variants",
            self.cmdlines.iter().map(|variant| &variant.name),
        )?;
        for NamedCmdline { name, cmdline } in &self.cmdlines {
            require(
                cmdline.bytes().all(|byte| (b' '..=b'~').contains(&byte)),
                || {
                    format!(
                        "the command line of `{name}` holds characters other than printable ASCII"
                    )
                },
            )?;
            require(cmdline.matches('"').count().is_multiple_of(2), || {
                format!("the command line of `{name}` has an unclosed quote")
            })?;
        }
        self.expect
            .iter()
            .try_for_each(|expectation| self.check_expectation(expectation))
    }

    fn check_expectation(&self, expectation: &Expectation) -> Result<(), PlanError> {
        let names: Vec<_> = self
            .variants()
            .into_iter()
            .map(|variant| variant.name)
            .collect();
        require(names.iter().any(|name| expectation.concerns(name)), || {
            format!(
                "--expect {expectation} names no variant; they are: {}",
                names.join(", ")
            )
        })?;
        require(state::is_key(&expectation.key), || {
            format!(
                "--expect {expectation} names no key of the state; use {}",
                state::key_list()
            )
        })
    }
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a String>) -> Result<(), PlanError> {
    let mut seen = HashSet::new();
    for name in names {
        name::check(name)?;
        require(seen.insert(name), || {
            format!("two {what} are named `{name}`; rename one")
        })?;
    }
    Ok(())
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), PlanError> {
    holds
        .then_some(())
        .ok_or_else(|| PlanError::Invalid(otherwise()))
}
