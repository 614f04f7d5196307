//! Small files of procfs and sysfs, any of which a kernel may lack, and device files.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, makedev, mknodat};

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

/// The same without their names.
pub fn paths(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    entries(folder).into_iter().map(|(_, path)| path)
}

/// Makes a device file, unless it is there.
pub fn make_device(path: &str, kind: FileType, major: u32, minor: u32) -> rustix::io::Result<()> {
    let mode = Mode::RUSR | Mode::WUSR;
    match mknodat(CWD, path, kind, mode, makedev(major, minor)) {
        Err(rustix::io::Errno::EXIST) => Ok(()),
        made => made,
    }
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
