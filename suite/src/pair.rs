//! One draw of a built-in test's sharing, in a program that was started for it alone.

use std::path::Path;
use std::{env, fs, thread};

use bootbench_record::counting::{END_ROUND, OFF, ON};
use bootbench_record::sharing::COPIES;
use rustix::process::{WaitOptions, wait};

use crate::catalogue::spec_of;
use crate::error::{Context, Error, Result};
use crate::helper::Helper;
use crate::new_program::answer;
use crate::sampler::Sampler;
use crate::sampler::clock::{Monotonic, SECOND, Watched};
use crate::sharing::job::{HELPER_NAME, ROUNDS, operations_in_turn};
use crate::sharing::relay::{Relay, Runner};
use crate::spec::Spec;
use crate::sys::marker::say;
use crate::sys::process::{allowed_cpus, describe_exit, fork, pin};
use crate::workload::Setting;

/// Takes a test's id. The first answer holds: a copy's error, or else the program's own.
pub const HELPERS: &[Helper] = &[Helper {
    name: HELPER_NAME,
    main: serve,
}];

fn serve(program: &Path, arguments: &[String]) -> Result<()> {
    let spec = spec_of(arguments.first().map_or("", String::as_str))?;
    let (cpus, relay) = (allowed_cpus().or_fail("sched_getaffinity")?, Relay::new()?);
    let setting = |copy: u32| Setting {
        program,
        copy,
        copies: COPIES,
        cpus: &cpus,
        other_cpu: cpus[copy as usize],
        threads: spec.threads,
        exact: true,
        hosted: false,
    };
    let run = |setting: &Setting, runner| {
        let done = pin(&[setting.cpu()]).and_then(|()| take_turns(&spec, setting, runner));
        done.or_else(|error| answer::<()>(&Err(error.clone())).and(Err(error)))
    };
    let process = |copy| {
        let folder = format!("../copy-{copy}");
        (fs::create_dir_all(&folder).and_then(|()| env::set_current_dir(&folder)))
            .or_fail("create a scratch directory")?;
        if !spec.threads {
            return run(&setting(copy), relay.runner(copy));
        }
        thread::scope(|scope| {
            let threads = [0, 1].map(|copy| {
                let (setting, runner) = (setting(copy), relay.runner(copy));
                scope.spawn(move || runner.abandon_unless_done(|| run(&setting, runner)))
            });
            let panicked = |_| Err(Error::failed("a thread panicked"));
            (threads.into_iter()).try_for_each(|thread| thread.join().unwrap_or_else(panicked))
        })
    };
    let processes = if spec.threads { 1 } else { COPIES };
    for copy in 0..processes {
        // What the kernel allocates for a copy then comes from the caches of the copy's own CPU.
        pin(&[setting(copy).cpu()])?;
        fork(|| process(copy))?.disown();
    }
    answer(&(0..processes).try_for_each(|_| await_copy()))
}

/// Whichever ends first, since the other would wait for ever for one that has crashed.
fn await_copy() -> Result<()> {
    match wait(WaitOptions::empty()).or_fail("wait")? {
        Some((_, status)) if status.exit_status() != Some(0) => {
            Err(Error::failed(format!("a copy {}", describe_exit(status))))
        }
        _ => Ok(()),
    }
}

fn take_turns(spec: &Spec, setting: &Setting, runner: Runner) -> Result<()> {
    let Some(mut workload) = runner.in_turn(|| (spec.prepare)(setting))? else {
        return Ok(());
    };
    let operations = operations_in_turn(spec);
    if !spec.comes_warm {
        runner.in_turn(|| Sampler::new(&Monotonic, &mut *workload, None).count(operations))?;
    }
    let (clock, mut timed) = (Watched(|is_timed| say(if is_timed { ON } else { OFF })), 0);
    let runner = runner.staying_busy();
    for _ in 0..ROUNDS {
        runner.in_turn(|| {
            timed += (Sampler::new(&clock, &mut *workload, None).count(operations)?).timed();
            if runner.is_last() {
                say(END_ROUND);
            }
            Ok(())
        })?;
    }
    // In a turn, so that no copy cleans up while the other is watched.
    let per_second = (ROUNDS * operations * SECOND) as f64 / timed.max(1) as f64;
    runner.in_turn(|| workload.conclude(per_second)).map(drop)
}
