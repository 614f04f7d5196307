//! What the running kernel says of itself.

use std::fs::File;
use std::io;
use std::path::Path;

use bootbench_record::release;
use flate2::read::GzDecoder;
use rustix::system::uname;

use crate::files;

pub fn release() -> String {
    uname().release().to_string_lossy().into()
}

pub fn build() -> String {
    uname().version().to_string_lossy().into()
}

pub fn architecture() -> String {
    uname().machine().to_string_lossy().into()
}

pub fn cmdline() -> String {
    files::text("/proc/cmdline").unwrap_or_default()
}

pub fn clocksource() -> Option<String> {
    files::text("/sys/devices/system/clocksource/clocksource0/current_clocksource")
}

pub fn huge_pages() -> Option<String> {
    chosen_in("/sys/kernel/mm/transparent_hugepage/enabled")
}

pub fn lockdown() -> Option<String> {
    chosen_in("/sys/kernel/security/lockdown")
}

/// From a file that lists choices, with one in brackets.
fn chosen_in(path: &str) -> Option<String> {
    let choices = files::text(path)?;
    Some(choices.split_once('[')?.1.split_once(']')?.0.into())
}

/// A kernel built with `PREEMPT_LAZY` calls itself `PREEMPT`, so only its configuration can tell.
pub fn is_lazy(running: &str) -> Option<bool> {
    if release::version(running) < (6, 13) {
        return Some(false);
    }
    let config = GzDecoder::new(File::open("/proc/config.gz").ok()?);
    Some((io::read_to_string(config).ok()?).contains("\nCONFIG_PREEMPT_LAZY=y"))
}

pub fn preemption(build: &str, log: &str, is_lazy: impl Fn() -> Option<bool>) -> String {
    let has = |word| build.split_whitespace().any(|found| found == word);
    let chosen = log
        .rsplit_once("Dynamic Preempt: ")
        .and_then(|(_, rest)| rest.split_whitespace().next());
    match chosen {
        // Before Linux 5.3 the real-time patches wrote `PREEMPT RT`.
        _ if has("PREEMPT_RT") || (has("PREEMPT") && has("RT")) => "rt",
        Some(model) => model,
        None if has("PREEMPT_DYNAMIC") => "dynamic",
        None if has("PREEMPT") => match is_lazy() {
            Some(true) => "lazy",
            Some(false) => "full",
            None => "full-or-lazy",
        },
        None => "none-or-voluntary",
    }
    .into()
}

/// The type of the file system that holds `path`.
pub fn file_system(path: &Path) -> Option<String> {
    file_system_in(&files::text("/proc/mounts")?, &path.canonicalize().ok()?)
}

fn file_system_in(mounts: &str, path: &Path) -> Option<String> {
    let holding = mounts.lines().filter_map(|line| {
        let mut fields = line.split(' ').skip(1);
        let (point, kind) = (fields.next()?.replace("\\040", " "), fields.next()?);
        path.starts_with(&point).then_some((point.len(), kind))
    });
    // The deepest mount wins, and of equals the last.
    match holding.max_by_key(|&(depth, _)| depth)?.1 {
        "rootfs" => Some("ramfs".into()),
        kind => Some(kind.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_model_chosen_at_boot_beats_the_one_built_in() {
        let preemption = |build, log| preemption(build, log, || is_lazy("6.12.0"));
        let log = "<6>[ 0.1] Dynamic Preempt: voluntary\n<6>[ 0.2] rcu: x";
        assert_eq!(
            preemption("#1 SMP PREEMPT_DYNAMIC Debian", log),
            "voluntary"
        );
        assert_eq!(preemption("#1 SMP PREEMPT_RT Debian", log), "rt");
        assert_eq!(preemption("#1 SMP PREEMPT RT Thu", ""), "rt");
        assert_eq!(preemption("#1 SMP PREEMPT Thu", ""), "full");
    }

    #[test]
    fn a_kernel_that_may_be_lazy_is_not_called_full() {
        let model = |lazy| preemption("#1 SMP PREEMPT Thu", "", || lazy);
        assert_eq!([Some(true), None].map(model), ["lazy", "full-or-lazy"]);
    }

    #[test]
    fn the_deepest_mount_holds_the_path() {
        let mounts = "/dev/a / ext4 rw 0 0\nx /tmp tmpfs rw 0 0\ny /tmpx xfs rw 0 0";
        assert_eq!(
            file_system_in(mounts, Path::new("/tmp/b")).unwrap(),
            "tmpfs"
        );
        assert_eq!(file_system_in(mounts, Path::new("/tmpy")).unwrap(), "ext4");
    }
}
