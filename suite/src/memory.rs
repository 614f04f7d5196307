//! `mremap`, `mprotect` and `madvise` over many pages. Changes to the loops that walk page tables
//! have cost them tens of percent, and a test of a few pages hardly enters those loops.

use rustix::mm::MapFlags;
use rustix::param::page_size;

use crate::error::{Error, Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::memory::Mapping;
use crate::workload::{Timed, Workload, repeat};

const KIB: usize = 1 << 10;
const BYTES: usize = 400 * KIB;
const MANY_BYTES: usize = 4096 * KIB;
/// Operations between two untimed steps.
const BATCH: usize = 8;

const CALL: Spec = Spec {
    syscalls: Some(1.0),
    ..Spec::BASE
};

const PROTECT: Spec = Spec {
    moved_by: "The loop over page table entries, TLB flushes",
    ..CALL
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "memory.mremap",
        label: "Move 400 KiB",
        does: "One mremap of 400 KiB of written pages onto another mapping; making that is not timed",
        moved_by: "The loop that moves page table entries, TLB flushes, the tree of mappings",
        exact: Exact::Varying(8 * BATCH as u64),
        prepare: |_| moving(),
        ..CALL
    },
    Spec {
        id: "memory.mremap_resize",
        label: "Grow and shrink 400 KiB",
        does: "One mremap of 400 KiB of written pages, a page longer and a page shorter in turn",
        moved_by: "The tree of mappings, splitting and merging them",
        exact: Exact::Varying(128),
        prepare: |_| resizing(),
        ..CALL
    },
    Spec {
        id: "memory.mprotect_400k",
        label: "Protect 400 KiB",
        does: "One mprotect of 400 KiB of written pages, to read-only and back in turn",
        exact: Exact::Varying(32),
        prepare: |_| protecting(BYTES),
        ..PROTECT
    },
    Spec {
        id: "memory.mprotect_4m",
        label: "Protect 4 MiB",
        does: "One mprotect of 4 MiB of written small pages, to read-only and back in turn",
        exact: Exact::Ops(4),
        footprint: MANY_BYTES as u64,
        prepare: |_| protecting(MANY_BYTES),
        ..PROTECT
    },
    Spec {
        id: "memory.madvise",
        label: "Discard 400 KiB",
        does: "One MADV_DONTNEED of 400 KiB of written pages; writing them is not timed",
        moved_by: "The loop that clears page table entries, freeing pages, TLB flushes, init_on_free",
        exact: Exact::Varying(BATCH as u64),
        footprint: (BATCH * BYTES) as u64,
        prepare: |_| discarding(),
        ..CALL
    },
    Spec {
        id: "memory.madvise_split",
        label: "Advise on part of 400 KiB",
        does: "One madvise of the middle of 400 KiB, which splits the mapping in three and joins it in turn",
        moved_by: "Splitting and merging mappings, their tree, reverse mappings",
        exact: Exact::Varying(64),
        prepare: |_| splitting(),
        ..CALL
    },
];

fn written(bytes: usize) -> Result<Mapping> {
    Mapping::of_small_pages(bytes).inspect(Mapping::touch_every_page)
}

struct Moving {
    pages: Mapping,
    targets: Vec<Mapping>,
}

fn moving() -> Result<Timed> {
    Ok(Box::new(Moving {
        pages: written(BYTES)?,
        targets: Vec::with_capacity(BATCH),
    }))
}

impl Workload for Moving {
    fn run(&mut self, count: u64) -> Result<()> {
        for _ in 0..count {
            let target = self.targets.pop();
            (self.pages).move_onto(target.ok_or_else(|| Error::failed("no place is left"))?)?;
        }
        ensure(self.pages.load(0) == 1, "the pages did not move along")
    }

    fn available(&self) -> u64 {
        self.targets.len() as u64
    }

    fn refill(&mut self) -> Result<()> {
        for _ in 0..BATCH {
            (self.targets).push(Mapping::anonymous(BYTES, MapFlags::PRIVATE)?);
        }
        Ok(())
    }
}

fn resizing() -> Result<Timed> {
    // The longer size comes first, so that there is always room to grow in place.
    let (mut pages, mut is_long) = (written(BYTES + page_size())?, true);
    Ok(repeat(move || {
        is_long = !is_long;
        pages.resize(BYTES + usize::from(is_long) * page_size())
    }))
}

fn protecting(bytes: usize) -> Result<Timed> {
    let (pages, mut writable) = (written(bytes)?, true);
    Ok(repeat(move || {
        writable = !writable;
        pages.set_writable(writable)
    }))
}

struct Discarding {
    pages: Mapping,
    /// How many of its parts still hold pages.
    left: usize,
}

fn discarding() -> Result<Timed> {
    let pages = Mapping::of_small_pages(BATCH * BYTES)?;
    Ok(Box::new(Discarding { pages, left: 0 }))
}

impl Workload for Discarding {
    fn run(&mut self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| {
            self.left -= 1;
            self.pages.discard_part(self.left * BYTES, BYTES)
        })
    }

    fn available(&self) -> u64 {
        self.left as u64
    }

    fn refill(&mut self) -> Result<()> {
        ensure(self.pages.load(0) == 0, "the pages were not discarded")?;
        self.pages.touch_every_page();
        self.left = BATCH;
        Ok(())
    }
}

fn splitting() -> Result<Timed> {
    let (pages, mut is_random) = (written(BYTES)?, false);
    // Whole pages, whatever their size.
    let third = (BYTES / 3).next_multiple_of(page_size());
    Ok(repeat(move || {
        is_random = !is_random;
        pages.expect_random_access(third, third, is_random)
    }))
}
