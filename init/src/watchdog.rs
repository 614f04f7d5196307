//! Resets a machine that hangs. Before each test its time-out is set to what that test may take,
//! so nothing has to wake up and feed it.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::drivers::Drivers;
use crate::{files, sys};

/// For all that lies between two tests.
const MARGIN: Duration = Duration::from_secs(30);
/// For finding the disk, or settling. A watchdog that cannot wait this long is passed over.
pub const PREPARING: Duration = Duration::from_secs(120);
/// For the repeat of all records on a slow line, and the reboot.
pub const LEAVING: Duration = Duration::from_secs(540);

/// The kernel's own timer: it misses a hang with interrupts off, so it is the last resort.
const SOFTWARE: &str = "softdog";

/// Without a device it does nothing.
#[derive(Default)]
pub struct Watchdog {
    device: Option<File>,
    paused: bool,
}

impl Watchdog {
    /// Returns the watchdog's name.
    pub fn arm(&mut self, drivers: &mut Drivers) -> Option<String> {
        self.arm_any().or_else(|| {
            drivers.load(SOFTWARE);
            self.arm_any()
        })
    }

    fn arm_any(&mut self) -> Option<String> {
        let mut devices = files::entries("/dev");
        // Since Linux 3.5 the plain name is only another for the first, so it comes last.
        devices.retain(|(name, _)| name.starts_with("watchdog"));
        devices.sort_by_key(|(name, _)| name == "watchdog");
        devices
            .iter()
            .find_map(|(name, path)| self.try_device(name, path))
    }

    fn try_device(&mut self, name: &str, path: &Path) -> Option<String> {
        // One that cannot be paused would fire in a long test.
        let class_name = if name == "watchdog" {
            "watchdog0"
        } else {
            name
        };
        if files::text(format!("/sys/class/watchdog/{class_name}/nowayout")).as_deref() == Some("1")
        {
            return None;
        }
        self.device = Some(File::options().write(true).open(path).ok()?);
        if !self.set_timeout(PREPARING) {
            self.release();
        }
        Some(sys::watchdog_name(self.device.as_ref()?).unwrap_or_else(|_| name.into()))
    }

    /// The machine is reset unless this is called again within `time`. If the hardware cannot count
    /// that far, the watchdog rests until then.
    pub fn allow(&mut self, time: Duration) -> Result<(), String> {
        let paused = !self.set_timeout(time);
        let Some(device) = self.device.as_ref().filter(|_| paused != self.paused) else {
            return Ok(());
        };
        sys::run_watchdog(device, !paused).map_err(|error| {
            format!("cannot switch the watchdog: {error}; if it resets the machine, boot with bootbench.watchdog=off")
        })?;
        self.paused = paused;
        Ok(())
    }

    /// Returns whether the hardware will wait for all of `time`.
    fn set_timeout(&self, time: Duration) -> bool {
        let seconds = i32::try_from(time.saturating_add(MARGIN).as_secs()).unwrap_or(i32::MAX);
        let granted =
            |device| sys::set_watchdog(device, seconds).is_ok_and(|granted| granted >= seconds);
        self.device.as_ref().is_some_and(granted)
    }

    pub fn release(&mut self) {
        if let Some(mut device) = self.device.take() {
            // Closing stops it only after this letter. If that fails, nothing else would work.
            let _still_running = device.write_all(b"V");
        }
    }
}
