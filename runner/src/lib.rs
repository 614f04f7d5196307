//! Carries out the boots of a resolved plan, stores their logs, and tells a listener what is happening.
//!
//! A `target` checks its own needs and starts a `booter`, which turns blocks into logs: `qemu`,
//! `lava`, `installed` or `host`. The `driver` decides which blocks it gets.

mod boot_log;
mod booter;
mod console;
mod diagnosis;
mod driver;
mod error;
mod event;
mod experiment;
mod host;
mod installed;
mod lava;
mod qemu;
mod run;
mod store;
mod sys;
mod target;
mod timeouts;
mod work_folder;

pub use boot_log::BootLog;
pub use booter::{Booter, News};
pub use driver::Comparing;
pub use error::RunError;
pub use event::{Event, Observer};
pub use experiment::Experiment;
pub use host::HostTarget;
pub use installed::{
    Address, InstalledTarget, MachineAccess, is_continuing, restore, results_file_for,
};
pub use lava::{LabAccess, LavaTarget, Token};
pub use qemu::{QemuTarget, check_qemu, open_shell};
pub use run::carry_out;
pub use store::{Store, read_boot, read_versioned};
pub use target::{Abilities, Folders, Found, HandedJobs, Host, MainRun, Target, Trial};
pub use timeouts::TimeLimits;
