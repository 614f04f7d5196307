//! The way from a request to a folder of logs, which every command that boots takes.

use std::collections::HashMap;
use std::path::Path;

use bootbench_image::LineTable;
use bootbench_record::plan::Plan;
use bootbench_runner::{
    Comparing, Experiment, Folders, HandedJobs, Store, Target, Trial, carry_out,
};

use crate::ending::Failure;
use crate::notice::Notice;
use crate::request::Request;
use crate::request::earlier::Earlier;
use crate::request::files::Files;
use crate::request::guest::{Guest, is_plans_outdated};
use crate::request::resolve::{self, Resolved, resolve};
use crate::user::{User, watched};

/// A run that nothing stands in the way of, and that has changed nothing yet.
pub struct Prepared<'a> {
    out: &'a Path,
    resolved: Resolved,
    /// The folder's plan, as it was read.
    stored: Option<Plan>,
    /// `None` if the target has nothing to do.
    experiment: Option<Experiment>,
    /// What the user must agree to.
    changes: Vec<String>,
}

pub enum Booted {
    /// The folder, still locked, with whatever could be booted in it.
    Folder(Store),
    /// The jobs, for the user to submit.
    HandedOver(HandedJobs),
    /// A dry run.
    Nothing,
}

/// Refuses all that can be refused before a boot. `check` is for what the caller wants of the files.
pub fn prepare<'a>(
    request: &Request,
    folders: Folders<'a>,
    target: &mut dyn Target,
    user: &dyn User,
    check: impl FnOnce(&Files) -> Result<(), Failure>,
) -> Result<Prepared<'a>, Failure> {
    let (out, mut abilities) = (folders.out, target.abilities());
    let earlier = Earlier::read(out)?;
    let (earlier, has_other_work) = (earlier.as_ref(), target.has_work_beside_boots(out)?);
    let stored = earlier.map(|earlier| &earlier.plan);
    let is_finished = |resolved: &Resolved| {
        resolved.has_every_boot && resolved.plan.budget.is_none() && !has_other_work
    };
    let idle = |resolved| Prepared {
        out,
        resolved,
        stored: stored.cloned(),
        experiment: None,
        changes: Vec::new(),
    };
    if let Some(stated) = stored.map(|stored| resolve::stated_contents(request, stored))
        && let Ok(resolved) = resolve(request, &stated, earlier, &abilities)
        && is_finished(&resolved)
    {
        return Ok(idle(resolved));
    }
    let planned = (request.plan_file.as_ref()).and_then(|file| file.target.as_ref());
    if let Some(planned) = planned.filter(|&planned| *planned != abilities.planned) {
        return Err(Failure::bad_input(format!(
            "{}, or give --accel to boot it under this machine's QEMU instead",
            planned.how_to_reach()
        )));
    }

    let wanted = resolve::kernels(request, stored);
    let paths: Vec<_> = wanted.iter().map(|kernel| kernel.path.as_path()).collect();
    let mut files = Files::open(request, target.open_kernels(&paths, out)?)?;
    let guest = Guest::choose(request, earlier, files.arch)?;
    files.contents.guest_hash = Some(guest.hash().into());
    check(&files)?;
    if let (Some(host), Guest::Usable(guest), Some(kernel)) =
        (&mut abilities.host, &guest, files.kernels.first())
        && earlier.is_none()
        && request.machine.accel.is_none()
    {
        let trial = Trial {
            kernel,
            guest,
            cpu: request.machine.cpu.as_deref(),
            machine: request.machine.kind.as_deref(),
        };
        host.has_kvm = watched(user, |observer| Ok(target.can_use_kvm(trial, observer)?))?;
    }
    let mut resolved = resolve(request, &files.contents, earlier, &abilities)?;
    // A budget may have time left, but not for a guest program that is refused.
    let is_over = matches!(guest, Guest::Refused { .. })
        && resolved.has_every_boot
        && !resolved.replaces_stored;
    if is_finished(&resolved) || is_over {
        return Ok(idle(resolved));
    }

    if request
        .planned_guest()
        .is_some_and(|hash| hash != guest.hash())
    {
        let is_outdated = is_plans_outdated(request);
        resolved.notices.push(if is_outdated {
            Notice::OutdatedGuest
        } else {
            Notice::OtherGuest
        });
    }
    if abilities.host.is_some_and(|host| host.jobs > 1) && !resolved.plan.is_exact() {
        resolved.notices.push(Notice::TimedSideBySide);
    }
    let experiment = files.with_plan(resolved.plan.clone(), guest.usable()?);
    Ok(Prepared {
        changes: target.check(&experiment, folders)?,
        experiment: Some(experiment),
        ..idle(resolved)
    })
}

impl Prepared<'_> {
    pub fn plan(&self) -> &Plan {
        &self.resolved.plan
    }

    /// `None` if no boot is left to make.
    pub fn experiment(&self) -> Option<&Experiment> {
        self.experiment.as_ref()
    }

    /// For counted profiles, by the kernel's index.
    pub fn use_line_tables(&mut self, tables: HashMap<usize, LineTable>) {
        if let Some(experiment) = &mut self.experiment {
            experiment.line_tables = tables;
        }
    }

    /// Asks the user, stores the plan and the text of `judging.json`, and makes the boots that the
    /// folder lacks.
    pub fn boot(
        self,
        target: &mut dyn Target,
        user: &dyn User,
        judging: Option<String>,
        comparing: &Comparing,
    ) -> Result<Booted, Failure> {
        if !user.consents(&self.changes)? {
            return Ok(Booted::Nothing);
        }
        let mut store = Store::open(self.out)?;
        if store.stored_plan()? != self.stored {
            return Err(Failure::bad_input(format!(
                "another bootbench has just used {}; give the command again, or another --out",
                self.out.display()
            )));
        }
        if let Some(experiment) = &self.experiment {
            store.adopt(experiment)?;
        }
        if self.resolved.replaces_stored {
            store.put_plan(&self.resolved.plan)?;
        }
        self.resolved
            .notices
            .into_iter()
            .for_each(|notice| user.tell(notice));
        if let Some(experiment) = &self.experiment
            && let Some(jobs) = target.hand_over(experiment, &store)?
        {
            return Ok(Booted::HandedOver(jobs));
        }
        if let Some(text) = &judging {
            store.keep_judging(text)?;
        }
        if let Some(experiment) = &self.experiment {
            watched(user, |observer| {
                Ok(carry_out(experiment, &store, target, comparing, observer)?)
            })?;
        }
        Ok(Booted::Folder(store))
    }
}

pub fn only(out: &Path) -> Folders<'_> {
    Folders {
        out,
        main_run: None,
    }
}
