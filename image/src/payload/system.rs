//! The files around a payload's own: a root that it brings, or what it borrows from this machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::Cause;
use super::load;
use super::tree::{FileTree, Node, follow};

pub struct System {
    pub tree: FileTree,
    /// What the tree lacks may come from this machine, and keeps its path.
    pub borrows: bool,
}

/// A path that leads somewhere.
pub struct Found {
    /// Without links.
    pub real: PathBuf,
    /// The folders and links on the way, and the end.
    trail: Vec<PathBuf>,
}

impl System {
    /// Packs nothing yet: the caller may want another candidate.
    pub fn find(&self, path: &Path) -> Option<Found> {
        let mut trail = Vec::new();
        let real = follow(path, |path| {
            trail.push(path.to_owned());
            let packed = self.tree.get(path).cloned();
            packed.or_else(|| self.on_this_machine(path))
        })?;
        Some(Found { real, trail })
    }

    /// A file comes without its contents, which only `take` reads.
    fn on_this_machine(&self, path: &Path) -> Option<Node> {
        if !self.borrows || load::is_mounted_over(path) {
            return None;
        }
        match fs::symlink_metadata(path).ok()? {
            about if about.is_dir() => Some(Node::Folder),
            about if about.is_file() => Some(Node::file(b"")),
            _ => fs::read_link(path).ok().map(Node::Link),
        }
    }

    pub fn content(&self, found: &Found) -> Option<Arc<[u8]>> {
        match self.tree.get(&found.real) {
            Some(Node::File { data, .. }) => Some(data.clone()),
            Some(_) => None,
            None => fs::read(&found.real).ok().map(Arc::from),
        }
    }

    /// The names in a folder, as sorted paths without links.
    pub fn list(&self, found: &Found) -> Result<Vec<PathBuf>, Cause> {
        let folder = found.real.as_path();
        let mut names: Vec<PathBuf> = match self.on_this_machine(folder) {
            Some(Node::Folder) => fs::read_dir(folder)
                .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
                .map_err(Cause::reading(folder))?,
            _ => (self.tree.below(folder))
                .filter(|(path, _)| path.parent() == Some(folder))
                .map(|(path, _)| path.into())
                .collect(),
        };
        names.sort();
        Ok(names)
    }

    /// Packs what was found, and all that leads to it.
    pub fn take(&mut self, found: &Found) -> Result<(), Cause> {
        for path in &found.trail {
            if self.tree.get(path).is_none() {
                load::one(&mut self.tree, path, path)?;
            }
        }
        Ok(())
    }
}
