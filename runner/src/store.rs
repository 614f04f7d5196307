//! Write access to a run folder: one writer at a time, each file whole or absent, and no file
//! replaced that bootbench did not write.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bootbench_image::LineTable;
use bootbench_image::replace::{Access, replace};
use bootbench_record::boot::Boot;
use bootbench_record::folder::{Report, RunFolder};
use bootbench_record::plan::{Plan, PlannedKernel};
use bootbench_record::profile::Profiling;
use bootbench_record::schedule::Slot;
use bootbench_record::serial::Scanner;
use serde::de::DeserializeOwned;

use crate::error::RunError;
use crate::experiment::Experiment;
use crate::work_folder::WorkFolder;

/// A report's mark lies within this many bytes of its start.
const HEAD: u64 = 16 << 10;

pub struct Store {
    folder: RunFolder,
    work: WorkFolder,
    /// The files that `adopt` added.
    added: Vec<PathBuf>,
    /// The kernel releases it however this process ends.
    _lock: Lock,
}

/// Closing the file would not release it while another thread's child, not yet started, has a copy.
struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _closing_is_all_that_is_left = self.0.unlock();
    }
}

impl Store {
    pub fn open(root: &Path) -> Result<Self, RunError> {
        let lock = fs::create_dir_all(root)
            .and_then(|()| File::open(root))
            .map_err(RunError::writing(root))?;
        // Where the file system has no locks, the run is unguarded rather than impossible.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(RunError::BadInput(format!(
                "another bootbench is using {}; wait for it, or give another --out",
                root.display()
            )));
        }
        Ok(Self {
            folder: RunFolder::at(root),
            work: WorkFolder::new_in(root).map_err(RunError::writing(root))?,
            added: Vec::new(),
            _lock: Lock(lock),
        })
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    /// For images and disks.
    pub(crate) fn work_folder(&self) -> &Path {
        self.work.path()
    }

    pub fn stored_plan(&self) -> Result<Option<Plan>, RunError> {
        self.folder.plan().map_err(RunError::bad_input)
    }

    /// The boot in the slot's log.
    pub(crate) fn boot(&self, slot: &Slot) -> Result<Boot, RunError> {
        read_boot(&self.folder, slot)
    }

    pub(crate) fn remove_log(&self, slot: &Slot) -> Result<(), RunError> {
        let log = self.folder.log_path(slot);
        fs::remove_file(&log).map_err(RunError::writing(&log))
    }

    /// Makes the folder ready for boots. A new run's gets its plan, its guest program and its
    /// kernels' images, configurations and source lines; that of a resumed run gets those that it lacks.
    pub fn adopt(&mut self, experiment: &Experiment) -> Result<(), RunError> {
        let Experiment { plan, guest, .. } = experiment;
        let (root, stored) = (self.folder.root().display(), self.stored_plan()?);
        if stored.is_none() && self.folder.logs().is_ok_and(|logs| !logs.is_empty()) {
            return Err(RunError::BadInput(format!(
                "{root} holds logs of no plan; give a new --out"
            )));
        }
        for report in Report::ALL {
            self.check_report(report, stored.is_some())?;
        }
        let (plan_path, guest_path) = (self.folder.plan_path(), self.folder.guest_path());
        let has_guest = self.folder.kept_guest(guest.hash()).is_some();
        check_free(&plan_path, stored.is_some())?;
        check_free(&guest_path, has_guest)?;

        if stored.is_none() {
            self.put_plan(plan)?;
            self.added.push(plan_path);
        }
        self.create(&self.folder.logs_path())?;
        if !has_guest {
            self.put_as(&guest_path, guest.bytes(), Access::Program)?;
            self.added.push(guest_path);
        }
        for (planned, kernel) in plan.kernels.iter().zip(&experiment.kernels) {
            (kernel.config_text()).map_or(Ok(()), |text| {
                self.keep(self.folder.config_path(planned), text.as_bytes())
            })?;
            // Only such a run can be profiled afterwards.
            if plan.target.is_local() && plan.profile != Profiling::Only {
                self.keep(self.folder.image_path(planned), kernel.image())?;
                let has_lines = self.folder.lines_path(planned).exists();
                if !has_lines && let Some(table) = kernel.line_table_of_build() {
                    self.keep_lines(planned, &table)?;
                }
            }
        }
        Ok(())
    }

    pub fn put_plan(&self, plan: &Plan) -> Result<(), RunError> {
        let text = plan.to_toml().map_err(RunError::bad_input)?;
        self.put(&self.folder.plan_path(), text.as_bytes())
    }

    pub fn keep_lines(
        &mut self,
        kernel: &PlannedKernel,
        table: &LineTable,
    ) -> Result<(), RunError> {
        let path = self.folder.lines_path(kernel);
        let bytes = table.stored().map_err(RunError::writing(&path))?;
        self.keep(path, &bytes)
    }

    /// A kernel's file. Its name holds the kernel's hash, so one that is there has the same bytes.
    fn keep(&mut self, path: PathBuf, bytes: &[u8]) -> Result<(), RunError> {
        if path.symlink_metadata().is_err() {
            self.create(path.parent().unwrap_or(&path))?;
            self.put(&path, bytes)?;
            self.added.push(path);
        }
        Ok(())
    }

    /// Withdraws a plan that could not even begin, so that the corrected command finds no conflict.
    pub(crate) fn withdraw_if_unused(&self) {
        if self.folder.logs().is_ok_and(|logs| logs.is_empty()) {
            // If they stay, the next run says what to do about it.
            let _harmless = self.added.iter().try_for_each(fs::remove_file);
        }
    }

    /// Stores how the run is judged. It goes with a plan that is withdrawn.
    pub fn keep_judging(&mut self, text: &str) -> Result<(), RunError> {
        let path = self.folder.report_path(Report::JUDGING);
        if fs::read(&path).is_ok_and(|kept| kept == text.as_bytes()) {
            return Ok(());
        }
        self.put_report(Report::JUDGING, text)?;
        if self.added.contains(&self.folder.plan_path()) {
            self.added.push(path);
        }
        Ok(())
    }

    /// Returns where it is.
    pub fn put_report(&self, report: Report, text: &str) -> Result<PathBuf, RunError> {
        self.check_report(report, true)?;
        let path = self.folder.report_path(report);
        self.put(&path, text.as_bytes()).map(|()| path)
    }

    /// In a folder without a run, even a report in bootbench's form belongs to some other run.
    pub fn check_report(&self, report: Report, has_run: bool) -> Result<(), RunError> {
        let (path, mut head) = (self.folder.report_path(report), Vec::new());
        let is_read = path.is_file()
            && File::open(&path).is_ok_and(|file| file.take(HEAD).read_to_end(&mut head).is_ok());
        let is_marked = String::from_utf8_lossy(&head).contains(report.mark);
        // A shell that redirects our output to the file has just made it empty.
        check_free(&path, is_read && (head.is_empty() || has_run && is_marked))
    }

    pub(crate) fn put(&self, path: &Path, bytes: &[u8]) -> Result<(), RunError> {
        self.put_as(path, bytes, Access::Usual)
    }

    pub(crate) fn put_as(&self, path: &Path, bytes: &[u8], access: Access) -> Result<(), RunError> {
        replace(path, bytes, access).map_err(RunError::writing(path))
    }

    pub(crate) fn create(&self, folder: &Path) -> Result<(), RunError> {
        fs::create_dir_all(folder).map_err(RunError::writing(folder))
    }
}

/// The boot in the log of `slot`.
pub fn read_boot(folder: &RunFolder, slot: &Slot) -> Result<Boot, RunError> {
    let (log, mut scanner) = (folder.log_path(slot), Scanner::default());
    let unreadable = |cause: &dyn std::fmt::Display| {
        RunError::BadInput(format!("cannot read {}: {cause}", log.display()))
    };
    File::open(&log)
        .and_then(|mut file| io::copy(&mut file, &mut scanner))
        .map_err(|error| unreadable(&error))?;
    let boots = scanner.finish().map_err(|error| unreadable(&error))?;
    let first = boots.into_iter().next();
    first.ok_or_else(|| unreadable(&"it holds no records; delete it and resume the run"))
}

/// A JSON file in a run folder, if it is there.
pub fn read_versioned<T: DeserializeOwned>(
    path: &Path,
    format: u32,
) -> Result<Option<T>, RunError> {
    let unusable =
        |cause: String| RunError::BadInput(format!("cannot use {}: {cause}", path.display()));
    let text = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| unusable(error.to_string()))?,
    };
    let fields: serde_json::Value =
        serde_json::from_slice(&text).map_err(|error| unusable(error.to_string()))?;
    if fields["format"] != format {
        return Err(unusable(format!(
            "it has format {}, and this bootbench reads {format}; upgrade bootbench",
            fields["format"]
        )));
    }
    serde_json::from_value(fields).map_err(|error| unusable(error.to_string()))
}

fn check_free(path: &Path, is_ours: bool) -> Result<(), RunError> {
    if is_ours || path.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(RunError::BadInput(format!(
        "{} is not from this run, which would replace it; move it away, or give another --out",
        path.display()
    )))
}
