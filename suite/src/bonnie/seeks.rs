//! Five threads that take tickets from a pipe and read the chunks that they name.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use fastrand::Rng;
use rustix::fs::OFlags;

use super::common::SEED;
use super::data::{self, CHUNK, Chunk, DataFile, SMALLEST_FILE};
use crate::error::{Context, Error, Result};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::files::{open, seek_to};
use crate::workload::{Facts, Setting, Timed, Workload, read_whole, write_whole};

const SEEKERS: usize = 5;
const SEEKS_PER_PASS: u64 = 8192;
/// Their tickets fit the smallest pipe, and one write of them is atomic.
const MOST_AT_ONCE: u64 = 256;
/// The rest of a ticket is the number of a chunk.
const REWRITE: u32 = 1 << 31;

pub const TESTS: &[Spec] = &[Spec {
    id: "bonnie.seeks",
    label: "Random Seeks",
    unit: per_second(1),
    does: "One of 5 threads takes a ticket from a pipe and reads 8 KiB at random; one in ten is rewritten",
    moved_by: "The disk's latency; on tmpfs, copying and system call entry",
    differs: "The threads share a CPU, and a file of 32 MiB that is dropped from the cache every 8,192 seeks",
    exact: Exact::Waits,
    footprint: SMALLEST_FILE,
    latency_ops: Some(MOST_AT_ONCE),
    prepare,
    uses_files: true,
    ..Spec::BASE
}];

struct Seeks {
    file: DataFile,
    chunks: u32,
    random: Rng,
    left_in_pass: u64,
    /// Closing it ends the seekers.
    tickets: OwnedFd,
    queue: Arc<Queue>,
    reports: Receiver<Result<()>>,
}

/// What the seekers share.
struct Queue {
    tickets: OwnedFd,
    unfinished: AtomicU64,
}

fn prepare(setting: &Setting) -> Result<Timed> {
    let chunks = data::chunks(setting);
    let file = DataFile::of_chunks(setting)?;
    let (reader, tickets) = rustix::pipe::pipe().or_fail("pipe")?;
    let queue = Arc::new(Queue {
        tickets: reader,
        unfinished: AtomicU64::new(0),
    });
    let (report, reports) = mpsc::channel();
    for _ in 0..SEEKERS {
        let (own, queue, report) = (
            open(data::NAME, OFlags::RDWR)?,
            queue.clone(),
            report.clone(),
        );
        // Nobody listens any more once the pipe is closed.
        let seeker = move || report.send(serve(&own, &queue, &report)).is_ok();
        thread::Builder::new()
            .stack_size(128 << 10)
            .spawn(seeker)
            .or_fail("start a thread")?;
    }
    let mut seeks = Seeks {
        file,
        chunks: u32::try_from(chunks).unwrap_or(u32::MAX),
        random: Rng::with_seed(SEED),
        left_in_pass: 0,
        tickets,
        queue,
        reports,
    };
    seeks.refill()?;
    Ok(Box::new(seeks))
}

/// Whoever finishes the last ticket of a batch reports it.
fn serve(file: &OwnedFd, queue: &Queue, report: &Sender<Result<()>>) -> Result<()> {
    let (mut chunk, mut ticket) = (Chunk::new(), [0; 4]);
    loop {
        read_whole(&queue.tickets, &mut ticket)?;
        let ticket = u32::from_ne_bytes(ticket);
        let number = u64::from(ticket & !REWRITE);
        seek_to(file, number * CHUNK as u64)?;
        chunk.read(file, number)?;
        if ticket & REWRITE != 0 {
            chunk.write_back(file)?;
        }
        if queue.unfinished.fetch_sub(1, Ordering::AcqRel) == 1 && report.send(Ok(())).is_err() {
            return Ok(());
        }
    }
}

impl Workload for Seeks {
    fn run(&mut self, count: u64) -> Result<()> {
        let mut tickets = Vec::new();
        for _ in 0..count {
            self.left_in_pass -= 1;
            let rewrite = if self.left_in_pass.is_multiple_of(10) {
                REWRITE
            } else {
                0
            };
            tickets.extend((self.random.u32(..self.chunks) | rewrite).to_ne_bytes());
        }
        self.queue.unfinished.store(count, Ordering::Release);
        write_whole(&self.tickets, &tickets)?;
        let report = self.reports.recv();
        report.map_err(|_| Error::failed("the seeking threads are gone"))??;
        match self.left_in_pass {
            0 => self.file.sync(),
            _ => Ok(()),
        }
    }

    fn available(&self) -> u64 {
        self.left_in_pass
    }

    fn refill(&mut self) -> Result<()> {
        self.left_in_pass = SEEKS_PER_PASS;
        self.file.rewind_cold()
    }

    fn flush(&mut self) -> Result<()> {
        self.file.sync()
    }

    fn conclude(&mut self, _: f64) -> Result<Facts> {
        Ok(data::size_fact(u64::from(self.chunks) * CHUNK as u64))
    }
}
