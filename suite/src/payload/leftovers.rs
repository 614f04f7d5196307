//! Keeps a guest alive when a payload fills its memory with files or System V objects.
//!
//! Killing processes frees none of those, and a kernel that finds nothing more to kill panics. So
//! a process holds memory in reserve. It dies after the payload's own, and leaves room to clear up.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::retry_on_intr;

use crate::error::{Context, Error, Result, ensure};
use crate::sys::files::pipe;
use crate::sys::ipc;
use crate::sys::memory::Mapping;
use crate::sys::process::{Child, fork};

const RESERVE_BYTES: usize = 16 << 20;
/// Between the payload's processes, which have 1000, and their supervisor, which has 0.
const RESERVE_OOM_SCORE: &str = "500";
/// A packed file that grew by less was edited, not filled, and stays as it is.
const HARMLESS_GROWTH: u64 = 1 << 20;

/// Runs `work`, then removes what it left in `/dev`, below `root` and in System V IPC.
pub fn cleared_after<T>(root: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let folders = [root, Path::new("/dev")];
    let mut lengths = BTreeMap::new();
    for folder in folders {
        let mut note = |path: &Path, found: &Metadata| {
            lengths.insert(path.to_owned(), found.len());
            Ok(())
        };
        walk(folder, &mut note).or_fail("list the payload's files")?;
    }
    let reserve = hold_reserve()?;
    let result = work();
    drop(reserve);

    // In a child, since folders that are nested deeply enough overflow the stack.
    let clearing = fork(|| {
        ipc::remove_all()?;
        let mut restore = |path: &Path, found: &Metadata| restore(path, found, &lengths);
        let cleared = folders.map(|folder| walk(folder, &mut restore));
        (cleared.into_iter()).try_for_each(|cleared| cleared.or_fail("remove a file"))
    });
    let cleared = clearing.and_then(Child::wait);
    let value = result?;
    cleared
        .map_err(|error| Error::failed(format!("cannot remove what the payload left: {error}")))?;
    Ok(value)
}

/// Returns once the memory is taken, so that taking it disturbs no step.
fn hold_reserve() -> Result<Child> {
    let (reader, writer) = pipe()?;
    let holder = fork(|| {
        // Before Linux 2.6.36 there is no such file, and the largest process dies first.
        let _ = fs::write("/proc/self/oom_score_adj", RESERVE_OOM_SCORE);
        let memory = Mapping::of_small_pages(RESERVE_BYTES)?;
        memory.touch_every_page();
        rustix::io::write(&writer, b"\n").or_fail("write")?;
        loop {
            rustix::event::pause();
        }
    })?;
    drop(writer);
    let length = retry_on_intr(|| rustix::io::read(&reader, &mut [0])).or_fail("read")?;
    ensure(length == 1, "the guest has no memory left; give it more")?;
    Ok(holder)
}

/// Visits all below `folder`, each folder before its content. `visit` may remove what it is given.
fn walk(
    folder: &Path,
    visit: &mut impl FnMut(&Path, &Metadata) -> io::Result<()>,
) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, found) = (entry.path(), entry.metadata()?);
        visit(&path, &found)?;
        if found.is_dir() && path.exists() {
            walk(&path, visit)?;
        }
    }
    Ok(())
}

fn restore(path: &Path, found: &Metadata, lengths: &BTreeMap<PathBuf, u64>) -> io::Result<()> {
    match lengths.get(path) {
        None if found.is_dir() => fs::remove_dir_all(path),
        None => fs::remove_file(path),
        Some(&length) if found.is_file() && found.len() > length + HARMLESS_GROWTH => {
            File::options().write(true).open(path)?.set_len(length)
        }
        Some(_) => Ok(()),
    }
}
