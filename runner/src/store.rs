//! Write access to a run folder: one writer at a time, each file whole or absent, and no file
//! replaced that bootbench did not write.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bootbench_image::GuestProgram;
use bootbench_record::boot::Boot;
use bootbench_record::folder::{Report, RunFolder};
use bootbench_record::plan::Plan;
use bootbench_record::record::{BootId, Record, Witness};
use bootbench_record::serial;

use crate::RunError;
use crate::work_folder::WorkFolder;

/// A report's mark lies within this many bytes of its start.
const HEAD: u64 = 16 << 10;

pub struct Store {
    folder: RunFolder,
    work: WorkFolder,
    /// The files that `adopt` added.
    added: Vec<PathBuf>,
    /// The kernel releases it however this process ends.
    _lock: File,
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
            _lock: lock,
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

    /// Stores the plan and the guest program of a new run, or checks that they are those of the run
    /// to be resumed.
    pub fn adopt(&mut self, plan: &Plan, guest: &GuestProgram) -> Result<(), RunError> {
        let (root, stored) = (self.folder.root().display(), self.stored_plan()?);
        let changed = stored.iter().flat_map(|stored| stored.differences(plan));
        let changed = changed.collect::<Vec<_>>().join(", ");
        if !changed.is_empty() {
            return Err(RunError::BadInput(format!(
                "{root} holds a run of another plan (changed: {changed}); repeat its command to resume it, or give a new --out"
            )));
        }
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

        self.create(&self.folder.logs_path())?;
        if stored.is_none() {
            let text = plan.to_toml().map_err(RunError::bad_input)?;
            self.put(&plan_path, text.as_bytes())?;
            self.added.push(plan_path);
        }
        if !has_guest {
            self.write(&guest_path, guest.bytes(), 0o777)?;
            self.added.push(guest_path);
        }
        Ok(())
    }

    /// Withdraws a plan that could not even begin, so that the corrected command finds no conflict.
    pub fn withdraw_if_unused(&self) {
        if self.folder.logs().is_ok_and(|logs| logs.is_empty()) {
            // If they stay, the next run says what to do about it.
            let _harmless = self.added.iter().try_for_each(fs::remove_file);
        }
    }

    /// Returns where it is.
    pub fn put_report(&self, report: Report, text: &str) -> Result<PathBuf, RunError> {
        self.check_report(report, true)?;
        let path = self.folder.report_path(report);
        self.put(&path, text.as_bytes()).map(|()| path)
    }

    /// In a folder without a run, even a report in bootbench's form belongs to some other run.
    fn check_report(&self, report: Report, has_run: bool) -> Result<(), RunError> {
        let (path, mut head) = (self.folder.report_path(report), Vec::new());
        let is_read = path.is_file()
            && File::open(&path).is_ok_and(|file| file.take(HEAD).read_to_end(&mut head).is_ok());
        let is_marked = String::from_utf8_lossy(&head).contains(report.mark);
        // A shell that redirects our output to the file has just made it empty.
        check_free(&path, is_read && (head.is_empty() || has_run && is_marked))
    }

    pub(crate) fn put(&self, path: &Path, bytes: &[u8]) -> Result<(), RunError> {
        self.write(path, bytes, 0o666)
    }

    fn write(&self, path: &Path, bytes: &[u8], mode: u32) -> Result<(), RunError> {
        let written = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(mode))
            .tempfile_in(self.work_folder())
            .and_then(|mut file| {
                file.write_all(bytes)?;
                file.as_file().sync_all()?;
                Ok(file.persist(path)?)
            });
        written.map(drop).map_err(RunError::writing(path))
    }

    pub(crate) fn create(&self, folder: &Path) -> Result<(), RunError> {
        fs::create_dir_all(folder).map_err(RunError::writing(folder))
    }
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

/// A file that has its real name only once it is whole and on the disk.
pub(crate) struct Draft {
    file: File,
    draft: PathBuf,
    path: PathBuf,
}

impl Draft {
    pub fn begin(path: &Path) -> Result<Self, RunError> {
        let draft = path.with_extension("partial");
        let file = File::create(&draft).map_err(RunError::writing(&draft))?;
        Ok(Self {
            file,
            draft,
            path: path.into(),
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        self.file
            .write_all(bytes)
            .map_err(RunError::writing(&self.draft))
    }

    /// Ends a boot's log with the host's record of it, twice like the guest's own.
    pub fn publish_log(mut self, witness: Witness) -> Result<(), RunError> {
        let entropy = format!(
            "{:?}",
            (
                std::time::SystemTime::now(),
                std::process::id(),
                &self.path,
                &witness
            )
        );
        let lines = serial::encode(
            BootId::from_entropy(entropy.as_bytes()),
            1,
            &Record::Witness(witness),
        );
        self.append(format!("\n{lines}{lines}").as_bytes())?;
        self.publish()
    }

    fn publish(self) -> Result<(), RunError> {
        let renamed = self
            .file
            .sync_all()
            .and_then(|()| fs::rename(&self.draft, &self.path));
        renamed.map_err(RunError::writing(&self.path))
    }
}

/// The boot in a stored log.
pub(crate) fn read_boot(log: &Path) -> Result<Option<Boot>, RunError> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        RunError::BadInput(format!("cannot read {}: {cause}", log.display()))
    };
    let mut scanner = serial::Scanner::default();
    File::open(log)
        .and_then(|mut file| io::copy(&mut file, &mut scanner))
        .map_err(|error| unreadable(&error))?;
    Ok(scanner
        .finish()
        .map_err(|error| unreadable(&error))?
        .into_iter()
        .next())
}
