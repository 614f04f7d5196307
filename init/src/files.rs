//! Small files of procfs and sysfs, any of which a kernel may lack.

use std::fs;
use std::path::{Path, PathBuf};

pub fn text(path: impl AsRef<Path>) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(
        text.trim_matches(|c: char| c.is_whitespace() || c == '\0')
            .into(),
    )
}

/// A folder's entries by name, sorted.
pub fn entries(folder: impl AsRef<Path>) -> Vec<(String, PathBuf)> {
    let mut entries: Vec<_> = (fs::read_dir(folder).into_iter().flatten().flatten())
        .map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
        .collect();
    entries.sort();
    entries
}
