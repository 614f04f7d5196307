//! Boots in a LAVA lab. LAVA does the scheduling: each block of the plan is one job, so that all
//! its boots run on one device.

mod client;
mod files;
mod harvest;
mod job;
mod ledger;
mod log;
mod session;

use std::net::SocketAddr;
use std::path::Path;

use self::client::Client;
pub use self::client::Token;
use self::files::{FileServer, Offered};
use self::job::JobWriter;
use self::ledger::Ledger;
use self::session::Session;
use crate::{Experiment, Observer, Patience, RunError, Store};

pub struct Lab {
    pub url: String,
    pub device_type: String,
    /// The text of the user's job template.
    pub template: Option<String>,
    /// Where this process serves the files.
    pub serve: Option<SocketAddr>,
    /// Where the worker finds them.
    pub files_url: String,
}

pub struct LavaRun<'a> {
    lab: &'a Lab,
    experiment: &'a Experiment,
    store: &'a Store,
    patience: Patience,
    offered: Offered,
}

impl<'a> LavaRun<'a> {
    pub fn prepare(
        lab: &'a Lab,
        experiment: &'a Experiment,
        store: &'a Store,
        patience: Patience,
    ) -> Result<Self, RunError> {
        let offered = Offered::lay_out(experiment, store, &lab.files_url)?;
        Ok(Self {
            lab,
            experiment,
            store,
            patience,
            offered,
        })
    }

    /// The folder whose files the worker must be able to fetch.
    pub fn files(&self) -> &Path {
        &self.offered.folder
    }

    /// The jobs for the boots that the folder lacks, as YAML documents.
    pub fn jobs(&self) -> Result<String, RunError> {
        let pending = self.store.folder().pending(&self.experiment.plan);
        let blocks = pending.chunk_by(|a, b| a.block == b.block);
        let jobs = blocks.map(|slots| {
            self.writer()
                .write(&format!("bootbench-block{}", slots[0].block), slots)
        });
        Ok(jobs.collect::<Result<Vec<_>, _>>()?.join("---\n"))
    }

    /// Submits what is not submitted yet, and waits for all logs. After an interrupt,
    /// `should_cancel` is asked about the jobs that are still open.
    pub fn carry_out(
        &self,
        token: Token,
        observer: Observer,
        should_cancel: &dyn Fn(&[u64]) -> bool,
    ) -> Result<(), RunError> {
        let client = Client::new(&self.lab.url, token)?;
        if client.exposed {
            observer
                .notice("the token goes to the server unencrypted; use an https URL if it has one");
        }
        // A template that does not work is found out before anything is written down.
        self.jobs()?;
        let _serving = self
            .lab
            .serve
            .map(|address| FileServer::start(address, &self.offered))
            .transpose()?;
        let ledger = Ledger::open(self.store, &client.url)?;
        let mut session = Session::new(client, ledger, self.writer(), self.store, observer);
        let ended = session.run();
        if matches!(ended, Err(RunError::Interrupted)) && should_cancel(&session.open_jobs()) {
            session.cancel()?;
        }
        ended
    }

    /// Whether the lab may hold jobs of this run. If that cannot be told, it may.
    pub fn has_open_jobs(&self) -> bool {
        Ledger::stored(self.store).map_or(true, |ledger| {
            ledger.is_some_and(|ledger| !ledger.open.is_empty())
        })
    }

    fn writer(&self) -> JobWriter<'_> {
        JobWriter {
            experiment: self.experiment,
            device_type: &self.lab.device_type,
            template: self.lab.template.as_deref(),
            offered: &self.offered,
            patience: &self.patience,
        }
    }
}
