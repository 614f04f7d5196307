//! select, poll and epoll over descriptors that are all ready.

use std::os::fd::OwnedFd;

use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec};
use crate::sys::select::Selected;
use crate::workload::{Timed, repeat, wrapped};

const NO_WAIT: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 0,
};

const FEW: Spec = Spec {
    does: "One call that does not wait, on 10 eventfds that are ready",
    moved_by: "System call entry and exit, indirect calls",
    syscalls: Some(1.0),
    exact: Exact::Ops(180),
    ..Spec::BASE
};

const MANY: Spec = Spec {
    does: "One call that does not wait, on 500 eventfds that are ready",
    moved_by: "Indirect calls: retpolines, return thunks, CFI",
    exact: Exact::Ops(7),
    ..FEW
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.select_10",
        label: "select on 10 descriptors",
        prepare: |_| with_select(10),
        ..FEW
    },
    Spec {
        id: "kernel.select_500",
        label: "select on 500 descriptors",
        prepare: |_| with_select(500),
        ..MANY
    },
    Spec {
        id: "kernel.poll_10",
        label: "poll on 10 descriptors",
        prepare: |_| with_poll(10),
        ..FEW
    },
    Spec {
        id: "kernel.poll_500",
        label: "poll on 500 descriptors",
        prepare: |_| with_poll(500),
        ..MANY
    },
    Spec {
        id: "kernel.epoll_10",
        label: "epoll on 10 descriptors",
        prepare: |_| with_epoll(10),
        ..FEW
    },
    Spec {
        id: "kernel.epoll_500",
        label: "epoll on 500 descriptors",
        prepare: |_| with_epoll(500),
        ..MANY
    },
];

fn ready_descriptors(count: usize) -> Result<Vec<OwnedFd>> {
    (0..count)
        .map(|_| eventfd(1, EventfdFlags::empty()).or_skip("eventfd"))
        .collect()
}

fn all_ready(count: usize, mut call: impl FnMut() -> Result<usize> + 'static) -> Result<Timed> {
    Ok(repeat(move || {
        ensure(call()? == count, "not every descriptor was ready")
    }))
}

fn with_select(count: usize) -> Result<Timed> {
    let selected = Selected::new(ready_descriptors(count)?)?;
    all_ready(count, move || selected.readable())
}

fn with_poll(count: usize) -> Result<Timed> {
    let fds = ready_descriptors(count)?.leak();
    let mut polled: Vec<_> = fds
        .iter()
        .map(|fd| PollFd::new(fd, PollFlags::IN))
        .collect();
    all_ready(count, move || {
        wrapped(|| poll(&mut polled, Some(&NO_WAIT))).or_fail("poll")
    })
}

fn with_epoll(count: usize) -> Result<Timed> {
    let epoll = epoll::create(CreateFlags::empty()).or_skip("epoll_create")?;
    let (flags, data) = (EventFlags::IN, EventData::new_u64(0));
    for fd in ready_descriptors(count)?.leak() {
        epoll::add(&epoll, fd, data, flags).or_fail("epoll_ctl")?;
    }
    let mut events = vec![epoll::Event { flags, data }; count];
    all_ready(count, move || {
        wrapped(|| epoll::wait(&epoll, &mut events[..], Some(&NO_WAIT))).or_fail("epoll_wait")
    })
}
