//! Helpers that run one workload in the working directory, for a tracer to look at. They check
//! that the catalogue tells the truth; nothing is timed.

use std::path::Path;

use rustix::fs::{Access, access};

use crate::catalogue::specs;
use crate::error::{Context, Error, Result};
use crate::helper::Helper;
use crate::sampler::Sampler;
use crate::sampler::clock::Monotonic;
use crate::spec::Spec;
use crate::sys::process::{allowed_cpus, fork, pin};
use crate::workload::{Setting, Timed, Workload};

pub const HELPERS: &[Helper] = &[
    Helper {
        name: "probe-calls",
        main: calls,
    },
    Helper {
        name: "probe-scaling",
        main: scaling,
    },
];

/// Enough that a partner's call on the wrong side of a mark is well under 1%.
const CALLS: f64 = 600.0;

/// Takes a test id, and a count of operations if the test documents no number of calls. Prints how
/// many calls are due between the marks, if that is known.
fn calls(program: &Path, arguments: &[String]) -> Result<()> {
    let spec = find(arguments)?;
    let operations = match (
        spec.syscalls,
        arguments.get(1).and_then(|count| count.parse().ok()),
    ) {
        (_, Some(asked)) => asked,
        (None, None) => return Ok(()),
        (Some(0.0), None) => few_operations(&spec),
        (Some(each), None) => (1..)
            .find(|&count| count as f64 * each >= CALLS)
            .unwrap_or(1),
    };
    let workload = match warmed_up(program, &spec) {
        Err(Error::Skipped(_)) => return Ok(()),
        workload => workload?,
    };
    Sampler::new(&Monotonic, &mut Marked(workload), None).count(operations)?;
    if let Some(each) = spec.syscalls {
        println!("{}", operations as f64 * each);
    }
    Ok(())
}

/// Forks three children from one state, which do no, some and twice as many operations, and prints
/// their process ids.
fn scaling(program: &Path, arguments: &[String]) -> Result<()> {
    let spec = find(arguments)?;
    let mut workload = warmed_up(program, &spec)?;
    let mut pids = Vec::with_capacity(3);
    for times in 0..3 {
        let operations = times * few_operations(&spec);
        let mut sampler = Sampler::new(&Monotonic, &mut *workload, None);
        let child = fork(|| sampler.count(operations).map(drop))?;
        pids.push(child.pid().as_raw_pid().to_string());
        child.wait()?;
    }
    println!("{}", pids.join(" "));
    Ok(())
}

fn find(arguments: &[String]) -> Result<Spec> {
    let found = specs()
        .into_iter()
        .find(|spec| arguments.first().is_some_and(|id| id == spec.id));
    found.ok_or_else(|| Error::failed("needs the id of a test that the sampler times"))
}

fn few_operations(spec: &Spec) -> u64 {
    spec.exact.operations().unwrap_or(1)
}

fn warmed_up(program: &Path, spec: &Spec) -> Result<Timed> {
    let cpus = allowed_cpus().or_fail("sched_getaffinity")?;
    let setting = Setting {
        program,
        copy: 0,
        copies: 1,
        cpus: &cpus,
        other_cpu: cpus[1 % cpus.len()],
        threads: spec.threads,
        exact: false,
        hosted: true,
    };
    pin(&[setting.cpu()])?;
    let mut workload = (spec.prepare)(&setting)?;
    Sampler::new(&Monotonic, &mut *workload, None).count(1)?;
    Ok(workload)
}

/// Shows a tracer where each batch begins and ends, by looking for two files that do not exist.
struct Marked(Timed);

impl Workload for Marked {
    fn run(&mut self, count: u64) -> Result<()> {
        let _ = access(c"batch-begins", Access::EXISTS);
        let result = self.0.run(count);
        let _ = access(c"batch-ends", Access::EXISTS);
        result
    }

    fn available(&self) -> u64 {
        self.0.available()
    }

    fn refill(&mut self) -> Result<()> {
        self.0.refill()
    }
}
