//! Runs code that may crash, hang or leave processes behind, without harm to the caller.
//!
//! ```text
//! caller ─► supervisor ─► workers ─► whatever they start
//! ```
//!
//! The supervisor has a session of its own and adopts orphans. It ends the workers and removes the
//! job's directory when the work is done, when time is up, and when the caller dies.

pub mod message;
mod orphans;
#[cfg(test)]
pub mod tests;
mod workers;

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::{self, Path};
use std::time::{Duration, Instant};
use std::{env, io, panic};

use bootbench_record::measurement::Noise;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Resource, Rlimit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::message::Receiver;
use self::orphans::DYING_TIME;
pub use self::workers::Barriers;
use self::workers::Workers;
use crate::error::{Context, Error, Result, print_error};
use crate::job_config::{CLEAN_UP_TIME, JobConfig};
use crate::noise::Reading;
use crate::profile::recorder::{Recorder, Recording};
use crate::profile::stretch::Stretch;
use crate::sys::files::pipe;
use crate::sys::poll::poll_until;
use crate::sys::process::{describe_exit, fork, pin};
use crate::sys::signal;

/// The barriers around one timed stretch.
pub const START_AND_END: usize = 2;

pub struct Crew<'a> {
    /// All of the job stays on them.
    pub cpus: &'a [usize],
    pub limit: Duration,
    pub workers: u32,
    /// Each worker must wait at all of them.
    pub barriers: usize,
    pub recording: Recording,
}

impl<'a> Crew<'a> {
    /// One worker, of which nothing is recorded.
    pub fn of_one(cpus: &'a [usize], limit: Duration) -> Self {
        Self {
            cpus,
            limit,
            workers: 1,
            barriers: 0,
            recording: Recording::Nothing,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Supervised<T> {
    /// In the order of the workers.
    pub results: Vec<T>,
    pub noise: Noise,
    /// What was recorded after each barrier but the last.
    pub stretches: Vec<Stretch>,
}

/// Runs `work` in each worker, with its number from 0. The working directory is new, empty and
/// removed afterwards. Standard input and output are `/dev/null`, and the start of standard error is
/// added to the reason of a failure.
pub fn supervise<T: Serialize + DeserializeOwned>(
    config: &JobConfig,
    crew: &Crew,
    work: impl Fn(u32, Barriers) -> Result<T>,
) -> Result<Supervised<T>> {
    let deadline = Instant::now() + crew.limit + CLEAN_UP_TIME - DYING_TIME;
    // Always of one length, so that exact mode counts the same path walks.
    let folder = config
        .scratch
        .join(format!("job-{:07}", std::process::id()));
    let folder = path::absolute(folder).or_fail("the scratch directory")?;
    let (reader, mut writer) = pipe()?;
    let mut reader = Some(reader);
    let supervisor = fork(|| {
        // With the caller as the only reader, its death shows as an error on the pipe.
        reader = None;
        let checkpoints = config.checkpoints.as_ref();
        let run =
            |workers: &mut Workers| workers.run(crew.workers, crew.barriers, checkpoints, work);
        let result = run_supervisor(&folder, crew, &mut writer, run);
        let result = remove(&folder).and(result);
        message::send(&writer, &result)
    })?
    .disown();
    drop(writer);

    let answer = reader.map_or(Ok(None), |reader| await_answer(reader, deadline));
    let status = orphans::end_session(supervisor, matches!(answer, Ok(Some(_))));
    if let Ok(Some(result)) = answer {
        return result;
    }
    remove(&folder)?;
    answer?;
    let exit = status.map_or("is stuck in the kernel".into(), describe_exit);
    Err(Error::failed(format!("the test's supervisor {exit}")))
}

/// The supervisor's whole life.
fn run_supervisor<T>(
    folder: &Path,
    crew: &Crew,
    caller: &mut OwnedFd,
    run: impl FnOnce(&mut Workers) -> Result<Vec<T>>,
) -> Result<Supervised<T>> {
    let cpus = crew.cpus;
    let stderr_reader = detach()?;
    pin(cpus)?;
    fs::create_dir(folder).or_fail(&format!("create {}", folder.display()))?;
    env::set_current_dir(folder).or_fail("enter the scratch directory")?;

    let recorder = Recorder::new(crew.recording, cpus)?;
    let before = Reading::now(cpus);
    let mut workers = Workers::new(caller, crew.limit, recorder.as_ref())?;
    let result = run(&mut workers);
    workers.kill_all();
    match result {
        Ok(results) => Ok(Supervised {
            results,
            noise: Reading::now(cpus).since(&before),
            stretches: recorder.map(Recorder::stretches).unwrap_or_default(),
        }),
        Err(error) => Err(with_stderr(error, &stderr_reader)),
    }
}

/// Cuts the ties to the caller. Returns the far end of the new standard error.
fn detach() -> Result<OwnedFd> {
    // The hook of PID 1 would power the machine off.
    panic::set_hook(Box::new(|panic| print_error(panic)));
    signal::forget_handlers()?;
    process::setsid().or_fail("setsid")?;
    // Before Linux 3.4 orphans go to PID 1 instead; they still die with their process group.
    let _ = process::set_child_subreaper(Some(process::getpid()));
    process::umask(rustix::fs::Mode::from_raw_mode(0o022));

    set_limits().or_fail("setrlimit")?;

    let null = File::options().read(true).write(true).open("/dev/null");
    let null = null.or_fail("open /dev/null")?;
    let (stderr_reader, stderr) =
        pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).or_fail("pipe")?;
    rustix::stdio::dup2_stdin(&null)
        .and_then(|()| rustix::stdio::dup2_stdout(&null))
        .and_then(|()| rustix::stdio::dup2_stderr(&stderr))
        .or_fail("dup2")?;
    Ok(stderr_reader)
}

/// Crashes leave no core files, and thousands of copies find enough descriptors.
fn set_limits() -> rustix::io::Result<()> {
    let set = |resource, limit| {
        let (current, maximum) = (limit, limit);
        process::setrlimit(resource, Rlimit { current, maximum })
    };
    match set(Resource::Core, Some(0)) {
        // rustix calls `prlimit64`, which came with Linux 2.6.36. The inherited limits stay.
        Err(Errno::NOSYS) => return Ok(()),
        done => done?,
    }
    let most_files = process::getrlimit(Resource::Nofile).maximum;
    set(Resource::Nofile, most_files)
}

/// The first message is the cause; later ones are mostly its echoes.
fn with_stderr(error: Error, stderr_reader: &OwnedFd) -> Error {
    let mut start = [0; 240];
    let length = rustix::io::read(stderr_reader, &mut start).unwrap_or(0);
    let text = String::from_utf8_lossy(&start[..length]);
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match error {
        Error::Failed(reason) if length > 0 => Error::Failed(format!("{reason}: {text}")),
        Error::Timeout(reason) if length > 0 => Error::Timeout(format!("{reason}: {text}")),
        error => error,
    }
}

/// `None` if the supervisor died first.
fn await_answer<T: DeserializeOwned>(reader: OwnedFd, deadline: Instant) -> Result<Option<T>> {
    let mut receiver = Receiver::new(reader);
    while receiver.open {
        if !poll_until(&mut [PollFd::new(&receiver.pipe, PollFlags::IN)], deadline)? {
            return Err(Error::Timeout("the test's supervisor hung".into()));
        }
        receiver.fill()?;
        if receiver.has_message() {
            return receiver.take().map(Some);
        }
    }
    Ok(None)
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.or_fail(&format!("remove {}", folder.display())),
    }
}
