//! Finds partitions by UUID. Nothing here opens a disk for writing.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use bootbench_record::journal::table;
use rustix::fs::{CWD, FileType, Mode, makedev, mknodat};

use crate::files;

/// sysfs counts in these, whatever the disk's own sector size.
const SECTOR: u64 = 512;

/// A disk, by its folder in sysfs.
pub struct Disk(PathBuf);

impl Disk {
    /// Those with at least one partition.
    pub fn all() -> impl Iterator<Item = Self> {
        let disks = files::entries("/sys/block").into_iter();
        disks
            .map(|(_, folder)| Self(folder))
            .filter(|disk| disk.partitions().next().is_some())
    }

    /// The device file of the partition with this UUID, once the kernel offers it.
    pub fn partition(&self, uuid: &str) -> Option<PathBuf> {
        let listed = table::partitions(&mut File::open(device_file(&self.0).ok()?).ok()?).ok()?;
        let wanted = listed
            .into_iter()
            .find(|partition| partition.uuid == uuid)?;
        let number = |folder: &Path, name| files::text(folder.join(name))?.parse::<u64>().ok();
        // The kernel may have read another table than we did, so both must agree.
        let folder = self.partitions().find(|folder| {
            number(folder, "partition") == Some(wanted.number.into())
                && number(folder, "start") == Some(wanted.offset / SECTOR)
        })?;
        device_file(&folder).ok()
    }

    fn partitions(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = files::entries(&self.0).into_iter();
        entries
            .map(|(_, folder)| folder)
            .filter(|folder| folder.join("partition").exists())
    }
}

/// Made here, because the kernel may have no devtmpfs. Named by its number, it cannot go stale.
fn device_file(folder: &Path) -> io::Result<PathBuf> {
    let number = files::text(folder.join("dev")).unwrap_or_default();
    let device = (number.split_once(':'))
        .and_then(|(major, minor)| Some(makedev(major.parse().ok()?, minor.parse().ok()?)))
        .ok_or(io::ErrorKind::NotFound)?;
    let path = PathBuf::from(format!("/dev/block-{number}"));
    if !path.exists() {
        mknodat(
            CWD,
            &path,
            FileType::BlockDevice,
            Mode::RUSR | Mode::WUSR,
            device,
        )?;
    }
    Ok(path)
}
