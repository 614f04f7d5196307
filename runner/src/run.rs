//! A run from request to logs: what it means to resume one, and which target makes its boots.

use std::path::{Path, PathBuf};

use bootbench_record::folder::RunFolder;
use bootbench_record::plan::{Plan, Target as PlannedTarget};
use bootbench_record::turns::Turns;

use crate::driver::drive;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::host::{self, HostTarget};
use crate::lava::{self, JobWriter, LabAccess, LavaTarget};
use crate::qemu::{self, QemuTarget};
use crate::store::Store;
use crate::target::Target;
use crate::timeouts::TimeLimits;

/// All that a run needs beside its plan.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The run folder.
    pub out: &'a Path,
    /// The folder that the plan was read from.
    pub plan_folder: Option<&'a Path>,
    /// The guest program that the user chose.
    pub init: Option<&'a Path>,
    pub limits: TimeLimits,
    /// Boots that QEMU runs side by side.
    pub jobs: usize,
    pub lab: Option<&'a LabAccess>,
}

pub struct Run<'a> {
    request: Request<'a>,
    store: Store,
    /// Absent if the folder has every boot of the plan.
    experiment: Option<Experiment>,
}

impl<'a> Run<'a> {
    /// Refuses all that can be refused before a boot, with the caller's `check`, and locks the folder.
    pub fn open(
        plan: Plan,
        request: Request<'a>,
        check: impl Fn(&Experiment) -> Result<(), String>,
    ) -> Result<Self, RunError> {
        let folder = RunFolder::at(request.out);
        // An unreadable plan is refused later, under the lock.
        let stored = folder.plan().unwrap_or_default();
        let is_same = (stored.as_ref()).is_some_and(|stored| stored.differences(&plan).is_empty());
        // A finished run is reported again even after its kernels are gone.
        let experiment = if is_same && plan.budget.is_none() && folder.pending(&plan).is_empty() {
            None
        } else {
            let guest = request.guest(&plan, stored.as_ref());
            let experiment = Experiment::open(plan, guest.as_deref())?;
            check(&experiment).map_err(RunError::BadInput)?;
            match experiment.plan.target {
                PlannedTarget::Qemu => qemu::check(&experiment, request.jobs),
                PlannedTarget::Lava(_) => lava::check(&experiment, request.lab),
                PlannedTarget::Host => host::check(&experiment),
            }?;
            Some(experiment)
        };
        Ok(Self {
            request,
            store: Store::open(request.out)?,
            experiment,
        })
    }

    /// Makes the boots that the folder lacks, and returns it, still locked. `open_tests` names
    /// those that its results leave open, and is asked only under a budget.
    pub fn carry_out(
        mut self,
        open_tests: &dyn Fn() -> Vec<String>,
        observer: Observer,
    ) -> Result<Store, RunError> {
        let Some(experiment) = self.adopt(observer)? else {
            return Ok(self.store);
        };
        let mut holds_work = false;
        let driven = self.target(&experiment, observer).and_then(|mut target| {
            let driven = drive(
                &experiment.plan,
                &self.store,
                &mut *target,
                open_tests,
                observer,
            );
            holds_work = target.holds_work();
            driven
        });
        match driven {
            Ok(()) => return Ok(self.store),
            Err(RunError::Interrupted) => {}
            Err(_) if holds_work => {}
            Err(_) => self.store.withdraw_if_unused(),
        }
        driven.map(|()| self.store)
    }

    /// Writes the files that LAVA would fetch. Returns the jobs for the boots that the folder lacks.
    pub fn lava_jobs(mut self, observer: Observer) -> Result<String, RunError> {
        let Some((experiment, lab)) = self.adopt(observer)?.zip(self.request.lab) else {
            return Ok(String::new());
        };
        JobWriter::new(
            &experiment,
            &self.store,
            &lab.files_url,
            self.request.limits,
        )?
        .write_all(&self.store.folder().pending(&experiment.plan))
    }

    /// Completes the plan from the folder, and makes it the folder's.
    fn adopt(&mut self, observer: Observer) -> Result<Option<Experiment>, RunError> {
        let Some(mut experiment) = self.experiment.take() else {
            return Ok(None);
        };
        let (plan, stored) = (&mut experiment.plan, self.store.stored_plan()?);
        match (&plan.target, stored) {
            (PlannedTarget::Host, stored) => {
                if stored.is_some() {
                    let root = self.request.out.display();
                    let why = format!("{root} holds a run of a plan; give a new --out");
                    return Err(RunError::BadInput(why));
                }
                // No plan is stored, and each call adds the first boot that has no log.
                while self.store.folder().has_log(&plan.block(plan.boots)[0]) {
                    plan.boots += 1;
                }
                return Ok(Some(experiment));
            }
            // `auto` keeps to its first choice: a run never mixes accelerators, or turns with none.
            (PlannedTarget::Qemu, Some(stored)) => {
                let timed = stored.qemu.accel.filter(|_| !stored.is_exact());
                plan.qemu.accel = plan.qemu.accel.or(timed);
                let is_auto = experiment.plan.turns == Some(Turns::Auto);
                qemu::choose_turns(&mut experiment, self.request.jobs, observer.muted());
                if is_auto || experiment.plan.takes_turns() == stored.takes_turns() {
                    (experiment.plan.turns, experiment.plan.group_size) =
                        (stored.turns, stored.group_size);
                }
            }
            (PlannedTarget::Qemu, None) => {
                let accel = qemu::choose_accel(&experiment, &self.store, observer)?;
                experiment.plan.qemu.accel = Some(accel);
                qemu::choose_turns(&mut experiment, self.request.jobs, observer);
            }
            (PlannedTarget::Lava(_), _) => (plan.turns, plan.group_size) = (None, None),
        }
        self.store.adopt(&experiment.plan, &experiment.guest)?;
        let plan = &experiment.plan;
        let is_finished = plan.budget.is_none() && self.store.folder().pending(plan).is_empty();
        Ok((!is_finished).then_some(experiment))
    }

    fn target<'b>(
        &'b self,
        experiment: &'b Experiment,
        observer: Observer,
    ) -> Result<Box<dyn Target + 'b>, RunError> {
        let (
            store,
            Request {
                limits, jobs, lab, ..
            },
        ) = (&self.store, self.request);
        Ok(match experiment.plan.target {
            PlannedTarget::Qemu => Box::new(QemuTarget::new(experiment, store, limits, jobs)?),
            PlannedTarget::Lava(_) => {
                Box::new(LavaTarget::new(experiment, store, limits, lab, observer)?)
            }
            PlannedTarget::Host => Box::new(HostTarget::new(experiment, store)?),
        })
    }
}

impl Request<'_> {
    /// A run that is resumed or repeated keeps its guest program, also after an upgrade.
    fn guest(&self, plan: &Plan, stored: Option<&Plan>) -> Option<PathBuf> {
        let kept = |folder: &Path, plan: &Plan| {
            RunFolder::at(folder).kept_guest(plan.guest_hash.as_ref()?)
        };
        (self.init.map(PathBuf::from))
            .or_else(|| kept(self.out, stored?))
            .or_else(|| kept(self.plan_folder?, plan))
    }
}
