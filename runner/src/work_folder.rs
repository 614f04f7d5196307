//! A folder for working files. It goes when its owner ends, or after a kill, when the next is made
//! beside it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "bootbench-work-";
/// A name alone would not prove that a folder is ours.
const MARK: &str = "made-by-bootbench";

pub struct WorkFolder {
    path: PathBuf,
    /// Tells a folder in use from an abandoned one. The kernel releases it however we end.
    _lock: File,
}

impl WorkFolder {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        let parent = std::path::absolute(parent)?;
        for sibling in fs::read_dir(&parent).into_iter().flatten().flatten() {
            drop(Self::abandoned(&sibling));
        }
        let folder = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        // Where locks do not work, no other bootbench gets one either, and the folder is left alone.
        let _unguarded = lock.lock();
        File::create_new(folder.path().join(MARK))?;
        Ok(Self {
            path: folder.keep(),
            _lock: lock,
        })
    }

    /// Takes over this user's work folder, if no process holds it.
    fn abandoned(entry: &fs::DirEntry) -> Option<Self> {
        entry.file_name().to_str()?.strip_prefix(PREFIX)?;
        let (path, kind) = (entry.path(), entry.metadata().ok()?);
        let is_ours = kind.uid() == rustix::process::geteuid().as_raw();
        if !(kind.is_dir() && is_ours && path.join(MARK).exists()) {
            return None;
        }
        let lock = File::open(&path).ok()?;
        lock.try_lock().ok()?;
        Some(Self { path, _lock: lock })
    }

    /// Absolute.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The mark goes last, so that a kill halfway leaves a folder that is still known as ours.
    fn remove(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                fs::remove_dir_all(entry.path())?;
            } else if entry.file_name() != MARK {
                fs::remove_file(entry.path())?;
            }
        }
        fs::remove_dir_all(&self.path)
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        let _retried_by_the_next = self.remove();
    }
}

pub fn is_in_memory(path: &Path) -> bool {
    const TMPFS: u64 = 0x0102_1994;
    rustix::fs::statfs(path).is_ok_and(|found| u64::try_from(found.f_type) == Ok(TMPFS))
}
