//! Runs code that may crash, hang or leave processes behind, without harm to the caller.
//!
//! ```text
//! caller ─► warden ─► crew members ─► whatever they start
//! ```
//!
//! The warden has a session of its own and adopts orphans. It ends the crew and removes the
//! job's directory when the work is done, when time is up, and when the caller dies.

mod crew;
mod message;
mod strays;
#[cfg(test)]
pub mod tests;

use std::fs::{self, File};
use std::os::fd::OwnedFd;
use std::path::{self, Path};
use std::time::{Duration, Instant};
use std::{env, io, panic};

use bootbench_record::outcome::Noise;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{self, Resource, Rlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::crew::Barriers;
use self::crew::Crew;
use self::message::Inbox;
pub use self::message::poll_until;
use self::strays::DYING_TIME;
use crate::job::{Bench, CLEAN_UP_TIME};
use crate::noise::Reading;
use crate::stop::{Attempt, Result, Stop, complain};
use crate::sys::files::pipe;
use crate::sys::process::{fate, fork, pin};
use crate::sys::signal;

/// The barriers around one timed stretch.
pub const START_AND_END: usize = 2;

/// Runs `work` in each of `count` workers, with its number from 0, and returns their results. Each
/// must wait at all of its `barriers`. All of it stays on `cpus`, and the noise is theirs. The
/// working directory is new, empty and removed afterwards. Standard input and output are
/// `/dev/null`, and the start of standard error is added to the reason of a failure.
pub fn supervise<T: Serialize + DeserializeOwned>(
    bench: &Bench,
    cpus: &[usize],
    limit: Duration,
    count: u32,
    barriers: usize,
    work: impl Fn(u32, Barriers) -> Result<T>,
) -> Result<(Vec<T>, Noise)> {
    let deadline = Instant::now() + limit + CLEAN_UP_TIME - DYING_TIME;
    // Always of one length, so that exact mode counts the same path walks.
    let folder = bench.scratch.join(format!("job-{:07}", std::process::id()));
    let folder = path::absolute(folder).or_fail("the scratch directory")?;
    let (reader, mut writer) = pipe()?;
    let mut reader = Some(reader);
    let warden = fork(|| {
        // With the caller as the only reader, its death shows as an error on the pipe.
        reader = None;
        let run = |crew: &mut Crew| crew.run(count, barriers, work);
        let result = keep_watch(&folder, cpus, limit, &mut writer, run);
        let result = remove(&folder).and(result);
        message::send(&writer, &result)
    })?
    .disown();
    drop(writer);

    let answer = reader.map_or(Ok(None), |reader| await_answer(reader, deadline));
    let status = strays::end_session(warden, matches!(answer, Ok(Some(_))));
    if let Ok(Some(result)) = answer {
        return result;
    }
    remove(&folder)?;
    answer?;
    let fate = status.map_or("is stuck in the kernel".into(), fate);
    Err(Stop::failed(format!("the test's supervisor {fate}")))
}

/// The warden's life.
fn keep_watch<T>(
    folder: &Path,
    cpus: &[usize],
    limit: Duration,
    caller: &mut OwnedFd,
    run: impl FnOnce(&mut Crew) -> Result<T>,
) -> Result<(T, Noise)> {
    let complaints = detach()?;
    pin(cpus)?;
    fs::create_dir(folder).or_fail(&format!("create {}", folder.display()))?;
    env::set_current_dir(folder).or_fail("enter the scratch directory")?;

    let before = Reading::now(cpus);
    let mut crew = Crew::new(caller, limit)?;
    let result = run(&mut crew);
    crew.dismiss();
    match result {
        Ok(value) => Ok((value, Reading::now(cpus).since(&before))),
        Err(stop) => Err(with_complaints(stop, &complaints)),
    }
}

/// Cuts the ties to the caller. Returns the far end of the new standard error.
fn detach() -> Result<OwnedFd> {
    // The hook of PID 1 would power the machine off.
    panic::set_hook(Box::new(|panic| complain(panic)));
    signal::forget_handlers()?;
    process::setsid().or_fail("setsid")?;
    // Before Linux 3.4 orphans go to PID 1 instead; they still die with their process group.
    let _ = process::set_child_subreaper(Some(process::getpid()));
    process::umask(rustix::fs::Mode::from_raw_mode(0o022));

    set_limits().or_fail("setrlimit")?;

    let null = File::options().read(true).write(true).open("/dev/null");
    let null = null.or_fail("open /dev/null")?;
    let (complaints, stderr) =
        pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).or_fail("pipe")?;
    rustix::stdio::dup2_stdin(&null)
        .and_then(|()| rustix::stdio::dup2_stdout(&null))
        .and_then(|()| rustix::stdio::dup2_stderr(&stderr))
        .or_fail("dup2")?;
    Ok(complaints)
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

/// The first complaint is the cause; later ones are mostly its echoes.
fn with_complaints(stop: Stop, complaints: &OwnedFd) -> Stop {
    let mut start = [0; 240];
    let length = rustix::io::read(complaints, &mut start).unwrap_or(0);
    let text = String::from_utf8_lossy(&start[..length]);
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match stop {
        Stop::Failed(reason) if length > 0 => Stop::Failed(format!("{reason}: {text}")),
        Stop::Timeout(reason) if length > 0 => Stop::Timeout(format!("{reason}: {text}")),
        stop => stop,
    }
}

/// `None` if the warden died first.
fn await_answer<T: DeserializeOwned>(reader: OwnedFd, deadline: Instant) -> Result<Option<T>> {
    let mut inbox = Inbox::new(reader);
    while inbox.open {
        if !message::poll_until(&mut [PollFd::new(&inbox.pipe, PollFlags::IN)], deadline)? {
            return Err(Stop::Timeout("the test's supervisor hung".into()));
        }
        inbox.fill()?;
        if inbox.has_message() {
            return inbox.take().map(Some);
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
