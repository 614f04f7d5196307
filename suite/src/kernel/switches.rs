//! Two tasks that wake each other through a futex, and a ring of processes with data of their own.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;

use rustix::io::Errno;
use rustix::thread::futex::{self, Flags};

use crate::error::{Context, Result, ensure, print_error};
use crate::spec::{Exact, Spec};
use crate::sys::files::pipe;
use crate::sys::memory::{Mapping, shared_word};
use crate::sys::process::{fork, pin};
use crate::workload::{Setting, Timed, read_whole, repeat, wrapped, write_whole};

const RING: usize = 8;
const RING_DATA: usize = 32 << 10;

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.switch_thread",
        label: "Switch to a thread and back",
        does: "Two threads on one CPU wake each other through a futex: two switches",
        moved_by: "The scheduler, FPU state; not the cost of changing address spaces",
        exact: Exact::Varying(32),
        prepare: with_thread,
        ..Spec::BASE
    },
    Spec {
        id: "kernel.switch_process",
        label: "Switch to a process and back",
        does: "Two processes on one CPU wake each other through a futex: two switches",
        moved_by: "The scheduler, address space switches, PCID, IBPB, RSB filling",
        exact: Exact::Varying(24),
        prepare: |setting| with_process(setting.cpu()),
        ..Spec::BASE
    },
    Spec {
        id: "kernel.switch_ring",
        label: "Lap of a ring of 8 processes",
        does: "A token passes through 8 processes on one CPU, and each reads 32 KiB of its own",
        moved_by: "As a switch, and what it takes to refill the caches and the TLB",
        syscalls: Some(2.0 * RING as f64),
        exact: Exact::Varying(4),
        prepare: ring,
        ..Spec::BASE
    },
    Spec {
        id: "kernel.cross_switch",
        label: "Wake a process across CPUs and back",
        does: "Two processes on two cores wake each other through a futex",
        moved_by: "Inter-processor interrupts, idle states, the distance between the CPUs",
        cross_cpu: true,
        revision: 2,
        prepare: |setting| with_process(setting.other_cpu),
        ..Spec::BASE
    },
];

/// The word says whose turn it is.
#[derive(Clone, Copy)]
struct Turn(&'static AtomicU32, Flags);

impl Turn {
    fn pass_to(self, side: u32) -> Result<()> {
        self.0.store(side, Release);
        wrapped(|| futex::wake(self.0, self.1, 1))
            .or_fail("futex")
            .map(drop)
    }

    /// Always enters the kernel, so that a race between the sides saves no call.
    fn wait_for(self, side: u32) -> Result<()> {
        loop {
            match wrapped(|| futex::wait(self.0, self.1, 1 - side, None)) {
                Ok(()) | Err(Errno::AGAIN | Errno::INTR) => {}
                failed => failed.or_fail("futex")?,
            }
            if self.0.load(Acquire) == side {
                return Ok(());
            }
        }
    }

    fn lead(self) -> Result<()> {
        self.pass_to(1).and_then(|()| self.wait_for(0))
    }

    fn follow(self) -> Result<()> {
        loop {
            self.wait_for(1).and_then(|()| self.pass_to(0))?;
        }
    }
}

fn with_thread(_: &Setting) -> Result<Timed> {
    let turn = Turn(Box::leak(Box::default()), Flags::PRIVATE);
    // It ends with the process. If it fails, the test times out with this message.
    let follow = move || turn.follow().inspect_err(print_error);
    thread::Builder::new()
        .spawn(follow)
        .or_fail("start a thread")?;
    Ok(repeat(move || turn.lead()))
}

fn with_process(cpu: usize) -> Result<Timed> {
    let turn = Turn(shared_word()?, Flags::empty());
    let partner = fork(|| pin(&[cpu]).and_then(|()| turn.follow()))?;
    Ok(repeat(move || {
        let _kept_alive = &partner;
        turn.lead()
    }))
}

fn ring(_: &Setting) -> Result<Timed> {
    let (mut from, start) = pipe()?;
    let mut others = Vec::new();
    for _ in 1..RING {
        let (next, to) = pipe()?;
        others.push(fork(move || {
            let (data, mut token) = (own_data()?, [0]);
            loop {
                read_whole(&from, &mut token)?;
                read_through(&data);
                write_whole(&to, &[token[0] + 1])?;
            }
        })?);
        from = next;
    }
    let data = own_data()?;
    Ok(repeat(move || {
        let mut token = [0];
        write_whole(&start, &token)?;
        read_whole(&from, &mut token)?;
        read_through(&data);
        ensure(
            usize::from(token[0]) == others.len(),
            "the token missed a process",
        )
    }))
}

fn own_data() -> Result<Mapping> {
    Mapping::of_small_pages(RING_DATA).inspect(Mapping::touch_every_page)
}

fn read_through(data: &Mapping) {
    for offset in (0..RING_DATA).step_by(64) {
        data.load(offset);
    }
}
