//! `bootbench host`: the same tests on the running system.

use std::path::Path;

use bootbench_record::inside::Inside;
use bootbench_results::{Input, Results};
use bootbench_runner::{Comparing, HostTarget, RunError, Store, Target, carry_out};

use crate::booting;
use crate::ending::{Exit, Failure};
use crate::inputs::load;
use crate::request::files::{Files, KernelContent};
use crate::request::guest::Guest;
use crate::request::resolve::resolve;
use crate::request::{Request, WantedKernel};
use crate::user::{User, watched};

/// Each call adds one run to the folder `out`, which counts as a boot. No plan is stored. Returns
/// the results of all of them.
pub fn host(request: &Request, out: &Path, user: &dyn User) -> Result<Results, Failure> {
    if request.selection.inside != Inside::Bare {
        return Err(Failure::bad_input(
            "`host` makes no cgroup on a running system; leave out --inside, and start it in your service or container, such as with `systemd-run`",
        ));
    }
    let (mut files, mut target) = (Files::open(request, Vec::new())?, HostTarget);
    let guest = Guest::choose(request, None, files.arch)?.usable()?;
    (request.selection.cpu_list.as_ref())
        .map_or(Ok(()), bootbench_suite::check_usable)
        .map_err(Failure::bad_input)?;
    files.check_tests(request)?;

    let store = Store::open(out)?;
    if store.stored_plan()?.is_some() {
        return Err(Failure::bad_input(format!(
            "{} holds a run of a plan; give a new --out",
            out.display()
        )));
    }
    // The running kernel has no file.
    files.contents.kernels.push(KernelContent::default());
    files.contents.guest_hash = Some(guest.hash().into());
    let running = WantedKernel {
        name: Some("host".into()),
        ..WantedKernel::default()
    };
    let request = Request {
        kernels: vec![running],
        boots: Some(1),
        ..request.clone()
    };
    let mut plan = resolve(&request, &files.contents, None, &target.abilities())?.plan;
    while store.folder().has_log(&plan.block(plan.boots)[0]) {
        plan.boots += 1;
    }
    let experiment = files.with_plan(plan, guest);
    target.check(&experiment, booting::only(out))?;
    watched(user, |observer| {
        carry_out(
            &experiment,
            &store,
            &mut target,
            &Comparing::default(),
            observer,
        )
        .map_err(|error| match error {
            RunError::Interrupted => Failure::new(
                Exit::Interrupted,
                "interrupted; earlier runs in the folder are kept",
            ),
            error => error.into(),
        })
    })?;
    load(&[Input::unnamed(out)], user)
}
