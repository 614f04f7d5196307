//! The initramfs: a `newc` cpio archive whose bytes depend on its contents alone.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use bootbench_record::orders::{Driver, ORDERS_PATH, Orders};
use cpio::newc::{self, Builder, ModeFileType};
use flate2::write::GzEncoder;

use crate::{GuestProgram, Module, Modules};

const MOUNT_POINTS: [(&str, u32); 5] = [
    ("dev", 0o755),
    ("proc", 0o555),
    ("scratch", 0o1777),
    ("sys", 0o555),
    ("tmp", 0o1777),
];

/// All that a kernel without devtmpfs has in `/dev`: path, mode, major and minor number.
const DEVICES: [(&str, u32, u32, u32); 7] = [
    ("dev/console", 0o600, 5, 1),
    ("dev/kmsg", 0o644, 1, 11),
    ("dev/null", 0o666, 1, 3),
    ("dev/ttyAMA0", 0o600, 204, 64),
    ("dev/ttyS0", 0o600, 4, 64),
    ("dev/urandom", 0o666, 1, 9),
    ("dev/zero", 0o666, 1, 5),
];

const PAGE: u64 = 4096;

#[derive(Clone)]
enum Node {
    Folder { mode: u32 },
    File { mode: u32, bytes: Arc<Vec<u8>> },
    Symlink { target: String },
    Device { mode: u32, major: u32, minor: u32 },
}

/// Clones share their files' bytes.
#[derive(Clone)]
pub struct Initramfs {
    orders: Orders,
    /// Sorted by path, so that a folder comes before what it holds.
    nodes: BTreeMap<String, Node>,
}

impl Initramfs {
    pub fn new(guest: &GuestProgram, mut orders: Orders) -> Self {
        orders.guest_hash = guest.hash().into();
        let nodes = BTreeMap::new();
        let mut initramfs = Self { orders, nodes };
        let bytes = Arc::clone(&guest.bytes);
        initramfs.add("init", Node::File { mode: 0o755, bytes });
        for (path, mode) in MOUNT_POINTS {
            initramfs.add(path, Node::Folder { mode });
        }
        for (path, mode, major, minor) in DEVICES {
            initramfs.add(path, Node::Device { mode, major, minor });
        }
        initramfs
    }

    pub fn orders(&self) -> &Orders {
        &self.orders
    }

    pub fn orders_mut(&mut self) -> &mut Orders {
        &mut self.orders
    }

    /// The guest loads them after those added before. A module is added once.
    pub fn add_modules(&mut self, modules: &Modules) {
        for module in &modules.files {
            let path = format!("/bootbench/modules/{}.ko", module.name);
            if !self.orders.modules.contains(&path) {
                self.add_file(&path, 0o644, module.bytes.clone());
                self.orders.modules.push(path);
            }
        }
    }

    /// The guest loads it if it finds hardware for it.
    pub(crate) fn add_driver(&mut self, driver: Driver, module: &Module) {
        self.add_file(&driver.path(), 0o644, module.bytes.clone());
        self.orders.drivers.push(driver);
    }

    /// Like the other `add` methods, creates the folders above `path` and replaces what is there.
    pub fn add_file(&mut self, path: &str, mode: u32, bytes: Vec<u8>) {
        let (mode, bytes) = (mode & 0o7777, Arc::new(bytes));
        self.add(path, Node::File { mode, bytes });
    }

    pub fn add_dir(&mut self, path: &str) {
        self.add(path, Node::Folder { mode: 0o755 });
    }

    pub fn add_symlink(&mut self, path: &str, target: &str) {
        let target = target.into();
        self.add(path, Node::Symlink { target });
    }

    fn add(&mut self, path: &str, node: Node) {
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        let path = parts.collect::<Vec<_>>().join("/");
        for (slash, _) in path.match_indices('/') {
            let folder = self.nodes.entry(path[..slash].into());
            folder.or_insert(Node::Folder { mode: 0o755 });
        }
        if !path.is_empty() {
            self.nodes.insert(path, node);
        }
    }

    /// The guest memory that the unpacked files take, in bytes.
    pub fn unpacked_size(&self) -> u64 {
        let sizes = self.nodes.values().map(|node| match node {
            Node::File { bytes, .. } => (bytes.len() as u64).next_multiple_of(PAGE),
            _ => 0,
        });
        let orders = PAGE;
        orders + sizes.sum::<u64>()
    }

    /// Compressed with gzip, for any boot loader.
    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let encoder = GzEncoder::new(Vec::new(), flate2::Compression::best());
        self.write(encoder)?.finish()
    }

    /// Uncompressed, which an emulated guest unpacks sooner.
    pub fn to_plain_bytes(&self) -> io::Result<Vec<u8>> {
        self.write(Vec::new())
    }

    fn write<W: Write>(&self, mut archive: W) -> io::Result<W> {
        let mut whole = self.clone();
        whole.add_file(ORDERS_PATH, 0o644, serde_json::to_vec(&self.orders)?);
        for (inode, (path, node)) in (1..).zip(&whole.nodes) {
            let entry = Builder::new(path).ino(inode);
            let (entry, kind, contents): (_, _, &[u8]) = match node {
                Node::Folder { mode } => (entry.mode(*mode), ModeFileType::Directory, &[]),
                Node::File { mode, bytes } => (entry.mode(*mode), ModeFileType::Regular, bytes),
                Node::Symlink { target } => {
                    (entry.mode(0o777), ModeFileType::Symlink, target.as_bytes())
                }
                Node::Device { mode, major, minor } => {
                    let entry = entry.mode(*mode).rdev_major(*major).rdev_minor(*minor);
                    (entry, ModeFileType::Char, &[])
                }
            };
            let size = u32::try_from(contents.len()).map_err(|_| {
                io::Error::other(format!("{path} is over the 4 GiB that an initramfs allows"))
            })?;
            let mut writer = entry.set_mode_file_type(kind).write(archive, size);
            writer.write_all(contents)?;
            archive = writer.finish()?;
        }
        newc::trailer(archive)
    }
}
