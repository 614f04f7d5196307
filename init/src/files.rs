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

#[cfg(test)]
pub mod tests {
    use std::fs;

    /// A folder that holds each text at its path.
    pub fn tree<const COUNT: usize>(files: [(&str, &str); COUNT]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }
}
