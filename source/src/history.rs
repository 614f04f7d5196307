//! Our own repository, which borrows the user's objects, and what it says of their commits.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::Error;
use crate::git::{self, git};
use crate::repository::Repository;

const SHORT_HASH: usize = 12;
const LONGEST_SUBJECT: usize = 200;
/// Each takes a build and its boots.
const LONGEST_SERIES: usize = 1000;
/// These hold whatever the user's own settings are. A kept kernel's sources are hard links, which
/// change the ctime of the checkout's files: heeding that would rewrite and recompile them all.
const SETTINGS: &str = "[core]
\tautocrlf = false
\tfsmonitor = false
\thooksPath = /dev/null
\tquotePath = false
\tsparseCheckout = false
\ttrustctime = false
[gc]
\tauto = 0
[log]
\tfollow = false
\tshowSignature = false
[maintenance]
\tauto = false
";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commit {
    pub hash: String,
    pub subject: String,
    pub parents: Vec<String>,
}

impl Commit {
    pub fn short_hash(&self) -> &str {
        self.hash.get(..SHORT_HASH).unwrap_or(&self.hash)
    }
}

pub struct History {
    pub repository: Repository,
    /// The top of our own checkout.
    pub(crate) checkout: PathBuf,
    /// They may hold a token, so they stay out of every file.
    promisor: Vec<(String, String)>,
}

impl History {
    /// Makes an empty repository in `checkout`, unless one is there. A worktree would be simpler, but
    /// git notes those in the user's repository.
    pub(crate) fn open(repository: Repository, checkout: &Path) -> Result<Self, Error> {
        let (own, unwritable) = (checkout.join(".git"), Error::in_cache(checkout));
        let draft = checkout.with_extension(format!("{}.new", std::process::id()));
        if !own.exists() {
            fs::create_dir_all(&draft).map_err(&unwritable)?;
            let format = format!("--object-format={}", repository.object_format);
            git::text(git(&draft).args(["init", "--quiet", "--template=", &format]))?;
            furnish(&draft.join(".git"), &repository).map_err(&unwritable)?;
            // Another bootbench may have been quicker.
            if fs::rename(&draft, checkout).is_err() {
                fs::remove_dir_all(&draft).map_err(&unwritable)?;
            }
        }
        match fs::read(repository.common_folder.join("shallow")) {
            Ok(ends) => (fs::write(&draft, ends)
                .and_then(|()| fs::rename(&draft, own.join("shallow"))))
            .map_err(&unwritable)?,
            Err(_) => drop(fs::remove_file(own.join("shallow"))),
        }
        Ok(Self {
            promisor: repository.promisor_settings()?,
            checkout: checkout.into(),
            repository,
        })
    }

    pub(crate) fn git(&self) -> Command {
        let mut command = git(&self.checkout);
        // Without it, a damaged repository would let git go on to one above the cache.
        command.arg("--git-dir=.git");
        git::add_settings(&mut command, &self.promisor);
        command
    }

    pub fn commit(&self, revision: &str) -> Result<Commit, Error> {
        let hash = self.repository.resolve(revision)?;
        Ok(self.list(&["--no-walk", &hash])?.pop().unwrap_or_default())
    }

    /// The base of `range`, and then its commits along first parents, the oldest first.
    pub fn series(&self, range: &str) -> Result<Vec<Commit>, Error> {
        let (tip, left_out) = self.repository.resolve_range(range)?;
        let most = format!("--max-count={}", LONGEST_SERIES + 1);
        let mut words = vec!["--first-parent", &most, &tip];
        words.extend(left_out.iter().map(String::as_str));
        let mut commits = self.list(&words)?;
        let refuse = |why: &str| Err(Error::BadInput(format!("`{range}` {why}")));
        match commits.last().map(|oldest| oldest.parents.first()) {
            _ if commits.len() > LONGEST_SERIES => refuse(&format!(
                "has over {LONGEST_SERIES} commits, and each would be built; give a shorter range, or use `bootbench bisect`"
            )),
            None => refuse("holds no commit; write BASE..TIP, the older one first"),
            Some(None) if self.repository.is_shallow() => refuse(
                "reaches the end of this shallow checkout; fetch its base with `git fetch --deepen`",
            ),
            Some(None) => refuse("reaches a commit without a parent; give a base in its history"),
            Some(Some(base)) => {
                commits.push(self.commit(&base.clone())?);
                commits.reverse();
                Ok(commits)
            }
        }
    }

    /// All that `bad` has and `good` lacks, the newest first.
    pub fn between(&self, good: &Commit, bad: &Commit) -> Result<Vec<Commit>, Error> {
        let base = git::answer(self.git().args(["merge-base", &good.hash, &bad.hash]))?;
        let (old, new) = (good.short_hash(), bad.short_hash());
        Err(Error::BadInput(match base.as_deref().map(str::trim) {
            _ if good == bad => format!("both ends are {old}; give an older and a newer commit"),
            Ok(base) if base == good.hash => {
                return self.list(&[&bad.hash, &format!("^{}", good.hash)]);
            }
            Ok(base) if base == bad.hash => format!(
                "{new} is older than {old}; give the older one first. A gain is found as a loss is"
            ),
            Ok(base) => format!(
                "{old} is not in the history of {new}; bisect each of them from their merge base, {base:.SHORT_HASH$}"
            ),
            Err(_) if self.repository.is_shallow() => format!(
                "this shallow checkout lacks the commits from {old} to {new}; fetch them with `git fetch --unshallow`"
            ),
            Err(_) => {
                format!("{old} and {new} have no history in common; give two commits of one branch")
            }
        }))
    }

    fn list(&self, words: &[&str]) -> Result<Vec<Commit>, Error> {
        let format = [
            "rev-list",
            "--encoding=UTF-8",
            "--format=%x00%H%x00%P%x00%s",
        ];
        let text = git::text(self.git().args(format).args(words).arg("--"))?;
        let commit = |line: &str| {
            let mut fields = line.strip_prefix('\0')?.splitn(3, '\0');
            Some(Commit {
                hash: fields.next()?.into(),
                parents: fields
                    .next()?
                    .split_whitespace()
                    .map(String::from)
                    .collect(),
                subject: format!("{:.LONGEST_SUBJECT$}", fields.next()?),
            })
        };
        Ok(text.lines().filter_map(commit).collect())
    }

    /// The hash of a commit's files, which a new message or a new parent leaves as it is.
    pub(crate) fn tree_hash(&self, commit: &Commit) -> Result<String, Error> {
        git::text(
            self.git()
                .args(["rev-parse", &format!("{}^{{tree}}", commit.hash)]),
        )
    }

    /// `None` if the commit has no such file.
    pub(crate) fn file(&self, commit: &Commit, path: &str) -> Result<Option<String>, Error> {
        let name = format!("{}:{path}", commit.hash);
        git::answer(self.git().args(["cat-file", "blob", &name])).map(Result::ok)
    }

    /// `git grep`, in the commit's files that `paths` name. Each match is its path and its line.
    pub(crate) fn grep(
        &self,
        commit: &Commit,
        options: &[&str],
        paths: &[&str],
    ) -> Result<Vec<(String, String)>, Error> {
        let mut grep = self.git();
        grep.args([
            "grep",
            "-z",
            "-I",
            "--no-color",
            "--no-line-number",
            "--no-column",
        ]);
        let found = git::answer(grep.args(options).args([&commit.hash, "--"]).args(paths))?;
        let split = |line: &str| {
            let (path, text) = line.split_once(':')?.1.split_once('\0')?;
            Some((path.into(), text.into()))
        };
        Ok(found
            .unwrap_or_default()
            .lines()
            .filter_map(split)
            .collect())
    }
}

fn furnish(own: &Path, repository: &Repository) -> std::io::Result<()> {
    let objects = repository.common_folder.join("objects");
    fs::create_dir_all(own.join("objects/info"))?;
    fs::write(
        own.join("objects/info/alternates"),
        objects.as_os_str().as_bytes(),
    )?;
    // A hunk's heading is then its function, and never a label.
    fs::create_dir_all(own.join("info"))?;
    fs::write(own.join("info/attributes"), "*.[ch] diff=cpp\n")?;
    let settings = fs::read_to_string(own.join("config"))? + SETTINGS;
    fs::write(own.join("config"), settings)
}
