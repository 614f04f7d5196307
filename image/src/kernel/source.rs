//! Where a kernel's files come from: a package or a folder, walked in the same way.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::error::{KernelError, Problem};
use super::member::{Member, Visit};
use super::package::{self, Format};
use crate::compression::{Allowance, ReadWith};

pub enum Source {
    Package(PathBuf, Format),
    Folder(PathBuf),
}

impl Source {
    pub fn path(&self) -> &Path {
        let (Self::Package(path, _) | Self::Folder(path)) = self;
        path
    }

    pub fn walk(&self, visit: &mut Visit) -> Result<(), KernelError> {
        let walked = match self {
            Self::Package(path, format) => package::walk(path, *format, visit),
            Self::Folder(path) => walk_folder(path, "", visit).map(drop),
        };
        walked.map_err(|problem| problem.at(self.path()))
    }

    /// The first file that `is_wanted`.
    pub fn find(
        &self,
        limit: u64,
        is_wanted: impl Fn(&Member) -> bool,
    ) -> Result<Option<Vec<u8>>, KernelError> {
        let mut found = None;
        self.walk(&mut |mut member| {
            if !is_wanted(&member) {
                return Ok(ControlFlow::Continue(()));
            }
            found = Some(member.read(limit)?);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    /// A file that a walk has met.
    pub fn read(&self, path: &str, limit: u64) -> Result<Vec<u8>, KernelError> {
        let read = match self {
            Self::Folder(folder) => Allowance::of(limit).read(&mut unopened(&folder.join(path))),
            Self::Package(..) => (self.find(limit, |member| member.path == path)?)
                .ok_or_else(|| io::ErrorKind::NotFound.into()),
        };
        read.map_err(|error| Problem::Unreadable(error).at(&self.path().join(path)))
    }
}

/// In order of name; empty if the folder cannot be listed.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub fn file_name(path: &Path) -> &str {
    let name = path.file_name().and_then(|name| name.to_str());
    name.unwrap_or_default()
}

/// Follows no link to a folder: `build` and `source` lead from the modules to whole other trees.
fn walk_folder(folder: &Path, prefix: &str, visit: &mut Visit) -> Result<ControlFlow<()>, Problem> {
    for file in files_in(folder) {
        let name = file_name(&file);
        let path = format!("{prefix}{name}");
        let flow = if name.starts_with('.') {
            continue;
        } else if file.is_file() {
            visit(Member {
                path: &path,
                contents: &mut unopened(&file),
                offset: 0,
                size: 0,
            })?
        } else if !file.is_symlink() {
            walk_folder(&file, &format!("{path}/"), visit)?
        } else {
            continue;
        };
        if flow.is_break() {
            return Ok(flow);
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// Opens its file at the first read, since most files of a tree are never read.
fn unopened(path: &Path) -> impl Read {
    let mut file: Option<File> = None;
    ReadWith(move |buffer: &mut [u8]| match &mut file {
        Some(file) => file.read(buffer),
        None => file.insert(File::open(path)?).read(buffer),
    })
}
