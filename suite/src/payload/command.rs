//! Runs one command of a payload, and times it as the shell's `time` would.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process;
use std::time::{Duration, Instant};

use bootbench_record::payload::{Command, NOBODY, Payload};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, kill_process, kill_process_group, waitpid,
};
use serde::{Deserialize, Serialize};

use super::output;
use super::workspace::Workspace;
use crate::error::{Context, Error, Result};
use crate::sys::poll::poll_until;
use crate::sys::process::{Usage, describe_exit, fork};
use crate::sys::signal;

const READY_INTERVAL: Duration = Duration::from_millis(20);
const STOPPING_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    pub wall: Duration,
    pub user: Duration,
    pub system: Duration,
}

/// What a copy's commands are told, beside the payload's own variables.
pub type Variables = Vec<(&'static str, String)>;

pub struct Launcher {
    env: Vec<(String, OsString)>,
    as_nobody: bool,
    output: PathBuf,
    child_events: OwnedFd,
}

impl Launcher {
    pub fn new(
        payload: &Payload,
        told: Variables,
        as_nobody: bool,
        workspace: &Workspace,
    ) -> Result<Self> {
        let folders = [
            ("HOME", workspace.files()),
            ("TMPDIR", workspace.temporary()),
        ];
        let mut env = Vec::from(folders.map(|(key, path)| (key.to_owned(), path.into())));
        env.extend(
            told.into_iter()
                .map(|(key, value)| (key.into(), value.into())),
        );
        let theirs = payload.env.iter();
        env.extend(theirs.map(|(key, value)| (key.clone(), value.into())));
        Ok(Self {
            env,
            as_nobody,
            output: workspace.output(),
            child_events: signal::child_events()?,
        })
    }

    pub fn prepare(&self, words: &[String], told: &Variables) -> Result<process::Command> {
        let (program, arguments) =
            (words.split_first()).ok_or_else(|| Error::failed("the command is empty"))?;
        let mut launch = process::Command::new(program);
        launch.args(arguments).env_clear();
        launch
            .envs(self.env.iter().cloned())
            .envs(told.iter().cloned());
        if self.as_nobody {
            launch.uid(NOBODY).gid(NOBODY);
        }
        Ok(launch)
    }

    /// `limit` is what is left of the command's time-out.
    pub fn run(&self, command: &Command, told: &Variables, limit: Duration) -> Result<Times> {
        let mut launch = self.prepare(&command.words, told)?;
        let output = output::create(&self.output)?;
        let (before, start) = (Usage::children(), Instant::now());
        let child = fork(|| become_command(&mut launch, &output))?;
        let ended = self.wait(child.pid(), start + limit)?;
        let (wall, after) = (start.elapsed(), Usage::children());

        let with_tail = |why: &str| output::after(why, &self.output);
        let Some(status) = ended else {
            // Whatever this misses, the supervisor ends.
            let _ = kill_process_group(child.pid(), Signal::KILL);
            let why = format!("still running after its timeout of {}", command.timeout);
            return Err(Error::Timeout(with_tail(&why)));
        };
        child.disown();
        match status.exit_status() {
            Some(0) => Ok(Times {
                wall,
                user: after.user.saturating_sub(before.user),
                system: after.system.saturating_sub(before.system),
            }),
            _ => Err(Error::Failed(with_tail(&format!(
                "the command {}",
                describe_exit(status)
            )))),
        }
    }

    /// Returns once the server has printed `ready` to `log`.
    pub fn serve(&self, command: &Command, ready: &str, log: &Path) -> Result<Server<'_>> {
        let (mut launch, output) = (
            self.prepare(&command.words, &Vec::new())?,
            output::create(log)?,
        );
        let child = fork(|| become_command(&mut launch, &output))?;
        let deadline = Instant::now() + command.timeout.0;
        while output::first_of(&[ready.into()], log).is_none() {
            if let Some(status) = self.wait(child.pid(), Instant::now() + READY_INTERVAL)? {
                child.disown();
                let why = format!("the server {} before it was ready", describe_exit(status));
                return Err(Error::Failed(output::after(&why, log)));
            }
            if Instant::now() > deadline {
                let why = format!(
                    "the server has not printed `{ready}` in {}",
                    command.timeout
                );
                return Err(Error::Timeout(output::after(&why, log)));
            }
        }
        Ok(Server(self, child.disown()))
    }

    /// Sleeps all the while. `None` if the deadline came first.
    fn wait(&self, child: Pid, deadline: Instant) -> Result<Option<WaitStatus>> {
        loop {
            if let Some((_, status)) = waitpid(Some(child), WaitOptions::NOHANG).or_fail("wait")? {
                return Ok(Some(status));
            }
            let mut events = [PollFd::new(&self.child_events, PollFlags::IN)];
            if !poll_until(&mut events, deadline)? {
                return Ok(None);
            }
            rustix::io::read(&self.child_events, &mut [0; 128]).or_fail("read a signal")?;
        }
    }
}

/// Is asked to end when dropped: killed, a database would leave its shared memory behind.
pub struct Server<'a>(&'a Launcher, Pid);

impl Drop for Server<'_> {
    fn drop(&mut self) {
        if kill_process(self.1, Signal::TERM).is_ok() {
            let _else_the_supervisor_kills_it = self.0.wait(self.1, Instant::now() + STOPPING_TIME);
        }
    }
}

/// Returns only if the program cannot start, and the reason then goes to `output`.
fn become_command(launch: &mut process::Command, output: &File) -> Result<()> {
    rustix::stdio::dup2_stdout(output).or_fail("dup2")?;
    rustix::stdio::dup2_stderr(output).or_fail("dup2")?;
    signal::block_only(&[])?;
    let error = launch.process_group(0).exec();
    Err(error).or_fail(&format!("cannot start {}", launch.get_program().display()))
}
