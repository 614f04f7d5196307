//! Finds partitions by UUID. Nothing here opens a disk for writing.

use std::fs::File;
use std::path::{Path, PathBuf};

use bootbench_record::journal::table;
use rustix::fs::FileType;

use crate::files;

/// sysfs counts in these, whatever the disk's own sector size.
const SECTOR: u64 = 512;

/// A disk, by its folder in sysfs.
pub struct Disk(PathBuf);

impl Disk {
    /// Those with at least one partition.
    pub fn all() -> impl Iterator<Item = Self> {
        let disks = files::paths("/sys/block".into()).map(Self);
        disks.filter(|disk| disk.partitions().next().is_some())
    }

    /// The device file of the partition with this UUID, once the kernel offers it.
    pub fn partition(&self, uuid: &str) -> Option<PathBuf> {
        let listed = table::partitions(&mut File::open(device_file(&self.0)?).ok()?).ok()?;
        let wanted = listed
            .into_iter()
            .find(|partition| partition.uuid == uuid)?;
        let number = |folder: &Path, name| files::text(folder.join(name))?.parse::<u64>().ok();
        // The kernel may have read another table than we did, so both must agree.
        let folder = self.partitions().find(|folder| {
            number(folder, "partition") == Some(wanted.number.into())
                && number(folder, "start") == Some(wanted.offset / SECTOR)
        })?;
        device_file(&folder)
    }

    fn partitions(&self) -> impl Iterator<Item = PathBuf> + use<> {
        files::paths(self.0.clone()).filter(|folder| folder.join("partition").exists())
    }
}

/// Made here, because the kernel may have no devtmpfs. Named by its number, it cannot go stale.
fn device_file(folder: &Path) -> Option<PathBuf> {
    let number = files::text(folder.join("dev"))?;
    let (major, minor) = number.split_once(':')?;
    let (major, minor) = (major.parse().ok()?, minor.parse().ok()?);
    let path = format!("/dev/block-{number}");
    files::make_device(&path, FileType::BlockDevice, major, minor).ok()?;
    Some(path.into())
}
