//! The warden's children: started one by one, released together, and all ended at the first fault.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, mem};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{DupFlags, dup3, retry_on_intr};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use rustix::stdio::stdin;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::message::{self, Inbox};
use super::{pipe, strays};
use crate::sampler::clock;
use crate::stop::{Attempt, Result, Stop, ensure};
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

/// A barrier, for one use. Make it before the members that meet at it.
pub struct Gate {
    reader: OwnedFd,
    writer: OwnedFd,
}

impl Gate {
    pub fn new() -> Result<Self> {
        pipe().map(|(reader, writer)| Self { reader, writer })
    }
}

/// Nothing is timed until all members are prepared, and none cleans up while another is timed.
pub struct Gates {
    pub start: Gate,
    pub end: Gate,
}

impl Gates {
    pub fn new() -> Result<Self> {
        Ok(Self {
            start: Gate::new()?,
            end: Gate::new()?,
        })
    }
}

/// A member's line to the warden.
pub struct Link(OwnedFd);

impl Link {
    /// Sleeps until all members are at the gate. Returns when it opened, by `clock::now`.
    pub fn meet(&self, gate: &Gate) -> Result<u64> {
        message::send_bytes(&self.0, b"\n")?;
        // A write wakes all who poll a pipe, but only one of those who read it.
        let mut opening = [PollFd::new(&gate.reader, PollFlags::IN)];
        retry_on_intr(|| poll(&mut opening, None)).or_fail("poll")?;
        let mut opened = [0; 8];
        read_whole(&gate.reader, &mut opened)?;
        Ok(u64::from_ne_bytes(opened))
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

    pub fn spawn<T: Serialize>(&mut self, body: impl FnOnce(&Link) -> Result<T>) -> Result<()> {
        let (reader, writer) = pipe()?;
        let link = Link(writer);
        let child = fork(|| {
            // A test's own forks would otherwise pay for the descriptors of its siblings.
            drop(mem::take(&mut self.members));
            // Only the warden may hold the caller's pipe open, or its death would go unseen.
            dup3(stdin(), self.caller, DupFlags::CLOEXEC).or_fail("dup3")?;
            message::send(&link.0, &enlist().and_then(|()| body(&link)))
        })?;
        self.members.push(Member {
            pid: child.disown(),
            inbox: Inbox::new(reader),
            ended: None,
        });
        Ok(())
    }

    /// Takes the members through both gates, and returns their results.
    pub fn conduct<T: DeserializeOwned>(&mut self, gates: &Gates) -> Result<Vec<T>> {
        self.open(&gates.start)?;
        self.open(&gates.end)?;
        self.results()
    }

    /// Waits until all members are at the gate, then opens it.
    pub fn open(&mut self, gate: &Gate) -> Result<()> {
        self.hear_all(|inbox| match inbox.take_knock() {
            true => Ok(()),
            false => inbox
                .take::<Result<serde::de::IgnoredAny>>()?
                .and_then(|_| Err(Stop::failed("the test ended before the others had begun"))),
        })?;
        let tickets = clock::now().to_ne_bytes().repeat(self.members.len());
        message::send_bytes(&gate.writer, &tickets)
    }

    /// What the members returned, in the order of their start.
    pub fn results<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        self.hear_all(|inbox| inbox.take()?)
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
        talking.retain(|&index| self.members[index].inbox.is_open());
        let mut fds = vec![
            PollFd::new(&*self.caller, PollFlags::empty()),
            PollFd::new(&self.child_events, PollFlags::IN),
        ];
        let inboxes = talking.iter().map(|&index| &self.members[index].inbox);
        fds.extend(inboxes.map(|inbox| PollFd::new(inbox, PollFlags::IN)));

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
