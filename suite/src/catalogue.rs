//! The families of tests, in running order.

use bootbench_record::catalogue::TestInfo;
use bootbench_record::orders::Orders;

use crate::copies::Copies;
use crate::helper::Helper;
use crate::job::Job;
use crate::spec::Spec;
use crate::{aim9, bonnie, kernel, payload};

pub const HELPERS: &[&[Helper]] = &[kernel::HELPERS, aim9::HELPERS, bonnie::HELPERS];

/// The tests that the sampler times.
pub fn specs() -> Vec<Spec> {
    [kernel::tests(), aim9::tests(), bonnie::tests()].concat()
}

/// Every built-in test, in running order.
pub fn catalogue() -> Vec<TestInfo> {
    specs().iter().map(Spec::info).collect()
}

/// What the orders ask for, in running order. `cpus_present` includes CPUs that are offline.
pub fn jobs(orders: &Orders, cpus_present: u32) -> Vec<Job> {
    let selection = &orders.selection;
    let counts = match orders.exact {
        true => vec![1],
        false => selection.copy_counts(cpus_present),
    };
    let mut jobs = Vec::new();
    for count in counts {
        let selected = specs()
            .into_iter()
            .filter(|spec| selection.includes(spec.id));
        jobs.extend(selected.map(|spec| Job::new(spec.id, Copies { spec, count })));
    }
    jobs.extend(payload::jobs(orders));
    jobs
}
