//! Creating, examining and deleting many empty files in one directory.

use std::ffi::{CStr, CString};

use fastrand::Rng;
use rustix::fs::{FileType, Mode, OFlags, mkdir, rmdir, stat, unlink};
use rustix::process::chdir;

use super::common::{SEED, STRETCH, sync};
use crate::error::{Context, Error, Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::{Listing, open, provide};
use crate::sys::process::close;
use crate::workload::{Facts, Setting, Timed, Workload, wrapped};

/// The copies share these, so that many copies need no more inodes than one.
const FILES_IN_ALL: u32 = 2048;
const FEWEST_FILES: u32 = 128;
/// Each draw of exact mode must make its files first.
const COUNTED_FILES: u32 = FEWEST_FILES;
const FOLDER: &CStr = c"files";

const CREATE: Spec = Spec {
    unit: per_second(1),
    moved_by: "The file system's directories, inodes and journal, and system call entry",
    differs: "Works through 2,048 files at a time, like -n 2, and syncs the directory, not the system",
    syscalls: Some(2.0),
    exact: Exact::Varying(COUNTED_FILES as u64),
    latency_ops: Some(STRETCH),
    uses_files: true,
    ..Spec::BASE
};

const STAT: Spec = Spec {
    moved_by: "Path look-up, and system call entry and exit",
    differs: "Works through 2,048 new files at a time, like -n 2; exact mode keeps the same ones",
    syscalls: Some(1.0),
    exact: Exact::Ops(COUNTED_FILES as u64),
    ..CREATE
};

const DELETE: Spec = Spec {
    syscalls: Some(1.0),
    exact: Exact::Varying(COUNTED_FILES as u64),
    ..CREATE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "bonnie.seq_create",
        label: "Sequential Create Create",
        revision: 2,
        does: "Creates and closes an empty file, whose name sorts after the last one's",
        prepare: |setting| prepare(setting, Order::Sequential, Phase::Create),
        ..CREATE
    },
    Spec {
        id: "bonnie.seq_stat",
        label: "Sequential Create Read",
        does: "Takes the next name from readdir and stats it",
        prepare: |setting| prepare(setting, Order::Sequential, Phase::Stat),
        ..STAT
    },
    Spec {
        id: "bonnie.seq_del",
        label: "Sequential Create Delete",
        does: "Takes the next name from readdir and unlinks it",
        prepare: |setting| prepare(setting, Order::Sequential, Phase::Delete),
        ..DELETE
    },
    Spec {
        id: "bonnie.ran_create",
        label: "Random Create Create",
        revision: 2,
        does: "Creates and closes an empty file, whose name sorts at random",
        prepare: |setting| prepare(setting, Order::Random, Phase::Create),
        ..CREATE
    },
    Spec {
        id: "bonnie.ran_stat",
        label: "Random Create Read",
        does: "Stats the next file of a shuffled list",
        prepare: |setting| prepare(setting, Order::Random, Phase::Stat),
        ..STAT
    },
    Spec {
        id: "bonnie.ran_del",
        label: "Random Create Delete",
        does: "Unlinks the next file of a shuffled list",
        prepare: |setting| prepare(setting, Order::Random, Phase::Delete),
        ..DELETE
    },
];

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Sequential,
    Random,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Create,
    Stat,
    Delete,
}

/// Does one phase in rounds, each over all the names. `FOLDER` is the working directory meanwhile.
struct Rounds {
    order: Order,
    phase: Phase,
    exact: bool,
    /// In the order of their creation.
    names: Vec<CString>,
    /// In the order of the phase, unless that comes from `listing`.
    visits: Vec<CString>,
    listing: Option<Listing>,
    next: usize,
}

fn prepare(setting: &Setting, order: Order, phase: Phase) -> Result<Timed> {
    let mut random = Rng::with_seed(SEED);
    let count = match setting.exact {
        true => COUNTED_FILES,
        false => (FILES_IN_ALL / setting.copies).max(FEWEST_FILES),
    };
    let names = names(count, order, &mut random)?;
    let mut visits = names.clone();
    if phase != Phase::Create {
        random.shuffle(&mut visits);
    }
    let rounds = Rounds {
        order,
        phase,
        exact: setting.exact,
        names,
        visits,
        listing: None,
        next: 0,
    };
    rounds.set_up()?;
    Ok(Box::new(rounds))
}

/// A serial number, with up to 12 random letters and digits after it or before it.
fn names(count: u32, order: Order, random: &mut Rng) -> Result<Vec<CString>> {
    let name = |serial| {
        let extra: String = (0..random.u8(..=12))
            .map(|_| random.alphanumeric())
            .collect();
        let name = match order {
            Order::Sequential => format!("{serial:010x}{extra}"),
            Order::Random => format!("{extra}{serial:010x}"),
        };
        CString::new(name).or_fail("a file name")
    };
    (0..count).map(name).collect()
}

impl Phase {
    fn visit(self, name: &CStr) -> Result<()> {
        match self {
            Self::Create => close(open(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?),
            Self::Delete => wrapped(|| unlink(name)).or_fail("unlink"),
            Self::Stat => {
                let found = wrapped(|| stat(name)).or_fail("stat")?;
                let is_file = FileType::from_raw_mode(found.st_mode).is_file();
                ensure(is_file && found.st_size == 0, "stat: not an empty file")
            }
        }
    }
}

impl Rounds {
    fn set_up(&self) -> Result<()> {
        mkdir(FOLDER, Mode::RWXU).or_fail("mkdir")?;
        chdir(FOLDER).or_fail("chdir")?;
        if self.phase != Phase::Create {
            self.each_name(|name| provide(name))?;
        }
        self.sync()
    }

    fn each_name(&self, visit: impl Fn(&CStr) -> Result<()>) -> Result<()> {
        self.names.iter().try_for_each(|name| visit(name))
    }

    /// The original syncs every file system, and so charges the test for other programs' writes.
    fn sync(&self) -> Result<()> {
        let folder = open(c".", OFlags::RDONLY | OFlags::DIRECTORY)?;
        sync(&folder, self.exact)?;
        close(folder)
    }

    fn visit_next(&mut self) -> Result<()> {
        let name = match (self.order, self.phase, &mut self.listing) {
            (Order::Random, ..) | (_, Phase::Create, _) => Some(self.visits[self.next].as_c_str()),
            (.., Some(listing)) => listing.next_file()?,
            (.., unopened) => unopened.insert(Listing::open(c".")?).next_file()?,
        };
        self.next += 1;
        self.phase
            .visit(name.ok_or_else(|| Error::failed("readdir left out a file"))?)
    }
}

/// Fails unless the folder is empty.
fn remove_folder() -> Result<()> {
    chdir(c"..").or_fail("chdir")?;
    rmdir(FOLDER).or_fail("rmdir")
}

impl Workload for Rounds {
    fn run(&mut self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| self.visit_next())?;
        if self.available() > 0 {
            return Ok(());
        }
        self.listing = None;
        if self.phase == Phase::Delete {
            remove_folder()?;
        }
        self.flush()
    }

    fn available(&self) -> u64 {
        (self.names.len() - self.next) as u64
    }

    fn refill(&mut self) -> Result<()> {
        self.next = 0;
        match self.phase {
            // The kernel frees deleted files later, which would disturb a count of instructions.
            Phase::Stat if self.exact => Ok(()),
            Phase::Delete => self.set_up(),
            // The original stats each file once, and a second stat is much faster than the first.
            Phase::Create | Phase::Stat => {
                self.each_name(|name| Phase::Delete.visit(name))?;
                remove_folder()?;
                self.set_up()
            }
        }
    }

    fn flush(&mut self) -> Result<()> {
        match self.phase {
            Phase::Stat => Ok(()),
            Phase::Create | Phase::Delete => self.sync(),
        }
    }

    fn conclude(&mut self, _: f64) -> Result<Facts> {
        Ok(vec![("files", self.names.len().to_string())])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_are_distinct_and_only_sequential_ones_are_sorted() {
        for order in [Order::Sequential, Order::Random] {
            let names = names(FILES_IN_ALL, order, &mut Rng::with_seed(SEED)).unwrap();
            assert_eq!(names.is_sorted(), order == Order::Sequential);
            assert_eq!(BTreeSet::from_iter(&names).len(), names.len());
            let lengths: BTreeSet<_> = names.iter().map(|name| name.count_bytes()).collect();
            assert_eq!(lengths, (10..=22).collect());
        }
    }
}
