//! Kernel modules, put in load order on the host. Packages ship no `modules.dep`, so the
//! dependencies come from each module's own `.modinfo`.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::ops::ControlFlow;

use object::{Object, ObjectSection};

use super::error::{KernelError, Problem};
use super::source::Source;
use crate::compression::{Allowance, LARGEST_TEXT, too_large};

/// Most of a distribution's modules by size. A pass keeps in memory those that were asked for and
/// those outside these folders, so a second pass is rare.
const BULKY: [&str; 6] = ["gpu", "infiniband", "media", "net", "sound", "staging"];

/// How much a pass keeps: all of a distribution's other modules, unless they are not stripped.
const MOST_KEPT: u64 = 160 << 20;
/// Of the modules that a guest loads, unpacked. They go into its initramfs.
const MOST_BYTES: u64 = 128 << 20;
const MOST_MODULES: usize = 500;
/// Ten times as many as Linux has.
const MOST_BUILT_IN: usize = 200_000;
const LARGEST_INFO: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Module {
    /// With `_` for `-`, as the kernel spells it.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Module {
    pub(crate) fn info(&self) -> Option<Info> {
        let file = object::File::parse(&*self.bytes).ok()?;
        let section = file.section_by_name(".modinfo")?.data().ok()?;
        (section.len() <= LARGEST_INFO).then(|| Info(String::from_utf8_lossy(section).into()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Modules {
    /// Decompressed, each after those that it needs.
    pub files: Vec<Module>,
    /// Names asked for and dependencies that were not found. Of an image that came without its
    /// modules and configuration, they may yet be built in.
    pub missing: Vec<String>,
}

/// `is_configured` says whether the kernel's configuration builds a module in.
pub fn resolve(
    sources: &[Source],
    release: Option<&str>,
    is_configured: impl Fn(&str) -> bool,
    names: &[&str],
) -> Result<Modules, KernelError> {
    let mut resolver = Resolver {
        release,
        asked: names.iter().map(|name| canonical(name)).collect(),
        stored: HashMap::new(),
        built_in: HashSet::new(),
        visited: HashSet::new(),
        modules: Modules::default(),
        kept: 0,
        allowance: Allowance::of(MOST_BYTES),
    };
    if !names.is_empty() {
        for source in sources {
            resolver.scan(source)?;
        }
    }
    for &name in names {
        let module = canonical(name);
        if resolver.stored.contains_key(&module) {
            resolver.add(&module)?;
        } else if !resolver.built_in.contains(&module) && !is_configured(&module) {
            resolver.modules.missing.push(name.into());
        }
    }
    Ok(resolver.modules)
}

fn canonical(name: &str) -> String {
    name.replace('-', "_")
}

fn module_name(path: &str) -> Option<String> {
    let (name, compression) = path.rsplit('/').next()?.rsplit_once(".ko")?;
    matches!(compression, "" | ".gz" | ".xz" | ".zst").then(|| canonical(name))
}

struct Stored<'a> {
    source: &'a Source,
    path: String,
    /// As stored, if the pass kept it.
    bytes: Option<Vec<u8>>,
}

struct Resolver<'a> {
    release: Option<&'a str>,
    asked: HashSet<String>,
    stored: HashMap<String, Stored<'a>>,
    built_in: HashSet<String>,
    visited: HashSet<String>,
    modules: Modules,
    kept: u64,
    allowance: Allowance,
}

impl<'a> Resolver<'a> {
    fn scan(&mut self, source: &'a Source) -> Result<(), KernelError> {
        source.walk(&mut |mut member| {
            if member.name() == "modules.builtin" {
                let list = member.read(LARGEST_TEXT)?;
                let list = String::from_utf8_lossy(&list);
                let room = MOST_BUILT_IN.saturating_sub(self.built_in.len());
                self.built_in
                    .extend(list.lines().filter_map(module_name).take(room));
            } else if let Some(name) = module_name(member.path) {
                let bulky = member.path.split('/').any(|part| BULKY.contains(&part));
                let keep = matches!(source, Source::Package(..))
                    && (!bulky || self.asked.contains(&name))
                    && member.size <= MOST_BYTES.min(MOST_KEPT - self.kept);
                let bytes = keep.then(|| member.read(MOST_BYTES)).transpose()?;
                self.kept += if keep { member.size } else { 0 };
                let path = member.path.to_owned();
                // A tree may hold staged copies of its modules, further down than the real ones.
                let depth = |path: &str| path.matches('/').count();
                if self
                    .stored
                    .get(&name)
                    .is_none_or(|known| depth(&path) < depth(&known.path))
                {
                    self.stored.insert(
                        name,
                        Stored {
                            source,
                            path,
                            bytes,
                        },
                    );
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    fn add(&mut self, name: &str) -> Result<(), KernelError> {
        if !self.visited.insert(name.into()) || self.built_in.contains(name) {
            return Ok(());
        }
        let Some(stored) = self.stored.get_mut(name) else {
            self.modules.missing.push(name.into());
            return Ok(());
        };
        let source = stored.source;
        if self.visited.len() > MOST_MODULES {
            let what = format!("the modules asked for need more than {MOST_MODULES} others");
            return Err(Problem::from(too_large(what)).at(source.path()));
        }
        let unusable = |cause: String| {
            let name = name.into();
            Problem::BadModule { name, cause }.at(source.path())
        };
        let packed = match stored.bytes.take() {
            Some(bytes) => bytes,
            None => source.read(&stored.path, MOST_BYTES)?,
        };
        let bytes = self
            .allowance
            .unpack(&packed)
            .map_err(|error| match error.kind() {
                ErrorKind::FileTooLarge => {
                    Problem::from(too_large(format!("with its module {name}, {error}")))
                        .at(source.path())
                }
                _ => unusable(error.to_string()),
            })?;
        drop(packed);
        let module = Module {
            name: name.into(),
            bytes,
        };
        let info = module
            .info()
            .ok_or_else(|| unusable("it has no .modinfo".into()))?;
        if let (Some(built_for), Some(release)) = (info.release(), self.release)
            && built_for != release
        {
            return Err(unusable(format!(
                "it is built for {built_for}, not {release}"
            )));
        }
        for dependency in info.dependencies() {
            self.add(&dependency)?;
        }
        // Before Linux 5.0, ext4 did not declare that it needs this checksum.
        let undeclared = (name == "ext4").then_some("crc32c");
        for wish in info.soft_dependencies().chain(undeclared).map(canonical) {
            // An algorithm has several providers, and the generic one loads on any CPU.
            let providers = [format!("{wish}_generic"), wish];
            if let Some(provider) = providers
                .iter()
                .find(|name| self.stored.contains_key(*name))
            {
                self.add(provider)?;
            }
        }
        self.modules.files.push(module);
        Ok(())
    }
}

/// A module's `KEY=VALUE` strings.
#[derive(Default)]
pub(crate) struct Info(String);

impl Info {
    fn values(&self, key: &'static str) -> impl Iterator<Item = &str> {
        self.0
            .split('\0')
            .filter_map(move |entry| entry.strip_prefix(key))
    }

    fn release(&self) -> Option<&str> {
        self.values("vermagic=").next()?.split(' ').next()
    }

    pub fn aliases(&self) -> Vec<String> {
        self.values("alias=").map(String::from).collect()
    }

    pub fn dependencies(&self) -> impl Iterator<Item = String> {
        let names = self.values("depends=").flat_map(|list| list.split(','));
        names.filter(|name| !name.is_empty()).map(canonical)
    }

    /// Those to load first: from `pre: a b post: c`, a and b.
    fn soft_dependencies(&self) -> impl Iterator<Item = &str> {
        self.values("softdep=").flat_map(|list| {
            let words = list.split_whitespace().skip_while(|&word| word != "pre:");
            words.skip(1).take_while(|&word| word != "post:")
        })
    }
}
