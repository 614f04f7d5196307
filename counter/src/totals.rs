//! The plugin's running totals, and the callbacks by which translated code adds to them. They take no
//! lock, since they run for every block. The plugin is compiled with this module.

use std::ffi::c_uint;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::landmarks::Transfer;
use super::qemu::{Access, Handle};
use super::spelling;

/// What one execution of a translated block adds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub instructions: u64,
    pub thunks: u64,
    pub copy_instructions: u64,
    pub slob_instructions: u64,
    pub enters_routine: bool,
    /// Its instructions in the kernel, how it ends, and whether it begins an allocator's refill.
    pub kernel_instructions: u64,
    pub transfer: Option<Transfer>,
    pub enters_refill: bool,
}

/// In a profile, instructions that always begin equally often.
pub struct Run {
    pub count: AtomicU64,
    pub length: u64,
}

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
/// A profile's instructions that no call path has been charged with yet.
static UNCHARGED: AtomicU64 = AtomicU64::new(0);
static THUNKS: AtomicU64 = AtomicU64::new(0);
static COPY_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
static COPIED_BYTES: AtomicU64 = AtomicU64::new(0);
static SLOB_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
static REFILL_INSTRUCTIONS: AtomicU64 = AtomicU64::new(0);
/// How many calls deep the kernel is in a refill, from 1. 0 outside.
static REFILL_DEPTH: AtomicU64 = AtomicU64::new(0);
/// The start and the end of what the running copy routine has written.
static WRITTEN: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

pub fn switch(is_counting: bool) {
    IS_COUNTING.store(is_counting, Relaxed);
}

/// The instructions, and the five figures of a `Spelling`. They begin again at 0.
pub fn take() -> [u64; 6] {
    [
        &INSTRUCTIONS,
        &THUNKS,
        &COPY_INSTRUCTIONS,
        &COPIED_BYTES,
        &SLOB_INSTRUCTIONS,
        &REFILL_INSTRUCTIONS,
    ]
    .map(|total| total.swap(0, Relaxed))
}

pub fn take_uncharged() -> u64 {
    let uncharged = UNCHARGED.load(Relaxed);
    UNCHARGED.store(0, Relaxed);
    uncharged
}

/// Exact mode has one CPU, so no other thread adds to a count.
fn add(count: &AtomicU64, amount: u64) {
    if IS_COUNTING.load(Relaxed) {
        count.store(count.load(Relaxed) + amount, Relaxed);
    }
}

pub extern "C" fn on_run(_: c_uint, run: &Run) {
    add(&run.count, 1);
    add(&UNCHARGED, run.length);
}

pub extern "C" fn on_block(_: c_uint, block: &Block) {
    if !IS_COUNTING.load(Relaxed) {
        return;
    }
    let depth = REFILL_DEPTH.load(Relaxed).max(block.enters_refill.into());
    if depth > 0 {
        add(&REFILL_INSTRUCTIONS, block.kernel_instructions);
        let depth = match block.transfer {
            None => depth,
            Some(Transfer::Call) => depth + 1,
            Some(Transfer::Return) => depth - 1,
            // So a call that never returns does not make all that follows a refill.
            Some(Transfer::ReturnFromTrap) => 0,
        };
        REFILL_DEPTH.store(depth, Relaxed);
    }
    add(&INSTRUCTIONS, block.instructions);
    add(&THUNKS, block.thunks);
    add(&COPY_INSTRUCTIONS, block.copy_instructions);
    add(&SLOB_INSTRUCTIONS, block.slob_instructions);
    if block.enters_routine {
        WRITTEN.iter().for_each(|end| end.store(0, Relaxed));
    }
}

/// `None` for a load, and while nothing is counted.
fn stored_bytes(access: Access) -> Option<u64> {
    (IS_COUNTING.load(Relaxed) && access.is_store()).then(|| access.bytes())
}

pub extern "C" fn on_access_by_string(_: c_uint, access: Access, _: u64, _: Handle) {
    add(&COPIED_BYTES, stored_bytes(access).unwrap_or(0));
}

pub extern "C" fn on_access_by_routine(_: c_uint, access: Access, address: u64, _: Handle) {
    if let Some(bytes) = stored_bytes(access) {
        let [start, end] = &WRITTEN;
        let before = start.load(Relaxed)..end.load(Relaxed);
        let (written, growth) = spelling::extend(before, address..address.saturating_add(bytes));
        start.store(written.start, Relaxed);
        end.store(written.end, Relaxed);
        add(&COPIED_BYTES, growth);
    }
}
