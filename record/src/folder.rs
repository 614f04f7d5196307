//! The layout of a run folder. Its format is its plan's; `host` leaves logs and no plan.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::hash::sha256;
use crate::name;
use crate::plan::{Plan, PlanError, PlannedKernel};
use crate::schedule::Slot;

/// Far above any plan, and keeps a mistaken disk image out of memory.
const LARGEST_PLAN: u64 = 4 << 20;
const PROFILES: &str = "profile";

#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot use {}: {source}", path.display())]
    Plan { path: PathBuf, source: PlanError },
}

pub fn read_plan(path: &Path) -> Result<Plan, FolderError> {
    let text = fs::File::open(path)
        .and_then(|file| io::read_to_string(io::Read::take(file, LARGEST_PLAN)))
        .map_err(|source| FolderError::Read {
            path: path.into(),
            source,
        })?;
    Plan::from_toml(&text).map_err(|source| FolderError::Plan {
        path: path.into(),
        source,
    })
}

/// A file that is written again whenever a run is reported.
#[derive(Clone, Copy)]
pub struct Report {
    name: &'static str,
    /// Text near its start, in every release, that tells it from a user's file of the same name.
    pub mark: &'static str,
}

impl Report {
    pub const CSV: Self = Self {
        name: "results.csv",
        mark: "variant,boot,test,label,copies,value,unit,status,source,machine,",
    };
    pub const HTML: Self = Self {
        name: "report.html",
        mark: " · bootbench</title>",
    };
    /// The options that the page was judged by.
    pub const JUDGING: Self = Self {
        name: "judging.json",
        mark: r#""bootbench":"judging""#,
    };
    /// In the folder of a series or a bisection, which has a page too.
    pub const CHANGES: Self = Self {
        name: "changes.csv",
        mark: "change,subject,against,test,",
    };
    /// Those of a run.
    pub const ALL: [Self; 3] = [Self::CSV, Self::HTML, Self::JUDGING];
}

#[derive(Clone, Debug)]
pub struct RunFolder {
    root: PathBuf,
}

impl RunFolder {
    pub fn at(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn plan_path(&self) -> PathBuf {
        self.root.join("plan.toml")
    }

    /// A copy of the guest program that measured, for `--init`.
    pub fn guest_path(&self) -> PathBuf {
        self.root.join("bootbench-init")
    }

    /// That copy, if it is the program with this hash.
    pub fn kept_guest(&self, hash: &str) -> Option<PathBuf> {
        let path = self.guest_path();
        (path.is_file() && fs::read(&path).is_ok_and(|kept| sha256(&kept) == hash)).then_some(path)
    }

    pub fn report_path(&self, report: Report) -> PathBuf {
        self.root.join(report.name)
    }

    pub fn logs_path(&self) -> PathBuf {
        self.root.join("logs")
    }

    /// The run folder, inside this one, of a plan that profiles it.
    pub fn profile_path(&self, plan: &Plan) -> PathBuf {
        let method = if plan.is_exact() {
            "counted"
        } else {
            "sampled"
        };
        self.root.join(format!("{PROFILES}/{method}-{}", plan.id()))
    }

    /// All such folders.
    pub fn profile_paths(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root.join(PROFILES)).into_iter().flatten();
        let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| Self::at(path).plan_path().is_file());
        paths.sort();
        paths
    }

    /// The log of a finished boot. While the boot runs, its log has another extension.
    pub fn log_path(&self, slot: &Slot) -> PathBuf {
        self.logs_path().join(boot_name(slot) + ".log")
    }

    /// A folder for people: QEMU's command line, and what payloads printed.
    pub fn boot_path(&self, slot: &Slot) -> PathBuf {
        self.root.join("boots").join(boot_name(slot))
    }

    /// The kernel's configuration, where it had one.
    pub fn config_path(&self, kernel: &PlannedKernel) -> PathBuf {
        self.kernel_file(kernel, "config")
    }

    /// A copy of the image that was measured, for `explain` after the next `make`.
    pub fn image_path(&self, kernel: &PlannedKernel) -> PathBuf {
        self.kernel_file(kernel, "image")
    }

    /// The source line of each of its instructions, where it had debug information.
    pub fn lines_path(&self, kernel: &PlannedKernel) -> PathBuf {
        self.kernel_file(kernel, "lines")
    }

    fn kernel_file(&self, kernel: &PlannedKernel, extension: &str) -> PathBuf {
        let hash = name::sanitise(kernel.hash.as_deref().unwrap_or_default());
        self.root
            .join(format!("kernels/{}-{hash:.12}.{extension}", kernel.name))
    }

    pub fn has_log(&self, slot: &Slot) -> bool {
        self.log_path(slot).exists()
    }

    pub fn plan(&self) -> Result<Option<Plan>, FolderError> {
        let path = self.plan_path();
        path.exists().then(|| read_plan(&path)).transpose()
    }

    /// The logs of all finished boots, in the order of booting.
    pub fn logs(&self) -> Result<Vec<PathBuf>, FolderError> {
        let path = self.logs_path();
        let mut logs: Vec<PathBuf> = fs::read_dir(&path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
            .map_err(|source| FolderError::Read { path, source })?;
        logs.retain(|log| log.extension().is_some_and(|extension| extension == "log"));
        logs.sort_by_cached_key(|log| (position(log), log.clone()));
        Ok(logs)
    }

    /// For a shell.
    pub fn resume_command(&self, plan: &Plan) -> String {
        self.command_into(plan, &self.root.to_string_lossy())
    }

    /// The command that makes the whole run again, in a folder beside this one.
    pub fn repeat_command(&self, plan: &Plan) -> String {
        let root: PathBuf = self.root.components().collect();
        self.command_into(plan, &format!("{}-again", root.display()))
    }

    fn command_into(&self, plan: &Plan, out: &str) -> String {
        let plan_path = shell_word(&self.plan_path().to_string_lossy());
        let (out, options) = (shell_word(out), plan.target.options());
        format!("bootbench run {plan_path} --out {out}{options}")
    }

    /// The planned boots that have no log yet.
    pub fn pending(&self, plan: &Plan) -> Vec<Slot> {
        let mut slots = plan.schedule();
        slots.retain(|slot| !self.has_log(slot));
        slots
    }
}

pub fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

pub fn shell_line(words: &[String]) -> String {
    Vec::from_iter(words.iter().map(|word| shell_argument(word))).join(" ")
}

/// As `shell_word`, but leaves `=` and `,` bare: they are common in ours, and mean nothing there.
pub fn shell_argument(text: &str) -> String {
    let without = text.replace(['=', ','], "_");
    match shell_word(&without) == without && !text.starts_with('=') {
        true => text.into(),
        false => shell_word(text),
    }
}

/// The reverse of `shell_line`.
pub fn shell_words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_default()
}

fn boot_name(slot: &Slot) -> String {
    format!(
        "{:04}-{}",
        slot.position,
        slot.variant.name.replace('/', "_")
    )
}

fn position(log: &Path) -> Option<u32> {
    log.file_name()?.to_str()?.split('-').next()?.parse().ok()
}
