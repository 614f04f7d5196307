//! Waits until the kernel has finished the work that it does in the background after booting.

use std::thread::sleep;
use std::time::{Duration, Instant};

use bootbench_record::state::{READING, SETTLED, State};

use crate::files;
use crate::state::kernel;

const WINDOW: Duration = Duration::from_millis(100);
const QUIET_WINDOWS: u32 = 3;
/// In hundredths of a second over all quiet windows. Looking at the machine costs a little itself.
const BUSY_TICKS_ALLOWED: u64 = 1;
const LIMIT: Duration = Duration::from_secs(15);

/// Returns whether the machine went quiet, and how long that took, as part of the state.
pub fn wait_for_quiet() -> State {
    let began = Instant::now();
    let mut watch = Watch::default();
    let settled = loop {
        match look() {
            Some(activity) if watch.is_quiet_after(activity) => break true,
            Some(_) if began.elapsed() < LIMIT => sleep(WINDOW),
            _ => break false,
        }
    };
    State::from([
        (SETTLED.into(), if settled { "yes" } else { "no" }.into()),
        (
            format!("{READING}settle_ms"),
            began.elapsed().as_millis().to_string(),
        ),
    ])
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Activity {
    busy_ticks: u64,
    /// Another task wants to run, or the kernel has yet to choose its clock source.
    unfinished: bool,
}

fn look() -> Option<Activity> {
    let mut activity = parse_stat(&files::text("/proc/stat")?)?;
    activity.unfinished |= kernel::clocksource().is_some_and(|source| source == "tsc-early");
    Some(activity)
}

fn parse_stat(stat: &str) -> Option<Activity> {
    let numbers = |name: &str| -> Option<Vec<u64>> {
        let line = stat.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace()
            .map(|number| number.parse().ok())
            .collect()
    };
    let &[user, nice, system, _idle, _iowait, irq, softirq, ..] = numbers("cpu ")?.as_slice()
    else {
        return None;
    };
    Some(Activity {
        busy_ticks: user + nice + system + irq + softirq,
        unfinished: *numbers("procs_running ")?.first()? > 1,
    })
}

#[derive(Default)]
struct Watch {
    /// The busy ticks at each look since the machine last had unfinished work.
    looks: Vec<u64>,
}

impl Watch {
    fn is_quiet_after(&mut self, activity: Activity) -> bool {
        if activity.unfinished {
            self.looks.clear();
            return false;
        }
        self.looks.push(activity.busy_ticks);
        let earlier = self.looks.iter().rev().nth(QUIET_WINDOWS as usize);
        earlier.is_some_and(|&earlier| {
            activity.busy_ticks.saturating_sub(earlier) <= BUSY_TICKS_ALLOWED
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_quiet(looks: &[(u64, bool)]) -> Option<usize> {
        let mut watch = Watch::default();
        (looks.iter()).position(|&(busy_ticks, unfinished)| {
            watch.is_quiet_after(Activity {
                busy_ticks,
                unfinished,
            })
        })
    }

    #[test]
    fn quiet_means_several_idle_windows_in_a_row() {
        let idle = |ticks| (ticks, false);
        assert_eq!(first_quiet(&[0, 9, 18, 18, 19, 19].map(idle)), Some(5));
        assert_eq!(
            first_quiet(&[idle(5), idle(5), (5, true), idle(5), idle(5)]),
            None
        );
    }

    #[test]
    fn idle_and_stolen_time_are_not_work() {
        let stat = "cpu  1 2 4 1000 500 8 16 700 0 0\ncpu0 1 2 4\nprocs_running 2\n";
        assert_eq!(
            parse_stat(stat),
            Some(Activity {
                busy_ticks: 31,
                unfinished: true
            })
        );
    }
}
