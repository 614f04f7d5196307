//! Payloads on the host: read a definition, gather its files, and refuse what cannot run.

mod definition;
mod error;
mod gather;
mod libraries;
mod load;
mod program;
mod shell;
mod system;
#[cfg(test)]
mod tests;
mod tree;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use bootbench_record::hash::{sha256, sha256_u64};
use bootbench_record::payload::Payload;
use bootbench_record::size::Size;

use self::definition::Definition;
use self::error::Cause;
pub use self::error::PayloadError;
use self::gather::Machines;
use self::system::System;
use self::tree::{FileTree, Node, files_top, shown};
use crate::{Arch, Initramfs};

const IN_GUEST: &str = "/bootbench/payloads";
const LONGEST_DEFINITION: u64 = 1 << 20;
/// A distribution's kernel, and the guest program with its modules.
const GUEST_OVERHEAD: u64 = 160 << 20;

/// What programs look up about their user and their machine.
const STAND_INS: [(&str, &str); 3] = [
    ("/etc/group", "root:x:0:\n"),
    ("/etc/hosts", "127.0.0.1 localhost\n"),
    ("/etc/passwd", "root:x:0:0::/tmp:/bin/sh\n"),
];

/// A payload with all that it needs, read once and held in memory.
#[derive(Debug)]
pub struct Packed {
    path: PathBuf,
    orders: Payload,
    tree: FileTree,
    own_root: bool,
    machines: Machines,
    least_memory: Option<Size>,
    hash: String,
}

impl Packed {
    pub fn open(path: &Path) -> Result<Self, PayloadError> {
        Self::read(path).map_err(|cause| PayloadError::new(path, cause))
    }

    fn read(path: &Path) -> Result<Self, Cause> {
        let definition = Definition::from_toml(&read_text(path)?)?;
        let mut orders = definition.orders()?;
        let mut system = load_system(&definition, path.parent().unwrap_or(path))?;
        let machines = gather::gather(&mut system, &orders, &definition.needs)?;
        complete(&mut system.tree)?;
        let content = system.tree.hash();
        orders.folder = Path::new(IN_GUEST).join(&orders.name);
        orders.revision = revision(&orders, &content);
        Ok(Self {
            path: path.into(),
            hash: sha256(format!("{content}{}", json(&orders)).as_bytes()),
            orders,
            own_root: !system.borrows,
            tree: system.tree,
            machines,
            least_memory: definition.memory,
        })
    }

    /// Of the definition and the content, wherever they lie.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// For a guest whose initramfs got the payload from `add_to`.
    pub fn orders(&self) -> &Payload {
        &self.orders
    }

    pub fn check_fits(&self, arch: &Arch, memory: Option<Size>) -> Result<(), PayloadError> {
        let mut machines = self.machines.iter();
        if let Some((machine, program)) = machines.find(|(machine, _)| !machine.runs_on(arch)) {
            return Err(self.refusal(Cause::Architecture {
                program: program.clone(),
                found: machine.name(),
                wanted: arch.to_string(),
            }));
        }
        let packed = self.tree.memory();
        // The kernel holds the archive while it unpacks it, and lets a tmpfs have half of the
        // memory. That leaves room for a working copy too.
        let needed = size(2 * packed + packed / 8 + GUEST_OVERHEAD, 64);
        let needed = needed.max(self.least_memory.unwrap_or(needed));
        match memory {
            Some(memory) if memory < needed => Err(self.refusal(Cause::TooBigForGuest {
                packed: size(packed, 1),
                needed,
                memory,
            })),
            _ => Ok(()),
        }
    }

    /// Adds the files, and leaves the initramfs's orders to the caller.
    pub fn add_to(&self, initramfs: &mut Initramfs) -> Result<(), PayloadError> {
        let text = |path: &Path| {
            let not_text = || self.refusal(Cause::NameNotText(shown(path)));
            path.to_str().map(String::from).ok_or_else(not_text)
        };
        for (path, node) in self.tree.below(Path::new("/")) {
            let path = format!("{}{}", self.orders.folder.display(), text(path)?);
            match node {
                Node::Folder => initramfs.add_dir(&path),
                Node::Link(target) => initramfs.add_symlink(&path, &text(target)?),
                Node::File { data, executable } => {
                    initramfs.add_file(&path, tree::mode(*executable), data.to_vec());
                }
            }
        }
        Ok(())
    }

    /// Writes the payload into a new folder below `folder`, for a run on this machine. What it
    /// borrows is here already, so only a payload with its own root must change root.
    pub fn stage(&self, folder: &Path) -> Result<Payload, PayloadError> {
        let top = if self.own_root {
            "/".into()
        } else {
            files_top()
        };
        let path = folder.join(format!("payload-{}", self.orders.name));
        let folder = std::path::absolute(&path)
            .and_then(|folder| self.tree.write(&top, &folder).map(|()| folder))
            .map_err(|error| self.refusal(Cause::Write { path, error }))?;
        Ok(Payload {
            folder,
            rooted: self.own_root,
            ..self.orders.clone()
        })
    }

    fn refusal(&self, cause: Cause) -> PayloadError {
        PayloadError::new(&self.path, cause)
    }
}

fn read_text(path: &Path) -> Result<String, Cause> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LONGEST_DEFINITION).read_to_end(&mut bytes)) {
        Err(_) if path.is_dir() => Err(Cause::NotText),
        Err(error) => Err(Cause::reading(path)(error)),
        Ok(length) if length as u64 == LONGEST_DEFINITION || bytes.contains(&0) => {
            Err(Cause::NotText)
        }
        Ok(_) => String::from_utf8(bytes).map_err(|_| Cause::NotText),
    }
}

fn load_system(definition: &Definition, folder: &Path) -> Result<System, Cause> {
    let (mut tree, top) = (FileTree::default(), files_top());
    tree.insert(&top, Node::Folder)?;
    if let Some(root) = &definition.root {
        load::folder_or_tar(&mut tree, &folder.join(root), Path::new("/"))?;
    }
    if let Some(files) = &definition.files {
        load::folder_or_tar(&mut tree, &folder.join(files), &top)?;
        load::check_links_stay_in(&tree, &top)?;
    }
    let borrows = definition.root.is_none();
    Ok(System { tree, borrows })
}

/// Adds the mount points, and what any program may expect of a system.
fn complete(tree: &mut FileTree) -> Result<(), Cause> {
    let folders = load::MOUNT_POINTS.into_iter().chain(["/etc", "/tmp"]);
    let files = STAND_INS.map(|(path, text)| (path, Node::file(text.as_bytes())));
    for (path, node) in folders.map(|path| (path, Node::Folder)).chain(files) {
        if tree.get(Path::new(path)).is_none() {
            tree.insert(Path::new(path), node)?;
        }
    }
    Ok(())
}

/// Covers the work alone: a new label or time-out leaves results comparable.
fn revision(orders: &Payload, content: &str) -> u32 {
    let setup: Vec<_> = orders.setup.iter().map(|command| &command.words).collect();
    let steps = orders.steps.iter();
    let steps: Vec<_> = steps
        .map(|step| (&step.command.words, step.repeat, &step.figures))
        .collect();
    let work = json(&(content, orders.parallel, &orders.env, setup, steps));
    // 31 bits, for readers of the results that have only signed integers.
    (sha256_u64(work.as_bytes()) >> 33) as u32
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn size(bytes: u64, step_in_mebibytes: u64) -> Size {
    let mebibytes = bytes.div_ceil(1 << 20).next_multiple_of(step_in_mebibytes);
    let mebibytes = mebibytes.try_into().unwrap_or(u32::MAX);
    Size { mebibytes }
}
