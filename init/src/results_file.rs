//! Keeps the results file while an installed machine runs its own system. The machine needs no
//! tool of its own for that.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use bootbench_record::journal::file::{Extent, MappedFile, blank};
use bootbench_record::journal::{self, Header, JournalError};
use bootbench_record::serial;

use crate::sys;

/// Makes the file blank, in place, and returns where it lies on `partition`, as JSON.
pub fn clear(path: &Path, partition: &Path, size: u64) -> Result<String, JournalError> {
    let entropy = format!("{:?}", (SystemTime::now(), std::process::id()));
    let mut options = File::options();
    let mut file = options
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)?;
    file.write_all(&blank(&Header::new(entropy.as_bytes(), size))?)?;
    file.sync_all()?;
    let extents = extents(&file, size)?;
    // What the guest would find out after a reboot is found out here.
    MappedFile::open(open_uncached(partition, false)?, &extents)?;
    Ok(serde_json::to_string(&extents).map_err(io::Error::from)?)
}

/// The file's records, as a serial log.
pub fn log(path: &Path) -> Result<String, JournalError> {
    let contents = journal::read(path)?.ok_or(JournalError::NoHeader)?;
    let records = contents.boots.iter().flat_map(|boot| {
        let numbered = boot.records.iter();
        numbered.map(|(&number, record)| serial::encode(boot.id, number, record))
    });
    let problems = contents.problems.iter().map(|text| format!("{text}\n"));
    Ok(records.chain(problems).collect())
}

pub fn open_uncached(partition: &Path, writing: bool) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(writing);
    options.custom_flags(libc::O_DIRECT).open(partition)
}

fn extents(file: &File, size: u64) -> io::Result<Vec<Extent>> {
    let length = sys::block_size(file)?;
    let mut extents: Vec<Extent> = Vec::new();
    for block in 0..size / length {
        let start = sys::block_on_disk(file, block)? * length;
        match extents.last_mut() {
            Some(last) if last.start + last.length == start => last.length += length,
            _ => extents.push(Extent { start, length }),
        }
    }
    Ok(extents)
}
