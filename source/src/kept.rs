//! A built kernel in the cache. It is laid out as a built tree, with only what measuring reads of one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bootbench_record::hash::sha256;
use object::elf::SHF_ALLOC;
use object::{Object, ObjectSection, ReadCache, SectionFlags};
use serde::{Deserialize, Serialize};

use crate::cache::{Entry, empty, entries, visit_files};
use crate::config::{Config, Setting};

const IMAGES: [&str; 4] = [
    "arch/x86/boot/bzImage",
    "arch/arm64/boot/Image",
    "arch/arm64/boot/Image.gz",
    "arch/arm/boot/zImage",
];
const BESIDE_THE_IMAGE: [&str; 4] = [".config", "System.map", "vmlinux", "modules.builtin"];
const LABEL: &str = ".kernel.json";
/// The build id, and the line numbers of warnings. A comment changes both.
const NO_CODE: [&str; 2] = [".notes", "__bug_table"];

/// What a build has left.
pub enum Products {
    Tree(PathBuf),
    Image(PathBuf),
}

#[derive(Debug, Serialize, Deserialize)]
struct Label {
    /// From the entry's folder.
    image: PathBuf,
    image_hash: String,
    code: String,
    added: Vec<Setting>,
}

/// It stays in the cache for as long as this lives.
#[derive(Debug)]
pub struct KeptKernel {
    entry: Entry,
    label: Label,
}

impl KeptKernel {
    /// `None` if the entry is damaged, as by a power cut.
    pub(crate) fn open(entry: Entry) -> Option<Self> {
        let label: Label =
            serde_json::from_slice(&fs::read(entry.folder.join(LABEL)).ok()?).ok()?;
        let image = fs::read(entry.folder.join(&label.image)).ok()?;
        (sha256(&image) == label.image_hash).then_some(Self { entry, label })
    }

    pub fn image_path(&self) -> PathBuf {
        self.entry.folder.join(&self.label.image)
    }

    /// A hash that two kernels share if they run the same instructions on the same data.
    pub fn code(&self) -> &str {
        &self.label.code
    }

    /// What the guest needed, and the user's configuration lacked.
    pub fn added(&self) -> &[Setting] {
        &self.label.added
    }

    pub fn config(&self) -> Option<Config> {
        Config::read(&self.entry.folder.join(".config")).ok()
    }
}

pub fn built_image(tree: &Path) -> Option<PathBuf> {
    IMAGES
        .iter()
        .map(|image| tree.join(image))
        .find(|image| image.is_file())
}

/// Fills the folder `draft` with what is kept of `products`, which were built from `checkout`.
pub fn gather(
    products: &Products,
    checkout: &Path,
    added: Vec<Setting>,
    draft: &Path,
) -> io::Result<()> {
    empty(draft)?;
    let (top, image) = match products {
        Products::Tree(tree) => (
            tree.as_path(),
            built_image(tree).ok_or(io::ErrorKind::NotFound)?,
        ),
        Products::Image(image) => (image.parent().unwrap_or(image), image.clone()),
    };
    let inside = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
    let copy = |name: &Path| {
        fs::create_dir_all(draft.join(name.parent().unwrap_or(name)))?;
        fs::copy(top.join(name), draft.join(name)).map(drop)
    };
    let image = inside(&image);
    copy(&image)?;
    let image_hash = sha256(&fs::read(draft.join(&image))?);
    let mut code = image_hash.clone();
    if let Products::Tree(tree) = products {
        let (mut folders, mut modules) = (BTreeSet::new(), BTreeSet::new());
        visit_files(tree, &mut |path, _| {
            if path.extension().is_some_and(|ending| ending == "o") {
                folders.extend(path.parent().map(inside));
            }
        });
        // An earlier commit's modules may still lie in the tree.
        let listed = fs::read_to_string(tree.join("modules.order")).unwrap_or_default();
        modules.extend(
            listed
                .lines()
                .map(|name| Path::new(name).with_extension("ko")),
        );
        modules.retain(|module| module.is_relative() && tree.join(module).is_file());
        let beside = BESIDE_THE_IMAGE
            .iter()
            .map(Path::new)
            .filter(|name| tree.join(name).is_file());
        beside
            .chain(modules.iter().map(PathBuf::as_path))
            .try_for_each(copy)?;
        let programs = [Path::new("vmlinux")]
            .into_iter()
            .chain(modules.iter().map(PathBuf::as_path));
        let codes: Option<String> = programs.map(|name| code_of(&draft.join(name))).collect();
        code = codes.map_or(code, |codes| sha256(codes.as_bytes()));
        link_sources(checkout, &folders, &draft.join("source"));
    }
    let label = Label {
        image,
        image_hash,
        code,
        added,
    };
    fs::write(draft.join(LABEL), serde_json::to_vec(&label)?)
}

/// The hash of what an ELF file loads, and of its relocations there.
fn code_of(program: &Path) -> Option<String> {
    let file = ReadCache::new(File::open(program).ok()?);
    let mut hashes = String::new();
    for section in object::File::parse(&file).ok()?.sections() {
        let name = section.name().ok()?;
        let is_loaded = matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(SHF_ALLOC) != 0);
        let is_relocations = name.starts_with(".rel") && name.contains(".text");
        if (is_loaded || is_relocations) && !NO_CODE.contains(&name) && !name.starts_with(".note.")
        {
            let (address, size) = (section.address(), section.size());
            hashes += &format!("{name} {address} {size} {}\n", sha256(section.data().ok()?));
        }
    }
    Some(hashes).filter(|hashes| !hashes.is_empty())
}

/// Keeps the text of the kernel's lines, while the checkout moves on. Git replaces a file and never
/// edits it, so a hard link is a copy that takes no room. Where there are no such links, reports have
/// line numbers alone.
fn link_sources(checkout: &Path, compiled_folders: &BTreeSet<PathBuf>, copy: &Path) {
    let mut link = |path: PathBuf, file: &fs::Metadata| {
        if let Ok(name) = path.strip_prefix(checkout)
            && file.is_file()
            && name
                .extension()
                .is_some_and(|ending| ["c", "h", "S", "rs"].iter().any(|own| ending == *own))
        {
            let linked = copy.join(name);
            let _only_text_is_lost = fs::hard_link(&path, &linked).or_else(|_| {
                fs::create_dir_all(linked.parent().unwrap_or(copy))
                    .and_then(|()| fs::hard_link(&path, &linked))
            });
        }
    };
    let mut headers = BTreeSet::from([checkout.join("include")]);
    for folder in compiled_folders {
        entries(&checkout.join(folder)).for_each(|(path, file)| link(path, &file));
        if folder.starts_with("arch") {
            headers.insert(
                checkout
                    .join(PathBuf::from_iter(folder.iter().take(2)))
                    .join("include"),
            );
        }
    }
    headers
        .iter()
        .for_each(|folder| visit_files(folder, &mut link));
}
