//! What will my program lose? A null call between fixed amounts of reading, after Brendan Gregg's
//! s1bench. The reads set the rate of calls, and the working set what a TLB flush destroys.

use rustix::process::{Pid, getppid};

use crate::error::{Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::memory::Mapping;
use crate::workload::{Facts, Setting, Timed, Workload, wrapped};

const STRIDE: usize = 64;

/// One row for each number of reads.
macro_rules! working_set {
    ($id:literal, $label:literal, $bytes:expr) => {
        working_set!($id, $label, $bytes, [20, 200, 2000, 20000])
    };
    ($id:literal, $label:literal, $bytes:expr, [$($reads:literal),*]) => {
        [$(Spec {
            id: concat!("sweep.", $id, ".r", $reads),
            label: concat!($reads, " reads per call over ", $label),
            does: concat!("One getppid, then ", $reads, " reads 64 bytes apart in ", $label),
            moved_by: "System call entry and exit, and the TLB and cache misses that follow",
            syscalls: Some(1.0),
            exact: Exact::Ops(500_000 / (300 + 8 * $reads)),
            footprint: $bytes,
            prepare: |setting| prepare(setting, $bytes, $reads),
            ..Spec::BASE
        }),*]
    };
}

/// Within the first-level TLB, around the reach of the second, and far beyond it.
pub fn tests() -> Vec<Spec> {
    [
        working_set!("ws64k", "64 KiB", 64 << 10),
        working_set!("ws4m", "4 MiB", 4 << 20),
        working_set!("ws32m", "32 MiB", 32 << 20),
    ]
    .concat()
}

struct Sweep {
    data: Mapping,
    /// A power of two.
    bytes: usize,
    reads: usize,
    position: usize,
    parent: Option<Pid>,
    exact: bool,
}

fn prepare(setting: &Setting, bytes: usize, reads: usize) -> Result<Timed> {
    // A count sees no cache and no TLB, and emulating the faults of a large set takes long.
    let bytes = if setting.exact {
        bytes.min(64 << 10)
    } else {
        bytes
    };
    let data = Mapping::of_small_pages(bytes)?;
    // Pages that were only read would all be the one page of zeroes.
    data.touch_every_page();
    Ok(Box::new(Sweep {
        data,
        bytes,
        reads,
        position: 0,
        parent: getppid(),
        exact: setting.exact,
    }))
}

impl Workload for Sweep {
    fn run(&mut self, count: u64) -> Result<()> {
        let (mut position, mask) = (self.position, self.bytes - 1);
        for _ in 0..count {
            ensure(
                wrapped(getppid) == self.parent,
                "getppid changed its answer",
            )?;
            for _ in 0..self.reads {
                self.data.load(position);
                position = (position + STRIDE) & mask;
            }
        }
        self.position = position;
        Ok(())
    }

    fn conclude(&mut self, per_second: f64) -> Result<Facts> {
        let mut facts = vec![("reads_per_call", self.reads.to_string())];
        if !self.exact {
            facts.push(("working_set_bytes", self.bytes.to_string()));
            facts.push(("calls_per_second", format!("{per_second:.0}")));
        }
        Ok(facts)
    }
}
