//! A kernel, from an image, a package or a built tree.

mod config;
mod debug;
mod error;
mod format;
mod locate;
mod member;
mod modules;
mod package;
mod parameters;
mod plain_stores;
mod source;

use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bootbench_record::hash::sha256;
use bootbench_record::orders::Parameter;
use bootbench_record::sharing::Part;

use crate::Arch;
use crate::compression::{Allowance, LARGEST_IMAGE, LARGEST_TEXT};
use config::Config;
use debug::DebugSource;
pub use debug::LineTable;
pub use error::KernelError;
use error::Problem;
use format::Image;
use locate::SYSTEM_MAP;
use member::Member;
pub use modules::{Module, Modules};
use source::Source;

pub struct Kernel {
    path: PathBuf,
    /// The package or the image that `path` led to.
    file: PathBuf,
    image: Image,
    hash: String,
    release: Option<String>,
    /// Unless it came as a file, it is looked for in the image when first needed.
    config: OnceLock<Option<Config>>,
    sources: Vec<Source>,
    map_files: Vec<PathBuf>,
}

impl Kernel {
    pub fn open(path: &Path) -> Result<Self, KernelError> {
        let found = locate::locate(path)?;
        Ok(Self {
            path: path.into(),
            file: found.file,
            hash: sha256(&found.image.bytes),
            image: found.image,
            release: found.release,
            config: (found.config).map_or_else(OnceLock::new, |config| Some(config).into()),
            sources: found.sources,
            map_files: found.map_files,
        })
    }

    pub fn arch(&self) -> &'static Arch {
        self.image.arch
    }

    pub fn release(&self) -> Option<&str> {
        self.release.as_deref()
    }

    /// Bootable as it is: wrappers are taken off.
    pub fn image(&self) -> &[u8] {
        &self.image.bytes
    }

    /// The unpacked form that QEMU starts without KASLR. Absent without `CONFIG_PVH`.
    pub fn pvh_program(&self) -> Option<Vec<u8>> {
        self.image.pvh_program()
    }

    /// A form in which QEMU's plugin sees memory being cleared. Only arm64 needs one.
    pub fn program_with_plain_stores(&self) -> Option<Vec<u8>> {
        (self.arch() == &crate::arch::AARCH64).then(|| {
            let mut image = self.image().to_vec();
            plain_stores::forbid_dc_zva(&mut image);
            image
        })
    }

    /// The form that UEFI firmware starts. Absent without `CONFIG_EFI_STUB`.
    pub fn efi_program(&self) -> Option<&[u8]> {
        self.image.efi_program()
    }

    /// For Secure Boot. Whether the firmware trusts the signer is not known here.
    pub fn is_signed(&self) -> bool {
        self.image.is_signed()
    }

    /// The SHA-256 of `image`, so the same whichever way the kernel was packed.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// The longest command line that it takes, in bytes.
    pub fn cmdline_limit(&self) -> usize {
        self.image.cmdline_limit()
    }

    /// What the images of `kernels` show of the words on these command lines. Empty if one cannot be unpacked.
    pub fn look_up<'a>(
        kernels: &[Self],
        cmdlines: impl Iterator<Item = &'a str>,
    ) -> Vec<Parameter> {
        let mut search = parameters::Search::for_cmdlines(cmdlines);
        if search.is_needless() {
            return Vec::new();
        }
        for kernel in kernels {
            match kernel.image.uncompressed() {
                Some(code) => search.look_in(&code),
                None => return Vec::new(),
            }
        }
        search.finish()
    }

    /// Passes if the configuration cannot be read.
    pub fn check_config(&self, needs_serial: bool) -> Result<(), KernelError> {
        let check = |config: &Config| config.check(self.arch(), needs_serial);
        let checked = self.config().map_or(Ok(()), check);
        checked.map_err(|problem| problem.at(&self.path))
    }

    /// `name` is a file name, or a vendor's folder and a file name.
    pub fn device_tree(&self, name: &str) -> Result<Vec<u8>, KernelError> {
        for source in &self.sources {
            if let Some(tree) = source.find(LARGEST_TEXT, |member| {
                Path::new(member.path).ends_with(name)
            })? {
                return Ok(tree);
            }
        }
        Err(Problem::NoDeviceTree(name.into()).at(&self.path))
    }

    /// The `System.map` of its package or tree, unless the kernel is known to name its own functions.
    pub fn system_map(&self) -> Result<Option<String>, KernelError> {
        self.system_map_unless("kallsyms")
    }

    /// The same, unless the kernel is known to name its variables too.
    pub fn system_map_for_data(&self) -> Result<Option<String>, KernelError> {
        self.system_map_unless("kallsyms_all")
    }

    fn system_map_unless(&self, option: &str) -> Result<Option<String>, KernelError> {
        if self.config().is_some_and(|config| config.builds_in(option)) {
            return Ok(None);
        }
        let is_map = |member: &Member| member.name().starts_with(SYSTEM_MAP);
        let found = match (
            self.map_files.iter().find(|file| file.is_file()),
            self.sources.first(),
        ) {
            (Some(file), _) => {
                let read = File::open(file)
                    .and_then(|mut map| Allowance::of(LARGEST_IMAGE).read(&mut map));
                Some(read.map_err(|error| Problem::Unreadable(error).at(file))?)
            }
            (None, Some(package @ Source::Package(..))) => package.find(LARGEST_IMAGE, is_map)?,
            _ => None,
        };
        Ok(found.map(|map| String::from_utf8_lossy(&map).into_owned()))
    }

    /// Whether there is something for `line_table` to read.
    pub fn has_debug_information(&self) -> bool {
        !self.debug_sources().is_empty()
    }

    /// From the DWARF of its tree, or of a debug package beside it. A package takes seconds.
    pub fn line_table(&self) -> Result<Option<LineTable>, KernelError> {
        let mut refusal = None;
        for source in self.debug_sources() {
            match source.line_table(&self.image) {
                Ok(table) => return Ok(Some(table)),
                Err(error) => refusal = Some(error),
            }
        }
        refusal.map_or(Ok(None), Err)
    }

    /// The same, if the next `make` would replace what it is read from. `line_table` tells why not.
    pub fn line_table_of_build(&self) -> Option<LineTable> {
        let mut sources = self.debug_sources();
        sources.retain(|source| matches!(source, DebugSource::Built(_)));
        (sources.iter()).find_map(|source| source.line_table(&self.image).ok())
    }

    /// Fills in their fields, if it has DWARF. A package takes seconds.
    pub fn name_fields(&self, parts: &mut [&mut Part]) -> Result<(), KernelError> {
        let sources = self.debug_sources();
        let source = sources.first().filter(|_| !parts.is_empty());
        source.map_or(Ok(()), |source| source.name_fields(&self.image, parts))
    }

    fn debug_sources(&self) -> Vec<DebugSource> {
        DebugSource::around(&self.file, self.release(), &self.image)
    }

    /// Reads a package to its end, which takes seconds: ask for all names at once.
    pub fn modules(&self, names: &[&str]) -> Result<Modules, KernelError> {
        let is_configured = |name: &str| self.config().is_some_and(|config| config.builds_in(name));
        modules::resolve(&self.sources, self.release(), is_configured, names)
    }

    /// Its `.config`, if its package, its tree or its image has one.
    pub fn config_text(&self) -> Option<&str> {
        Some(&self.config()?.text)
    }

    fn config(&self) -> Option<&Config> {
        let origin = "the configuration in its image";
        let embedded = || Config::parse(origin, &self.image.embedded_config()?);
        self.config.get_or_init(embedded).as_ref()
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Kernel({})", self.path.display())
    }
}
