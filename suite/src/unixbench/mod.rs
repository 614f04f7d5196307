//! Tests modelled on the twelve of UnixBench's index.

mod calls;
mod dhrystone;
mod execl;
mod file_copy;
pub mod index;
mod shell;
mod tools;
mod whetstone;

use crate::helper::Helper;
use crate::spec::Spec;

pub const HELPERS: &[Helper] = &[
    execl::CHAIN,
    shell::DRIVER,
    shell::WORKER,
    tools::EXPR,
    tools::GREP,
    tools::OD,
    tools::RM,
    tools::SORT,
    tools::TEE,
    tools::WC,
];

/// In the order of the original's report, each with the result that is defined as index 10.
const BASELINES: [(Spec, f64); 12] = [
    (dhrystone::SPEC, 116_700.0),
    (whetstone::SPEC, 55.0),
    (execl::SPEC, 43.0),
    (file_copy::FSTIME, 3960.0),
    (file_copy::FSBUFFER, 1655.0),
    (file_copy::FSDISK, 5800.0),
    (calls::PIPE, 12_440.0),
    (calls::CONTEXT1, 4000.0),
    (calls::SPAWN, 126.0),
    (shell::SHELL1, 42.4),
    (shell::SHELL8, 6.0),
    (calls::SYSCALL, 15_000.0),
];

pub fn tests() -> Vec<Spec> {
    BASELINES.iter().map(|&(spec, _)| spec).collect()
}
