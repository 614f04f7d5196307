//! Runs one command of a payload, and times it as the shell's `time` would.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process;
use std::time::{Duration, Instant};

use bootbench_record::payload::{Command, Payload};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process_group, waitpid};
use serde::{Deserialize, Serialize};

use super::output;
use super::workspace::Workspace;
use crate::error::{Context, Error, Result};
use crate::sys::poll::poll_until;
use crate::sys::process::{Usage, describe_exit, fork};
use crate::sys::signal;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Times {
    pub wall: Duration,
    pub user: Duration,
    pub system: Duration,
}

pub struct Launcher {
    env: Vec<(String, std::ffi::OsString)>,
    output: PathBuf,
    child_events: OwnedFd,
}

impl Launcher {
    pub fn new(payload: &Payload, copy: u32, cpus: usize, workspace: &Workspace) -> Result<Self> {
        let ours = [
            ("HOME", workspace.files().into()),
            ("TMPDIR", workspace.temporary().into()),
            ("BOOTBENCH_COPY", copy.to_string().into()),
            ("BOOTBENCH_CPUS", cpus.to_string().into()),
        ];
        let mut env = Vec::from(ours.map(|(key, value)| (key.to_owned(), value)));
        let theirs = payload.env.iter();
        env.extend(theirs.map(|(key, value)| (key.clone(), value.into())));
        Ok(Self {
            env,
            output: workspace.output(),
            child_events: signal::child_events()?,
        })
    }

    /// `limit` is what is left of the command's time-out.
    pub fn run(&self, command: &Command, limit: Duration) -> Result<Times> {
        let (program, arguments) =
            (command.words.split_first()).ok_or_else(|| Error::failed("the command is empty"))?;
        let output = output::create(&self.output)?;
        let mut launch = process::Command::new(program);
        launch.args(arguments).process_group(0);
        launch.env_clear().envs(self.env.iter().cloned());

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

    /// Sleeps all the while. `None` if the deadline came first.
    fn wait(&self, child: Pid, deadline: Instant) -> Result<Option<WaitStatus>> {
        loop {
            let mut events = [PollFd::new(&self.child_events, PollFlags::IN)];
            if !poll_until(&mut events, deadline)? {
                return Ok(None);
            }
            rustix::io::read(&self.child_events, &mut [0; 128]).or_fail("read a signal")?;
            if let Some((_, status)) = waitpid(Some(child), WaitOptions::NOHANG).or_fail("wait")? {
                return Ok(Some(status));
            }
        }
    }
}

/// Returns only if the program cannot start, and the reason then goes to `output`.
fn become_command(launch: &mut process::Command, output: &File) -> Result<()> {
    rustix::stdio::dup2_stdout(output).or_fail("dup2")?;
    rustix::stdio::dup2_stderr(output).or_fail("dup2")?;
    signal::block_only(&[])?;
    let error = launch.exec();
    Err(error).or_fail(&format!("cannot start {}", launch.get_program().display()))
}
