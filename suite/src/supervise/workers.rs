//! The supervisor's workers: started one by one, released together, and ended at the first fault.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fs, mem, slice};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{DupFlags, dup3, retry_on_intr};
use rustix::process::{self, Pid, Signal, WaitOptions, WaitStatus};
use rustix::stdio::stdin;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::message::{self, READY, Receiver};
use super::orphans;
use crate::error::{Context, Error, Result, ensure};
use crate::profile::recorder::{DRAIN_INTERVAL, Recorder};
use crate::sampler::clock;
use crate::sys::files::pipe;
use crate::sys::poll::poll_until;
use crate::sys::process::{describe_exit, fork};
use crate::sys::signal;
use crate::turns::Checkpoints;
use crate::workload::read_whole;

pub struct Workers<'a> {
    all: Vec<Worker>,
    caller: &'a mut OwnedFd,
    child_events: OwnedFd,
    limit: Duration,
    deadline: Instant,
    recorder: Option<&'a Recorder<'a>>,
}

struct Worker {
    /// Also its process group.
    pid: Pid,
    receiver: Receiver,
    ended: Option<WaitStatus>,
}

/// The ends of a pipe, through which each worker gets the time of its release.
type Barrier = (OwnedFd, OwnedFd);

/// Where a worker waits for the others: nothing is timed until all are prepared, and none cleans up
/// while another is timed.
pub struct Barriers<'a> {
    supervisor: &'a OwnedFd,
    ahead: slice::Iter<'a, Barrier>,
    pub recorder: Option<&'a Recorder<'a>>,
}

impl Barriers<'_> {
    /// Sleeps until all workers are at the next one. Returns when that was, by `clock::now`.
    pub fn wait(&mut self) -> Result<u64> {
        let (reader, _) = self
            .ahead
            .next()
            .ok_or_else(|| Error::failed("no barrier is left"))?;
        message::send_bytes(self.supervisor, READY)?;
        // A write wakes all who poll a pipe, but only one of those who read it.
        let mut release = [PollFd::new(reader, PollFlags::IN)];
        retry_on_intr(|| poll(&mut release, None)).or_fail("poll")?;
        let mut time = [0; 8];
        read_whole(reader, &mut time)?;
        Ok(u64::from_ne_bytes(time))
    }
}

impl<'a> Workers<'a> {
    pub(super) fn new(
        caller: &'a mut OwnedFd,
        limit: Duration,
        recorder: Option<&'a Recorder<'a>>,
    ) -> Result<Self> {
        Ok(Self {
            all: Vec::new(),
            caller,
            child_events: signal::child_events()?,
            limit,
            deadline: Instant::now() + limit,
            recorder,
        })
    }

    /// Starts the workers, takes them through the barriers, and returns their results in order.
    pub fn run<T: Serialize + DeserializeOwned>(
        &mut self,
        count: u32,
        barriers: usize,
        checkpoints: Option<&Checkpoints>,
        work: impl Fn(u32, Barriers) -> Result<T>,
    ) -> Result<Vec<T>> {
        let barriers: Vec<Barrier> = (0..barriers).map(|_| pipe()).collect::<Result<_>>()?;
        for number in 0..count {
            let (ahead, recorder) = (barriers.iter(), self.recorder);
            self.spawn(|supervisor| {
                work(
                    number,
                    Barriers {
                        supervisor,
                        ahead,
                        recorder,
                    },
                )
            })?;
        }
        for (step, (_, writer)) in barriers.iter().enumerate() {
            self.await_barrier()?;
            self.recorder.inspect(|recorder| recorder.end());
            // All between the first barrier and the last is timed.
            let is_timed_next = step + 1 < barriers.len();
            checkpoints.map_or(Ok(()), |checkpoints| checkpoints.pass(step, is_timed_next))?;
            self.recorder
                .filter(|_| is_timed_next)
                .inspect(|recorder| recorder.begin());
            message::send_bytes(writer, &clock::now().to_ne_bytes().repeat(self.all.len()))?;
        }
        self.receive_from_all(|receiver| receiver.take()?)
    }

    fn spawn<T: Serialize>(&mut self, body: impl FnOnce(&OwnedFd) -> Result<T>) -> Result<()> {
        let (reader, writer) = pipe()?;
        let child = fork(|| {
            // A test's own forks would otherwise pay for the descriptors of its siblings.
            drop(mem::take(&mut self.all));
            // Only the supervisor may hold the caller's pipe open, or its death would go unseen.
            dup3(stdin(), self.caller, DupFlags::CLOEXEC).or_fail("dup3")?;
            message::send(&writer, &become_worker().and_then(|()| body(&writer)))
        })?;
        self.all.push(Worker {
            pid: child.disown(),
            receiver: Receiver::new(reader),
            ended: None,
        });
        Ok(())
    }

    fn await_barrier(&mut self) -> Result<Vec<()>> {
        self.receive_from_all(|receiver| match receiver.take_ready() {
            true => Ok(()),
            false => receiver
                .take::<Result<serde::de::IgnoredAny>>()?
                .and_then(|_| Err(Error::failed("the test ended before the others had begun"))),
        })
    }

    fn receive_from_all<T>(&mut self, read: impl Fn(&mut Receiver) -> Result<T>) -> Result<Vec<T>> {
        let mut received: Vec<Option<T>> = self.all.iter().map(|_| None).collect();
        let mut awaited: Vec<usize> = (0..received.len()).collect();
        while !awaited.is_empty() {
            self.wait_for_event(&awaited)?;
            for &index in &awaited {
                let receiver = &mut self.all[index].receiver;
                if receiver.has_message() {
                    received[index] = Some(read(receiver)?);
                }
            }
            awaited.retain(|&index| received[index].is_none());
        }
        Ok(received.into_iter().flatten().collect())
    }

    /// Sleeps until something happens, and takes in what the awaited workers sent.
    fn wait_for_event(&mut self, awaited: &[usize]) -> Result<()> {
        let mut senders = awaited.to_vec();
        senders.retain(|&index| self.all[index].receiver.open);
        let mut fds = vec![
            PollFd::new(&*self.caller, PollFlags::empty()),
            PollFd::new(&self.child_events, PollFlags::IN),
        ];
        let pipes = senders.iter().map(|&index| &self.all[index].receiver.pipe);
        fds.extend(pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)));

        // What a dead worker sent is in its pipe already, so there is nothing to wait for.
        let death = awaited
            .iter()
            .find_map(|&index| Some((index, self.all[index].ended?)));
        let deadline = match (death, self.recorder) {
            (Some(_), _) => Instant::now(),
            (None, Some(_)) => self.deadline.min(Instant::now() + DRAIN_INTERVAL),
            (None, None) => self.deadline,
        };
        let has_event = poll_until(&mut fds, deadline)?;
        self.recorder.inspect(|recorder| recorder.drain());
        if !has_event && deadline == self.deadline {
            let seconds = self.limit.as_secs_f64();
            return Err(Error::Timeout(format!(
                "still running after {seconds:.1} s"
            )));
        }
        let ready: Vec<bool> = fds.iter().map(|fd| !fd.revents().is_empty()).collect();
        ensure(!ready[0], "the caller is gone")?;
        senders = (senders.into_iter().zip(&ready[2..]))
            .filter_map(|(index, ready)| ready.then_some(index))
            .collect();
        if let Some((index, status)) = death.filter(|(index, _)| !senders.contains(index)) {
            let who = match self.all.len() {
                1 => "the test".into(),
                all => format!("copy {} of {all}", index + 1),
            };
            return Err(Error::failed(format!("{who} {}", describe_exit(status))));
        }
        if ready[1] {
            self.reap()?;
        }
        senders
            .into_iter()
            .try_for_each(|index| self.all[index].receiver.fill())
    }

    fn reap(&mut self) -> Result<()> {
        rustix::io::read(&self.child_events, &mut [0; 128]).or_fail("read a signal")?;
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if let Some(worker) = self.all.iter_mut().find(|worker| worker.pid == pid) {
                // Later its number may belong to a stranger. Mostly the group is empty by now.
                let _ = process::kill_process_group(pid, Signal::KILL);
                worker.ended = Some(status);
            }
        }
        Ok(())
    }

    /// Kills and reaps the workers and all that they started.
    pub(super) fn kill_all(self) {
        for worker in self.all.iter().filter(|worker| worker.ended.is_none()) {
            // A worker that has only just been forked has no group yet.
            let _ = process::kill_process(worker.pid, Signal::KILL);
            let _ = process::kill_process_group(worker.pid, Signal::KILL);
        }
        orphans::end_descendants(&self.child_events);
    }
}

/// A worker's first steps.
fn become_worker() -> Result<()> {
    process::setpgid(None, None).or_fail("setpgid")?;
    process::set_parent_process_death_signal(Some(Signal::KILL)).or_fail("prctl")?;
    // Offers the test to the OOM killer first. Without this the biggest process dies, which is
    // nearly always the test as well.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    signal::block_only(&[])
}
