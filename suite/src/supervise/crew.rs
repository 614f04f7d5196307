//! The warden's children: started one by one, released together, and ended at the first fault.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, mem, slice};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{DupFlags, dup3, retry_on_intr};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use rustix::stdio::stdin;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::message::{self, Inbox, READY};
use super::strays;
use crate::sampler::clock;
use crate::stop::{Attempt, Result, Stop, ensure};
use crate::sys::files::pipe;
use crate::sys::process::{fate, fork};
use crate::sys::signal;
use crate::workload::read_whole;

pub struct Crew<'a> {
    members: Vec<Member>,
    caller: &'a mut OwnedFd,
    child_events: OwnedFd,
    limit: Duration,
    deadline: Instant,
}

struct Member {
    /// Also its process group.
    pid: Pid,
    inbox: Inbox,
    ended: Option<WaitStatus>,
}

/// The ends of a pipe, through which each worker gets the time of its release.
type Barrier = (OwnedFd, OwnedFd);

/// Where a worker waits for the others: nothing is timed until all are prepared, and none cleans up
/// while another is timed.
pub struct Barriers<'a> {
    supervisor: &'a OwnedFd,
    ahead: slice::Iter<'a, Barrier>,
}

impl Barriers<'_> {
    /// Sleeps until all workers are at the next one. Returns when that was, by `clock::now`.
    pub fn wait(&mut self) -> Result<u64> {
        let (reader, _) = self
            .ahead
            .next()
            .ok_or_else(|| Stop::failed("no barrier is left"))?;
        message::send_bytes(self.supervisor, READY)?;
        // A write wakes all who poll a pipe, but only one of those who read it.
        let mut release = [PollFd::new(reader, PollFlags::IN)];
        retry_on_intr(|| poll(&mut release, None)).or_fail("poll")?;
        let mut time = [0; 8];
        read_whole(reader, &mut time)?;
        Ok(u64::from_ne_bytes(time))
    }
}

impl<'a> Crew<'a> {
    pub(super) fn new(caller: &'a mut OwnedFd, limit: Duration) -> Result<Self> {
        Ok(Self {
            members: Vec::new(),
            caller,
            child_events: signal::child_events()?,
            limit,
            deadline: Instant::now() + limit,
        })
    }

    /// Starts the workers, takes them through the barriers, and returns their results in order.
    pub fn run<T: Serialize + DeserializeOwned>(
        &mut self,
        count: u32,
        barriers: usize,
        work: impl Fn(u32, Barriers) -> Result<T>,
    ) -> Result<Vec<T>> {
        let barriers: Vec<Barrier> = (0..barriers).map(|_| pipe()).collect::<Result<_>>()?;
        for number in 0..count {
            let ahead = barriers.iter();
            self.spawn(|supervisor| work(number, Barriers { supervisor, ahead }))?;
        }
        barriers
            .iter()
            .try_for_each(|barrier| self.release(barrier))?;
        self.hear_all(|inbox| inbox.take()?)
    }

    fn spawn<T: Serialize>(&mut self, body: impl FnOnce(&OwnedFd) -> Result<T>) -> Result<()> {
        let (reader, writer) = pipe()?;
        let child = fork(|| {
            // A test's own forks would otherwise pay for the descriptors of its siblings.
            drop(mem::take(&mut self.members));
            // Only the warden may hold the caller's pipe open, or its death would go unseen.
            dup3(stdin(), self.caller, DupFlags::CLOEXEC).or_fail("dup3")?;
            message::send(&writer, &enlist().and_then(|()| body(&writer)))
        })?;
        self.members.push(Member {
            pid: child.disown(),
            inbox: Inbox::new(reader),
            ended: None,
        });
        Ok(())
    }

    /// Waits until all workers are at the barrier, then lets them go on.
    fn release(&mut self, (_, writer): &Barrier) -> Result<()> {
        self.hear_all(|inbox| match inbox.take_ready() {
            true => Ok(()),
            false => inbox
                .take::<Result<serde::de::IgnoredAny>>()?
                .and_then(|_| Err(Stop::failed("the test ended before the others had begun"))),
        })?;
        let times = clock::now().to_ne_bytes().repeat(self.members.len());
        message::send_bytes(writer, &times)
    }

    fn hear_all<T>(&mut self, read: impl Fn(&mut Inbox) -> Result<T>) -> Result<Vec<T>> {
        let mut heard: Vec<Option<T>> = self.members.iter().map(|_| None).collect();
        let mut awaited: Vec<usize> = (0..heard.len()).collect();
        while !awaited.is_empty() {
            self.listen(&awaited)?;
            for &index in &awaited {
                let inbox = &mut self.members[index].inbox;
                if inbox.has_message() {
                    heard[index] = Some(read(inbox)?);
                }
            }
            awaited.retain(|&index| heard[index].is_none());
        }
        Ok(heard.into_iter().flatten().collect())
    }

    /// Sleeps until something happens, and takes in what the awaited members sent.
    fn listen(&mut self, awaited: &[usize]) -> Result<()> {
        let mut talking = awaited.to_vec();
        talking.retain(|&index| self.members[index].inbox.open);
        let mut fds = vec![
            PollFd::new(&*self.caller, PollFlags::empty()),
            PollFd::new(&self.child_events, PollFlags::IN),
        ];
        let pipes = talking.iter().map(|&index| &self.members[index].inbox.pipe);
        fds.extend(pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)));

        // What a dead member sent is in its pipe already, so there is nothing to wait for.
        let death = awaited
            .iter()
            .find_map(|&index| Some((index, self.members[index].ended?)));
        let deadline = death.map_or(self.deadline, |_| Instant::now());
        if !message::poll_until(&mut fds, deadline)? && death.is_none() {
            let seconds = self.limit.as_secs_f64();
            return Err(Stop::Timeout(format!("still running after {seconds:.1} s")));
        }
        let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        ensure(!ready[0], "the caller is gone")?;
        talking = (talking.into_iter().zip(&ready[2..]))
            .filter_map(|(index, ready)| ready.then_some(index))
            .collect();
        if let Some((index, status)) = death.filter(|(index, _)| !talking.contains(index)) {
            let who = match self.members.len() {
                1 => "the test".into(),
                all => format!("copy {} of {all}", index + 1),
            };
            return Err(Stop::failed(format!("{who} {}", fate(status))));
        }
        if ready[1] {
            self.reap()?;
        }
        talking
            .into_iter()
            .try_for_each(|index| self.members[index].inbox.fill())
    }

    fn reap(&mut self) -> Result<()> {
        rustix::io::read(&self.child_events, &mut [0; 128]).or_fail("read a signal")?;
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if let Some(member) = self.members.iter_mut().find(|member| member.pid == pid) {
                // Later its number may belong to a stranger. Mostly the group is empty by now.
                let _ = process::kill_process_group(pid, Signal::KILL);
                member.ended = Some(status);
            }
        }
        Ok(())
    }

    /// Kills and reaps the members and all that they started.
    pub(super) fn dismiss(self) {
        for member in self.members.iter().filter(|member| member.ended.is_none()) {
            // A member that has only just been forked has no group yet.
            let _ = process::kill_process(member.pid, Signal::KILL);
            let _ = process::kill_process_group(member.pid, Signal::KILL);
        }
        strays::end_descendants(&self.child_events);
    }
}

/// A member's first steps.
fn enlist() -> Result<()> {
    process::setpgid(None, None).or_fail("setpgid")?;
    process::set_parent_process_death_signal(Some(Signal::KILL)).or_fail("prctl")?;
    // Offers the test to the OOM killer first. Without this the biggest process dies, which is
    // nearly always the test as well.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    signal::block_only(&[])
}
