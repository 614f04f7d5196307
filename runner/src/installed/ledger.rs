//! `machines.json`: what a run has begun on installed machines. It is written before a machine is
//! touched, so that a later command knows which to wait for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bootbench_record::record::BootId;
use serde::{Deserialize, Serialize};

use crate::error::RunError;
use crate::store::{Store, read_versioned};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    format: u32,
    /// Sets this run's claim on a machine apart from other runs'.
    pub run: BootId,
    /// By name.
    pub machines: BTreeMap<String, Entry>,
    /// The machine that each block was given to.
    pub blocks: BTreeMap<u32, String>,
    /// Block and position of each boot made since a person last gave the command.
    pub made: Vec<(u32, u32)>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The words of its own command line that the variants start with.
    pub inherited: Vec<String>,
    /// It may hold files of this run.
    pub is_changed: bool,
    /// The longest that one of its boots may take.
    pub patience_s: u64,
}

impl Ledger {
    pub fn load(out: &Path) -> Result<Self, RunError> {
        let entropy = format!("{:?}", (SystemTime::now(), std::process::id()));
        Ok(read_versioned(&path(out), FORMAT)?.unwrap_or(Self {
            format: FORMAT,
            run: BootId::from_entropy(entropy.as_bytes()),
            machines: BTreeMap::new(),
            blocks: BTreeMap::new(),
            made: Vec::new(),
        }))
    }

    /// For a machine that this run may have sent into a boot.
    pub fn patience(&self, name: &str) -> Option<Duration> {
        let entry = self.machines.get(name).filter(|entry| entry.is_changed)?;
        Some(Duration::from_secs(entry.patience_s))
    }

    pub fn save(&self, store: &Store) -> Result<(), RunError> {
        let json = serde_json::to_vec_pretty(self).map_err(RunError::bad_input)?;
        store.put(&path(store.folder().root()), &json)
    }
}

fn path(out: &Path) -> PathBuf {
    out.join("machines.json")
}
