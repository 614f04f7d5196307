//! Carries out the boots of a plan, stores their logs, and tells a listener what is happening.
//!
//! `run` opens or resumes a run folder. `driver` decides what to boot, and hands it to a `target`,
//! which turns it into logs: `qemu`, `lava` or `host`.

mod boot_log;
mod console;
mod diagnosis;
mod driver;
mod error;
mod event;
mod experiment;
mod host;
mod lava;
mod qemu;
mod run;
mod store;
mod sys;
mod target;
mod timeouts;
mod work_folder;

pub use error::RunError;
pub use event::{Event, Observer};
pub use experiment::Experiment;
pub use lava::{LabAccess, Token};
pub use run::{Request, Run};
pub use store::Store;
pub use timeouts::TimeLimits;
