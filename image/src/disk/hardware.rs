//! The drivers for a machine whose hardware is known.

use std::collections::HashSet;

use bootbench_record::orders::Purpose;

use super::drivers::{Drivers, describe, usual_drivers};
use super::error::DiskError;
use crate::{Initramfs, Kernel};

/// As the machine's running kernel sees it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Device {
    /// Its `MODALIAS`.
    pub alias: String,
    /// The module that drives it, unless that is built in.
    pub module: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hardware {
    /// Every device between the processor and the disk for the results.
    pub way_to_disk: Vec<Device>,
    pub watchdogs: Vec<Device>,
}

impl Hardware {
    /// The modules that may be of use. Another kernel may drive a device with another.
    pub fn module_names(&self) -> Vec<&str> {
        self.wanted().into_iter().map(|(_, name)| name).collect()
    }

    fn wanted(&self) -> Vec<(Purpose, &str)> {
        let mut wanted = Vec::new();
        let seen = [
            (Purpose::Storage, &self.way_to_disk),
            (Purpose::Watchdog, &self.watchdogs),
        ];
        wanted.extend(usual_drivers().map(|driver| driver as (_, &str)));
        for (purpose, devices) in seen {
            let names = devices.iter().filter_map(|device| device.module.as_deref());
            wanted.extend(names.map(|name| (purpose, name)));
        }
        wanted
    }

    /// Packs the drivers for the processor and for watchdogs, and of those for storage only what
    /// the disk needs. Returns whether the kernel has any watchdog's driver.
    pub fn add_drivers(
        &self,
        initramfs: &mut Initramfs,
        kernel: &Kernel,
        kernel_name: &str,
    ) -> Result<bool, DiskError> {
        let (wanted, found) = (self.wanted(), Drivers::of(kernel, &self.module_names())?);
        let drivers = Vec::from_iter(
            found
                .modules
                .files
                .iter()
                .map(|file| describe(file, &wanted)),
        );
        let aliases = Vec::from_iter(self.way_to_disk.iter().map(|device| device.alias.clone()));
        let mut needed = HashSet::new();
        // Each module comes after those that it needs.
        for driver in drivers.iter().rev() {
            let is_useful = match driver.purpose {
                Some(Purpose::Storage) => driver.drives_any(&aliases),
                other => other.is_some(),
            };
            if is_useful || needed.contains(&driver.name) {
                needed.insert(&driver.name);
                needed.extend(&driver.needs);
            }
        }
        let undriven = self.way_to_disk.iter().filter(|device| {
            let alias = std::slice::from_ref(&device.alias);
            !drivers.iter().any(|driver| driver.drives_any(alias))
        });
        let names = Vec::from_iter(undriven.filter_map(|device| device.module.as_deref()));
        let missing = found.lacking(&names);
        if !missing.is_empty() {
            return Err(DiskError::MissingDrivers {
                kernel: kernel_name.into(),
                purpose: "reach the machine's disk".into(),
                missing,
                hint: "",
            });
        }
        for (driver, module) in drivers.iter().zip(&found.modules.files) {
            if needed.contains(&driver.name) {
                initramfs.add_driver(driver.clone(), module);
            }
        }
        let own = self.watchdogs.iter().flat_map(|device| &device.module);
        let mut watchdogs = own.map(String::as_str).chain(["softdog"]);
        Ok(watchdogs.any(|name| found.lacking(&[name]).is_empty()))
    }
}
