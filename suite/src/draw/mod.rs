//! One count of a test, in a program that was started for it alone. So its address layout is new,
//! and its heap is the same whatever other tests are selected.

mod stack;

use std::cell::Cell;
use std::path::Path;
use std::thread;

use bootbench_record::counting::{OFF, ON};
use rustix::fs::Access;

use self::stack::AtEachDepth;
use crate::catalogue::spec_of;
use crate::counting::job::{Draw, HELPER_NAME, Wanted};
use crate::counting::ticks;
use crate::error::{Context, Error, Result};
use crate::helper::Helper;
use crate::new_program::answer;
use crate::sampler::Sampler;
use crate::sampler::clock::{SECOND, Watched, now};
use crate::spec::{Exact, Spec};
use crate::sys::marker::say;
use crate::sys::process::{allowed_cpus, fork};
use crate::workload::{Setting, Workload};

/// A later draw warms up with this fraction of its operations.
const WARM_UP_DIVISOR: u64 = 8;

/// Takes a `Wanted`, and answers with a `Draw`.
pub const HELPERS: &[Helper] = &[Helper {
    name: HELPER_NAME,
    main: serve,
}];

fn serve(program: &Path, arguments: &[String]) -> Result<()> {
    let wanted = arguments.first().map_or("", String::as_str);
    let wanted: Wanted = serde_json::from_str(wanted).or_fail("the draw's argument")?;
    let spec = spec_of(&wanted.test)?;
    let cpus = allowed_cpus().or_fail("sched_getaffinity")?;
    let draw = || {
        let setting = Setting {
            program,
            copy: 0,
            copies: 1,
            cpus: &cpus,
            other_cpu: cpus[0],
            threads: spec.threads,
            exact: true,
            hosted: false,
        };
        count(&spec, &setting, &wanted)
    };
    // A timed copy is a forked process too, and the kernel merges the mappings of such less often.
    let copy = fork(|| {
        let drawn = match spec.threads {
            true => thread::scope(|scope| scope.spawn(draw).join())
                .unwrap_or_else(|_| Err(Error::failed("a thread panicked"))),
            false => draw(),
        };
        answer(&drawn)
    });
    copy?.wait()
}

fn count(spec: &Spec, setting: &Setting, wanted: &Wanted) -> Result<Draw> {
    let operations =
        (spec.exact.operations()).ok_or_else(|| Error::failed("it cannot be counted"))?;
    let began = now();
    let mut prepared = (spec.prepare)(setting)?;
    let workload = &mut AtEachDepth(&mut *prepared);
    let (mut refilling, is_warm) = (0.0, Cell::new(false));
    // The warm-up runs the very same code, or the count would begin with that code's page faults.
    let clock = Watched(|is_timed| say(if is_timed && is_warm.get() { ON } else { OFF }));
    // The first draw also fills the kernel's caches of objects, for the later ones too. A control
    // must have all its heap, or it would enter the kernel after all. And a file's page is dearer
    // the second time that it is read, when the kernel moves it to its list of active pages.
    let is_steady_file_test = spec.uses_files && matches!(spec.exact, Exact::Ops(_));
    let share = if wanted.is_first || spec.control || is_steady_file_test {
        1
    } else {
        WARM_UP_DIVISOR
    };
    let warm_up = if spec.comes_warm {
        0
    } else {
        operations.div_ceil(share)
    };
    Sampler::new(&clock, workload, None).count(warm_up)?;
    if wanted.is_first {
        refilling = refill_cost(workload, operations)?;
    }
    // A refill within the count would leave deferred work in it.
    if (1..operations).contains(&workload.available()) {
        workload.run(workload.available())?;
    }
    Sampler::new(&clock, workload, None).refill()?;
    stack::touch();
    let preparing = now() - began;

    ticks::drain();
    ticks::await_one();
    ticks::stay_idle(wanted.after_tick);
    take_guarded_allocation();
    is_warm.set(true);
    let instructions = Sampler::new(&clock, workload, None)
        .count(operations)?
        .timed();
    let deferred = (wanted.with_deferred).then(|| [ticks::drain(), ticks::drain()]);

    let facts = prepared.conclude((operations * SECOND) as f64 / instructions as f64)?;
    Ok(Draw {
        operations,
        instructions,
        preparing,
        deferred,
        refilling,
        facts: (facts.into_iter().map(|(name, value)| (name.into(), value))).collect(),
    })
}

/// Makes the kernel allocate and free one object, outside the count.
///
/// KFENCE guards the first allocation after each of its intervals, for 9,000 instructions. An interval
/// that ends in the long wait before a count would charge them to the count's few operations.
fn take_guarded_allocation() {
    // The kernel copies the name to a buffer before it finds it empty.
    let _no_such_file = rustix::fs::access(c"", Access::EXISTS);
}

/// The instructions of a refill, for each operation that it makes possible. 0 for a test that
/// needs none within a few draws' `operations`.
fn refill_cost(workload: &mut dyn Workload, operations: u64) -> Result<f64> {
    match workload.available() {
        0 => {}
        left if left <= 4 * operations => workload.run(left)?,
        _ => return Ok(0.0),
    }
    let start = now();
    workload.refill()?;
    Ok((now() - start) as f64 / workload.available().max(1) as f64)
}
