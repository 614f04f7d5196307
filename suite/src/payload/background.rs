//! The CPU time of servers, and of whatever else a payload has left running. It is part of the work.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use rustix::param::clock_ticks_per_second;
use rustix::process::{Pid, getpid, getppid};

struct Process {
    name: String,
    parent: i32,
    /// Its own, and those of the children that it has waited for.
    ticks: u64,
}

type Processes = HashMap<i32, Process>;

/// The ticks of each process that the job's workers have started, by its id.
pub struct Background(HashMap<i32, u64>);

impl Background {
    /// In a worker.
    pub fn now() -> Self {
        let (all, supervisor) = (processes(), Pid::as_raw(getppid()));
        let own_name = all.get(&getpid().as_raw_pid()).map(|own| &own.name);
        let is_worker =
            |process: &Process| process.parent == supervisor && Some(&process.name) == own_name;
        let started = all.iter().filter(|(_, process)| {
            !is_worker(process) && lineage(&all, process.parent).any(|id| id == supervisor)
        });
        Self(started.map(|(&id, process)| (id, process.ticks)).collect())
    }

    pub fn cpu_time_since(&self) -> Duration {
        if self.0.is_empty() {
            return Duration::ZERO;
        }
        let all = processes();
        let theirs = all
            .iter()
            .filter(|&(&id, _)| lineage(&all, id).any(|id| self.0.contains_key(&id)));
        let gained =
            theirs.map(|(id, now)| now.ticks.saturating_sub(*self.0.get(id).unwrap_or(&0)));
        Duration::from_millis(gained.sum::<u64>() * 1000 / clock_ticks_per_second().max(1))
    }
}

/// A process and its ancestors. Ids that were reused during the reading could form a circle.
fn lineage(all: &Processes, id: i32) -> impl Iterator<Item = i32> {
    std::iter::successors(Some(id), |id| Some(all.get(id)?.parent)).take(all.len())
}

fn processes() -> Processes {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = fields.split_whitespace();
        let parent = fields.nth(1)?.parse().ok()?;
        // utime, stime, cutime and cstime
        let ticks = fields
            .skip(9)
            .take(4)
            .filter_map(|ticks| ticks.parse::<u64>().ok())
            .sum();
        Some((
            id,
            Process {
                name: name.into(),
                parent,
                ticks,
            },
        ))
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read)
        .collect()
}
