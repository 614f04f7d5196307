//! A kernel module that the guest loads only if it finds hardware for it.

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Driver {
    pub name: String,
    /// Absent for a module that is there only because another needs it.
    pub purpose: Option<Purpose>,
    /// Globs over the `MODALIAS` of the devices that it drives.
    pub aliases: Vec<String>,
    /// The names of the modules to load first.
    pub needs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Frequency control and temperature.
    Cpu,
    Storage,
    Watchdog,
}

impl Driver {
    /// Where it lies in the initramfs.
    pub fn path(&self) -> String {
        format!("/bootbench/modules/{}.ko", self.name)
    }

    pub fn drives_any(&self, devices: &[String]) -> bool {
        self.aliases.iter().any(|alias| {
            // Most aliases differ from every device early on, and need no glob to tell.
            let literal = alias.split(['*', '?']).next().unwrap_or_default();
            let mut likely = devices.iter().filter(|device| device.starts_with(literal));
            likely.any(|device| WildMatch::new(alias).matches(device))
        })
    }
}
