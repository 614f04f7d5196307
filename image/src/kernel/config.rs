//! A kernel's configuration, and the options that the guest cannot do without.

use std::collections::HashSet;

use super::error::Problem;
use crate::Arch;

/// Each has had this name since Linux 2.6.32. What only some tests need is not here: they skip.
const NEEDED: [(&str, &str); 6] = [
    ("BLK_DEV_INITRD", "initramfs"),
    ("RD_GZIP", "compressed initramfs"),
    ("BINFMT_ELF", "running programs"),
    ("PROC_FS", "/proc"),
    ("SYSFS", "/sys"),
    ("SIGNALFD", "supervising tests"),
];

pub struct Config {
    /// Where it was read, for messages.
    origin: String,
    built_in: HashSet<String>,
    pub text: String,
}

impl Config {
    /// `None` for a file that is no configuration.
    pub fn parse(origin: &str, text: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(text);
        let built_in: HashSet<_> = text
            .lines()
            .filter_map(|line| line.trim().strip_prefix("CONFIG_")?.strip_suffix("=y"))
            .map(String::from)
            .collect();
        let origin = origin.into();
        (!built_in.is_empty()).then_some(Self {
            origin,
            built_in,
            text: text.into(),
        })
    }

    pub fn check(&self, arch: &Arch, needs_serial: bool) -> Result<(), Problem> {
        let serial = arch.serial_options.iter().filter(|_| needs_serial);
        let options: Vec<_> = (NEEDED.into_iter())
            .chain(serial.map(|&option| (option, "serial console")))
            .filter(|(option, _)| !self.built_in.contains(*option))
            .map(|(option, purpose)| format!("CONFIG_{option}=y ({purpose})"))
            .collect();
        if options.is_empty() {
            return Ok(());
        }
        let origin = self.origin.clone();
        Err(Problem::MissingOptions { origin, options })
    }

    /// Knows only modules that are named after their option, as `virtio_blk` and `ext4` are, and a
    /// few others.
    pub fn builds_in(&self, module: &str) -> bool {
        let option = match module {
            "nvme" => "BLK_DEV_NVME".into(),
            "sd_mod" => "BLK_DEV_SD".into(),
            "ahci" => "SATA_AHCI".into(),
            "virtio_scsi" => "SCSI_VIRTIO".into(),
            "softdog" => "SOFT_WATCHDOG".into(),
            _ => module.to_ascii_uppercase(),
        };
        self.built_in.contains(&option) || self.built_in.contains(&format!("{option}_FS"))
    }
}
