//! Which of the switches of hardening and accounting are on. A key is absent where the kernel does
//! not tell.

use std::fs;

use bootbench_record::params;
use bootbench_record::state::{LSM, State};
use bootbench_record::switches::hardening::{self as switches, OFF, ON};

use super::static_keys;
use crate::files;

const SLAB_FOLDER: &str = "/sys/kernel/slab";

pub fn read(log: &str, cmdline: &str, with_static_keys: bool) -> State {
    let is_nonzero = |path| Some(files::text(path)? != "0");
    let found = [
        (switches::INIT_ON_ALLOC, clears(log, "heap alloc:")),
        (switches::INIT_ON_FREE, clears(log, "heap free:")),
        (switches::SLAB_NOMERGE, merges_slabs().map(|merges| !merges)),
        (switches::SLAB_DEBUG, debugs_slabs()),
        (switches::SHUFFLE, shuffles(cmdline)),
        (switches::AUDIT, audits(log)),
        // Older kernels have the file when it is off too, but it cannot be read.
        (switches::PSI, Some(fs::read("/proc/pressure/cpu").is_ok())),
    ];
    let numbers = [
        (
            switches::KFENCE,
            "/sys/module/kfence/parameters/sample_interval",
        ),
        (switches::RANDMAPS, "/proc/sys/kernel/randomize_va_space"),
        (switches::MEM_PROFILING, "/proc/sys/vm/mem_profiling"),
        (switches::SCHEDSTATS, "/proc/sys/kernel/sched_schedstats"),
        (switches::DELAYACCT, "/proc/sys/kernel/task_delayacct"),
    ];
    let numbers = numbers.map(|(switch, path)| (switch, is_nonzero(path)));
    let plain = found.into_iter().chain(numbers);
    let mut all = Vec::from_iter(plain.filter_map(|(switch, is_on)| Some((switch.key, is_on?))));
    if with_static_keys {
        all.extend(in_static_keys());
    }
    let modules = files::text("/sys/kernel/security/lsm").map(|list| (LSM.into(), list));
    let entries = all.into_iter().map(|(key, is_on)| entry(key, is_on));
    entries.chain(modules).collect()
}

pub fn entry(key: &str, is_on: bool) -> (String, String) {
    (key.into(), if is_on { ON } else { OFF }.into())
}

fn in_static_keys() -> Vec<(&'static str, bool)> {
    let keys = || {
        (switches::SWITCHES.iter())
            .flat_map(|switch| switch.static_keys.iter().map(|key| (switch.key, key)))
    };
    let set = static_keys::read(&Vec::from_iter(keys().map(|(_, (name, _))| *name)));
    keys()
        .filter_map(|(key, (name, when_on))| {
            let (_, is_set) = set.iter().find(|(found, _)| found == name)?;
            Some((key, is_set == when_on))
        })
        .collect()
}

/// From `mem auto-init: stack:off, heap alloc:on, heap free:off`.
fn clears(log: &str, label: &str) -> Option<bool> {
    let line = log.split_once("mem auto-init: stack:")?.1.lines().next()?;
    Some(line.split_once(label)?.1.starts_with(ON))
}

/// Without `audit=1` it is ready, and off until a daemon turns it on.
fn audits(log: &str) -> Option<bool> {
    let started = log.split_once("audit: initializing netlink subsys (");
    let is_on = started.map(|(_, rest)| rest.starts_with("enabled"));
    is_on.or(log
        .contains("audit: disabled (until reboot)")
        .then_some(false))
}

/// SLUB shows a merged cache as a link.
fn merges_slabs() -> Option<bool> {
    let mut caches = fs::read_dir(SLAB_FOLDER).ok()?.flatten();
    Some(caches.any(|cache| cache.file_type().is_ok_and(|kind| kind.is_symlink())))
}

fn debugs_slabs() -> Option<bool> {
    let flags = ["sanity_checks", "red_zone", "poison", "store_user"].into_iter();
    let flags = flags.filter_map(|flag| files::text(format!("{SLAB_FOLDER}/kmalloc-64/{flag}")));
    flags.map(|flag| flag != "0").max()
}

/// Any word that turns it on holds, though the file shows the last.
fn shuffles(cmdline: &str) -> Option<bool> {
    let last = files::text("/sys/module/page_alloc/parameters/shuffle")?;
    let turns_on = |word: String| {
        let value = word.split_once('=').map_or("1", |(_, value)| value);
        params::plain_name(&word) == switches::SHUFFLE.name
            && (value.starts_with(['1', 'y', 'Y', 't', 'T']) || value.eq_ignore_ascii_case(ON))
    };
    Some(last == "Y" || params::for_kernel(cmdline).any(turns_on))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_tells_what_is_cleared() {
        let log =
            "<6>mem auto-init: stack:all(zero), heap alloc:on, heap free:off\n<6>heap free:on";
        let found = ["heap alloc:", "heap free:"].map(|label| clears(log, label));
        assert_eq!(found, [Some(true), Some(false)]);
        assert_eq!(clears("a later line", "heap free:"), None);
    }

    #[test]
    fn audit_that_waits_for_a_daemon_is_off() {
        let logs = [
            "audit: enabled (after initialization)\naudit: initializing netlink subsys (enabled)",
            "audit: initializing netlink subsys (disabled)",
            "audit: disabled (until reboot)",
            "a later line",
        ];
        assert_eq!(
            logs.map(audits),
            [Some(true), Some(false), Some(false), None]
        );
    }
}
