//! The user's checkout. It is asked what names mean, and nothing in it is written.

use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::git::{self, git};

#[derive(Clone, Debug)]
pub struct Repository {
    /// The top of its files, or the repository itself if that is bare.
    top: PathBuf,
    /// That of this worktree.
    git_folder: PathBuf,
    /// Where the objects are, which all worktrees share.
    pub(crate) common_folder: PathBuf,
    pub(crate) object_format: String,
}

impl Repository {
    /// `tree` may be any folder of the checkout.
    pub fn open(tree: &Path) -> Result<Self, Error> {
        let refuse = |why: &str| {
            Error::BadInput(format!(
                "cannot read a git checkout in {}: {why}\nRun this in a checkout of Linux, or name one with --tree",
                tree.display()
            ))
        };
        if !tree.is_dir() {
            return Err(refuse("there is no such folder"));
        }
        let ask = |question: &str| {
            let answer = git::answer(git(tree).args(["rev-parse", question]))?;
            Ok(answer.map(|text| text.trim_end_matches('\n').to_owned()))
        };
        let folder = |question: &str| {
            let path = tree.join(ask(question)?.map_err(|why| refuse(&why))?);
            (path.canonicalize()).map_err(|error| refuse(&error.to_string()))
        };
        let git_folder = folder("--git-dir")?;
        Ok(Self {
            top: folder("--show-toplevel").unwrap_or(git_folder.clone()),
            common_folder: folder("--git-common-dir")?,
            object_format: ask("--show-object-format")?.map_err(|why| refuse(&why))?,
            git_folder,
        })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    pub fn git_folder(&self) -> &Path {
        &self.git_folder
    }

    /// The full hash of the commit that `revision` names.
    pub fn resolve(&self, revision: &str) -> Result<String, Error> {
        let verify = |name: &str| {
            let mut ask = git(&self.top);
            ask.args(["rev-parse", "--verify", "--quiet", name]);
            git::answer(&mut ask).map(|answer| answer.ok().map(|hash| hash.trim().to_owned()))
        };
        // In two steps, since a suffix would become part of a search such as `:/words`.
        let object = match revision.starts_with(['-', '^']) {
            true => None,
            false => verify(revision)?,
        };
        let commit = object.map(|object| verify(&format!("{object}^{{commit}}")));
        (commit.transpose()?.flatten()).ok_or_else(|| self.unknown(revision))
    }

    /// The tip of a range such as `A..B`, and the commits whose history it leaves out.
    pub(crate) fn resolve_range(&self, range: &str) -> Result<(String, Vec<String>), Error> {
        let mut ask = git(&self.top);
        let answer = git::answer(ask.args(["rev-parse", "--revs-only", range, "--"]));
        let text = answer?.ok().filter(|_| !range.starts_with('-'));
        let text = text.filter(|text| !text.is_empty());
        let text = text.ok_or_else(|| self.unknown(range))?;
        let (left_out, tips): (Vec<_>, Vec<_>) = text.lines().partition(|end| end.starts_with('^'));
        match (&tips[..], left_out.is_empty()) {
            ([tip], false) => Ok((
                self.resolve(tip)?,
                left_out.into_iter().map(String::from).collect(),
            )),
            ([_], true) => Err(Error::BadInput(format!(
                "`{range}` is no range; write {range}..HEAD for the commits after it, or {range}~..{range} for that one"
            ))),
            _ => Err(Error::BadInput(format!(
                "`{range}` has no single tip; write BASE..TIP, with two dots"
            ))),
        }
    }

    fn unknown(&self, name: &str) -> Error {
        let advice = match self.is_shallow() {
            true => {
                "check its spelling, or fetch more of this shallow checkout with `git fetch --deepen`"
            }
            false => "check its spelling, or fetch it",
        };
        let top = self.top.display();
        Error::BadInput(format!("`{name}` names no commit in {top}; {advice}"))
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.common_folder.join("shallow").exists()
    }

    /// Whether `commit` is checked out, and tracked files differ from it.
    pub fn has_changes_beyond(&self, commit: &str) -> bool {
        let status = || git::answer(git(&self.top).args(["status", "--porcelain", "-uno"]));
        self.resolve("HEAD").is_ok_and(|head| head == commit)
            && matches!(status(), Ok(Ok(changes)) if !changes.is_empty())
    }

    /// Of a partial clone, the settings with which git fetches the files that it lacks.
    pub(crate) fn promisor_settings(&self) -> Result<Vec<(String, String)>, Error> {
        let keys = r"^(remote\..*\.(url|promisor|partialclonefilter)|http\..*extraheader)$";
        let found = git::answer(git(&self.top).args(["config", "-z", "--get-regexp", keys]))?;
        let found = found.unwrap_or_default();
        let settings = found.split('\0').filter_map(|entry| entry.split_once('\n'));
        let mut settings = Vec::from_iter(settings.map(|(key, value)| (key.into(), value.into())));
        let is_promise = |(key, _): &(String, String)| key.ends_with(".promisor");
        if !settings.iter().any(is_promise) {
            settings.clear();
        }
        Ok(settings)
    }
}
