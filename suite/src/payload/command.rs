//! Runs one command of a payload, and times it as the shell's `time` would.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process;
use std::time::{Duration, Instant};

use bootbench_record::counting::{BEGIN_PROGRAM, OFF, ON};
use bootbench_record::payload::{Command, NOBODY, Payload};
use rustix::event::{PollFd, PollFlags};
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, kill_process, kill_process_group,
    test_kill_process_group, wait,
};
use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use super::{output, strays};
use crate::counting::ticks;
use crate::error::{Context, Error, Result};
use crate::sys::marker::say;
use crate::sys::poll::poll_until;
use crate::sys::process::{Child, Usage, describe_exit, fork};
use crate::sys::signal;

const READY_INTERVAL: Duration = Duration::from_millis(20);
const STOPPING_TIME: Duration = Duration::from_secs(20);
/// What programs print when a file or a program is not there.
const SIGNS_OF_ABSENCE: [&str; 3] = ["No such file", ": not found", "can't cd to"];
const HOW_TO_PACK: &str =
    "if it lacks a file, name that plainly in --command, or in a payload's `files` or `needs`";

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
    /// In exact mode.
    is_counted: bool,
    output: PathBuf,
    child_events: OwnedFd,
    servers: RefCell<Vec<Server>>,
}

struct Server {
    pid: Pid,
    log: PathBuf,
    ended: Option<WaitStatus>,
}

/// Why a command has no times.
pub enum Fault {
    /// It exited with a status other than 0, for a reason that its output may give.
    Exited(Error),
    Other(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    pub fn error(self) -> Error {
        let (Self::Exited(error) | Self::Other(error)) = self;
        error
    }
}

impl Launcher {
    pub fn new(
        payload: &Payload,
        told: Variables,
        as_nobody: bool,
        is_counted: bool,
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
            is_counted,
            output: workspace.output(),
            child_events: signal::child_events()?,
            servers: RefCell::default(),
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

    /// In exact mode, has the plugin count the commands from here on, once the kernel has done what
    /// the earlier ones left.
    pub fn begin_count(&self) {
        if self.is_counted {
            ticks::drain();
            say(BEGIN_PROGRAM);
        }
    }

    pub fn is_counted(&self) -> bool {
        self.is_counted
    }

    /// What it leaves running lives until the job ends.
    pub fn set_up(&self, command: &Command) -> Result<()> {
        let (_, status, _) = self.run(command, &Vec::new(), command.timeout.0)?;
        self.check_exit(status).map_err(Fault::error)
    }

    /// `limit` is what is left of the command's time-out. What it has started must end within
    /// `grace` of its own end.
    pub fn time(
        &self,
        command: &Command,
        told: &Variables,
        limit: Duration,
        grace: Duration,
    ) -> Result<Times, Fault> {
        let (pid, status, times) = self.run(command, told, limit)?;
        let stray = self.end_strays(pid, Instant::now() + grace);
        self.check_exit(status)?;
        let Some(name) = stray else {
            return Ok(times);
        };
        Err(Fault::Other(Error::failed(format!(
            "the command left `{name}` running, whose work is not timed; end it with `wait`, or \
             start a server in a payload's [[setup]]. For /bin/sh, `&>` is `&` and `>`: write `>FILE 2>&1`"
        ))))
    }

    fn run(
        &self,
        command: &Command,
        told: &Variables,
        limit: Duration,
    ) -> Result<(Pid, WaitStatus, Times)> {
        let mut launch = self.prepare(&command.words, told)?;
        let output = output::create(&self.output)?;
        let (before, start) = (Usage::children(), Instant::now());
        say(ON);
        let child = match self.is_counted {
            true => spawn_unforked(&mut launch, output)?,
            false => fork(|| become_command(&mut launch, &output))?,
        };
        let ended = self.wait(child.pid(), start + limit)?;
        if self.is_counted && !self.servers.borrow().is_empty() {
            // A server's work for a client that has gone would be in the count or not by luck.
            ticks::await_idle();
        }
        say(OFF);
        let (wall, after) = (start.elapsed(), Usage::children());

        let Some(status) = ended else {
            // Whatever this misses, the supervisor ends.
            let _ = kill_process_group(child.pid(), Signal::KILL);
            self.end_strays(child.disown(), Instant::now());
            let why = format!("still running after its timeout of {}", command.timeout);
            return Err(Error::Timeout(output::after(&why, &self.output)));
        };
        let times = Times {
            wall,
            user: after.user.saturating_sub(before.user),
            system: after.system.saturating_sub(before.system),
        };
        Ok((child.disown(), status, times))
    }

    fn check_exit(&self, status: WaitStatus) -> Result<(), Fault> {
        let fault = match status.exit_status() {
            Some(0) => return Ok(()),
            Some(_) => Fault::Exited,
            None => Fault::Other,
        };
        let mut why = format!("the command {}", describe_exit(status));
        if output::first_of(&SIGNS_OF_ABSENCE.map(String::from), &self.output).is_some() {
            why += &format!(" ({HOW_TO_PACK})");
        }
        Err(fault(Error::Failed(output::after(&why, &self.output))))
    }

    /// Kills what `command` still has running at the deadline, and returns the name of one.
    fn end_strays(&self, command: Pid, deadline: Instant) -> Option<String> {
        let servers = Vec::from_iter(self.servers.borrow().iter().map(|server| server.pid));
        // Reading `/proc` is slow, and mostly there is plainly nothing to find.
        while test_kill_process_group(command).is_ok() || self.reap(None).is_ok() {
            let found = strays::find(command, &servers);
            let (_, name) = found.first()?;
            if Instant::now() >= deadline {
                strays::kill(&found);
                return Some(name.clone());
            }
            std::thread::sleep(READY_INTERVAL);
        }
        None
    }

    /// Fails if a server has crashed. A client may print a figure all the same.
    pub fn check_servers(&self) -> Result<()> {
        for server in self.servers.borrow().iter() {
            if let Some(status) = server.ended.filter(|ended| ended.exit_status() != Some(0)) {
                let why = format!("the server {}", describe_exit(status));
                return Err(Error::Failed(output::after(&why, &server.log)));
            }
        }
        Ok(())
    }

    /// Returns once the server has printed `ready` to `log`.
    pub fn serve(&self, command: &Command, ready: &str, log: &Path) -> Result<()> {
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
        self.servers.borrow_mut().push(Server {
            pid: child.disown(),
            log: log.into(),
            ended: None,
        });
        Ok(())
    }

    /// Sleeps all the while. `None` if the deadline came first.
    fn wait(&self, child: Pid, deadline: Instant) -> Result<Option<WaitStatus>> {
        loop {
            if let Some(status) = self.reap(Some(child)).or_fail("wait")? {
                return Ok(Some(status));
            }
            let mut events = [PollFd::new(&self.child_events, PollFlags::IN)];
            if !poll_until(&mut events, deadline)? {
                return Ok(None);
            }
            rustix::io::read(&self.child_events, &mut [0; 128]).or_fail("read a signal")?;
        }
    }

    /// Reaps the children that have ended, up to the `awaited` one. Fails if no child is left.
    fn reap(&self, awaited: Option<Pid>) -> rustix::io::Result<Option<WaitStatus>> {
        while let Some((pid, status)) = wait(WaitOptions::NOHANG)? {
            if Some(pid) == awaited {
                return Ok(Some(status));
            }
            let mut servers = self.servers.borrow_mut();
            if let Some(server) = servers.iter_mut().find(|server| server.pid == pid) {
                server.ended.get_or_insert(status);
            }
        }
        Ok(None)
    }
}

impl Drop for Launcher {
    /// Asks the servers to end: killed, a database would leave its shared memory behind.
    fn drop(&mut self) {
        while let Some(server) = self.servers.get_mut().pop() {
            if server.ended.is_none() && kill_process(server.pid, Signal::TERM).is_ok() {
                let _else_the_supervisor_kills_it =
                    self.wait(server.pid, Instant::now() + STOPPING_TIME);
            }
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

/// Where the C library can, it copies nothing of this process. The size of that depends on the
/// selected tests, and would move the count of a short command.
fn spawn_unforked(launch: &mut process::Command, output: File) -> Result<Child> {
    launch.stderr(output.try_clone().or_fail("dup")?);
    // A program inherits the blocked signals. An end that goes unheard meanwhile is still reaped.
    signal::block_only(&[])?;
    let child = launch.stdout(output).process_group(0).spawn();
    signal::block_only(&[Signal::CHILD])?;
    let child = child.or_fail(&format!("cannot start {}", launch.get_program().display()))?;
    Ok(child.into())
}
