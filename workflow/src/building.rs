//! Kernels from git: what is checked before the first build, and what the user hears of each.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bootbench_image::{Arch, GuestProgram, cache_folder};
use bootbench_record::name::is_name;
use bootbench_record::size::Size;
use bootbench_report::changes::{Build, Named};
use bootbench_runner::{Abilities, check_qemu};
use bootbench_source::{
    Broken, Builder, Built, Commit, Needs, Origin, Recipe, Repository, Version, Watch,
};
pub use bootbench_source::{KeptKernel, Progress, Setting};

use crate::ending::Failure;
use crate::notice::Notice;
use crate::request::Request;
use crate::request::files::Files;
use crate::user::{User, watched};

/// In place of a kernel's path, and before a revision.
const FROM_GIT: &str = "git:";
const USUAL_CACHE_SIZE: Size = Size {
    mebibytes: 20 << 10,
};
const BETWEEN_NEWS: Duration = Duration::from_millis(250);

/// The options that say how to build.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WantedBuild {
    pub tree: Option<PathBuf>,
    pub config: Option<PathBuf>,
    pub settings: Vec<Setting>,
    pub make: Vec<String>,
    pub command: Option<String>,
    pub cache: Option<PathBuf>,
    pub cache_size: Option<Size>,
}

impl WantedBuild {
    /// As they would be typed.
    pub fn words(&self) -> Vec<String> {
        let paths = [
            ("--tree", &self.tree),
            ("--config", &self.config),
            ("--cache", &self.cache),
        ];
        let paths = paths
            .into_iter()
            .filter_map(|(option, path)| Some((option, path.as_ref()?.display().to_string())));
        let settings = self
            .settings
            .iter()
            .map(|setting| ("--set", setting.to_string()));
        let make = self.make.iter().map(|word| ("--make", word.clone()));
        let all = paths
            .chain(settings)
            .chain(make)
            .chain(self.command.clone().map(|own| ("--build", own)));
        all.flat_map(|(option, value)| [option.into(), value])
            .collect()
    }
}

pub struct Building<'a> {
    pub builder: Builder,
    pub user: &'a dyn User,
    pub wanted: WantedBuild,
    /// Ends the build at hand, once the command has no more use for it.
    pub is_cancelled: AtomicBool,
    /// What has been set in the user's configuration, and told.
    added: Mutex<Vec<String>>,
}

impl<'a> Building<'a> {
    /// Refuses what would otherwise show only after minutes of building. `target` is where the kernels will boot.
    pub fn open(
        wanted: &WantedBuild,
        request: &Request,
        target: &Abilities,
        user: &'a dyn User,
    ) -> Result<Self, Failure> {
        Files::open(request, Vec::new())?.check_tests(request)?;
        let no_home =
            || Failure::bad_input("there is no home folder for built kernels; give --cache");
        let recipe = Recipe {
            config: wanted.config.clone(),
            settings: wanted.settings.clone(),
            make: wanted.make.clone(),
            command: wanted.command.clone(),
            cache: wanted
                .cache
                .clone()
                .or_else(cache_folder)
                .ok_or_else(no_home)?,
            cache_bytes: wanted.cache_size.unwrap_or(USUAL_CACHE_SIZE).bytes(),
            needs: Needs {
                sharing: request.sharing,
                scratch: request.scratch.is_some(),
                machine: !target.is_virtual,
            },
        };
        let repository = Repository::open(wanted.tree.as_deref().unwrap_or(Path::new(".")))?;
        let builder = Builder::open(repository, recipe)?;
        if let Some(arch) = builder.processor().map(Arch::of) {
            GuestProgram::find(request.guest.as_deref(), arch).map_err(Failure::bad_input)?;
            target.host.map_or(Ok(()), |_| check_qemu(arch))?;
        }
        Ok(Self {
            builder,
            user,
            is_cancelled: AtomicBool::new(false),
            added: Mutex::default(),
            wanted: wanted.clone(),
        })
    }

    /// `ends` are the commits that the user has named, the newest last.
    pub fn check(&self, ends: &[&Commit]) -> Result<(), Failure> {
        let repository = &self.builder.history.repository;
        if ends
            .last()
            .is_some_and(|newest| repository.has_changes_beyond(&newest.hash))
        {
            self.user.tell(Notice::Uncommitted);
        }
        self.quietly(|watch| self.builder.check(ends, watch))
    }

    /// For work in the checkout that compiles nothing.
    pub fn quietly<T>(
        &self,
        work: impl FnOnce(Watch) -> Result<T, bootbench_source::Error>,
    ) -> Result<T, Failure> {
        self.watching(&|_| {}, work)
    }

    pub fn build(&self, commit: &Commit) -> Result<Built, Failure> {
        self.build_as(&named(commit), &commit.clone().into())
    }

    pub fn build_as(&self, name: &Named, version: &Version) -> Result<Built, Failure> {
        let built = match self.builder.kept(version)? {
            Some(built) => built,
            None => self.build_anew(name, version)?,
        };
        if let (Built::Kernel(kernel), Ok(mut told)) = (&built, self.added.lock()) {
            let mut added = Vec::from_iter(kernel.added().iter().map(Setting::to_string));
            added.retain(|setting| !told.contains(setting));
            told.extend(added.clone());
            if !added.is_empty() {
                self.user.tell(Notice::OptionsAdded(added));
            }
        }
        Ok(built)
    }

    fn build_anew(&self, name: &Named, version: &Version) -> Result<Built, Failure> {
        let (began, last_news) = (Instant::now(), Cell::new(None::<Instant>));
        let tell = |progress| {
            if progress == Progress::Waiting
                || last_news
                    .get()
                    .is_none_or(|last| last.elapsed() >= BETWEEN_NEWS)
            {
                last_news.set(Some(Instant::now()));
                let (commit, took) = (name.clone(), began.elapsed());
                self.user.tell(Notice::Building {
                    commit,
                    progress,
                    took,
                });
            }
        };
        let built = self.watching(&tell, |watch| self.builder.build(version, watch));
        self.user.tell(Notice::BuildEnded {
            commit: name.clone(),
            took: matches!(built, Ok(Built::Kernel(_))).then(|| began.elapsed()),
        });
        built
    }

    fn watching<T>(
        &self,
        tell: &dyn Fn(Progress),
        work: impl FnOnce(Watch) -> Result<T, bootbench_source::Error>,
    ) -> Result<T, Failure> {
        watched(self.user, |observer| {
            let flags = [observer.interrupted, &self.is_cancelled];
            let should_stop = &|| flags.iter().any(|flag| flag.load(Ordering::Relaxed));
            // Ctrl-C also ends a git that we are asking, which is then no fault of the repository.
            work(Watch { tell, should_stop }).map_err(|error| match should_stop() {
                true => bootbench_source::Error::Interrupted.into(),
                false => error.into(),
            })
        })
    }

    /// For a commit that the command cannot do without.
    pub fn build_or_fail(&self, name: &Named, version: &Version) -> Result<KeptKernel, Failure> {
        match self.build_as(name, version)? {
            Built::Kernel(kernel) => Ok(kernel),
            Built::Broken(broken) => Err(unbuildable(name, &broken)),
        }
    }

    /// For a report.
    pub fn described(&self) -> Build {
        Build {
            config: match &self.builder.origin {
                Origin::File(file) => Some(file.display().to_string()),
                Origin::Ours | Origin::Command => None,
            },
            command: self.wanted.command.clone(),
            compiler: self.builder.compiler().map(String::from),
            set: self
                .builder
                .settings()
                .iter()
                .map(Setting::to_string)
                .collect(),
            added: self
                .added
                .lock()
                .map(|added| added.clone())
                .unwrap_or_default(),
        }
    }
}

pub(crate) fn unbuildable(name: &Named, Broken { first_error, log }: &Broken) -> Failure {
    Failure::bad_input(format!(
        "{} does not build:\n{first_error}\nThe whole log is {}. Give another commit or --config, or another compiler with --make CC=",
        name.cited(),
        log.display()
    ))
}

pub(crate) fn named(commit: &Commit) -> Named {
    Named {
        id: commit.hash.clone(),
        name: commit.short_hash().into(),
        subject: commit.subject.clone(),
    }
}

/// Builds each `git:REV` of the request, and puts its image in that place. The cache keeps the images
/// for as long as the result lives. A kernel for a disk or a boot server has no `target`.
pub fn build_kernels(
    request: &mut Request,
    wanted: &WantedBuild,
    target: Option<&dyn bootbench_runner::Target>,
    user: &dyn User,
) -> Result<Vec<KeptKernel>, Failure> {
    let revision = |path: &Path| {
        Some(
            path.to_str()?
                .strip_prefix(FROM_GIT)
                .filter(|_| !path.exists())?
                .to_owned(),
        )
    };
    let places = request.kernels.iter().enumerate();
    let revisions =
        Vec::from_iter(places.filter_map(|(place, kernel)| Some((place, revision(&kernel.path)?))));
    if revisions.is_empty() {
        return match *wanted == WantedBuild::default() {
            true => Ok(Vec::new()),
            false => Err(Failure::bad_input(
                "the options for building have no kernel to build; give --kernel git:REV, or leave them out",
            )),
        };
    }
    let abilities = target.map(|target| target.abilities()).unwrap_or_default();
    let building = Building::open(wanted, request, &abilities, user)?;
    let commits = revisions
        .iter()
        .map(|(_, revision)| building.builder.history.commit(revision));
    let commits: Vec<_> = commits.collect::<Result<_, _>>()?;
    building.check(&Vec::from_iter(&commits))?;
    let mut kept = Vec::new();
    for ((place, revision), commit) in revisions.into_iter().zip(&commits) {
        let kernel = building.build_or_fail(&named(commit), &commit.clone().into())?;
        let name = if is_name(&revision) {
            revision
        } else {
            commit.short_hash().into()
        };
        let is_taken = request
            .kernels
            .iter()
            .any(|other| other.name.as_ref() == Some(&name));
        let wanted = &mut request.kernels[place];
        wanted.name = wanted.name.take().or((!is_taken).then_some(name));
        wanted.path = kernel.image_path();
        kept.push(kernel);
    }
    Ok(kept)
}
