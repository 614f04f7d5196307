//! What boots must share to be pooled.

use std::collections::{BTreeMap, HashMap};

use bootbench_record::{params, state};

use super::found::Found;
use super::limits::MOST_VARIANTS;

/// Usable memory varies from boot to boot with where the kernel and its initramfs land.
const MEMORY_JITTER: f64 = 1.03;

const TRAITS: [&str; 6] = [
    "kernel release",
    "kernel build",
    "kernel image",
    "command line",
    "memory or number of CPUs",
    "--inside",
];

/// What must match for boots to be pooled, as far as it is known.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct BootTraits {
    /// In the order of `TRAITS`.
    traits: [Option<String>; 6],
    /// By machine, the words that its own system boots with. Machines may differ in them.
    inherited: BTreeMap<Option<String>, String>,
    /// Of other tools.
    settings: BTreeMap<String, String>,
}

impl BootTraits {
    pub fn of(found: &Found) -> Self {
        let known = |key| found.boot.state.get(key).cloned();
        let parts = known(state::CMDLINE).map(|cmdline| params::inherited_and_added(&cmdline));
        let (inherited, added) = parts.map(|[own, added]| (own, added)).unzip();
        let inherited = inherited.filter(|words| !words.is_empty());
        let traits = [
            known(state::RELEASE),
            known(state::BUILD),
            found.boot.kernel_hash.clone(),
            added,
            found.size_class.map(|class| class.to_string()),
            found.boot.inside().map(String::from),
        ];
        Self {
            traits,
            inherited: BTreeMap::from_iter(inherited.map(|own| (found.boot.machine.clone(), own))),
            settings: found.settings.clone(),
        }
    }

    pub fn unknowns(&self) -> usize {
        self.traits.iter().filter(|known| known.is_none()).count()
    }

    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let mut pairs = self.traits.iter().zip(&other.traits);
        let differing = pairs.position(|pair| matches!(pair, (Some(a), Some(b)) if a != b));
        let inherited = disagree(&self.inherited, &other.inherited).then_some("command line");
        let settings = disagree(&self.settings, &other.settings).then_some("tool's settings");
        (differing.map(|index| TRAITS[index]).or(inherited)).or(settings)
    }

    pub fn learn(&mut self, other: &Self) {
        for (own, other) in self.traits.iter_mut().zip(&other.traits) {
            *own = own.take().or_else(|| other.clone());
        }
        self.inherited.extend(other.inherited.clone());
        self.settings.extend(other.settings.clone());
    }
}

fn disagree<K: Ord>(one: &BTreeMap<K, String>, other: &BTreeMap<K, String>) -> bool {
    (one.iter()).any(|(key, own)| other.get(key).is_some_and(|other| other != own))
}

/// Numbers the sizes that boots which are otherwise alike had on each machine. Machines may differ
/// in size, since differences are found within each.
pub fn classify_sizes(found: &mut [Found]) {
    let mut classes: HashMap<_, Vec<Size>> = HashMap::new();
    for found in found {
        found.size_class = None;
        let Some(size) = Size::of(found) else {
            continue;
        };
        let key = (
            found.name.clone(),
            found.boot.machine.clone(),
            BootTraits::of(found),
        );
        let sizes = classes.entry(key).or_default();
        let class = sizes.iter().position(|known| known.fits(&size));
        found.size_class = Some(class.unwrap_or(sizes.len()));
        if let Some(class) = class {
            sizes[class].memory_mib = sizes[class].memory_mib.or(size.memory_mib);
        } else if sizes.len() <= MOST_VARIANTS {
            sizes.push(size);
        }
    }
}

struct Size {
    memory_mib: Option<u32>,
    /// Present and online.
    cpus: [Option<u32>; 2],
}

impl Size {
    fn of(found: &Found) -> Option<Self> {
        let count = |key| found.boot.state.get(key)?.parse().ok();
        let cpus = [state::CPUS_PRESENT, state::CPUS_ONLINE].map(count);
        let memory_mib = found.boot.memory_mib();
        (memory_mib.is_some() || cpus != [None; 2]).then_some(Self { memory_mib, cpus })
    }

    fn fits(&self, other: &Self) -> bool {
        let is_near =
            |(a, b): (u32, u32)| f64::from(a.max(b)) <= MEMORY_JITTER * f64::from(a.min(b));
        let mut cpus = self
            .cpus
            .iter()
            .zip(other.cpus)
            .flat_map(|(own, other)| own.zip(other));
        self.memory_mib.zip(other.memory_mib).is_none_or(is_near) && cpus.all(|(a, b)| a == b)
    }
}
