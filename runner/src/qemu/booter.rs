//! Boots blocks under QEMU: in turns, side by side, or one by one.

use std::collections::{HashMap, VecDeque};
use std::thread::{available_parallelism, sleep};
use std::time::{Duration, Instant};

use bootbench_record::schedule::Slot;

use super::boot::Boot;
use super::launcher::Launcher;
use super::pinning::TurnCpus;
use super::process::Process;
use super::turns::{Made, Stop};
use super::{checks, pinning, prestart, turns};
use crate::boot_log::BootLog;
use crate::booter::{Booter, News};
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::store::Store;
use crate::timeouts::TimeLimits;

/// Reading each byte as it comes would take a host CPU from the guest.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct QemuBooter<'a> {
    store: &'a Store,
    launcher: Launcher<'a>,
    /// How many guests start side by side, ahead of their boots.
    prestarted: usize,
    queue: VecDeque<Slot>,
    /// The guests of queued boots, by position.
    paused: HashMap<u32, Process>,
    jobs: Vec<Job>,
    /// The host has a second CPU for each job.
    has_spare_cpus: bool,
    /// Present while the guests take turns.
    turns: Option<TurnCpus>,
    /// The last group could not take turns, and was booted again.
    is_retrying: bool,
    /// Ends the run, once the driver has heard of the boots that outlived it.
    loss: Option<RunError>,
}

/// One of `--jobs`.
struct Job {
    host_cpus: Vec<usize>,
    /// With the time at which it began.
    boot: Option<(Boot, Instant)>,
}

impl<'a> QemuBooter<'a> {
    pub fn new(
        experiment: &'a Experiment,
        store: &'a Store,
        limits: TimeLimits,
        jobs: usize,
    ) -> Result<Self, RunError> {
        let plan = &experiment.plan;
        let job = |host_cpus| Job {
            host_cpus,
            boot: None,
        };
        Ok(Self {
            store,
            launcher: Launcher::new(experiment, store.work_folder(), limits)?,
            prestarted: prestart::how_many(&plan.qemu, jobs),
            turns: (plan.takes_turns().then(|| TurnCpus::choose(plan))).transpose()?,
            has_spare_cpus: available_parallelism().is_ok_and(|cpus| cpus.get() >= 2 * jobs),
            is_retrying: false,
            loss: None,
            queue: VecDeque::new(),
            paused: HashMap::new(),
            jobs: pinning::host_cpus(plan, jobs)?
                .into_iter()
                .map(job)
                .collect(),
        })
    }

    /// If the slot's guest has yet to start, those of the next boots start beside it.
    fn begin(&mut self, slot: Slot, job: usize, observer: Observer) -> Result<(), RunError> {
        let began = Instant::now();
        let log = BootLog::begin(self.store, slot.clone(), observer)?;
        let unstarted: Vec<_> = (std::iter::once(&slot).chain(&self.queue))
            .take(self.prestarted)
            .take_while(|slot| !self.paused.contains_key(&slot.position))
            .collect();
        if unstarted.len() > 1 {
            let paused = prestart::start_and_pause(&self.launcher, &unstarted, observer)?;
            self.paused.extend(paused);
        }
        let paused = self.paused.remove(&slot.position);
        let qemu = match paused.and_then(|qemu| prestart::resumed(qemu, observer)) {
            Some(qemu) => qemu,
            None => self
                .launcher
                .start(&slot, &self.jobs[job].host_cpus, false)?,
        };
        self.jobs[job].boot = Some((Boot::new(qemu, log, &self.launcher), began));
        Ok(())
    }

    /// Without news, the group is to be booted again: the second time without turns.
    fn take_turns(&mut self, cpus: TurnCpus, observer: Observer) -> Result<Vec<News>, RunError> {
        let queue = self.queue.make_contiguous();
        let mut groups = queue.chunk_by(|a, b| (a.block, a.group) == (b.block, b.group));
        let group = groups.next().unwrap_or_default();
        let size = group.len();
        match turns::boot_group(group, &self.launcher, self.store, &cpus, observer) {
            Ok(Made { news, loss }) => {
                self.queue.drain(..size);
                (self.turns, self.is_retrying, self.loss) = (Some(cpus), false, loss);
                return Ok(news);
            }
            Err(Stop::Run(error)) => return Err(error),
            Err(Stop::CannotTakeTurns(why)) if self.is_retrying => {
                observer.notice(&format!("{why}, so the guests take no more turns"));
            }
            Err(Stop::CannotTakeTurns(why)) => {
                observer.notice(&format!("{why}, so its group is booted again"));
                (self.turns, self.is_retrying) = (Some(cpus), true);
            }
        }
        Ok(Vec::new())
    }
}

impl Booter for QemuBooter<'_> {
    fn has_room(&self) -> bool {
        self.queue.len() < self.prestarted.max(self.jobs.len())
    }

    fn accept(&mut self, block: Vec<Slot>) {
        self.queue.extend(block);
    }

    fn cmdline_room(&self) -> usize {
        checks::cmdline_room(self.launcher.experiment).unwrap_or(0)
    }

    fn withdraw(&mut self, unwanted: &dyn Fn(&Slot) -> bool) -> Vec<Slot> {
        let (withdrawn, kept): (Vec<_>, Vec<_>) = self.queue.drain(..).partition(unwanted);
        self.queue = kept.into();
        for slot in &withdrawn {
            self.paused.remove(&slot.position);
        }
        withdrawn
    }

    fn wait(&mut self, observer: Observer) -> Result<Vec<News>, RunError> {
        observer.check_interrupt()?;
        self.loss.take().map_or(Ok(()), Err)?;
        if let Some(refusal) = self.launcher.plugin_refusal.take() {
            observer.notice(&format!(
                "this QEMU takes no plugin ({refusal}), so payloads are skipped, and a copy that is only spelt otherwise counts as a change; Debian's QEMU takes plugins"
            ));
        }
        if let Some(cpus) = self.turns.take() {
            return self.take_turns(cpus, observer);
        }
        while let Some(idle) = self.jobs.iter().position(|job| job.boot.is_none())
            && let Some(slot) = self.queue.pop_front()
        {
            self.begin(slot, idle, observer)?;
        }
        loop {
            sleep(POLL_INTERVAL);
            observer.check_interrupt()?;
            for job in &mut self.jobs {
                if let Some((boot, _)) = &mut job.boot {
                    boot.poll(observer)?;
                    boot.go_on_with_sharing(&self.launcher, self.has_spare_cpus, observer)?;
                }
                if let Some((boot, began)) = job.boot.take_if(|(boot, _)| boot.is_over()) {
                    return Ok(vec![boot.finish(&self.launcher, began.elapsed(), None)?]);
                }
            }
        }
    }
}
