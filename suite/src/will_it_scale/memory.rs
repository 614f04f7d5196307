//! Page faults, mappings and the program break.

use std::hint::black_box;

use rustix::mm::MapFlags;
use rustix::param::page_size;

use super::common::{CASE, both, nameless_file};
use crate::error::{Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::heap::Break;
use crate::sys::memory::Mapping;
use crate::workload::{Setting, Timed, Workload, repeat};

const BYTES: usize = 128 << 20;

const FAULT: Spec = Spec {
    moved_by: "Exception entry and exit, the page allocator, memory cgroups, the locks of mappings",
    // Two for each pass over the mapping.
    syscalls: None,
    exact: Exact::Varying(512),
    footprint: BYTES as u64,
    ..CASE
};

const FILE_FAULT: Spec = Spec {
    differs: "The file's pages are cached beforehand, as after the original's warm-up",
    uses_files: true,
    ..FAULT
};

const MAP: Spec = Spec {
    moved_by: "The tree of mappings and its lock, the slab allocator",
    syscalls: Some(2.0),
    exact: Exact::Varying(64),
    ..CASE
};

pub const TESTS: &[[Spec; 2]] = &[
    both!(
        "page_fault1",
        "Anonymous page fault",
        Spec {
            does: "A store to the next page of 128 MiB of anonymous memory, which is mapped anew after its last. With huge pages few stores fault",
            prepare: |_| Ok(pages(anonymous, store)),
            ..FAULT
        }
    ),
    both!(
        "page_fault2",
        "Private file page fault",
        Spec {
            does: "As page_fault1, in a private mapping of the copy's own file",
            footprint: 2 * BYTES as u64,
            prepare: |setting| file_pages(setting, MapFlags::PRIVATE, store),
            ..FILE_FAULT
        }
    ),
    both!(
        "page_fault3",
        "Shared file page fault",
        Spec {
            does: "As page_fault1, in a shared mapping of the copy's own file",
            prepare: |setting| file_pages(setting, MapFlags::SHARED, store),
            ..FILE_FAULT
        }
    ),
    both!(
        "tlb_flush1",
        "Discard a file page",
        Spec {
            does: "Stores to the next page of a private file mapping, discards it with MADV_DONTNEED, and loads from it",
            moved_by: "TLB flushes, between threads on other CPUs too; exception entry and exit",
            exact: Exact::Varying(64),
            prepare: |setting| file_pages(setting, MapFlags::PRIVATE, discard),
            ..FILE_FAULT
        }
    ),
    both!(
        "mmap1",
        "Map and unmap memory",
        Spec {
            revision: 2,
            does: "Maps 128 MiB of anonymous memory, and unmaps it untouched",
            prepare: |_| Ok(repeat(|| anonymous()?.unmap())),
            ..MAP
        }
    ),
    both!(
        "mmap2",
        "Map and unmap a file",
        Spec {
            revision: 2,
            does: "Maps 128 MiB of the copy's own file privately, and unmaps it untouched",
            uses_files: true,
            prepare: map_file,
            ..MAP
        }
    ),
    both!(
        "malloc1",
        "malloc and free",
        Spec {
            revision: 2,
            does: "malloc and free of 128 MiB, which the C library maps, writes a header to, and unmaps",
            exact: Exact::Varying(32),
            prepare: |_| Ok(repeat(allocate)),
            ..MAP
        }
    ),
    both!(
        "brk1",
        "Move the program break",
        Spec {
            revision: 2,
            does: "One brk, a page up and a page down in turn",
            exact: Exact::Varying(256),
            differs: "The program has fewer mappings, and the rate depends on where the heap falls in their tree",
            syscalls: Some(1.0),
            prepare: move_break,
            ..MAP
        }
    ),
];

fn anonymous() -> Result<Mapping> {
    Mapping::anonymous(BYTES, MapFlags::PRIVATE)
}

fn store(mapping: &Mapping, offset: usize) -> Result<()> {
    mapping.store(offset, 0);
    Ok(())
}

fn discard(mapping: &Mapping, offset: usize) -> Result<()> {
    mapping.store(offset, 1);
    mapping.discard_part(offset, page_size())?;
    ensure(mapping.load(offset) == 0, "the page was not discarded")
}

/// Unlike in `kernel.page_fault`, mapping and unmapping are timed.
struct Pages<M, T> {
    map: M,
    touch: T,
    /// With the offset of its next page.
    mapped: Option<(Mapping, usize)>,
}

impl<M, T> Workload for Pages<M, T>
where
    M: Fn() -> Result<Mapping>,
    T: Fn(&Mapping, usize) -> Result<()>,
{
    fn run(&mut self, count: u64) -> Result<()> {
        let page = page_size();
        for _ in 0..count {
            let (mapping, next) = match &mut self.mapped {
                Some(mapped) => mapped,
                none => none.insert(((self.map)()?, 0)),
            };
            (self.touch)(mapping, *next)?;
            *next += page;
            if *next == BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// So every page that was counted is also freed in the timed stretch, however short that is.
    fn flush(&mut self) -> Result<()> {
        (self.mapped.take()).map_or(Ok(()), |(mapping, _)| mapping.unmap())
    }
}

fn pages(
    map: impl Fn() -> Result<Mapping> + 'static,
    touch: impl Fn(&Mapping, usize) -> Result<()> + 'static,
) -> Timed {
    let mapped = None;
    Box::new(Pages { map, touch, mapped })
}

fn file_pages(
    setting: &Setting,
    sharing: MapFlags,
    touch: impl Fn(&Mapping, usize) -> Result<()> + 'static,
) -> Result<Timed> {
    let file = nameless_file(setting, BYTES)?;
    let whole = Mapping::of_file(&file, BYTES, sharing)?;
    // A count stays at the start of the file, and emulating the rest would take seconds.
    let reached = if setting.exact { BYTES / 64 } else { BYTES };
    for offset in (0..reached).step_by(page_size()) {
        match sharing == MapFlags::SHARED {
            true => whole.store(offset, 0),
            false => ensure(whole.load(offset) == 0, "a hole is not empty")?,
        }
    }
    whole.unmap()?;
    Ok(pages(
        move || Mapping::of_file(&file, BYTES, sharing),
        touch,
    ))
}

fn map_file(setting: &Setting) -> Result<Timed> {
    let file = nameless_file(setting, BYTES)?;
    Ok(repeat(move || {
        Mapping::of_file(&file, BYTES, MapFlags::PRIVATE)?.unmap()
    }))
}

fn allocate() -> Result<()> {
    let mut block = Vec::<u8>::new();
    let reserved = block.try_reserve_exact(BYTES);
    ensure(
        black_box(&block).capacity() > 0 && reserved.is_ok(),
        "malloc failed",
    )
}

fn move_break(setting: &Setting) -> Result<Timed> {
    // The original's threads run in a process that was not forked.
    let top = match setting.threads {
        true => Break::take()?.above_own_page()?,
        false => Break::take()?,
    };
    let mut is_raised = false;
    Ok(repeat(move || {
        is_raised = !is_raised;
        top.raise_by(if is_raised { page_size() } else { 0 })
    }))
}
