//! What a series and a bisection are asked, and the folder that takes their answer.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use bootbench_record::folder::{Report as File, RunFolder};
use bootbench_record::name::sanitise;
use bootbench_report::changes::{Changes, Named, Status};
use bootbench_report::compare::FORMAT;
use bootbench_report::render::{NextSteps, Provenance, Report};
use bootbench_runner::{Observer, Store};
use bootbench_source::Broken;

use crate::building::WantedBuild;
use crate::ending::{Exit, Failure, write_file};
use crate::judging::Judging;
use crate::notice::Notice;
use crate::request::Request;
use crate::user::User;

pub struct Inquiry<'a> {
    /// Without kernels.
    pub request: Request,
    pub build: WantedBuild,
    pub out: &'a Path,
    pub judging: Judging,
    /// How many kernels are counted side by side.
    pub jobs: usize,
}

pub struct Answer {
    pub changes: Changes,
    pub next_steps: NextSteps,
    pub exit: Exit,
}

impl Inquiry<'_> {
    pub(super) fn check(&self) -> Result<(), Failure> {
        Err(Failure::bad_input(match () {
            _ if self.request.cmdlines.len() > 1 => {
                "give at most one --variant; every boot gets its words".into()
            }
            _ if self.judging.baseline.is_some() => {
                "each commit's baseline is its parent; leave out --baseline".into()
            }
            _ if self.request.sharing && !self.request.is_exact() => {
                "--sharing needs the emulator of --accel icount; leave out one of them".into()
            }
            _ if RunFolder::at(self.out).plan_path().exists() => {
                format!("{} holds a run; give another --out", self.out.display())
            }
            _ => return Ok(()),
        }))
    }
}

/// `--out`, locked. Its `runs` are run folders, which are all that resuming needs.
pub struct Folder(Store);

impl Folder {
    pub fn open(out: &Path) -> Result<Self, Failure> {
        let folder = Self(Store::open(out)?);
        for file in [File::CHANGES, File::HTML] {
            folder.0.check_report(file, folder.runs().exists())?;
        }
        Ok(folder)
    }

    pub fn runs(&self) -> PathBuf {
        self.0.folder().root().join("runs")
    }

    /// Keeps the log of a failed build, and tells the user.
    pub fn unbuilt(
        &self,
        commit: &Named,
        broken: Broken,
        user: &dyn User,
    ) -> Result<Status, Failure> {
        let folder = self.0.folder().root().join("builds");
        let log = folder.join(format!("{}.log", sanitise(&commit.name)));
        let text = std::fs::create_dir_all(&folder).and_then(|()| std::fs::read(&broken.log));
        write_file(&log, &text.map_err(|error| Failure::writing(&log, &error))?)?;
        user.tell(Notice::Unbuilt {
            commit: commit.clone(),
            first_error: broken.first_error.clone(),
            log: log.clone(),
        });
        Ok(Status::Unbuilt {
            first_error: broken.first_error,
            log: log.display().to_string(),
        })
    }

    /// Writes the page and the CSV.
    pub fn answer(
        &self,
        mut changes: Changes,
        provenance: Provenance,
        exit: Exit,
        user: &dyn User,
    ) -> Result<Answer, Failure> {
        (changes.format, changes.explanation.format) = (FORMAT, FORMAT);
        changes.warnings.sort_by_key(|warning| warning.level);
        let next_steps = NextSteps {
            provenance,
            ..NextSteps::default()
        };
        self.0.put_report(File::CHANGES, &changes.csv())?;
        user.tell(Notice::Wrote(
            self.0.put_report(File::HTML, &changes.page(&next_steps))?,
        ));
        Ok(Answer {
            changes,
            next_steps,
            exit,
        })
    }
}

/// Asks only before the first of many runs on a machine.
pub struct AskingOnce<'a> {
    user: &'a dyn User,
    has_agreed: AtomicBool,
}

impl<'a> AskingOnce<'a> {
    pub fn of(user: &'a dyn User) -> Self {
        let has_agreed = AtomicBool::new(false);
        Self { user, has_agreed }
    }
}

impl User for AskingOnce<'_> {
    fn tell(&self, notice: Notice) {
        self.user.tell(notice);
    }

    fn consents(&self, changes: &[String]) -> Result<bool, Failure> {
        if changes.is_empty() || self.has_agreed.load(Ordering::Relaxed) {
            return Ok(true);
        }
        let again =
            "The same is done again for every further pair of kernels, without another question.";
        let agrees = self.user.consents(&[changes, &[again.into()]].concat())?;
        self.has_agreed.store(agrees, Ordering::Relaxed);
        Ok(agrees)
    }

    fn watch(&self, work: &mut dyn FnMut(Observer)) -> Result<(), Failure> {
        self.user.watch(work)
    }
}

/// Ends a dry run, which has shown what its first run would do.
pub fn dry_run() -> Failure {
    Failure::new(Exit::Done, "")
}

/// `None` after a dry run.
pub fn unless_dry(answer: Result<Answer, Failure>) -> Result<Option<Answer>, Failure> {
    match answer {
        Err(failure) if failure.exit == Exit::Done => Ok(None),
        other => other.map(Some),
    }
}
