//! The processors: what they are, how many, and which are used.

use std::path::{Path, PathBuf};

use bootbench_record::cpu_list::CpuList;
use bootbench_record::state::{self as key, State};
use bootbench_suite::{Placement, Topology, allowed_cpus, check_usable};

use crate::files;

pub const CPU_FOLDER: &str = "/sys/devices/system/cpu";

/// The text of `/proc/cpuinfo`.
pub struct CpuInfo(pub String);

impl CpuInfo {
    pub fn read() -> Self {
        Self(files::text("/proc/cpuinfo").unwrap_or_default())
    }

    /// The first processor's.
    pub fn field(&self, name: &str) -> Option<&str> {
        let mut fields = self.0.lines().filter_map(|line| line.split_once(':'));
        fields
            .find(|(key, _)| key.trim() == name)
            .map(|(_, value)| value.trim())
    }

    /// `None` where the architecture lists no flags.
    pub fn has_flag(&self, flag: &str) -> Option<bool> {
        Some(
            self.field("flags")?
                .split_whitespace()
                .any(|found| found == flag),
        )
    }

    /// ARM names its cores only by number.
    pub fn model(&self) -> Option<String> {
        match (self.field("CPU implementer"), self.field("CPU part")) {
            (Some(implementer), Some(part)) => {
                Some(format!("ARM implementer {implementer} part {part}"))
            }
            _ => self.field("model name").map(String::from),
        }
    }
}

/// Online or not.
pub fn present() -> u32 {
    count_in("present")
        .or_else(|| allowed_cpus().ok()?.len().try_into().ok())
        .unwrap_or(1)
}

pub fn count_in(list_file: &str) -> Option<u32> {
    list_in(list_file)?.0.len().try_into().ok()
}

fn list_in(file: &str) -> Option<CpuList> {
    files::text(format!("{CPU_FOLDER}/{file}"))?.parse().ok()
}

/// The CPUs that tests run on. On a running system isolated ones may have work, and are left alone.
pub fn choose(list: Option<&CpuList>, hosted: bool) -> Result<(Vec<usize>, Placement), String> {
    let usual =
        allowed_cpus().map_err(|error| format!("cannot tell which CPUs to use: {error}"))?;
    let mut placement = Placement {
        topology: Topology::read(CPU_FOLDER.as_ref()),
        is_chosen: list.is_some(),
        isolated: Vec::new(),
    };
    if let Some(list) = list {
        check_usable(list)?;
        return Ok((Vec::from_iter(list.0.clone()), placement));
    }
    // sysfs lists them only since Linux 4.2, but every kernel keeps PID 1 off them.
    let isolated = placement
        .topology
        .online()
        .filter(|cpu| !hosted && !usual.contains(cpu));
    placement.isolated = isolated.collect();
    Ok((usual, placement))
}

pub fn describe(used: &[usize], placement: &Placement) -> State {
    let topology = &placement.topology;
    let lists =
        |lists: Vec<CpuList>| Vec::from_iter(lists.iter().map(CpuList::to_string)).join(" ");
    let isolated = list_in("isolated").unwrap_or(CpuList::from_iter(placement.isolated.clone()));
    let cores = Some(topology.cores()).filter(|&count| count > 0);
    let known = [
        (
            key::CPUS_USED,
            CpuList::from_iter(used.to_vec()).to_string(),
        ),
        (key::CPUS_ISOLATED, isolated.to_string()),
        (
            key::CPUS_CORES,
            cores.map_or(String::new(), |count| count.to_string()),
        ),
        (key::CPUS_SOCKETS, lists(topology.sockets())),
        (key::CPUS_NODES, lists(topology.nodes())),
    ];
    let known = known.into_iter().filter(|(_, value)| !value.is_empty());
    known.map(|(key, value)| (key.into(), value)).collect()
}

/// Each CPU's own folder within sysfs's `cpu` folder.
pub fn folders(parent: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    files::entries(parent)
        .into_iter()
        .filter_map(|(name, folder)| {
            let number = name.strip_prefix("cpu")?.parse::<u32>();
            number.is_ok().then_some(folder)
        })
}
