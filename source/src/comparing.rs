//! Two configurations of one commit, and the steps between them.

use std::fs;
use std::path::Path;

use bootbench_record::hash::sha256;

use crate::builder::Builder;
use crate::config::{Config, OFF, Setting};
use crate::configure::{run_olddefconfig, with_needs};
use crate::error::Error;
use crate::history::Commit;
use crate::steps::{OptionStep, differences, steps};
use crate::workshop::{Stop, Watch, Workshop};

/// Each takes a second of Kconfig's time, and a few of them a build.
const MOST_OPTIONS: usize = 2000;
/// In the workshop. It has Kconfig's answers by a hash of the question, so a resumed command asks nothing again.
const ANSWERS: &str = "completed";

pub struct TwoConfigs<'a> {
    builder: &'a Builder,
    commit: &'a Commit,
    /// Complete, and with what the guest needs.
    pub ends: [Config; 2],
    /// Present if the second file names few of the first one's options, and was laid over that.
    pub laid_over: Option<Unmet>,
    /// The differences that a user can set. Those that the second file names come first.
    pub settable: Vec<Setting>,
}

/// What a fragment asks for and does not get.
pub struct Unmet {
    /// The builder's own settings hold at both ends.
    pub overruled: Vec<Setting>,
    pub refused_by_kconfig: Vec<Setting>,
}

impl Unmet {
    fn of(fragment: &Config, completed: &Config, builders_own: &[Setting]) -> Self {
        let unmet = fragment.settings().filter(|own| !completed.holds(own));
        let (overruled, refused_by_kconfig) =
            (unmet.cloned()).partition(|own| builders_own.iter().any(|set| set.name == own.name));
        Self {
            overruled,
            refused_by_kconfig,
        }
    }
}

impl<'a> TwoConfigs<'a> {
    /// The first is the builder's own.
    pub fn open(
        builder: &'a Builder,
        commit: &'a Commit,
        second: &Path,
        watch: Watch,
    ) -> Result<Self, Error> {
        let (old, named) = (
            builder.wanted_config(None).unwrap_or_default(),
            Config::read(second)?,
        );
        let known = old.settings().filter(|own| named.get(&own.name).is_some());
        let is_laid_over = 2 * known.count() < old.settings().count();
        let new = match is_laid_over {
            true => old.clone().with(named.settings().cloned()),
            false => named.clone(),
        };
        builder.check_tools(&new)?;
        let mut two = Self {
            ends: [old, new.with(builder.settings().to_vec())],
            settable: Vec::new(),
            builder,
            commit,
            laid_over: None,
        };
        if let Some(processor) = builder.processor() {
            two.ends = two.asking_kconfig(watch, |complete| {
                let mut whole = |end| {
                    with_needs(
                        end,
                        builder.settings(),
                        builder.needs(),
                        processor,
                        &mut *complete,
                    )
                };
                Ok([whole(&two.ends[0])?.config, whole(&two.ends[1])?.config])
            })?;
        } else {
            // No Kconfig hides an option that the first file lacks, so it is off there.
            let [old, new] = two.ends;
            let off = new.settings().map(|own| Setting::new(&own.name, OFF));
            two.ends = [
                Config::default().with(off).with(old.settings().cloned()),
                new,
            ];
        }
        let [old, new] = &two.ends;
        let prompts = builder
            .history
            .settable_options(commit)?
            .filter(|_| builder.processor().is_some());
        let mut settable = differences(old, new);
        settable.retain(|own| {
            prompts
                .as_ref()
                .is_none_or(|prompts| prompts.contains(&own.name))
        });
        // Setting one of a choice unsets the other, so what is turned on goes first.
        settable.sort_by_key(|own| (named.get(&own.name) != Some(&own.value), own.value == OFF));
        if settable.len() > MOST_OPTIONS {
            return Err(Error::BadInput(format!(
                "the two configurations differ in {} options, and at most {MOST_OPTIONS} are searched; give two that have the same drivers",
                settable.len()
            )));
        }
        Ok(Self {
            settable,
            laid_over: is_laid_over.then(|| Unmet::of(&named, new, builder.settings())),
            ..two
        })
    }

    /// `order` has some of `settable`, which are tried before the others.
    pub fn steps(&self, order: &[&Setting], watch: Watch) -> Result<Vec<OptionStep>, Error> {
        let others = self.settable.iter().filter(|own| !order.contains(own));
        let order = Vec::from_iter(order.iter().copied().chain(others).cloned());
        self.asking_kconfig(watch, |complete| {
            steps(self.ends.each_ref(), &order, complete)
        })
    }

    /// The first configuration with only this step. `None` if Kconfig does not take it there.
    pub fn alone(&self, step: &OptionStep, watch: Watch) -> Result<Option<Config>, Error> {
        let asked = self.ends[0]
            .clone()
            .with(step.along.iter().chain([&step.setting]).cloned());
        let config = self.asking_kconfig(watch, |complete| complete(&asked))?;
        Ok(config.holds(&step.setting).then_some(config))
    }

    /// The user's own command gets each configuration as it is.
    fn asking_kconfig<T>(
        &self,
        watch: Watch,
        work: impl FnOnce(crate::steps::Complete) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(make) = self.builder.make() else {
            return work(&mut |config| Ok(config.clone()));
        };
        let mut workshop = self.builder.enter(watch)?;
        let (answers, sources) = (
            workshop.folder.join(ANSWERS),
            self.builder.history.tree_hash(self.commit)?,
        );
        fs::create_dir_all(&answers).map_err(Error::in_cache(&answers))?;
        workshop.check_out(self.commit)?;
        let ask = |workshop: &mut Workshop, config: &Config| {
            let answer = answers.join(sha256(format!("{sources}{config}").as_bytes()));
            if !answer.exists() {
                let trial = answers.join("trial");
                run_olddefconfig(workshop, make, config, &trial).map_err(|stop| match stop {
                    Stop::Error(error) => error,
                    Stop::Failed(why) => {
                        Error::BadInput(format!("`make olddefconfig` fails: {why}"))
                    }
                })?;
                fs::rename(trial, &answer).map_err(Error::in_cache(&answers))?;
            }
            Config::read(&answer)
        };
        let done = work(&mut |config| ask(&mut workshop, config))?;
        workshop.leave().map(|()| done)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_builder_overrules_is_told_from_what_kconfig_refuses() {
        let settings = |names: &[&str], value| {
            Vec::from_iter(names.iter().map(|name| Setting::new(name, value)))
        };
        let fragment = Config::default().with(settings(&["MET", "MISSPELT", "SET"], "y"));
        let own = settings(&["SET"], OFF);
        let completed = Config::default().with([settings(&["MET"], "y"), own.clone()].concat());
        let unmet = Unmet::of(&fragment, &completed, &own);
        assert_eq!(unmet.overruled, settings(&["SET"], "y"));
        assert_eq!(unmet.refused_by_kconfig, settings(&["MISSPELT"], "y"));
    }
}
