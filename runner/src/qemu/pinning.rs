//! Shares the host's CPUs among boots that run side by side, and among guests that take turns.

use bootbench_record::plan::Plan;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu};

use crate::error::RunError;

/// The host's CPUs for each job. Exact counts need none of their own, and neither does a lone job.
pub fn host_cpus(plan: &Plan, jobs: usize) -> Result<Vec<Vec<usize>>, RunError> {
    if jobs == 1 || plan.is_exact() {
        return Ok(vec![Vec::new(); jobs]);
    }
    let cpus = allowed_cpus()?;
    let per_job = plan.qemu.smp as usize;
    if cpus.len() < jobs * per_job {
        return Err(RunError::BadInput(format!(
            "{jobs} timed jobs need {} of the host's CPUs, and there are {}; lower --jobs or --smp",
            jobs * per_job,
            cpus.len()
        )));
    }
    Ok(cpus.chunks(per_job).take(jobs).map(Vec::from).collect())
}

pub struct TurnCpus {
    /// Where every guest measures, so that all meet the same disturbances.
    pub timed: Vec<usize>,
    pub all: Vec<usize>,
}

impl TurnCpus {
    /// Runs that share a host should not all choose the same, so this starts from where we run.
    pub fn choose(plan: &Plan) -> Result<Self, RunError> {
        let (all, here) = (allowed_cpus()?, sched_getcpu());
        let mut timed = all.clone();
        timed.sort_by_key(|&cpu| cpu != here);
        timed.truncate(plan.qemu.smp as usize);
        Ok(Self { timed, all })
    }
}

/// Threads of one core share too much, so siblings come last.
fn allowed_cpus() -> Result<Vec<usize>, RunError> {
    let allowed = sched_getaffinity(None)
        .map_err(|error| RunError::Host(format!("cannot tell which CPUs to use: {error}")))?;
    let mut cpus: Vec<_> = (0..CpuSet::MAX_CPU)
        .filter(|&cpu| allowed.is_set(cpu))
        .collect();
    cpus.sort_by_cached_key(|&cpu| first_sibling(cpu).is_some_and(|first| first != cpu));
    Ok(cpus)
}

fn first_sibling(cpu: usize) -> Option<usize> {
    let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
    let list = std::fs::read_to_string(path).ok()?;
    list.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
