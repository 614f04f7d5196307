//! The file system under the file tests.

use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::orders::Orders;
use bootbench_record::scratch::Scratch;

use crate::{files, mounts};

pub const PATH: &str = "/scratch";
const DISK_WAIT: Duration = Duration::from_secs(10);

/// A disk that was asked for and is not there ends the boot: memory must not stand in for it.
pub fn mount(orders: &Orders) -> Result<(), String> {
    if orders.scratch_disk {
        let device = wait_for_disk()
            .ok_or("the scratch disk did not appear; the kernel needs virtio_blk")?;
        return mounts::mount_on(&device, PATH, Scratch::FILE_SYSTEM);
    }
    // Without tmpfs the root file system, which is memory too, serves. The state says which.
    mounts::mount_on("tmpfs", PATH, "tmpfs")
        .or_else(|trouble| std::fs::create_dir_all(PATH).map_err(|_| trouble))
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
