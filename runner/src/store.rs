//! Write access to a run folder: one writer at a time, and each file whole or absent.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bootbench_image::GuestProgram;
use bootbench_record::boot::Boot;
use bootbench_record::folder::RunFolder;
use bootbench_record::hash::sha256;
use bootbench_record::plan::Plan;
use bootbench_record::record::{BootId, Record, Witness};
use bootbench_record::serial;

use crate::RunError;

const WORK: &str = ".work";

pub struct Store {
    folder: RunFolder,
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
            _lock: lock,
        })
    }

    pub fn folder(&self) -> &RunFolder {
        &self.folder
    }

    pub fn stored_plan(&self) -> Result<Option<Plan>, RunError> {
        self.folder.plan().map_err(RunError::bad_input)
    }

    /// Stores the plan of a new run, or checks that it is the plan of the run to be resumed.
    pub fn adopt(&self, plan: &Plan) -> Result<(), RunError> {
        let root = self.folder.root().display();
        if let Some(stored) = self.stored_plan()? {
            return match stored.differences(plan).as_slice() {
                [] => self.create(&self.folder.logs_path()),
                changed => Err(RunError::BadInput(format!(
                    "{root} holds a run of another plan (changed: {}); repeat its command to resume it, or give a new --out",
                    changed.join(", ")
                ))),
            };
        }
        if self.folder.logs().is_ok_and(|logs| !logs.is_empty()) {
            return Err(RunError::BadInput(format!(
                "{root} holds logs of no plan; give a new --out"
            )));
        }
        self.create(&self.folder.logs_path())?;
        self.put(
            &self.folder.plan_path(),
            plan.to_toml().map_err(RunError::bad_input)?.as_bytes(),
        )
    }

    /// Withdraws a plan that could not even begin, so that the corrected command finds no conflict.
    pub fn withdraw_if_unused(&self) {
        if self.folder.logs().is_ok_and(|logs| logs.is_empty()) {
            // If it stays, the next run says what to do about it.
            let _harmless = fs::remove_file(self.folder.plan_path());
        }
    }

    pub fn put(&self, path: &Path, bytes: &[u8]) -> Result<(), RunError> {
        let mut draft = Draft::begin(path)?;
        draft.append(bytes)?;
        draft.publish()
    }

    pub fn keep_guest(&self, guest: &GuestProgram) -> Result<(), RunError> {
        let path = self.folder.guest_path();
        if !fs::read(&path).is_ok_and(|kept| sha256(&kept) == guest.hash()) {
            self.put(&path, &fs::read(guest.path()).map_err(RunError::bad_input)?)?;
        }
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
            .map_err(RunError::writing(&path))
    }

    pub(crate) fn create(&self, folder: &Path) -> Result<(), RunError> {
        fs::create_dir_all(folder).map_err(RunError::writing(folder))
    }

    /// A folder for images and disks. It goes when the run ends, or after a crash when the next does.
    pub(crate) fn work_folder(&self) -> Result<PathBuf, RunError> {
        let path = self.folder.root().join(WORK);
        self.create(&path)?;
        std::path::absolute(&path).map_err(RunError::writing(&path))
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        let _absent_or_retried_next_time = fs::remove_dir_all(self.folder.root().join(WORK));
    }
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
