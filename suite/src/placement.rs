//! Where tests run: the CPUs that they may use, and which of them is "another CPU".

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use bootbench_record::cpu_list::CpuList;

use crate::sys::process::{allowed_cpus, pin};

/// Each part is named by a number that the CPUs which share it have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Seat {
    core: usize,
    /// The last level.
    cache: usize,
    node: usize,
    socket: usize,
}

/// Of the CPUs that are online. One that is not known here counts as a core of its own.
#[derive(Clone, Debug, Default)]
pub struct Topology(BTreeMap<usize, Seat>);

impl Topology {
    /// `folder` is sysfs's `cpu`.
    pub fn read(folder: &Path) -> Self {
        let list = |path: &Path| fs::read_to_string(path).ok()?.parse::<CpuList>().ok();
        let seat = |cpu: usize| {
            let own = folder.join(format!("cpu{cpu}"));
            let first = |name: &str| list(&own.join(name))?.0.first().copied();
            let mut names = fs::read_dir(&own).into_iter().flatten().flatten();
            let node = names.find_map(|entry| {
                let name = entry.file_name();
                name.to_str()?.strip_prefix("node")?.parse().ok()
            });
            let seat = Seat {
                core: first("topology/thread_siblings_list").unwrap_or(cpu),
                cache: first("cache/index3/shared_cpu_list").unwrap_or(0),
                node: node.unwrap_or(0),
                socket: first("topology/core_siblings_list").unwrap_or(0),
            };
            (cpu, seat)
        };
        let online = list(&folder.join("online")).unwrap_or_default();
        Self(online.0.into_iter().map(seat).collect())
    }

    pub fn online(&self) -> impl Iterator<Item = usize> {
        self.0.keys().copied()
    }

    pub fn cores(&self) -> usize {
        self.groups(|seat| seat.core).len()
    }

    pub fn sockets(&self) -> Vec<CpuList> {
        self.groups(|seat| seat.socket)
    }

    pub fn nodes(&self) -> Vec<CpuList> {
        self.groups(|seat| seat.node)
    }

    fn groups(&self, part: fn(&Seat) -> usize) -> Vec<CpuList> {
        let mut groups: BTreeMap<usize, CpuList> = BTreeMap::new();
        for (&cpu, seat) in &self.0 {
            groups.entry(part(seat)).or_default().0.insert(cpu);
        }
        groups.into_values().collect()
    }

    fn seat(&self, cpu: usize) -> Seat {
        self.0.get(&cpu).copied().unwrap_or(Seat {
            core: cpu,
            ..Seat::default()
        })
    }

    pub(crate) fn distance(&self, one: usize, other: usize) -> Distance {
        let (one, other) = (self.seat(one), self.seat(other));
        match () {
            () if one.core == other.core => Distance::Sibling,
            () if one.socket != other.socket => Distance::OtherSocket,
            () if one.node != other.node => Distance::OtherNode,
            () if one.cache != other.cache => Distance::OtherCache,
            () => Distance::OtherCore,
        }
    }

    /// The like thread of the next of the nearest other cores in `pool`, so that with a copy on
    /// every CPU each has one partner.
    pub(crate) fn partner(&self, cpu: usize, pool: &[usize]) -> Option<usize> {
        let away = |&other: &usize| self.distance(cpu, other);
        let others = pool.iter().filter(|other| away(other) > Distance::Sibling);
        let nearest = others.clone().map(away).min()?;
        let near = others.filter(|other| away(other) == nearest);
        let (cores, own) = (near.map(|&cpu| self.seat(cpu).core), self.seat(cpu).core);
        let cores = BTreeSet::from_iter(cores);
        let next = *cores.range(own..).next().or(cores.first())?;
        let threads = |core| pool.iter().filter(move |&&cpu| self.seat(cpu).core == core);
        let rank = threads(own).position(|&thread| thread == cpu)?;
        threads(next).cycle().nth(rank).copied()
    }
}

/// Nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Distance {
    Sibling,
    OtherCore,
    OtherCache,
    OtherNode,
    OtherSocket,
}

impl Distance {
    pub fn words(self) -> &'static str {
        match self {
            Self::Sibling => "the same core",
            Self::OtherCore => "another core",
            Self::OtherCache => "another cache",
            Self::OtherNode => "another node",
            Self::OtherSocket => "another socket",
        }
    }
}

/// What a job knows of the CPUs, beside those that it may use.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    pub topology: Topology,
    /// The user named them, so an SMT sibling among them is no accident.
    pub is_chosen: bool,
    /// Where latency is measured, if not on those.
    pub isolated: Vec<usize>,
}

/// The kernel leaves out of an affinity, without a word, the CPUs that it will not give.
pub fn check_usable(list: &CpuList) -> Result<(), String> {
    let unknown = |error: &dyn std::fmt::Debug| format!("cannot change CPUs: {error:?}");
    let before = allowed_cpus().map_err(|error| unknown(&error))?;
    let refused = list.0.iter().copied().filter(|&cpu| pin(&[cpu]).is_err());
    let refused = CpuList::from_iter(refused);
    pin(&before).map_err(|error| unknown(&error))?;
    match refused.0.is_empty() {
        true => Ok(()),
        false => Err(format!(
            "the list of CPUs names {refused}, which is absent, offline or forbidden; leave that out"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eight CPUs, by their cores and sockets. Each socket is a node.
    fn machine(cores: [usize; 8], sockets: [usize; 8]) -> Topology {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("online"), "0-7\n").unwrap();
        for cpu in 0..8 {
            let own = folder.path().join(format!("cpu{cpu}"));
            fs::create_dir_all(own.join("topology")).unwrap();
            fs::create_dir(own.join(format!("node{}", sockets[cpu]))).unwrap();
            for (name, parts) in [("thread", cores), ("core", sockets)] {
                let list = CpuList::from_iter((0..8).filter(|&other| parts[other] == parts[cpu]));
                let path = own.join(format!("topology/{name}_siblings_list"));
                fs::write(path, format!("{list}\n")).unwrap();
            }
        }
        Topology::read(folder.path())
    }

    fn partners(topology: &Topology, pool: &[usize]) -> Option<Vec<usize>> {
        pool.iter()
            .map(|&cpu| topology.partner(cpu, pool))
            .collect()
    }

    #[test]
    fn a_partner_is_on_another_core_of_the_same_socket_however_cpus_are_numbered() {
        let all = Vec::from_iter(0..8);
        let adjacent = machine([0, 0, 1, 1, 2, 2, 3, 3], [0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(partners(&adjacent, &all).unwrap(), [2, 3, 0, 1, 6, 7, 4, 5]);
        let alternating = machine([0, 1, 2, 3, 0, 1, 2, 3], [0, 1, 0, 1, 0, 1, 0, 1]);
        assert_eq!(
            partners(&alternating, &all).unwrap(),
            [2, 3, 0, 1, 6, 7, 4, 5]
        );
        assert_eq!(alternating.nodes()[1].to_string(), "1,3,5,7");
        assert_eq!((alternating.cores(), alternating.sockets().len()), (4, 2));

        assert_eq!(partners(&adjacent, &[0, 1, 4]).unwrap(), [4, 4, 0]);
        assert_eq!(adjacent.distance(0, 4), Distance::OtherSocket);
        assert_eq!(partners(&adjacent, &[0, 1]), None);
        assert_eq!(
            partners(&Topology::default(), &[0, 1, 2]).unwrap(),
            [1, 2, 0]
        );
    }
}
