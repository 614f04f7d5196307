//! Payloads on the host: read a definition, gather its files, and refuse what cannot run.

mod cases;
mod checks;
mod command;
mod debian;
mod definition;
mod error;
mod gather;
mod identity;
mod installed;
mod libraries;
mod load;
mod memory;
mod mentions;
mod needs;
mod one_command;
mod pipelines;
mod privacy;
mod program;
mod shell;
pub mod shipped;
mod syntax;
mod system;
#[cfg(test)]
mod tests;
pub mod traced;
mod tree;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use bootbench_record::payload::{NOBODY, Payload, Work};
use bootbench_record::plan::CaseOption;
use bootbench_record::selection::Selection;
use bootbench_record::size::Size;

use self::definition::Definition;
use self::error::Cause;
pub use self::error::PayloadError;
use self::gather::Machines;
use self::system::System;
use self::traced::Traced;
use self::tree::{FileTree, Node, files_top, shown};
use crate::{Arch, Initramfs};

const IN_GUEST: &str = "/bootbench/payloads";
const LONGEST_DEFINITION: u64 = 1 << 20;

/// What programs look up about their user and their machine.
const STAND_INS: [(&str, &str); 3] = [
    ("/etc/group", "root:x:0:\n"),
    ("/etc/hosts", "127.0.0.1 localhost\n"),
    ("/etc/passwd", "root:x:0:0::/tmp:/bin/sh\n"),
];

/// A payload with all that it needs, read once and held in memory.
#[derive(Debug)]
pub struct Packed {
    /// How messages name it.
    what: String,
    orders: Payload,
    tree: FileTree,
    own_root: bool,
    machines: Machines,
    least_memory: Option<Size>,
    hash: String,
    /// The words of each command, as the definition has them.
    commands: Vec<Vec<String>>,
    /// Why it can only run on this machine.
    lacking_in_guests: Option<String>,
}

impl Packed {
    pub fn open(path: &Path) -> Result<Self, PayloadError> {
        Self::open_with(path, &[])
    }

    /// With more `needs` than it names.
    pub fn open_with(path: &Path, needs: &[&str]) -> Result<Self, PayloadError> {
        Self::named(describe(path), || {
            let (mut definition, system) = load(path)?;
            let can_borrow = needs.iter().filter(|_| system.borrows);
            definition.needs.extend(can_borrow.map(|&need| need.into()));
            Self::pack(&definition, system, &definition.name)
        })
    }

    /// One of `shipped::SHIPPED`.
    pub fn shipped((name, text): (&str, &str)) -> Result<Self, PayloadError> {
        let mut packed = Self::named(format!("the tests {name}.*"), || {
            let mut definition = Definition::from_toml(text)?;
            installed::complete(&mut definition)?;
            Self::pack(&definition, load_system(&definition, Path::new(""))?, name)
        })?;
        packed.orders.shipped = true;
        Ok(packed)
    }

    /// Relative paths in `line` start in `folder`.
    pub fn command(name: &str, line: &str, folder: &Path) -> Result<Self, PayloadError> {
        Self::named(format!("--command {name}"), || {
            let mut system = load_system(&Definition::default(), folder)?;
            let named = one_command::pack_named_files(&mut system, line, folder)?;
            let mut definition = Definition::of_command(name, &named.line);
            definition.needs = named.needs;
            Ok(Self {
                lacking_in_guests: named.lacking,
                ..Self::pack(&definition, system, &format!("command.{name}"))?
            })
        })
    }

    /// The payload's whole `needs`, given a trace of a run that began at `since`.
    pub fn needs(
        path: &Path,
        traced: &Traced,
        since: SystemTime,
    ) -> Result<Vec<String>, PayloadError> {
        let find = || {
            let written = Definition::from_toml(&read_text(path)?)?;
            let lacking = needs::lacking(traced, since, written.search_path(), |more| {
                let (definition, mut system) = load(path)?;
                let needs = [&definition.needs, more].concat();
                gather::gather(&mut system, &definition.orders()?, &needs)?;
                complete(&mut system.tree, false).map(|()| system)
            })?;
            Ok([written.needs, lacking].concat())
        };
        find().map_err(|cause| PayloadError::new(&describe(path), cause))
    }

    fn named(
        what: String,
        pack: impl FnOnce() -> Result<Self, Cause>,
    ) -> Result<Self, PayloadError> {
        let packed = pack().map_err(|cause| PayloadError::new(&what, cause))?;
        Ok(Self { what, ..packed })
    }

    /// `folder` is its name in the guest.
    fn pack(definition: &Definition, mut system: System, folder: &str) -> Result<Self, Cause> {
        let mut orders = definition.orders()?;
        let machines = gather::gather(&mut system, &orders, &definition.needs)?;
        complete(&mut system.tree, orders.user.is_some())?;
        let content = system.tree.hash();
        orders.folder = Path::new(IN_GUEST).join(folder);
        let hash = identity::pin(&orders, &content);
        let commands = orders
            .commands()
            .map(|command| command.words.clone())
            .collect();
        let timed: Vec<_> = match &mut orders.work {
            Work::Steps(steps) => steps.iter_mut().map(|step| &mut step.command).collect(),
            Work::Tests(tests) => (tests.iter_mut())
                .flat_map(|test| {
                    [&mut test.command]
                        .into_iter()
                        .chain(&mut test.counted_command)
                })
                .collect(),
        };
        timed.into_iter().try_for_each(pipelines::guard)?;
        orders.revision = identity::revision(&orders, &content);
        orders.setup.iter_mut().try_for_each(pipelines::guard)?;
        Ok(Self {
            what: String::new(),
            hash,
            commands,
            lacking_in_guests: None,
            orders,
            own_root: !system.borrows,
            tree: system.tree,
            machines,
            least_memory: definition.memory,
        })
    }

    /// Adds the option's words to each case that it names. The hash stays, since a plan holds the
    /// option beside it.
    pub fn add_option(&mut self, option: &CaseOption) {
        let (payload, named) = (&mut self.orders, Selection::of(vec![option.tests.clone()]));
        let Work::Tests(tests) = &mut payload.work else {
            return;
        };
        for test in tests {
            for (name, text) in &mut test.cases {
                if named.includes(&format!("{}.{name}", payload.name)) {
                    *text = format!("{text} {}", option.words).trim_start().into();
                    let revision = identity::revision_with(payload.revision, text);
                    test.revisions.insert(name.clone(), revision);
                }
            }
        }
    }

    /// The memory that holds all of `payloads` at once.
    pub fn room_for(payloads: &[Self]) -> Size {
        memory::needed(
            payloads.iter().map(|payload| payload.tree.memory()).sum(),
            0,
        )
    }

    /// Enough for `copies` of each, and for built-in tests that need `footprint` MiB a copy.
    pub fn ample_memory(payloads: &[Self], copies: u32, footprint: u64) -> Size {
        let stated = payloads.iter().filter_map(|payload| payload.least_memory);
        let working = stated
            .map(Size::bytes)
            .fold((footprint << 20) * 5 / 4, u64::max);
        let packed = payloads.iter().map(|payload| payload.tree.memory()).sum();
        memory::needed(packed, working * u64::from(copies))
    }

    /// Of the definition and the content, wherever they lie.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// Other users of this machine cannot read its definition, or one of its files.
    pub fn is_private(&self) -> bool {
        self.tree.is_private
    }

    pub fn commands(&self) -> &[Vec<String>] {
        &self.commands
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
        let needed = memory::needed(packed, 0);
        let needed = needed.max(self.least_memory.unwrap_or(needed));
        match memory {
            Some(memory) if memory < needed => Err(self.refusal(Cause::TooBigForGuest {
                packed: memory::size(packed, 1),
                needed,
                memory,
            })),
            _ => Ok(()),
        }
    }

    /// Adds the files, and leaves the initramfs's orders to the caller.
    pub fn add_to(&self, initramfs: &mut Initramfs) -> Result<(), PayloadError> {
        if let Some(why) = &self.lacking_in_guests {
            return Err(self.refusal(Cause::Invalid(why.clone())));
        }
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
        PayloadError::new(&self.what, cause)
    }
}

/// The shell command that runs in place of `line`. `None` at a syntax error.
pub fn guard_pipelines(line: &str) -> Option<String> {
    pipelines::guarded(line).ok()
}

fn describe(path: &Path) -> String {
    format!("the payload {}", path.display())
}

fn load(path: &Path) -> Result<(Definition, System), Cause> {
    let mut definition = Definition::from_toml(&read_text(path)?)?;
    installed::complete(&mut definition)?;
    // A mistake in the text is told before any file is read.
    definition.orders()?;
    let mut system = load_system(&definition, path.parent().unwrap_or(path))?;
    system.tree.is_private |= privacy::is_private(path);
    Ok((definition, system))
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
fn complete(tree: &mut FileTree, with_nobody: bool) -> Result<(), Cause> {
    let folders = load::MOUNT_POINTS.into_iter().chain(["/etc", "/tmp"]);
    let files = STAND_INS.map(|(path, text)| {
        let nobody = match path {
            "/etc/passwd" if with_nobody => format!("nobody:x:{NOBODY}:{NOBODY}::/tmp:/bin/sh\n"),
            "/etc/group" if with_nobody => format!("nogroup:x:{NOBODY}:\n"),
            _ => String::new(),
        };
        (path, Node::file(format!("{text}{nobody}").as_bytes()))
    });
    for (path, node) in folders.map(|path| (path, Node::Folder)).chain(files) {
        if tree.get(Path::new(path)).is_none() {
            tree.insert(Path::new(path), node)?;
        }
    }
    Ok(())
}
