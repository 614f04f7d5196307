//! Ends processes that left their process group or lost their supervisor. Signals may find them
//! gone already, so errors from `kill` mean nothing here.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::event::{PollFd, PollFlags};
use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};

use crate::sys::poll::poll_until;

/// How long killed processes get to disappear. One that is stuck in the kernel is left behind.
pub const DYING_TIME: Duration = Duration::from_secs(10);
/// Searching `/proc` is slow, so it waits until no child has ended for this long.
const PAUSE: Duration = Duration::from_millis(50);

/// In the supervisor. Each death hands it the next generation of orphans.
pub fn end_descendants(child_events: &OwnedFd) {
    let deadline = Instant::now() + DYING_TIME;
    let supervisor = process::getpid().as_raw_pid();
    while Instant::now() < deadline {
        match process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => return,
        }
        let mut events = [PollFd::new(child_events, PollFlags::IN)];
        if poll_until(&mut events, Instant::now() + PAUSE) == Ok(true) {
            let _ = rustix::io::read(child_events, &mut [0; 128]);
        } else {
            kill_all(|task| task.parent == supervisor);
        }
    }
}

/// In the caller: reaps the supervisor. If it has not answered, its workers may still run.
pub fn end_session(supervisor: Pid, answered: bool) -> Option<WaitStatus> {
    let reap = |options| retry_on_intr(|| process::waitpid(Some(supervisor), options)).ok()?;
    let ended = if answered {
        reap(WaitOptions::empty())
    } else {
        let _ = process::kill_process(supervisor, Signal::KILL);
        let deadline = Instant::now() + DYING_TIME / 2;
        // The supervisor is reaped last, so that no other session can be given its number.
        while kill_all(|task| task.session == supervisor.as_raw_pid()) && Instant::now() < deadline
        {
            thread::sleep(PAUSE);
        }
        thread::sleep(PAUSE);
        reap(WaitOptions::NOHANG)
    };
    if process::getpid().is_init() {
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
    }
    ended.map(|(_, status)| status)
}

pub struct Task {
    parent: i32,
    session: i32,
}

/// Whether there were any.
fn kill_all(chosen: impl Fn(&Task) -> bool) -> bool {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    pids.filter(|&pid| live_task(pid).is_some_and(|task| chosen(&task)))
        .filter(|&pid| process::kill_process(pid, Signal::KILL).is_ok())
        .count()
        > 0
}

pub fn live_task(pid: Pid) -> Option<Task> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before it may hold spaces and brackets.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    Some(Task {
        parent: fields.next()?.parse().ok()?,
        session: fields.nth(1)?.parse().ok()?,
    })
}
