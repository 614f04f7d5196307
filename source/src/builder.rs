//! Gives the kernel of any commit: from the cache, or else by building it.

use std::fs;
use std::path::PathBuf;

use bootbench_record::hash::sha256;
use bootbench_record::processor::Processor;

use crate::cache::{Cache, Entry, Shelf, empty};
use crate::config::{Config, Setting};
use crate::configure::{Configured, configure};
use crate::error::Error;
use crate::first_error::is_lasting;
use crate::history::{Commit, History};
use crate::kept::{self, KeptKernel, Products};
use crate::make::Make;
use crate::needs::Needs;
use crate::recipe::{Origin, Recipe};
use crate::repository::Repository;
use crate::workshop::{CHECKOUT, Stop, Watch, Workshop};
use crate::{command, tools};

const KEY_LENGTH: usize = 20;
const LOG: &str = "build.log";
/// Beside the log of a build that need not be tried again.
const LASTING_ERROR: &str = "lasting-error";
/// A build from scratch compiles about this many files for every two options that are on.
const FILES_FOR_TWO_OPTIONS: usize = 3;

#[derive(Debug)]
pub enum Built {
    Kernel(KeptKernel),
    Broken(Broken),
}

/// A build that failed by the commit's own fault.
#[derive(Clone, Debug, PartialEq)]
pub struct Broken {
    pub first_error: String,
    /// In the cache.
    pub log: PathBuf,
}

/// What to build.
#[derive(Clone, Debug)]
pub struct Version {
    pub commit: Commit,
    /// In place of the builder's own.
    pub config: Option<Config>,
}

impl From<Commit> for Version {
    fn from(commit: Commit) -> Self {
        Self {
            commit,
            config: None,
        }
    }
}

enum Way {
    Make { make: Make, versions: String },
    Command(String),
}

pub struct Builder {
    pub history: History,
    pub origin: Origin,
    /// `None` only beside the user's own command.
    config: Option<Config>,
    recipe: Recipe,
    way: Way,
    /// All that goes into a kernel but its commit and its options.
    identity: String,
    cache: Cache,
    workshop: Entry,
}

impl Builder {
    /// Refuses what would stop every build, such as a missing tool.
    pub fn open(repository: Repository, recipe: Recipe) -> Result<Self, Error> {
        let in_tree = Some(repository.top().join(".config")).filter(|file| file.is_file());
        let file = recipe.config.clone().or(in_tree);
        let mut config = file.as_deref().map(Config::read).transpose()?;
        let (way, identity, otherwise) = match &recipe.command {
            Some(_) if !recipe.make.is_empty() => {
                return Err(Error::BadInput(
                    "--build replaces the make that --make is for; put those arguments into the command".into(),
                ));
            }
            Some(own) => (
                Way::Command(own.clone()),
                command::identity(own),
                Origin::Command,
            ),
            None => {
                let make = Make::new(&recipe.make, config.as_ref())?;
                let config = config.get_or_insert_with(|| recipe.needs.own_config(make.processor));
                let versions = tools::check(&make, &config.clone().with(recipe.settings.clone()))?;
                let identity = format!("{:?}\n{versions}", make.arguments);
                (Way::Make { make, versions }, identity, Origin::Ours)
            }
        };
        let cache = Cache::open(&recipe.cache, recipe.cache_bytes)?;
        let home = key(&format!("{:?}\n{identity}", repository.common_folder));
        let path = cache.path(Shelf::Workshops, &home);
        let is_plain = |c: char| c.is_alphanumeric() || "/._+-@~".contains(c);
        if matches!(way, Way::Make { .. }) && !path.to_string_lossy().chars().all(is_plain) {
            return Err(Error::BadInput(format!(
                "Kbuild cannot work below {}; give --cache a path without spaces, colons or quotes",
                recipe.cache.display()
            )));
        }
        let workshop = cache.take_or_make(Shelf::Workshops, &home)?;
        Ok(Self {
            history: History::open(repository, &workshop.folder.join(CHECKOUT))?,
            origin: file.map_or(otherwise, Origin::File),
            config,
            recipe,
            way,
            identity,
            cache,
            workshop,
        })
    }

    pub fn settings(&self) -> &[Setting] {
        &self.recipe.settings
    }

    pub(crate) fn needs(&self) -> Needs {
        self.recipe.needs
    }

    /// `None` beside the user's own command, as `processor` and `compiler` are.
    pub(crate) fn make(&self) -> Option<&Make> {
        match &self.way {
            Way::Make { make, .. } => Some(make),
            Way::Command(_) => None,
        }
    }

    pub fn processor(&self) -> Option<Processor> {
        self.make().map(|make| make.processor)
    }

    pub(crate) fn check_tools(&self, config: &Config) -> Result<(), Error> {
        self.make()
            .map_or(Ok(()), |make| tools::check(make, config).map(drop))
    }

    /// `own`, or else the builder's, with `--set`. `None` if the user's own command makes it all.
    pub(crate) fn wanted_config(&self, own: Option<&Config>) -> Option<Config> {
        let settings = self.recipe.settings.clone();
        let config = own.or(self.config.as_ref()).cloned();
        let config = config.or((!settings.is_empty()).then(Config::default));
        config.map(|config| config.with(settings))
    }

    pub(crate) fn enter<'a>(&'a self, watch: Watch<'a>) -> Result<Workshop<'a>, Error> {
        Workshop::enter(&self.workshop.folder, &self.history, watch)
    }

    /// With its version.
    pub fn compiler(&self) -> Option<&str> {
        match &self.way {
            Way::Make { versions, .. } => versions.lines().next(),
            Way::Command(_) => None,
        }
    }

    fn key(&self, Version { commit, config }: &Version) -> Result<String, Error> {
        let sources = match self.way {
            Way::Make { .. } => self.history.tree_hash(commit)?,
            // The command may look at more than the files.
            Way::Command(_) => commit.hash.clone(),
        };
        let (
            Recipe {
                settings, needs, ..
            },
            identity,
        ) = (&self.recipe, &self.identity);
        let is_users = config.is_some() || self.origin != Origin::Ours;
        let config = config
            .as_ref()
            .or(self.config.as_ref())
            .map(Config::to_string);
        // Our own configuration holds its needs already, and the user's command gets none added.
        let needs = (is_users && self.make().is_some()).then_some(needs);
        Ok(key(&format!(
            "{sources}\n{identity}\n{config:?}\n{settings:?}\n{needs:?}"
        )))
    }

    /// Its kernel, or a failure that would come again, if the cache has one.
    pub fn kept(&self, version: &Version) -> Result<Option<Built>, Error> {
        let key = self.key(version)?;
        if let Some(kernel) = self.kept_kernel(&key)? {
            return Ok(Some(Built::Kernel(kernel)));
        }
        let entry = self.cache.take(Shelf::Logs, &key)?;
        Ok(entry.and_then(|Entry { folder, .. }| {
            let first_error = fs::read_to_string(folder.join(LASTING_ERROR)).ok()?;
            let log = folder.join(LOG);
            Some(Built::Broken(Broken { first_error, log }))
        }))
    }

    fn kept_kernel(&self, key: &str) -> Result<Option<KeptKernel>, Error> {
        let entry = self.cache.take(Shelf::Kernels, key)?;
        Ok(entry.and_then(KeptKernel::open))
    }

    pub fn build(&self, version: &Version, watch: Watch) -> Result<Built, Error> {
        let mut workshop = self.enter(watch)?;
        let key = self.key(version)?;
        // Whoever we have waited for may have built it.
        if let Some(kernel) = self.kept_kernel(&key)? {
            return workshop.leave().map(|()| Built::Kernel(kernel));
        }
        workshop.check_out(&version.commit)?;
        let draft = self.workshop.folder.join("draft");
        let built = match self.compile(&mut workshop, version) {
            Ok((products, added)) => {
                kept::gather(&products, &self.history.checkout, added, &draft)
                    .map_err(Error::in_cache(&draft))?;
                let kernel = KeptKernel::open(self.cache.put(Shelf::Kernels, &key, &draft)?);
                let unreadable = || Error::in_cache(&draft)(std::io::ErrorKind::InvalidData.into());
                Built::Kernel(kernel.ok_or_else(unreadable)?)
            }
            Err(Stop::Failed(first_error)) => {
                let copied =
                    empty(&draft).and_then(|()| fs::copy(workshop.log_path(), draft.join(LOG)));
                copied.map_err(Error::in_cache(&draft))?;
                // The user's own command may depend on anything.
                if self.make().is_some() && is_lasting(&first_error) {
                    fs::write(draft.join(LASTING_ERROR), &first_error)
                        .map_err(Error::in_cache(&draft))?;
                }
                self.cache.trim()?;
                let log = self.cache.put(Shelf::Logs, &key, &draft)?.folder.join(LOG);
                return workshop
                    .leave()
                    .map(|()| Built::Broken(Broken { first_error, log }));
            }
            Err(Stop::Error(error)) => return Err(error),
        };
        workshop.leave()?;
        self.cache.trim().map(|()| built)
    }

    pub(crate) fn configure(
        &self,
        workshop: &mut Workshop,
        make: &Make,
        version: &Version,
    ) -> Result<Configured, Stop> {
        let wanted = self
            .wanted_config(version.config.as_ref())
            .unwrap_or_default();
        configure(
            workshop,
            make,
            &wanted,
            &self.recipe.settings,
            self.recipe.needs,
        )
    }

    /// Also returns the options that were added for the guest.
    fn compile(
        &self,
        workshop: &mut Workshop,
        version: &Version,
    ) -> Result<(Products, Vec<Setting>), Stop> {
        let make = match &self.way {
            Way::Make { make, .. } => make,
            Way::Command(own) => {
                let config = self.wanted_config(version.config.as_ref());
                return Ok((command::build(workshop, own, config.as_ref())?, Vec::new()));
            }
        };
        let Configured { config, added } = self.configure(workshop, make, version)?;
        let folder = workshop.make_folder();
        let with_modules = self.recipe.needs.machine && config.is_built_in("MODULES");
        if !folder.join("System.map").exists() {
            let is_built =
                |setting: &&Setting| setting.value == "y" || with_modules && setting.value == "m";
            workshop.expected =
                Some(config.settings().filter(is_built).count() * FILES_FOR_TWO_OPTIONS / 2);
        }
        let mut command = make.command(&self.history.checkout, !config.is_built_in("DEBUG_INFO"));
        workshop.run(
            command
                .arg(make.image_target())
                .args(with_modules.then_some("modules")),
        )?;
        if !with_modules {
            let _only_an_earlier_build_has_it = fs::remove_file(folder.join("modules.order"));
        }
        Ok((Products::Tree(folder), added))
    }
}

fn key(inputs: &str) -> String {
    sha256(inputs.as_bytes())[..KEY_LENGTH].into()
}
