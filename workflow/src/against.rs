//! `run --against`: a stored baseline, set beside new results as a variant of its own.

use std::collections::BTreeSet;

use bootbench_record::catalogue::{EXACT_UNIT, SHARED_UNIT};
use bootbench_record::folder::shell_word;
use bootbench_record::operations::Operations;
use bootbench_record::orders::Orders;
use bootbench_record::plan::Plan;
use bootbench_record::selection::Copies;
use bootbench_record::turns::Turns;
use bootbench_results::{Input, Measurement, Problem, Results, VariantResults};
use bootbench_runner::Experiment;

use crate::ending::Failure;
use crate::judging::{Against, RunJudging};
use crate::notice::Notice;

const USUAL_NAME: &str = "stored";
/// How many tests a note names.
const NAMED: usize = 5;

/// One variant of the stored results, and what was wrong with them.
pub struct Stored {
    results: Results,
    input: Input,
    /// The input has other variants too.
    is_one_of_several: bool,
}

impl Stored {
    /// Of several stored variants the baseline is the one asked for, else the namesake of the first
    /// of the new run's `own_names`, else the first.
    pub fn choose(
        Input { name, path }: Input,
        mut results: Results,
        baseline: Option<&str>,
        own_names: &[String],
    ) -> Result<Self, Failure> {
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
            .or_else(|| find(own_names.first()?))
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
        results.variants = vec![chosen];
        Ok(Self {
            results,
            input: Input {
                name: Some(prefix),
                path,
            },
            is_one_of_several: several,
        })
    }

    /// The stored side that a run folder has kept.
    pub fn kept_in(judging: &RunJudging) -> Option<Self> {
        let against = judging.against.as_ref()?;
        Some(Self {
            results: (against.results.clone()).filter(|results| results.variants.len() == 1)?,
            input: against.input(),
            is_one_of_several: false,
        })
    }

    pub fn notice(&self) -> Option<Notice> {
        self.is_one_of_several.then(|| Notice::OneOfSeveralStored {
            path: self.input.path.clone(),
            chosen: self.name().into(),
        })
    }

    /// For the run folder to keep.
    pub fn to_keep(&self) -> Against {
        let path = &self.input.path;
        let absolute = std::path::absolute(path).unwrap_or(path.clone());
        Against {
            name: self.input.name.clone().unwrap_or_default(),
            path: path.to_string_lossy().into(),
            absolute_path: absolute.to_string_lossy().into(),
            results: Some(self.results.clone()),
        }
    }

    /// As another command would be given it.
    pub fn input(&self) -> Input {
        self.input.clone()
    }

    fn name(&self) -> &str {
        &self.results.variants[0].name
    }

    /// How many its counted programs were asked for.
    pub fn operations(&self) -> Operations {
        Operations::chosen_in(self.results.rows())
    }

    /// Whether its boots took turns.
    pub fn turns(&self) -> Turns {
        match self.results.variants[0]
            .boots
            .iter()
            .any(|boot| boot.turns.is_some())
        {
            true => Turns::On,
            false => Turns::Off,
        }
    }

    /// Whether `name` is the stored variant's, with its prefix or without.
    pub fn is_called(&self, name: &str) -> bool {
        self.name() == name
            || self
                .name()
                .split_once('/')
                .is_some_and(|(_, own)| own == name)
    }

    /// Counts of another guest program could not be compared, so no boot is spent on them.
    pub fn check_guest(&self, experiment: &Experiment) -> Result<(), Failure> {
        let (orders, own) = (experiment.orders(), experiment.guest.hash());
        let is_counted = |row: &Measurement| {
            row.value.is_some() && row.unit == EXACT_UNIT && orders.selects(&row.test)
        };
        let boots = self.results.variants[0].boots.iter();
        let counted = boots
            .filter(|boot| experiment.plan.is_exact() && boot.measurements.iter().any(is_counted));
        let path = shell_word(&self.input.path.to_string_lossy());
        match counted
            .filter_map(|boot| boot.guest_hash.as_ref())
            .find(|&hash| hash != own)
        {
            Some(stored) => Err(Failure::bad_input(format!(
                "{path} was counted by the guest program {stored:.12}, and this one is {own:.12}. Give --init the \
                 bootbench-init of the baseline's run folder; or run the last good kernel without --against, and \
                 renew the baseline with `bootbench accept RESULTS --into BASELINE.csv`"
            ))),
            None => Ok(()),
        }
    }

    /// The stored rows that the new run was not asked for.
    fn unselected(&self, new: &Results, plan: &Plan) -> BTreeSet<(String, Option<u32>)> {
        let measured: BTreeSet<_> = new.rows().map(|row| (&row.test, row.copies)).collect();
        let (selection, copies) = (plan.selection.clone(), &plan.selection.copies);
        // How many `all` copies are is not known before a machine is.
        let is_spelt_out = !copies.is_empty() && !copies.contains(&Copies::All);
        let counts = selection.copy_counts(1);
        let has_count = |count| !is_spelt_out || counts.contains(&count);
        let orders = Orders {
            selection,
            ..Orders::default()
        };
        let is_asked = |row: &Measurement| {
            orders.selects(&row.test)
                && match row.unit == SHARED_UNIT {
                    true => plan.sharing,
                    false => row.copies.is_none_or(has_count),
                }
        };
        let rows = self
            .results
            .rows()
            .filter(|row| !is_asked(row) && !measured.contains(&(&row.test, row.copies)));
        rows.map(|row| (row.test.clone(), row.copies)).collect()
    }

    pub fn note_on_unselected(&self, new: &Results, plan: &Plan) -> Option<String> {
        let unselected = self.unselected(new, plan);
        let name = |(test, copies): &(String, _)| match copies {
            Some(count @ 2..) => format!("{test} ({count} copies)"),
            _ => test.clone(),
        };
        let names = Vec::from_iter(unselected.iter().take(NAMED).map(name)).join(", ");
        let more =
            (unselected.len() > NAMED).then(|| format!(" and {} more", unselected.len() - NAMED));
        (!names.is_empty()).then(|| {
            format!(
                "left out of the baseline, as not selected: {names}{}",
                more.unwrap_or_default()
            )
        })
    }

    /// The stored variant first, so that it is the baseline.
    pub fn beside(&self, new: Results, plan: &Plan) -> Results {
        let (mut results, unselected) = (self.results.clone(), self.unselected(&new, plan));
        results.keep_rows(|row| !unselected.contains(&(row.test.clone(), row.copies)));
        let note = self.note_on_unselected(&new, plan);
        results.problems.extend(note.map(Problem::notice));
        // Its boots belong to another run, and have no place in this one's order or in its budget.
        for boot in &mut results.variants[0].boots {
            (boot.block, boot.position, boot.first_look) = (None, None, None);
        }
        results.variants.extend(new.variants);
        results.problems.extend(new.problems);
        results
    }
}
