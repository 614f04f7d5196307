//! The kernel's and the CPU's own counts.

use std::fs;

use bootbench_record::profile::Amounts;
use rustix::mount::{MountFlags, mount};

use crate::sys::perf::{Event, Source};

const CYCLES: &str = "cycles";
const FASTEST_MEGAHERTZ: u64 = 7000;
const OF_THE_CPU: [(&str, Source); 4] = [
    (CYCLES, Source::CYCLES),
    ("instructions", Source::INSTRUCTIONS),
    ("branch-misses", Source::BRANCH_MISSES),
    ("cache-misses", Source::CACHE_MISSES),
];
const OF_PROC_STAT: [&str; 3] = ["ctxt", "intr", "processes"];
/// Levels, which count nothing, and echoes of `pgalloc`.
const NOT_OF_VMSTAT: [&str; 4] = ["nr_", "workingset_nodes", "numa_hit", "numa_local"];
/// File system, mount point, and the path from there to the events. The second is for Linux before 4.1.
const TRACING: [(&str, &str, &str); 2] = [
    ("tracefs", "/sys/kernel/tracing", "events"),
    ("debugfs", "/sys/kernel/debug", "tracing/events"),
];

pub struct Counters(Vec<(&'static str, Vec<Event>)>);

impl Counters {
    /// Those that this CPU has.
    pub fn open(cpus: &[usize]) -> Self {
        let mut counters = Self(Vec::new());
        for (name, source) in OF_THE_CPU {
            counters.add(name, source, cpus);
        }
        counters
    }

    /// Returns whether the kernel can count them. Doing so makes each one dearer.
    pub fn add_system_calls(&mut self, name: &'static str, cpus: &[usize]) -> bool {
        let id = TRACING.into_iter().find_map(|(kind, folder, events)| {
            let _mounted_already = mount(kind, folder, kind, MountFlags::empty(), None);
            let id = fs::read_to_string(format!("{folder}/{events}/raw_syscalls/sys_enter/id"));
            id.ok()?.trim().parse().ok()
        });
        id.is_some_and(|id| self.add(name, Source::tracepoint(id), cpus))
    }

    fn add(&mut self, name: &'static str, source: Source, cpus: &[usize]) -> bool {
        let events = cpus.iter().map(|&cpu| Event::open(source, cpu, 0));
        let Ok(events) = events.collect::<Result<Vec<_>, _>>() else {
            return false;
        };
        events.iter().for_each(|event| event.switch(true));
        self.0.push((name, events));
        true
    }

    /// Totals, to be taken from each other.
    pub fn read(&self) -> Amounts {
        let [stat, vmstat] =
            ["/proc/stat", "/proc/vmstat"].map(|path| fs::read_to_string(path).unwrap_or_default());
        let is_count = |name: &str| !NOT_OF_VMSTAT.iter().any(|start| name.starts_with(start));
        let of_the_cpus = self.0.iter().filter_map(|(name, events)| {
            Some((*name, events.iter().map(Event::count).sum::<Option<u64>>()?))
        });
        (numbers(&stat).filter(|(name, _)| OF_PROC_STAT.contains(name)))
            .chain(numbers(&vmstat).filter(|(name, _)| is_count(name)))
            .chain(of_the_cpus)
            .map(|(name, count)| (name.into(), count))
            .collect()
    }
}

/// An emulated PMU can overflow for no reason, and then counts more cycles than any CPU makes.
/// Returns whether it took the PMU's counts out of `counts`.
pub fn drop_impossible(counts: &mut Amounts, cpu_microseconds: u64) -> bool {
    let most = cpu_microseconds.saturating_mul(FASTEST_MEGAHERTZ);
    let is_impossible = counts.get(CYCLES).is_some_and(|&cycles| cycles > most);
    if is_impossible {
        counts.retain(|name, _| OF_THE_CPU.iter().all(|(own, _)| own != name));
    }
    is_impossible
}

/// The name and first number of each line.
fn numbers(text: &str) -> impl Iterator<Item = (&str, u64)> {
    text.lines().filter_map(|line| {
        let mut words = line.split_ascii_whitespace();
        Some((words.next()?, words.next()?.parse().ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pmu_that_counts_38_gigahertz_is_not_believed() {
        let mut counts = Amounts::from([("cycles".into(), 38_000), ("ctxt".into(), 2)]);
        assert!(!drop_impossible(&mut counts, 10));
        assert!(drop_impossible(&mut counts, 1));
        assert_eq!(Vec::from_iter(counts.keys()), ["ctxt"]);
    }
}
