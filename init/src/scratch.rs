//! The file system under the file tests.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::journal::BLOCK;
use bootbench_record::orders::{Orders, SCRATCH_TEMPLATE_PATH};
use bootbench_record::scratch::Scratch;
use rustix::io::Errno;
use rustix::mount::MountFlags;

use crate::disks::Disk;
use crate::{files, mounts};

pub const PATH: &str = "/scratch";
const DISK_WAIT: Duration = Duration::from_secs(10);

/// A disk that was asked for and is not there ends the boot: memory must not stand in for it.
/// `partition` is the one that the header of the results partition names.
pub fn mount(orders: &Orders, partition: Option<(Disk, String)>) -> Result<(), String> {
    if Path::new(SCRATCH_TEMPLATE_PATH).exists() {
        let device = partition.and_then(|(disk, uuid)| disk.partition(&uuid));
        let device = device.ok_or("the scratch partition was not found; write the disk anew")?;
        return mount_afresh(&device)
            .map_err(|error| format!("cannot prepare the scratch partition: {error}"));
    }
    if orders.scratch_disk {
        let device = wait_for_disk()
            .ok_or("the scratch disk did not appear; the kernel needs virtio_blk")?;
        return mounts::mount_on(&device, PATH, Scratch::FILE_SYSTEM);
    }
    // Without tmpfs the root file system, which is memory too, serves. The state says which.
    mounts::mount_on("tmpfs", PATH, "tmpfs")
        .or_else(|failure| fs::create_dir_all(PATH).map_err(|_| failure))
}

fn mount_afresh(device: &Path) -> io::Result<()> {
    let template = fs::read(SCRATCH_TEMPLATE_PATH)?;
    let partition = File::options().write(true).open(device)?;
    for (offset, block) in template
        .chunks(size_of::<u64>() + BLOCK)
        .filter_map(<[u8]>::split_first_chunk)
    {
        partition.write_all_at(block, u64::from_le_bytes(*offset))?;
    }
    partition.sync_all()?;
    let mount = |options| {
        rustix::mount::mount(
            device,
            PATH,
            Scratch::FILE_SYSTEM,
            MountFlags::empty(),
            options,
        )
    };
    // Without the option, Linux 2.6.37 and later fill the inode tables while the tests run.
    match mount(c"noinit_itable") {
        Err(Errno::INVAL) => Ok(mount(c"")?),
        mounted => Ok(mounted?),
    }
}

fn wait_for_disk() -> Option<String> {
    let began = Instant::now();
    while began.elapsed() < DISK_WAIT {
        for (name, folder) in files::entries("/sys/block") {
            if files::text(folder.join("serial")).as_deref() == Some(Scratch::DISK_SERIAL) {
                return Some(format!("/dev/{name}"));
            }
        }
        sleep(Duration::from_millis(20));
    }
    None
}
