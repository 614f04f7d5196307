//! Mappings, page faults and TLB flushes. Huge pages are kept out, so a page is a fault.

use std::sync::mpsc;
use std::thread;

use rustix::mm::MapFlags;
use rustix::param::page_size;

use super::files::file_of;
use crate::error::{Context, Error, Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::memory::Mapping;
use crate::sys::process::pin;
use crate::workload::{Setting, Timed, Workload, repeat};

const MAPPING_PAGES: usize = 10;
/// Mappings made or removed between two untimed steps.
const MAPPINGS: usize = 64;
/// Small enough that no huge page fits.
const FAULT_BYTES: usize = 1 << 20;

const FAULT: Spec = Spec {
    moved_by: "Exception entry and exit, the page allocator, memory cgroups, init_on_alloc",
    syscalls: Some(0.0),
    exact: Exact::Varying(512),
    footprint: 2 * FAULT_BYTES as u64,
    ..Spec::BASE
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.mmap",
        label: "Map a file",
        revision: 2,
        does: "One private mmap of 10 pages of a file; unmapping is not timed",
        moved_by: "The tree of mappings, the slab allocator, security modules",
        syscalls: Some(1.0),
        exact: Exact::Varying(2 * MAPPINGS as u64),
        prepare: map_files,
        uses_files: true,
        ..Spec::BASE
    },
    Spec {
        id: "kernel.munmap",
        label: "Unmap written pages",
        revision: 2,
        does: "One munmap of 10 anonymous pages; mapping and writing them is not timed",
        moved_by: "Freeing pages, TLB flushes, the tree of mappings, init_on_free",
        syscalls: Some(1.0),
        exact: Exact::Varying(MAPPINGS as u64),
        footprint: (MAPPINGS * MAPPING_PAGES * 4096) as u64,
        prepare: |_| Ok(Box::new(Unmapping(Vec::new()))),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.mprotect",
        label: "Change a protection",
        does: "One mprotect of 10 written pages, to read-only and back in turn",
        moved_by: "Page table updates, TLB flushes",
        syscalls: Some(1.0),
        exact: Exact::Ops(150),
        prepare: change_protection,
        ..Spec::BASE
    },
    Spec {
        id: "kernel.page_fault",
        label: "Page fault, anonymous",
        does: "The first store to an anonymous page",
        prepare: |_| Ok(faults(|| Mapping::of_small_pages(FAULT_BYTES))),
        ..FAULT
    },
    Spec {
        id: "kernel.page_fault_file",
        label: "Page fault, shared file",
        does: "The first store to a cached page of a shared file; a load would map its neighbours",
        moved_by: "Exception entry and exit, the page cache, the file system",
        prepare: |_| file_faults(MapFlags::SHARED),
        uses_files: true,
        ..FAULT
    },
    Spec {
        id: "kernel.page_fault_cow",
        label: "Page fault, copy on write",
        does: "The first store to a page of a privately mapped file, which copies it",
        prepare: |_| file_faults(MapFlags::PRIVATE),
        uses_files: true,
        ..FAULT
    },
    Spec {
        id: "kernel.tlb_flush",
        label: "Discard a page",
        does: "Stores to a page and discards it with MADV_DONTNEED: a fault and a TLB flush",
        moved_by: "TLB flushes (PTI doubles them), exception entry and exit",
        syscalls: Some(1.0),
        exact: Exact::Ops(72),
        prepare: |_| discard_page(),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.cross_tlb_flush",
        label: "Discard a page across CPUs",
        does: "As kernel.tlb_flush, while a second thread spins on another core",
        moved_by: "Inter-processor interrupts, broadcast or paravirtual TLB flushes",
        syscalls: Some(1.0),
        cross_cpu: true,
        revision: 2,
        prepare: shoot_down,
        ..Spec::BASE
    },
];

struct Mapper<F> {
    map: F,
    made: Vec<Mapping>,
}

impl<F: Fn() -> Result<Mapping>> Workload for Mapper<F> {
    fn run(&mut self, count: u64) -> Result<()> {
        (0..count).try_for_each(|_| (self.map)().map(|mapping| self.made.push(mapping)))
    }

    fn available(&self) -> u64 {
        (MAPPINGS - self.made.len()) as u64
    }

    fn refill(&mut self) -> Result<()> {
        self.made.drain(..).try_for_each(Mapping::unmap)
    }
}

fn map_files(_: &Setting) -> Result<Timed> {
    let length = MAPPING_PAGES * page_size();
    let file = file_of(length)?;
    Ok(Box::new(Mapper {
        map: move || Mapping::of_file(&file, length, MapFlags::PRIVATE),
        made: Vec::with_capacity(MAPPINGS),
    }))
}

/// Written to, and every other one read-only: neighbours that are alike would merge into one.
pub fn separate_mappings(count: usize, pages: usize) -> Result<Vec<Mapping>> {
    let mapping = |index| {
        let mapping = Mapping::anonymous(pages * page_size(), MapFlags::PRIVATE)?;
        mapping.touch_every_page();
        mapping.set_writable(index % 2 == 0).map(|()| mapping)
    };
    (0..count).map(mapping).collect()
}

struct Unmapping(Vec<Mapping>);

impl Workload for Unmapping {
    fn run(&mut self, count: u64) -> Result<()> {
        (0..count)
            .filter_map(|_| self.0.pop())
            .try_for_each(Mapping::unmap)
    }

    fn available(&self) -> u64 {
        self.0.len() as u64
    }

    fn refill(&mut self) -> Result<()> {
        self.0 = separate_mappings(MAPPINGS, MAPPING_PAGES)?;
        Ok(())
    }
}

fn change_protection(_: &Setting) -> Result<Timed> {
    let pages = Mapping::of_small_pages(MAPPING_PAGES * page_size())?;
    pages.touch_every_page();
    let mut writable = true;
    Ok(repeat(move || {
        writable = !writable;
        pages.set_writable(writable)
    }))
}

struct Faults<F> {
    map: F,
    mapping: Option<Mapping>,
    page: usize,
    next: usize,
}

impl<F: Fn() -> Result<Mapping>> Workload for Faults<F> {
    fn run(&mut self, count: u64) -> Result<()> {
        let mapping = self
            .mapping
            .as_ref()
            .ok_or_else(|| Error::failed("nothing is mapped"))?;
        for _ in 0..count {
            mapping.store(self.next, 2);
            self.next += self.page;
        }
        Ok(())
    }

    fn available(&self) -> u64 {
        ((FAULT_BYTES - self.next) / self.page) as u64
    }

    fn refill(&mut self) -> Result<()> {
        self.mapping.take().map_or(Ok(()), Mapping::unmap)?;
        (self.mapping, self.next) = (Some((self.map)()?), 0);
        Ok(())
    }
}

fn faults(map: impl Fn() -> Result<Mapping> + 'static) -> Timed {
    Box::new(Faults {
        map,
        mapping: None,
        page: page_size(),
        next: FAULT_BYTES,
    })
}

fn file_faults(sharing: MapFlags) -> Result<Timed> {
    let file = file_of(FAULT_BYTES)?;
    Ok(faults(move || {
        Mapping::of_file(&file, FAULT_BYTES, sharing)
    }))
}

fn discard_page() -> Result<Timed> {
    let page = Mapping::of_small_pages(2)?;
    Ok(repeat(move || {
        page.store(0, 1);
        ensure(page.load(1) == 0, "the page was not discarded")?;
        page.store(1, 1);
        page.discard()
    }))
}

fn shoot_down(setting: &Setting) -> Result<Timed> {
    let (cpu, (report, pinned)) = (setting.other_cpu, mpsc::channel());
    // An idle CPU would not be interrupted. The thread ends with the process.
    let spin = move || {
        let listening = report.send(pin(&[cpu])).is_ok();
        while std::hint::black_box(listening) {}
    };
    thread::Builder::new()
        .spawn(spin)
        .or_fail("start a thread")?;
    pinned
        .recv()
        .map_err(|_| Error::failed("the second thread died"))??;
    discard_page()
}
