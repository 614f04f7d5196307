//! Starts the second CPU of a boot for sharing, where the host has told the kernel to leave it off.
//!
//! Under `-icount`, QEMU before 8.1 runs the second CPU only when the first waits or yields. Before
//! Linux 6.5, an x86 CPU that starts another does neither, and so waits for ever. It does call the
//! scheduler, though, so a thread of ours yields for it.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{fs, io, thread};

use crate::files;

const SWITCH: &str = "/sys/devices/system/cpu/cpu1/online";

/// Does nothing if it runs already, or if the kernel cannot start it.
pub fn start() -> io::Result<()> {
    if files::text(Path::new(SWITCH)).as_deref() != Some("0") {
        return Ok(());
    }
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            while !is_done.load(Relaxed) {
                std::hint::spin_loop();
                thread::yield_now();
            }
        })?;
        let started = fs::write(SWITCH, "1");
        is_done.store(true, Relaxed);
        started
    })
}
