//! The processors: what they are, and how many.

use std::path::{Path, PathBuf};

use crate::files;

pub const CPU_FOLDER: &str = "/sys/devices/system/cpu";

/// The text of `/proc/cpuinfo`.
pub struct CpuInfo(pub String);

impl CpuInfo {
    pub fn read() -> Self {
        Self(files::text("/proc/cpuinfo").unwrap_or_default())
    }

    /// The first processor's.
    pub fn field(&self, name: &str) -> Option<&str> {
        let mut fields = self.0.lines().filter_map(|line| line.split_once(':'));
        fields
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim())
    }

    /// `None` where the architecture lists no flags.
    pub fn has_flag(&self, flag: &str) -> Option<bool> {
        Some(
            self.field("flags")?
                .split_whitespace()
                .any(|found| found == flag),
        )
    }

    /// ARM names its cores only by number.
    pub fn model(&self) -> Option<String> {
        match (self.field("CPU implementer"), self.field("CPU part")) {
            (Some(implementer), Some(part)) => {
                Some(format!("ARM implementer {implementer} part {part}"))
            }
            _ => self.field("model name").map(String::from),
        }
    }
}

/// Online or not.
pub fn present() -> u32 {
    count_in("present")
        .or_else(|| bootbench_suite::allowed_cpus().ok()?.len().try_into().ok())
        .unwrap_or(1)
}

pub fn count_in(list_file: &str) -> Option<u32> {
    count_list(&files::text(format!("{CPU_FOLDER}/{list_file}"))?)
}

/// Counts a list such as `0-3,8`.
fn count_list(list: &str) -> Option<u32> {
    let count_range = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)? + 1)
    };
    list.split(',').map(count_range).sum()
}

/// Each CPU's own folder within sysfs's `cpu` folder.
pub fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(parent)
        .into_iter()
        .filter_map(|(name, folder)| {
            let number = name.strip_prefix("cpu")?.parse::<u32>();
            number.is_ok().then_some(folder)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_ranges_and_single_cpus() {
        assert_eq!(count_list("0-3,8"), Some(5));
        assert_eq!(count_list(""), None);
    }
}
