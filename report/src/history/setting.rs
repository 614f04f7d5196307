//! All but the kernel that can move a value: the machine, QEMU and the guest program.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use bootbench_record::state::{ARCH, CPU_MODEL, CPUS_PRESENT, SCRATCH};
use bootbench_results::BootResults;

use crate::group;

/// Kernels differ in the memory that they keep, so sizes within this factor are one.
const MEMORY_FACTOR: f64 = 1.25;
/// From this many host names on, one that is seldom seen is taken for a throwaway CI runner's.
const MANY_HOSTS: usize = 4;
/// A host is a machine of its own from this many runs if it comes back after others,
const RUNS_IN_TURNS: usize = 3;
/// and from this many in one spell.
const RUNS_IN_A_ROW: usize = 8;

/// What can differ between two runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Change {
    Machine,
    Emulator,
    Guest,
    Test,
}

type Read = fn(&BootResults) -> Option<&str>;

const ASPECTS: [(Change, Read); 8] = [
    (Change::Machine, |boot| {
        boot.state.get(CPU_MODEL).map(String::as_str)
    }),
    (Change::Machine, |boot| {
        boot.state.get(CPUS_PRESENT).map(String::as_str)
    }),
    (Change::Machine, |boot| {
        boot.state.get(ARCH).map(String::as_str)
    }),
    (Change::Machine, |boot| {
        boot.state.get(SCRATCH).map(String::as_str)
    }),
    (Change::Machine, |boot| Some(boot.accel.as_ref()?.name())),
    (Change::Machine, BootResults::inside),
    (Change::Emulator, |boot| boot.emulator.as_deref()),
    (Change::Guest, |boot| boot.guest_hash.as_deref()),
];

/// What one run recorded.
pub struct Circumstances {
    host: Option<String>,
    aspects: [Option<String>; ASPECTS.len()],
    memory_mib: Option<u32>,
}

impl Circumstances {
    pub fn of(boots: &[&BootResults]) -> Self {
        Self {
            host: joined(boots, |boot| boot.machine.as_deref()),
            aspects: ASPECTS.map(|(_, read)| joined(boots, read)),
            memory_mib: boots.iter().find_map(|boot| boot.memory_mib()),
        }
    }
}

/// The distinct values that the boots have, as one text.
pub fn joined(boots: &[&BootResults], read: Read) -> Option<String> {
    let values = boots.iter().filter_map(|boot| read(boot));
    let values = BTreeSet::from_iter(values);
    (!values.is_empty()).then(|| Vec::from_iter(values).join(" and "))
}

/// A run's circumstances as numbers, which are equal in the runs of one variant where they are alike.
#[derive(Clone, Copy)]
pub struct Setting {
    /// One number for all but the host's name.
    pub kind: usize,
    pub host: usize,
    /// The same, but with one number for all throwaway names.
    pub lasting_host: usize,
    aspects: [usize; ASPECTS.len()],
    memory: usize,
}

impl Setting {
    /// For one variant's runs, in order.
    pub fn of_each(runs: &[&Circumstances]) -> Vec<Self> {
        let aspects: [_; ASPECTS.len()] = std::array::from_fn(|aspect| {
            numbered_known(runs.iter().map(|run| run.aspects[aspect].as_ref()))
        });
        let aspects = |run: usize| aspects.each_ref().map(|numbers| numbers[run]);
        let memory = numbered_known(memory_classes(runs));
        let kinds = numbered((0..runs.len()).map(|run| (aspects(run), memory[run])));
        let hosts = numbered_known(runs.iter().map(|run| run.host.as_ref()));
        let lasting_hosts = without_throwaways(&hosts);
        let setting = |run| Self {
            kind: kinds[run],
            host: hosts[run],
            lasting_host: lasting_hosts[run],
            aspects: aspects(run),
            memory: memory[run],
        };
        (0..runs.len()).map(setting).collect()
    }

    /// What differs from `other`, the host's name aside.
    pub fn changes(&self, other: &Self) -> BTreeSet<Change> {
        let differing = (0..ASPECTS.len()).filter(|&at| self.aspects[at] != other.aspects[at]);
        let memory = (self.memory != other.memory).then_some(Change::Machine);
        differing.map(|at| ASPECTS[at].0).chain(memory).collect()
    }
}

/// Numbers the distinct keys from 0, in the order in which they first appear.
pub fn numbered<K: Hash + Eq>(keys: impl IntoIterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.into_iter().map(number).collect()
}

/// The same, where what a run does not say is taken to be as in the run before.
fn numbered_known<K: Hash + Eq + Copy>(keys: impl IntoIterator<Item = Option<K>>) -> Vec<usize> {
    let keys = Vec::from_iter(keys);
    let mut known = keys.iter().find_map(|key| *key);
    numbered(keys.into_iter().map(|key| {
        known = key.or(known);
        known
    }))
}

/// For each run, the first size of memory that is near its own.
fn memory_classes(runs: &[&Circumstances]) -> Vec<Option<u32>> {
    let mut classes = Vec::new();
    let mut class = |size: u32| {
        let is_near = |known: &u32| {
            f64::from(size.max(*known)) <= MEMORY_FACTOR * f64::from(size.min(*known))
        };
        let known = classes.iter().copied().find(is_near);
        classes.extend(known.is_none().then_some(size));
        known.unwrap_or(size)
    };
    (runs.iter().map(|run| run.memory_mib.map(&mut class))).collect()
}

fn without_throwaways(hosts: &[usize]) -> Vec<usize> {
    let runs_of = group::by_key(hosts.iter().copied().zip(0_usize..));
    let lasts = |host: &&usize| {
        let runs = &runs_of[*host];
        let comes_back = runs[runs.len() - 1] - runs[0] >= runs.len();
        let fewest = if comes_back {
            RUNS_IN_TURNS
        } else {
            RUNS_IN_A_ROW
        };
        runs_of.len() < MANY_HOSTS || runs.len() >= fewest
    };
    numbered(hosts.iter().map(|host| Some(host).filter(lasts)))
}
