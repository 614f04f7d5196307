//! `lava.json`: the jobs that a run has in the lab. A job is written down before it is submitted,
//! so a rerun can always find it, by its id or else by its name.

use std::path::PathBuf;
use std::time::SystemTime;

use bootbench_record::hash::sha256;
use serde::{Deserialize, Serialize};

use crate::error::RunError;
use crate::store::{Store, read_versioned};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct OpenJobs {
    format: u32,
    server: String,
    /// Sets this run's job names apart from those of other runs of the plan.
    run: String,
    /// How many jobs have been named.
    named: u32,
    /// The jobs whose logs are not in the run folder yet.
    pub open: Vec<OpenJob>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct OpenJob {
    pub name: String,
    /// The positions of its boots in the plan.
    pub positions: Vec<u32>,
    pub id: Option<u64>,
}

impl OpenJobs {
    pub fn load(store: &Store, server: &str) -> Result<Self, RunError> {
        match read_versioned::<Self>(&path(store), FORMAT)? {
            None => Ok(Self::new(server)),
            Some(jobs) if jobs.server == server || jobs.open.is_empty() => Ok(Self {
                server: server.into(),
                ..jobs
            }),
            Some(jobs) => Err(RunError::BadInput(format!(
                "this run's jobs are on {}; give --lava that server, or a new --out",
                jobs.server
            ))),
        }
    }

    fn new(server: &str) -> Self {
        let entropy = format!("{:?}", (SystemTime::now(), std::process::id()));
        Self {
            format: FORMAT,
            server: server.into(),
            run: sha256(entropy.as_bytes())[..10].into(),
            named: 0,
            open: Vec::new(),
        }
    }

    /// Names a job for those of these boots that are in none.
    pub fn cover(&mut self, mut positions: Vec<u32>) {
        positions.retain(|position| !self.open.iter().any(|job| job.positions.contains(position)));
        if positions.is_empty() {
            return;
        }
        self.named += 1;
        self.open.push(OpenJob {
            name: format!("bootbench-{}-{}", self.run, self.named),
            positions,
            id: None,
        });
    }

    pub fn save(&self, store: &Store) -> Result<(), RunError> {
        store.put(
            &path(store),
            &serde_json::to_vec_pretty(self).map_err(RunError::bad_input)?,
        )
    }
}

fn path(store: &Store) -> PathBuf {
    store.folder().root().join("lava.json")
}
