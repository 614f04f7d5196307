//! Carries out the boots of a plan, stores their logs, and tells a listener what is happening.

mod boots;
mod diagnosis;
mod error;
mod event;
mod experiment;
mod hosted;
mod lava;
mod listening;
mod machine;
mod patience;
mod qemu;
mod store;
mod sys;
mod work_folder;

pub use boots::{Booter, Course, carry_out};
pub use error::RunError;
pub use event::{Event, Observer};
pub use experiment::Experiment;
pub use hosted::measure_here;
pub use lava::{Lab, LavaRun, Token};
pub use patience::Patience;
pub use qemu::{QemuBooter, check_for_qemu, choose_accel};
pub use store::Store;
