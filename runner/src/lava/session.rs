//! Keeps a run's jobs moving: submits, polls through outages, and takes in what has finished.

use std::collections::{HashMap, HashSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::schedule::Slot;

use super::client::{Client, Fault, Job};
use super::harvest::harvest;
use super::job::JobWriter;
use super::ledger::{Entry, Ledger};
use super::log::JobLog;
use crate::{Event, Observer, RunError, Store};

/// Polling slows down as a wait grows long, to spare a busy lab.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// How long an outage may last: briefly if the server has never answered, else through a restart.
const OUTAGE_AT_FIRST: Duration = Duration::from_secs(3);
const OUTAGE_LATER: Duration = Duration::from_secs(15 * 60);
/// LAVA answers some bad jobs with 500, so submitting is not tried for ever.
const SUBMISSIONS: u32 = 5;

pub struct Session<'a> {
    client: Client,
    ledger: Ledger,
    writer: JobWriter<'a>,
    store: &'a Store,
    observer: Observer<'a>,
    has_answered: bool,
    /// Jobs of an earlier command, whose file server may have been down when they needed it.
    inherited: HashSet<String>,
    states: HashMap<u64, String>,
    /// Positions of boots that the lab failed to begin, with the cause. The next command submits them anew.
    abandoned: Vec<(Vec<u32>, String)>,
}

impl<'a> Session<'a> {
    pub fn new(
        client: Client,
        ledger: Ledger,
        writer: JobWriter<'a>,
        store: &'a Store,
        observer: Observer<'a>,
    ) -> Self {
        let inherited = ledger.open.iter().map(|entry| entry.name.clone()).collect();
        let (states, abandoned) = Default::default();
        Self {
            client,
            ledger,
            writer,
            store,
            observer,
            has_answered: false,
            inherited,
            states,
            abandoned,
        }
    }

    pub fn run(&mut self) -> Result<(), RunError> {
        self.observer.tell(Event::Planned(self.pending().len()));
        let mut last_news = Instant::now();
        while self.enter_pending() {
            self.submit_entered()?;
            for id in self.open_jobs() {
                if self.poll(id)? {
                    last_news = Instant::now();
                }
            }
            if !self.ledger.open.is_empty() {
                self.pause((last_news.elapsed() / 20).clamp(PAUSES.0, PAUSES.1))?;
            }
        }
        match self.abandoned.first() {
            None => Ok(()),
            Some((_, cause)) => Err(RunError::Host(format!(
                "{cause}; the same command submits the missing boots again"
            ))),
        }
    }

    pub fn open_jobs(&self) -> Vec<u64> {
        self.ledger
            .open
            .iter()
            .filter_map(|entry| entry.id)
            .collect()
    }

    /// The jobs stay in the ledger, so that the next command takes in the boots that they finished.
    pub fn cancel(&self) -> Result<(), RunError> {
        self.open_jobs()
            .into_iter()
            .try_for_each(|id| match self.client.cancel(id) {
                Ok(()) => Ok(()),
                Err(Fault::Final(error)) => Err(error),
                Err(Fault::Passing(cause)) => Err(RunError::Host(format!(
                    "cannot cancel job {id}: {cause}; cancel it on LAVA's page"
                ))),
            })
    }

    fn pending(&self) -> Vec<Slot> {
        self.store.folder().pending(&self.writer.experiment.plan)
    }

    fn slots(&self, positions: &[u32]) -> Vec<Slot> {
        let mut slots = self.writer.experiment.plan.schedule();
        slots.retain(|slot| positions.contains(&slot.position));
        slots
    }

    /// Names a job for each block's boots that no job covers. Returns whether any job is open.
    fn enter_pending(&mut self) -> bool {
        let in_jobs = self
            .ledger
            .open
            .iter()
            .flat_map(|entry| entry.positions.iter().copied());
        let given_up = self
            .abandoned
            .iter()
            .flat_map(|(positions, _)| positions.iter().copied());
        let covered: HashSet<u32> = in_jobs.chain(given_up).collect();
        let mut uncovered = self.pending();
        uncovered.retain(|slot| !covered.contains(&slot.position));
        for block in uncovered.chunk_by(|a, b| a.block == b.block) {
            self.ledger
                .add(block.iter().map(|slot| slot.position).collect());
        }
        !self.ledger.open.is_empty()
    }

    fn submit_entered(&mut self) -> Result<(), RunError> {
        while let Some(index) = self.ledger.open.iter().position(|entry| entry.id.is_none()) {
            let id = self.find_or_submit(&self.ledger.open[index].clone())?;
            self.ledger.open[index].id = Some(id);
            self.ledger.save(self.store)?;
            self.observer.notice(&format!(
                "job {id} is at {}/scheduler/job/{id}",
                self.client.url
            ));
        }
        Ok(())
    }

    /// Looking first covers a submission whose reply, or whose sender, was lost.
    fn find_or_submit(&mut self, entry: &Entry) -> Result<u64, RunError> {
        let definition = self
            .writer
            .write(&entry.name, &self.slots(&entry.positions))?;
        let mut trouble = String::new();
        for _ in 0..SUBMISSIONS {
            if let Some(id) = self.persist(|client| client.find(&entry.name))? {
                return Ok(id);
            }
            self.ledger.save(self.store)?;
            match self.client.submit(&definition) {
                Ok(id) => return Ok(id),
                Err(Fault::Passing(cause)) => trouble = cause,
                Err(Fault::Final(refusal)) => {
                    self.ledger.open.retain(|entry| entry.id.is_some());
                    return self.ledger.save(self.store).and(Err(refusal));
                }
            }
            self.pause(PAUSES.0)?;
        }
        Err(RunError::Host(format!(
            "LAVA fails on the job each time ({trouble}); check its tags, and the server's log"
        )))
    }

    /// Returns whether there was news.
    fn poll(&mut self, id: u64) -> Result<bool, RunError> {
        let Some(job) = self.persist(|client| client.job(id))? else {
            self.close(id, Some(format!("LAVA no longer knows job {id}")))?;
            return Ok(true);
        };
        let is_news = self.states.insert(id, job.state.clone()).as_ref() != Some(&job.state);
        match job.state.as_str() {
            "Finished" => self.take_in(&job)?,
            "Running" if is_news => {
                self.observer.notice(&format!(
                    "job {id} is running on {}",
                    job.actual_device.as_deref().unwrap_or("a device")
                ));
            }
            _ => {}
        }
        Ok(is_news)
    }

    fn take_in(&mut self, job: &Job) -> Result<(), RunError> {
        let log = JobLog::parse(&self.persist(|client| client.log(job.id))?);
        let Some(entry) = self
            .ledger
            .open
            .iter()
            .find(|entry| entry.id == Some(job.id))
        else {
            return Ok(());
        };
        let plan = &self.writer.experiment.plan;
        let left = harvest(
            job,
            &log,
            self.slots(&entry.positions),
            plan,
            self.store,
            self.observer,
        )?;
        let cancelled = job.health == "Canceled";
        let excused = self.inherited.contains(&entry.name) && (cancelled || log.ended_in_download);
        let advanced = left.len() < entry.positions.len() && !cancelled;
        let cause = match (cancelled, &log.error) {
            (true, _) => format!("job {} was cancelled", job.id),
            (false, Some(error)) => format!("job {} ended early ({error:.300})", job.id),
            (false, None) => format!("job {} did not make all its boots", job.id),
        };
        if !left.is_empty() && (excused || advanced) {
            self.observer.notice(&format!(
                "{cause}; the boots that it did not begin go into a new job"
            ));
        }
        self.close(
            job.id,
            (!left.is_empty() && !excused && !advanced).then_some(cause),
        )
    }

    /// With a `failure`, this command submits none of the job's boots again.
    fn close(&mut self, id: u64, failure: Option<String>) -> Result<(), RunError> {
        let closed = self
            .ledger
            .open
            .extract_if(.., |entry| entry.id == Some(id));
        let positions: Vec<u32> = closed.flat_map(|entry| entry.positions).collect();
        self.abandoned
            .extend(failure.map(|cause| (positions, cause)));
        self.ledger.save(self.store)
    }

    /// Repeats a request until it gets an answer or the outage has lasted too long.
    fn persist<T>(
        &mut self,
        mut request: impl FnMut(&Client) -> Result<T, Fault>,
    ) -> Result<T, RunError> {
        let (began, mut told) = (Instant::now(), false);
        let limit = if self.has_answered {
            OUTAGE_LATER
        } else {
            OUTAGE_AT_FIRST
        };
        loop {
            self.observer.check_interrupt()?;
            match request(&self.client) {
                Ok(answer) => {
                    self.has_answered = true;
                    return Ok(answer);
                }
                Err(Fault::Final(error)) => return Err(error),
                Err(Fault::Passing(cause)) if began.elapsed() > limit => {
                    return Err(RunError::Host(format!(
                        "the LAVA server {} is unreachable: {cause}; the same command takes up any submitted jobs",
                        self.client.url
                    )));
                }
                Err(Fault::Passing(cause)) if self.has_answered && !told => {
                    told = true;
                    self.observer
                        .notice(&format!("waiting for the LAVA server: {cause}"));
                }
                Err(Fault::Passing(_)) => {}
            }
            self.pause((began.elapsed() / 4).clamp(PAUSES.0, PAUSES.1))?;
        }
    }

    fn pause(&self, length: Duration) -> Result<(), RunError> {
        let began = Instant::now();
        while began.elapsed() < length {
            self.observer.check_interrupt()?;
            sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}
