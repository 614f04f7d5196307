//! Latencies of single kernel operations, in nanoseconds.

pub mod entry;
pub mod files;
mod memory;
mod messages;
mod polling;
mod signals;
mod switches;
mod tasks;

use crate::helper::Helper;
use crate::spec::Spec;

pub const HELPERS: &[Helper] = &[tasks::NOTHING];

pub fn tests() -> Vec<Spec> {
    let groups = [
        entry::TESTS,
        files::TESTS,
        signals::TESTS,
        polling::TESTS,
        messages::TESTS,
        switches::TESTS,
        memory::TESTS,
        tasks::TESTS,
    ];
    let mut tests = groups.concat();
    tests.sort_by_key(|spec| spec.cross_cpu);
    tests
}
