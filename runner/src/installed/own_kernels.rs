//! A machine's own kernels, copied into a tree like that of an unpacked package.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bootbench_record::hash::sha256;

use super::link::Link;
use super::session::{Fault, Request};
use crate::error::RunError;
use crate::work_folder::WorkFolder;

pub struct OwnKernels {
    tree: WorkFolder,
    /// The hash of each release's file.
    hashes: BTreeMap<String, String>,
}

impl OwnKernels {
    pub fn new() -> Result<Self, RunError> {
        let parent = std::env::temp_dir();
        Ok(Self {
            tree: WorkFolder::new_in(&parent).map_err(RunError::writing(&parent))?,
            hashes: BTreeMap::new(),
        })
    }

    pub fn image(&self, release: &str) -> PathBuf {
        self.tree.path().join(format!("boot/vmlinuz-{release}"))
    }

    /// Adds the image, and those of `modules` that it has. Returns the hash of its file, and where
    /// that lies on the machine.
    pub fn fetch(
        &mut self,
        link: &mut Link,
        release: &str,
        modules: &[&str],
    ) -> Result<(String, String), RunError> {
        let name = link.address.name();
        let request = Request::new("kernel").word(release);
        let reply = link.ask(&modules.iter().fold(request, Request::word));
        let reply = reply.map_err(|fault: Fault| {
            RunError::Host(format!("cannot read the kernel of {name}: {fault}"))
        })?;
        let Some(image) = reply.bytes("image").filter(|_| !release.contains('/')) else {
            return Err(RunError::BadInput(format!(
                "{name} has no /boot/vmlinuz-{release}; give --kernel a file, or installed:RELEASE with a release that it has"
            )));
        };
        let hash = sha256(image);
        if *self.hashes.entry(release.into()).or_insert(hash.clone()) != hash {
            return Err(RunError::BadInput(format!(
                "{name} has another build of Linux {release} than the first machine; give --kernel a file for all"
            )));
        }
        let root = self.tree.path();
        for (field, bytes) in &reply.fields {
            let module = field.strip_prefix("module ").map(Path::new);
            let path = match (field.as_str(), module.and_then(Path::file_name)) {
                ("image", _) => self.image(release),
                ("config", _) => root.join(format!("boot/config-{release}")),
                (_, Some(file)) => root.join("lib/modules").join(release).join(file),
                _ => continue,
            };
            (fs::create_dir_all(path.parent().unwrap_or(root)))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(RunError::writing(&path))?;
        }
        Ok((hash, reply.text("path")))
    }
}
