//! Our own checkout and its build folder, while one build has them.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::thread::sleep;
use std::time::Duration;

use crate::cache::{note_size, visit_files};
use crate::error::Error;
use crate::first_error::{fault_of_the_host, first_error};
use crate::group::Group;
use crate::history::{Commit, History};
use crate::make;

pub const CHECKOUT: &str = "linux";
/// The folder for the products of the user's own command.
const OWN_BUILD: &str = "build";
/// It is there from the start of a build until its orderly end.
const UNFINISHED: &str = "unfinished";
const LOG: &str = "build.log";
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// With less free space than this, a failure is put down to the disk.
const FULL_DISK: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    /// Another bootbench is building from the same repository.
    Waiting,
    Building {
        /// How many files have been compiled.
        compiled: usize,
        /// About how many there will be. Only a build from scratch knows.
        expected: Option<usize>,
    },
}

/// A build's link to its user.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    pub tell: &'a dyn Fn(Progress),
    pub should_stop: &'a dyn Fn() -> bool,
}

/// Why a step did not succeed.
pub enum Stop {
    /// The commit's fault, with the first error.
    Failed(String),
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub struct Workshop<'a> {
    pub folder: &'a Path,
    pub history: &'a History,
    watch: Watch<'a>,
    group: Group,
    log: File,
    unread_log: BufReader<File>,
    compiled: usize,
    pub expected: Option<usize>,
    _lock: File,
}

impl<'a> Workshop<'a> {
    /// Waits until no other build has it.
    pub fn enter(folder: &'a Path, history: &'a History, watch: Watch<'a>) -> Result<Self, Error> {
        let unusable = Error::in_cache(folder);
        let lock = File::create(folder.join("lock")).map_err(&unusable)?;
        let mut has_told = false;
        while let Err(error) = lock.try_lock() {
            match error {
                TryLockError::Error(error) => return Err(unusable(error)),
                _ if (watch.should_stop)() => return Err(Error::Interrupted),
                _ if !std::mem::replace(&mut has_told, true) => (watch.tell)(Progress::Waiting),
                _ => sleep(POLL_INTERVAL),
            }
        }
        let enter = || {
            clear_up(folder)?;
            File::create(folder.join(UNFINISHED))?;
            Ok(Self {
                group: Group::new(&lock)?,
                log: File::create(folder.join(LOG))?,
                unread_log: BufReader::new(File::open(folder.join(LOG))?),
                compiled: 0,
                expected: None,
                _lock: lock,
                folder,
                history,
                watch,
            })
        };
        enter().map_err(&unusable)
    }

    pub fn make_folder(&self) -> PathBuf {
        self.history.checkout.join(make::FOLDER)
    }

    pub fn command_folder(&self) -> PathBuf {
        self.folder.join(OWN_BUILD)
    }

    pub fn log_path(&self) -> PathBuf {
        self.folder.join(LOG)
    }

    /// Only the files that differ are written, so only they are compiled again. Ignored files stay,
    /// since the user's own command may build among the sources.
    pub fn check_out(&mut self, commit: &Commit) -> Result<(), Error> {
        let spared = format!("--exclude=/{}", make::FOLDER);
        for words in [
            &["read-tree", "--reset", "-u", &commit.hash][..],
            &["update-ref", "--no-deref", "HEAD", &commit.hash],
            &["clean", "-fdq", &spared],
        ] {
            self.run(self.history.git().args(words))
                .map_err(|stop| match stop {
                    Stop::Error(error) => error,
                    Stop::Failed(why) => Error::Host(format!(
                        "cannot check out {}: {why}\nCheck the repository with `git fsck`",
                        commit.short_hash()
                    )),
                })?;
        }
        Ok(())
    }

    /// What it prints goes to the log.
    pub fn run(&mut self, command: &mut Command) -> Result<(), Stop> {
        let status = self
            .wait_for(command)
            .map_err(Error::in_cache(self.folder))?;
        match status {
            None => Err(Error::Interrupted.into()),
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(self.why(status)),
        }
    }

    /// `None` if it is to be stopped, which dropping the group does.
    fn wait_for(&mut self, command: &mut Command) -> io::Result<Option<ExitStatus>> {
        command
            .stdout(self.log.try_clone()?)
            .stderr(self.log.try_clone()?);
        let (mut child, mut line) = (self.group.spawn(command)?, Vec::new());
        loop {
            while self.unread_log.read_until(b'\n', &mut line)? > 0 {
                self.compiled += usize::from(line.starts_with(b"  CC "));
                line.clear();
            }
            let (compiled, expected) = (self.compiled, self.expected);
            (self.watch.tell)(Progress::Building { compiled, expected });
            match child.try_wait()? {
                None if (self.watch.should_stop)() => {
                    return child.kill().and_then(|()| child.wait()).map(|_| None);
                }
                None => sleep(POLL_INTERVAL),
                ended => return Ok(ended),
            }
        }
    }

    fn why(&self, status: ExitStatus) -> Stop {
        let log = fs::read(self.log_path()).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let free = rustix::fs::statvfs(self.folder).map(|disk| disk.f_bavail * disk.f_frsize);
        let is_full = free.is_ok_and(|free| free < FULL_DISK);
        match fault_of_the_host(&log).or(is_full.then_some("the disk is full")) {
            Some(fault) => Stop::Error(Error::Host(format!(
                "the build in {} ran out of disk or memory: {fault}\nMake room, or give another --cache or fewer jobs with --make -jN. The same command then goes on",
                self.folder.display()
            ))),
            None => Stop::Failed(first_error(&log).unwrap_or(format!("it ended with {status}"))),
        }
    }

    /// Call it when every file of the build is whole, whether or not that gave a kernel.
    pub fn leave(self) -> Result<(), Error> {
        let left =
            fs::remove_file(self.folder.join(UNFINISHED)).and_then(|()| note_size(self.folder));
        left.map_err(Error::in_cache(self.folder))
    }
}

/// Removes all that an unfinished build wrote. A file that was cut short, or compiled and not yet
/// patched by objtool, is newer than its source, so `make` would link it.
fn clear_up(folder: &Path) -> io::Result<()> {
    let Ok(began) = fs::metadata(folder.join(UNFINISHED)).and_then(|mark| mark.modified()) else {
        return Ok(());
    };
    let checkout = folder.join(CHECKOUT);
    let mut doubtful = Vec::new();
    for top in [&checkout, &folder.join(OWN_BUILD)] {
        visit_files(top, &mut |path, file| {
            let is_spared = match path.strip_prefix(checkout.join(".git")) {
                Ok(_) => path.extension().is_none_or(|ending| ending != "lock"),
                // These empty files tell `make` which options have changed since it compiled the rest.
                Err(_) => path
                    .parent()
                    .is_some_and(|own| own.ends_with("include/config")),
            };
            if !is_spared && file.modified().is_ok_and(|written| written >= began) {
                doubtful.push(path);
            }
        });
    }
    doubtful.into_iter().try_for_each(fs::remove_file)
}
