//! The cache: a folder for each entry, whole or absent, of which the oldest go when all grow too large.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Error;

/// Its name holds the version of its layout. Nothing outside it is ever removed.
const FOLDER: &str = "builds-1";
/// Held shared by all who use an entry. It is as old as the last use.
const IN_USE: &str = ".in-use";
/// An entry's bytes, since counting those of a checkout takes a while.
const SIZE: &str = ".size";
const TRASH: &str = "trash";

#[derive(Clone, Copy)]
pub enum Shelf {
    Kernels,
    Workshops,
    /// Of failed builds.
    Logs,
}

impl Shelf {
    const ALL: [Self; 3] = [Self::Kernels, Self::Workshops, Self::Logs];

    fn name(self) -> &'static str {
        match self {
            Self::Kernels => "kernels",
            Self::Workshops => "workshops",
            Self::Logs => "logs",
        }
    }
}

pub struct Cache {
    root: PathBuf,
    most_bytes: u64,
}

/// While it lives, no bootbench removes the folder.
#[derive(Debug)]
pub struct Entry {
    pub folder: PathBuf,
    _in_use: File,
}

impl Cache {
    pub fn open(folder: &Path, most_bytes: u64) -> Result<Self, Error> {
        let root = folder.join(FOLDER);
        let root = fs::create_dir_all(&root).and_then(|()| root.canonicalize());
        let root = root.map_err(Error::in_cache(folder))?;
        Ok(Self { root, most_bytes })
    }

    pub fn path(&self, shelf: Shelf, key: &str) -> PathBuf {
        self.root.join(shelf.name()).join(key)
    }

    pub fn take(&self, shelf: Shelf, key: &str) -> Result<Option<Entry>, Error> {
        let folder = self.path(shelf, key);
        let take = || {
            let file = File::options()
                .append(true)
                .create(true)
                .open(folder.join(IN_USE))?;
            file.lock_shared()?;
            // It may have been removed while we waited.
            if fs::metadata(folder.join(IN_USE))?.ino() != file.metadata()?.ino() {
                return Err(io::ErrorKind::NotFound.into());
            }
            file.set_modified(SystemTime::now()).map(|()| file)
        };
        match take() {
            Ok(_in_use) => Ok(Some(Entry { folder, _in_use })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::in_cache(&folder)(error)),
        }
    }

    pub fn take_or_make(&self, shelf: Shelf, key: &str) -> Result<Entry, Error> {
        loop {
            let folder = self.path(shelf, key);
            fs::create_dir_all(&folder).map_err(Error::in_cache(&folder))?;
            if let Some(entry) = self.take(shelf, key)? {
                return Ok(entry);
            }
        }
    }

    /// Moves a finished folder in, in one step. One of that key makes way.
    pub fn put(&self, shelf: Shelf, key: &str, draft: &Path) -> Result<Entry, Error> {
        let folder = self.path(shelf, key);
        let put = || {
            let _in_use = File::create(draft.join(IN_USE))?;
            _in_use.lock_shared()?;
            note_size(draft)?;
            fs::create_dir_all(self.root.join(shelf.name()))?;
            if folder.exists() {
                self.discard(&folder)?;
            }
            fs::rename(draft, &folder).map(|()| _in_use)
        };
        let _in_use = put().map_err(Error::in_cache(&folder))?;
        Ok(Entry { folder, _in_use })
    }

    /// Removes what was used longest ago, until the rest fits. What is in use stays.
    pub fn trim(&self) -> Result<(), Error> {
        let describe = |folder: PathBuf| {
            let used = fs::metadata(folder.join(IN_USE))
                .and_then(|file| file.modified())
                .ok();
            let noted = fs::read_to_string(folder.join(SIZE)).ok();
            let bytes = noted.and_then(|text| text.parse().ok());
            (used, bytes.unwrap_or_else(|| bytes_in(&folder)), folder)
        };
        let folders = Shelf::ALL
            .into_iter()
            .flat_map(|shelf| entries(&self.root.join(shelf.name())));
        let mut all = Vec::from_iter(folders.map(|(folder, _)| describe(folder)));
        all.sort();
        let mut sum: u64 = all.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, folder) in all {
            if sum > self.most_bytes
                && let Ok(in_use) = File::open(folder.join(IN_USE))
                && in_use.try_lock().is_ok()
            {
                self.discard(&folder).map_err(Error::in_cache(&folder))?;
                sum -= bytes;
            }
        }
        Ok(())
    }

    /// It is moved first, so that a kill leaves no half of it where it would be found.
    fn discard(&self, folder: &Path) -> io::Result<()> {
        let trash = self.root.join(TRASH);
        fs::create_dir_all(&trash)?;
        fs::rename(folder, trash.join(fs::metadata(folder)?.ino().to_string()))?;
        for (discarded, _) in entries(&trash) {
            let _another_bootbench_may_be_at_it = fs::remove_dir_all(discarded);
        }
        Ok(())
    }
}

pub fn note_size(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(SIZE), bytes_in(folder).to_string())
}

/// A file with several names counts a share under each.
fn bytes_in(folder: &Path) -> u64 {
    let mut bytes = 0;
    visit_files(folder, &mut |_, file| {
        bytes += file.blocks() * 512 / file.nlink().max(1)
    });
    bytes
}

/// Empty if the folder cannot be listed. Links are not followed.
pub fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, Metadata)> + use<> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    listed.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

/// All that is no folder, at any depth.
pub fn visit_files(folder: &Path, visit: &mut dyn FnMut(PathBuf, &Metadata)) {
    for (path, metadata) in entries(folder) {
        match metadata.is_dir() {
            true => visit_files(&path, visit),
            false => visit(path, &metadata),
        }
    }
}

/// Leaves an empty folder there.
pub fn empty(folder: &Path) -> io::Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_oldest_go_first_and_what_is_in_use_or_not_ours_stays() {
        let place = tempfile::tempdir().unwrap();
        let own_file = place.path().join("mine");
        fs::write(&own_file, [1; 1 << 20]).unwrap();
        let cache = Cache::open(place.path(), 250 << 10).unwrap();
        let put = |key: &str, age| {
            let draft = place.path().join("draft");
            empty(&draft).unwrap();
            fs::write(draft.join("image"), [1; 100 << 10]).unwrap();
            let entry = cache.put(Shelf::Kernels, key, &draft).unwrap();
            let used = SystemTime::now() - Duration::from_secs(age);
            entry._in_use.set_modified(used).unwrap();
            entry
        };
        let _held = put("held", 40);
        drop([put("old", 30), put("taken", 20), put("newer", 10)]);
        drop(cache.take(Shelf::Kernels, "taken").unwrap());
        cache.trim().unwrap();
        let is_kept = |key| cache.path(Shelf::Kernels, key).exists();
        assert_eq!(
            ["held", "old", "taken", "newer"].map(is_kept),
            [true, false, true, false]
        );
        assert!(own_file.exists());
    }
}
