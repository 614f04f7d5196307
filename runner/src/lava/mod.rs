//! The target that boots in a LAVA lab. LAVA does the scheduling: each block is one job, so that all
//! its boots run on one device.

mod booter;
mod client;
mod files;
mod finished_job;
mod job;
mod log;
mod open_jobs;
mod server;

use std::path::Path;

use bootbench_record::plan::{Lab, Target as PlannedTarget};

pub use self::booter::LabAccess;
use self::booter::LavaBooter;
pub use self::client::Token;
use self::job::JobWriter;
use crate::booter::Booter;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::qemu;
use crate::store::Store;
use crate::target::{Abilities, Folders, HandedJobs, Target};
use crate::timeouts::TimeLimits;

pub struct LavaTarget {
    pub lab: Lab,
    pub access: LabAccess,
    pub limits: TimeLimits,
    /// `--print-jobs`: the user submits the jobs.
    pub hands_over: bool,
}

impl Target for LavaTarget {
    fn abilities(&self) -> Abilities {
        let mut lab = self.lab.clone();
        lab.job_template = lab
            .job_template
            .map(|path| std::path::absolute(&path).unwrap_or(path));
        Abilities {
            planned: PlannedTarget::Lava(lab),
            is_virtual: true,
            // The lab chooses between KVM and emulation.
            host: None,
        }
    }

    fn has_work_beside_boots(&self, _: &Path) -> Result<bool, RunError> {
        Ok(self.hands_over)
    }

    fn check(&mut self, experiment: &Experiment, _: Folders) -> Result<Vec<String>, RunError> {
        let plan = &experiment.plan;
        if plan.is_exact() || plan.scratch.is_some() || plan.budget.is_some() {
            return Err(RunError::bad_input(
                "exact mode, a scratch disk and a budget need local boots; take them out of the plan",
            ));
        }
        qemu::check_guests(experiment).map(|()| Vec::new())
    }

    /// Also writes the files that the jobs fetch.
    fn hand_over(
        &self,
        experiment: &Experiment,
        store: &Store,
    ) -> Result<Option<HandedJobs>, RunError> {
        if !self.hands_over {
            return Ok(None);
        }
        let writer = JobWriter::new(experiment, store, &self.access.files_url, self.limits)?;
        Ok(Some(HandedJobs {
            text: writer.write_all(&store.folder().pending(&experiment.plan))?,
            files: files::folder(store),
            files_url: self.access.files_url.clone(),
        }))
    }

    fn start<'a>(
        &'a mut self,
        experiment: &'a Experiment,
        store: &'a Store,
        observer: Observer,
    ) -> Result<Box<dyn Booter + 'a>, RunError> {
        let booter = LavaBooter::new(experiment, store, self.limits, &self.access, observer)?;
        Ok(Box::new(booter))
    }
}
