//! The families of tests, in running order.

use std::time::Duration;

use bootbench_record::catalogue::TestInfo;
use bootbench_record::orders::Orders;
use bootbench_record::payload::Payload;
use bootbench_record::profile::Profiling;
use bootbench_record::selection::Selection;
use bootbench_record::sharing::Stage;

use crate::copies::Copies;
use crate::counting::job::Counted;
use crate::error::Error;
use crate::job::Job;
use crate::sharing::job::Shared;
use crate::spec::Spec;
use crate::unixbench::index::{self, Index};
use crate::{aim9, bonnie, cyclictest, kernel, memory, payload, sweep, unixbench, will_it_scale};

/// The tests that the sampler times.
pub fn specs() -> Vec<Spec> {
    [unixbench::tests(), after_the_index()].concat()
}

pub fn spec_of(test: &str) -> Result<Spec, Error> {
    let spec = specs().into_iter().find(|spec| spec.id == test);
    spec.ok_or_else(|| Error::failed("no such test"))
}

fn after_the_index() -> Vec<Spec> {
    [
        kernel::tests(),
        sweep::tests(),
        aim9::tests(),
        bonnie::tests(),
        will_it_scale::tests(),
        memory::TESTS.into(),
    ]
    .concat()
}

/// Every built-in test, in running order.
pub fn catalogue() -> Vec<TestInfo> {
    let mut tests: Vec<TestInfo> = specs().iter().map(Spec::info).collect();
    tests.insert(unixbench::tests().len(), index::info());
    tests.extend(cyclictest::catalogue());
    tests
}

/// The built-in tests and those of the payloads, whether selected or not.
pub fn test_ids(orders: &Orders) -> Vec<String> {
    let built_in = catalogue().into_iter().map(|test| test.id);
    let payloads = orders.payloads.iter();
    (built_in.filter(|id| !orders.has_own_family(id)))
        .chain(payloads.flat_map(Payload::test_ids))
        .collect()
}

/// The most mebibytes that a copy needs in the selected tests that are outside `all`.
pub fn largest_footprint(selection: &Selection) -> u64 {
    let tests = will_it_scale::tests().into_iter();
    let selected = tests.filter(|spec| selection.spells_out(spec.id));
    selected.map(|spec| spec.footprint >> 20).max().unwrap_or(0)
}

/// A misspelt glob must not pass for a finished boot.
pub fn check_selection(orders: &Orders) -> Result<(), String> {
    match orders.unmatched(&test_ids(orders)) {
        Some(pattern) => Err(format!(
            "no test matches `{pattern}`; `bootbench list` shows them"
        )),
        None => Ok(()),
    }
}

/// What the orders ask for, in running order. `cpus_present` includes CPUs that are offline.
pub fn jobs(orders: &Orders, cpus_present: u32) -> Vec<Job> {
    match orders.sharing {
        Some(Stage::Symbols) => return Vec::new(),
        Some(Stage::Copies) => return sharing_jobs(orders),
        None => {}
    }
    let selection = &orders.selection;
    let counts = match orders.exact {
        true => vec![1],
        false => selection.copy_counts(cpus_present),
    };
    let scored = selection.includes(index::ID);
    let mut jobs = Vec::new();
    for count in counts {
        let chosen = |specs: Vec<Spec>, needed: bool| {
            let specs = specs.into_iter().filter(move |spec| {
                needed || orders.selects(spec.id) && !orders.has_own_family(spec.id)
            });
            specs.map(move |spec| match orders.exact {
                true => Job::new(spec.id, Counted(spec)),
                false => Job::new(spec.id, Copies { spec, count }),
            })
        };
        jobs.extend(chosen(unixbench::tests(), scored && !orders.exact));
        jobs.extend(scored.then(|| Job::new(index::ID, Index { copies: count })));
        jobs.extend(chosen(after_the_index(), false));
    }
    jobs.extend(cyclictest::jobs(selection));
    jobs.extend(payload::jobs(orders, cpus_present));
    jobs
}

/// A score or a latency has no operations, and so no sharing.
fn sharing_jobs(orders: &Orders) -> Vec<Job> {
    let is_chosen = |spec: &Spec| orders.selects(spec.id) && !orders.has_own_family(spec.id);
    let built_in = specs().into_iter().filter(is_chosen);
    let built_in = built_in.map(|spec| Job::new(spec.id, Shared(spec)));
    built_in.chain(payload::jobs(orders, 1)).collect()
}

/// The limit on each result of `jobs`, in the order of reporting, and then on all their profiles.
pub fn time_limits(orders: &Orders, cpus_present: u32) -> Vec<Duration> {
    let jobs = jobs(orders, cpus_present);
    let limit = |job: &Job| job.time_limit(orders.selection.time.0);
    let results = jobs
        .iter()
        .flat_map(|job| vec![limit(job); job.rows().len()]);
    let profiles = (orders.profile != Profiling::Off).then(|| jobs.iter().map(limit).sum());
    results.chain(profiles).collect()
}

/// Whether a profile can share out the test's figure. A latency or a score is no amount of work.
pub fn has_profile(test: &str) -> bool {
    test != index::ID && !cyclictest::catalogue().iter().any(|info| info.id == test)
}

/// The selected tests that exact mode can count.
pub fn countable(orders: &Orders) -> Vec<String> {
    let can_count = |spec: &Spec| spec.exact.operations().is_some() && !spec.cross_cpu;
    let built_in = specs()
        .into_iter()
        .filter(can_count)
        .map(|spec| spec.id.to_owned());
    let built_in = built_in.filter(|id| !orders.has_own_family(id));
    let programs = orders.payloads.iter().flat_map(Payload::counted_ids);
    built_in
        .chain(programs)
        .filter(|id| orders.selects(id))
        .collect()
}
