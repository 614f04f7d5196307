//! What many of these tests share.

use crate::error::{Result, ensure};
use crate::spec::{Spec, per_second};
use crate::workload::{Timed, repeat};

/// Every boot draws the same numbers.
pub const SEED: u64 = 9;

pub const CONTROL: Spec = Spec {
    unit: per_second(1),
    control: true,
    moved_by: "The CPU's clock, and time lost to interrupts or to a sibling thread",
    syscalls: Some(0.0),
    ..Spec::BASE
};

/// The workload of an operation that says whether its result was right.
pub fn checking(mut operation: impl FnMut() -> bool + 'static) -> Result<Timed> {
    Ok(repeat(move || {
        ensure(operation(), "the computation gave a wrong result")
    }))
}
