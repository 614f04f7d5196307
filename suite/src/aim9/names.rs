//! Creating, linking, finding and listing files.

use std::ffi::CStr;
use std::fs;

use fastrand::Rng;
use rustix::fs::{OFlags, link, stat, unlink};
use rustix::process::{chdir, getcwd};

use super::common::SEED;
use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::{CREAT, Listing, open, provide};
use crate::sys::process::close;
use crate::workload::{Setting, Timed, read_whole, repeat, wrapped};

const CREATIONS: usize = 250;
const LINKS: [&CStr; 7] = [
    c"link1", c"link2", c"link3", c"link4", c"link5", c"link6", c"link7",
];
const RELINKS: usize = 9;
const READDIRS: usize = 1000;

/// With the directories above them, 24 in all. Half of the files' paths are 6 or 7 deep.
const BRANCHES: [&str; 8] = [
    "",
    "a/",
    "b/c/",
    "d/e/f/",
    "g/h/i/j/k/",
    "g/h/l/m/n/",
    "o/p/q/r/s/t/",
    "o/p/q/u/v/w/",
];
const FILES_PER_BRANCH: usize = 40;
const SEARCHES: usize = 100;
const STATS: usize = 57;

const NAMES: Spec = Spec {
    moved_by: "Path look-up, the file system's directories and inodes, and system call entry",
    uses_files: true,
    ..Spec::BASE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.creat-clo",
        label: "File Creations and Closes",
        revision: 2,
        unit: per_second(CREATIONS),
        does: "250 times creat and close on one name, then an unlink; only the first creates the file",
        differs: "The name is relative, and is unlinked after 250 times, not 1,000",
        syscalls: Some((2 * CREATIONS + 1) as f64),
        exact: Exact::Ops(1),
        prepare: |_| Ok(repeat(creations)),
        ..NAMES
    },
    Spec {
        id: "aim9.link_test",
        label: "Link/Unlink Pairs",
        revision: 2,
        unit: per_second(RELINKS * LINKS.len()),
        does: "Gives a new file 7 hard links, remakes each 9 times, and removes all; counts as 63 pairs",
        differs: "The names are relative, so each look-up is one step",
        syscalls: Some(143.0),
        exact: Exact::Ops(2),
        prepare: |_| {
            touch(c"probe")?;
            link(c"probe", c"probe-link").or_skip("link")?;
            Ok(repeat(links))
        },
        ..NAMES
    },
    Spec {
        id: "aim9.disk_src",
        label: "Directory Searches",
        revision: 2,
        unit: per_second(75),
        does: "Reads and shuffles 100 paths up to 7 deep, stats 57, and creates and removes 43; counts as 75",
        differs: "The tree has the original's size and depths, with other names",
        syscalls: Some(192.0),
        exact: Exact::Ops(1),
        prepare: searches,
        ..NAMES
    },
    Spec {
        id: "aim9.dir_rtns_1",
        label: "Directory Operations",
        unit: per_second(READDIRS),
        does: "1,000 readdir calls, which take it once through a directory, and a rewind",
        moved_by: "How fast the file system lists a directory; it makes few system calls",
        differs: "Reads a directory of fixed contents on the scratch file system, not /bin",
        exact: Exact::Ops(3),
        prepare: listings,
        ..NAMES
    },
];

fn touch(path: &CStr) -> Result<()> {
    close(open(path, CREAT)?)
}

fn creations() -> Result<()> {
    (0..CREATIONS).try_for_each(|_| touch(c"file"))?;
    wrapped(|| unlink(c"file")).or_fail("unlink")
}

fn links() -> Result<()> {
    let make = |name| wrapped(|| link(c"file", name)).or_fail("link");
    let remove = |name| wrapped(|| unlink(name)).or_fail("unlink");
    touch(c"file")?;
    LINKS.into_iter().try_for_each(make)?;
    for _ in 0..RELINKS {
        LINKS
            .into_iter()
            .try_for_each(|name| remove(name).and_then(|()| make(name)))?;
    }
    LINKS.into_iter().chain([c"file"]).try_for_each(remove)
}

/// Returns the searches, each a letter (`s` to stat, `c` to create), a path and a NUL.
fn plant_tree() -> Result<String> {
    for branch in BRANCHES {
        fs::create_dir_all(format!("tree/{branch}")).or_fail("mkdir")?;
        for file in 0..FILES_PER_BRANCH {
            provide(format!("tree/{branch}file{file:02}"))?;
        }
    }
    let search = |index: usize| {
        let (branch, file) = (BRANCHES[index % BRANCHES.len()], index / BRANCHES.len());
        match index < STATS {
            true => format!("s{branch}file{file:02}\0"),
            false => format!("c{branch}made{file:02}\0"),
        }
    };
    Ok((0..SEARCHES).map(search).collect())
}

fn searches(_: &Setting) -> Result<Timed> {
    let mut list = plant_tree()?.into_bytes();
    fs::write("list", &list).or_fail("write the list of paths")?;
    let mut random = Rng::with_seed(SEED);
    Ok(repeat(move || {
        let file = open(c"list", OFlags::RDONLY)?;
        read_whole(&file, &mut list)?;
        close(file)?;
        let mut searches: Vec<&[u8]> = list.split_inclusive(|&byte| byte == 0).collect();
        random.shuffle(&mut searches);
        getcwd(Vec::with_capacity(4096)).or_fail("getcwd")?;
        chdir(c"tree").or_fail("chdir")?;
        for search in searches {
            let path = CStr::from_bytes_until_nul(&search[1..]).unwrap_or_default();
            match search[0] {
                b's' => wrapped(|| stat(path)).map(drop).or_fail("stat")?,
                _ => touch(path).and_then(|()| wrapped(|| unlink(path)).or_fail("unlink"))?,
            }
        }
        chdir(c"..").or_fail("chdir")
    }))
}

fn listings(_: &Setting) -> Result<Timed> {
    // One call finds the end, and two find `.` and `..`.
    let files = READDIRS - 3;
    // The copies share it, to spare inodes. Each makes every file, so none has to wait for another.
    fs::create_dir_all("../bin").or_fail("mkdir")?;
    for file in 0..files {
        provide(format!("../bin/tool-{file:03}"))?;
    }
    let mut listing = Listing::open(c"../bin")?;
    Ok(repeat(move || {
        let mut found = 0;
        while listing.next_file()?.is_some() {
            found += 1;
        }
        listing.rewind();
        ensure(found == files, "readdir gave a wrong number of files")
    }))
}
