//! `run --against`: a stored baseline, set beside new results as a variant of its own.

use std::ffi::OsStr;

use bootbench_record::plan::Plan;
use bootbench_record::turns::Turns;
use bootbench_results::{Input, Results, VariantResults};

use crate::collect;
use crate::exit::Failure;
use crate::output::warn;

const USUAL_NAME: &str = "stored";

/// One variant of the stored results, and what was wrong with them.
pub struct Stored(Results, Input);

impl Stored {
    /// Of several stored variants the baseline is the one asked for, else the namesake of the
    /// plan's first, else the first.
    pub fn read(argument: &OsStr, baseline: Option<&str>, plan: &Plan) -> Result<Self, Failure> {
        let Input { name, path } = Input::parse(argument);
        let mut results = collect::load(&[Input::unnamed(&path)])?;
        let own_names = plan.common_role().variants;
        let prefix = name.unwrap_or(USUAL_NAME.into());
        let several = results.variants.len() > 1;
        let renamed = |variant: &VariantResults| match several {
            true => format!("{prefix}/{}", variant.name),
            false => prefix.clone(),
        };
        let find = |wanted: &str| {
            (results.variants.iter())
                .position(|variant| variant.name == wanted || renamed(variant) == wanted)
        };
        let index = baseline
            .and_then(find)
            .or_else(|| find(&own_names[0]))
            .unwrap_or(0);
        let Some(mut chosen) = results.variants.get(index).cloned() else {
            return Err(Failure::bad_input(format!(
                "{} holds no results to compare against",
                path.display()
            )));
        };
        chosen.name = renamed(&chosen);
        while own_names.contains(&chosen.name) {
            chosen.name += "+";
        }
        if several {
            warn(format_args!(
                "{} holds several variants, and only {} is compared against; --baseline picks another",
                path.display(),
                chosen.name
            ));
        }
        results.variants = vec![chosen];
        let name = Some(prefix);
        Ok(Self(results, Input { name, path }))
    }

    /// As another command would be given it.
    pub fn input(&self) -> Input {
        self.1.clone()
    }

    pub fn name(&self) -> &str {
        &self.0.variants[0].name
    }

    /// Pausing costs a little, so the new side should be measured the same way.
    pub fn turns(&self) -> Turns {
        match self.0.variants[0]
            .boots
            .iter()
            .any(|boot| boot.turns.is_some())
        {
            true => Turns::On,
            false => Turns::Off,
        }
    }

    /// Whether `name` is what the stored variant was called before it got its prefix.
    pub fn was_called(&self, name: &str) -> bool {
        self.name()
            .split_once('/')
            .is_some_and(|(_, own)| own == name)
    }

    /// The stored variant first, so that it is the baseline.
    pub fn beside(&self, new: Results) -> Results {
        let mut results = self.0.clone();
        // Its boots belong to another run, and have no place in this one's order or in its budget.
        for boot in &mut results.variants[0].boots {
            (boot.block, boot.position, boot.first_look) = (None, None, None);
        }
        results.variants.extend(new.variants);
        results.problems.extend(new.problems);
        results
    }
}
