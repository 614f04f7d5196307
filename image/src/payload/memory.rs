//! How much memory a guest needs for its payloads.

use bootbench_record::size::Size;

/// A distribution's kernel, and the guest program with its modules.
const GUEST_OVERHEAD: u64 = 160 << 20;

/// The kernel holds the archive while it unpacks it, and lets a tmpfs have half of the memory. That
/// leaves room for a working copy too. `working` is in bytes, as `packed` is.
pub fn needed(packed: u64, working: u64) -> Size {
    size(2 * packed + packed / 8 + GUEST_OVERHEAD + working, 64)
}

pub fn size(bytes: u64, step_in_mebibytes: u64) -> Size {
    let mebibytes = bytes.div_ceil(1 << 20).next_multiple_of(step_in_mebibytes);
    let mebibytes = mebibytes.try_into().unwrap_or(u32::MAX);
    Size { mebibytes }
}
