//! Runs git, on the repository that is meant and on no other.

use std::env;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::error::Error;

/// A hook, `git rebase --exec` and `git bisect run` set these. Left in place, they would turn our
/// checkout into a change of the user's index.
const REPOSITORY_VARIABLES: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// A program that starts in `folder`, and knows of no repository but the one there.
pub fn program_in(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command.current_dir(folder).stdin(Stdio::null());
    command
}

pub fn git(folder: &Path) -> Command {
    let mut command = program_in(folder, "git");
    // Even `git status` would otherwise write the index.
    command.env("GIT_OPTIONAL_LOCKS", "0").env("LC_ALL", "C");
    command
}

/// Adds to the settings that the environment already gives to git.
pub fn add_settings(command: &mut Command, settings: &[(String, String)]) {
    let given = env::var("GIT_CONFIG_COUNT").ok();
    let given: usize = given.and_then(|count| count.parse().ok()).unwrap_or(0);
    for (number, (key, value)) in (given..).zip(settings) {
        command.env(format!("GIT_CONFIG_KEY_{number}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
    }
    command.env("GIT_CONFIG_COUNT", (given + settings.len()).to_string());
}

pub fn output(command: &mut Command) -> Result<Output, Error> {
    command.output().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::Host("git is missing; install the package git".into()),
        _ => Error::Host(format!("cannot start git: {error}")),
    })
}

/// What git printed, or else its complaint.
pub fn answer(command: &mut Command) -> Result<Result<String, String>, Error> {
    let output = output(command)?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(text(&output.stderr).trim().into()),
    })
}

/// For what should not fail.
pub fn text(command: &mut Command) -> Result<String, Error> {
    answer(command)?.map_err(|complaint| {
        Error::Host(format!(
            "git failed: {complaint}\nCheck the repository and the disk, then give the same command"
        ))
    })
}
