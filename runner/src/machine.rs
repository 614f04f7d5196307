//! The name under which boots on this host are recorded.

use bootbench_record::hash::sha256;

/// Hosts in a CI fleet often share a host name, so a shard adds a mark of the running system.
pub fn name(sharded: bool) -> String {
    let host = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    match std::fs::read("/proc/sys/kernel/random/boot_id") {
        Ok(running) if sharded => format!("{host}-{}", &sha256(&running)[..6]),
        _ => host,
    }
}
