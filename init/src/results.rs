//! Finds the one partition that this boot may write its results to.

use std::fs::File;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::journal::file::MappedFile;
use bootbench_record::journal::{JournalError, Medium, Writer};
use bootbench_record::orders::Orders;

use crate::disks::Disk;
use crate::drivers::Drivers;
use crate::results_file::open_uncached;

/// Since the last driver was loaded. A USB disk takes seconds to appear, and more to spin up.
const WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(100);

pub type Journal = Writer<Box<dyn Medium>>;
/// The journal, and the disk that holds it.
type Results = (Journal, Disk);

#[derive(Debug, thiserror::Error)]
pub enum NoResults {
    #[error(
        "it did not appear; check the UUID, and build the initramfs with --kernel for its storage drivers"
    )]
    Absent,
    #[error("several disks have it; unplug the copies")]
    Ambiguous,
    #[error("its header names another partition; format it anew")]
    Foreign,
    #[error(
        "the boot loader's count of boots did not reach the disk, so the plan could repeat for ever; use another disk"
    )]
    NotCounted,
    #[error(transparent)]
    Journal(#[from] JournalError),
}

pub fn find(uuid: &str, orders: &Orders, drivers: &mut Drivers) -> Result<Results, NoResults> {
    let mut since = Instant::now();
    loop {
        if drivers.load_for_new_devices() {
            since = Instant::now();
        }
        match look(uuid, orders) {
            // A copy of the same image may appear before the disk that was booted.
            Err(NoResults::Absent | NoResults::NotCounted) if since.elapsed() < WAIT => {
                sleep(PAUSE)
            }
            found => return found,
        }
    }
}

fn look(uuid: &str, orders: &Orders) -> Result<Results, NoResults> {
    let mut found = Err(NoResults::Absent);
    for disk in Disk::all() {
        let Some(device) = disk.partition(uuid) else {
            continue;
        };
        match (open(&device, uuid, orders), found.is_ok()) {
            (Ok(_), true) => return Err(NoResults::Ambiguous),
            (Err(_), true) => {}
            (opened, false) => found = opened.map(|journal| (journal, disk)),
        }
    }
    found
}

fn medium(device: &Path, orders: &Orders) -> Result<Box<dyn Medium>, JournalError> {
    Ok(match &orders.results_file {
        Some(map) => Box::new(MappedFile::open(
            open_uncached(device, true)?,
            &map.extents,
        )?),
        None => Box::new(File::options().read(true).write(true).open(device)?),
    })
}

fn open(device: &Path, uuid: &str, orders: &Orders) -> Result<Journal, NoResults> {
    let position = orders.role.position;
    let journal = Writer::open(medium(device, orders)?, position)?;
    let header = journal.header();
    if header.partition.as_ref().is_some_and(|own| own != uuid) {
        return Err(NoResults::Foreign);
    }
    if header.plan.is_some() && position.is_some_and(|position| position != journal.started()) {
        return Err(NoResults::NotCounted);
    }
    Ok(journal)
}
