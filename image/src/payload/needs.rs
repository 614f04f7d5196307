//! The shortest `needs` that packs what a traced run used.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::error::Cause;
use super::system::System;
use super::traced::Traced;
use super::tree::follow;

/// They describe this machine, and the guest does without them.
const LOCAL: [&str; 5] = [
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/nsswitch.conf",
    "/run",
    "/var/run",
];

/// `pack` gathers the payload with these needs added. Files changed `since` are the run's own.
pub fn lacking(
    traced: &Traced,
    since: SystemTime,
    search: &str,
    pack: impl Fn(&[String]) -> Result<System, Cause>,
) -> Result<Vec<String>, Cause> {
    let mut needs = Vec::new();
    // Programs go first, since they bring their libraries.
    for paths in [&traced.started, &traced.used] {
        let system = pack(&needs)?;
        let is_lacking = |path: &&PathBuf| {
            let is_old = |about: std::fs::Metadata| {
                about.is_file() && about.modified().is_ok_and(|time| time < since)
            };
            path.metadata().is_ok_and(is_old)
                && system.find(path).is_some()
                && !LOCAL.iter().any(|local| path.starts_with(local))
                && follow(path, |path| system.tree.get(path).cloned()).is_none()
        };
        needs.extend(
            paths
                .iter()
                .filter(is_lacking)
                .map(|path| shortest_name(path, search)),
        );
    }
    needs.sort_by_key(|need| (need.starts_with('/'), need.clone()));
    needs.dedup();
    Ok(needs)
}

fn shortest_name(path: &Path, search: &str) -> String {
    let name = Path::new(path.file_name().unwrap_or_default());
    let mut places = search.split(':').map(|folder| Path::new(folder).join(name));
    let is_found = places
        .find(|place| place.is_file())
        .is_some_and(|first| first == path);
    if is_found { name } else { path }.to_string_lossy().into()
}
