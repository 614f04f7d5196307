//! A place that boots. It checks its own needs and starts itself, so nothing outside it asks which
//! target it is.

use std::path::{Path, PathBuf};

use bootbench_image::{GuestProgram, Kernel};
use bootbench_record::plan::{PlannedKernel, Target as PlannedTarget};

use crate::booter::Booter;
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::store::Store;

/// A run calls these in the order in which they stand. Only `start` may change anything.
pub trait Target {
    fn abilities(&self) -> Abilities;

    /// Whether it has work to do for the run in `out` even if that lacks no boot, such as a machine
    /// to restore.
    fn has_work_beside_boots(&self, _out: &Path) -> Result<bool, RunError> {
        Ok(false)
    }

    /// Opens the kernels that a request names, for the run in `out`.
    fn open_kernels(&mut self, paths: &[&Path], _out: &Path) -> Result<Vec<Found>, RunError> {
        paths.iter().map(|path| Found::in_file(path)).collect()
    }

    /// Asked once for a new run that leaves the accelerator open.
    fn can_use_kvm(&self, _trial: Trial, _observer: Observer) -> Result<bool, RunError> {
        Ok(false)
    }

    /// Refuses all that it can before a boot. Returns the changes that the user must agree to.
    fn check(&mut self, experiment: &Experiment, folders: Folders)
    -> Result<Vec<String>, RunError>;

    /// The jobs, if the user is to submit them. The target is then not started.
    fn hand_over(&self, _: &Experiment, _: &Store) -> Result<Option<HandedJobs>, RunError> {
        Ok(None)
    }

    fn start<'a>(
        &'a mut self,
        experiment: &'a Experiment,
        store: &'a Store,
        observer: Observer,
    ) -> Result<Box<dyn Booter + 'a>, RunError>;
}

/// All that planning needs to know of a target. The default is a real machine.
#[derive(Clone, Debug, Default)]
pub struct Abilities {
    /// How a plan names the target.
    pub planned: PlannedTarget,
    /// It boots the virtual machine that the plan describes.
    pub is_virtual: bool,
    /// Present if the guests run on this host, so that the accelerator and turns are ours to choose.
    pub host: Option<Host>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Host {
    /// How many boots run side by side.
    pub jobs: usize,
    /// `None` if the host does not say.
    pub free_mebibytes: Option<u64>,
    /// False until a trial has shown it.
    pub has_kvm: bool,
}

/// Jobs for the user to submit.
pub struct HandedJobs {
    pub text: String,
    /// The folder that they fetch from, and the address at which they expect it.
    pub files: PathBuf,
    pub files_url: String,
}

/// A kernel, and its path as a plan stores it.
pub struct Found {
    pub path: PathBuf,
    pub kernel: Kernel,
}

impl Found {
    pub fn in_file(path: &Path) -> Result<Self, RunError> {
        if PlannedKernel::installed_release(path).is_some() {
            return Err(RunError::BadInput(format!(
                "{} is a kernel of an installed machine; add --ssh HOST or --here, or name a file",
                path.display()
            )));
        }
        Ok(Self {
            kernel: Kernel::open(path).map_err(RunError::bad_input)?,
            path: std::path::absolute(path).map_err(RunError::bad_input)?,
        })
    }
}

/// The boot that shows whether KVM works.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub kernel: &'a Kernel,
    pub guest: &'a GuestProgram,
    /// QEMU's `-cpu` and `-machine`, if the user named them.
    pub cpu: Option<&'a str>,
    pub machine: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub out: &'a Path,
    /// The run that the same command makes next, if this one only prepares for it.
    pub main_run: Option<MainRun<'a>>,
}

#[derive(Clone, Copy)]
pub struct MainRun<'a> {
    pub out: &'a Path,
    /// The most boots that it can have, without those of a budget.
    pub most_boots: usize,
}
