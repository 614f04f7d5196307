//! Messages that one process writes and reads back, so no task switch is timed.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::fs::{self, CWD, FileType, Mode, OFlags};
use rustix::io;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};

use crate::error::{Context, Result, ensure};
use crate::spec::{Exact, Spec, per_second};
use crate::sys::process::close;
use crate::workload::{Timed, read_whole, repeat, write_whole};

pub(super) const LONGEST: usize = 2048;
const SIZES: [usize; 31] = [
    1, 3, 5, 7, 16, 32, 64, 512, 1024, 2048, 1, 3, 5, 7, 16, 32, 64, 512, 1024, 2048, 32, 32, 32,
    32, 32, 32, 512, 512, 512, 512, 512,
];

/// The original counts one message more than it sends.
const MESSAGES: Spec = Spec {
    unit: per_second(100),
    moved_by: "System call entry and exit, and the kernel's buffers",
    differs: "Each message is checked",
    syscalls: Some(201.0),
    exact: Exact::Ops(5),
    ..Spec::BASE
};

const NETWORK: Spec = Spec {
    moved_by: "The network stack, packet filters and system call entry",
    exact: Exact::Ops(1),
    ..MESSAGES
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "aim9.tcp_test",
        label: "TCP/IP Messages",
        revision: 2,
        unit: per_second(90),
        does: "Sends itself 89 messages of 1 B to 2 KiB over a new TCP connection; counts as 90",
        differs: "Uses 127.0.0.1, and closes with a reset, so that no port stays in TIME_WAIT",
        syscalls: Some(190.0),
        prepare: |_| exchange(89, "a TCP connection on 127.0.0.1", tcp),
        ..NETWORK
    },
    Spec {
        id: "aim9.udp_test",
        label: "UDP/IP DataGrams",
        revision: 2,
        does: "Sends itself 99 datagrams of 1 B to 2 KiB between two new UDP sockets; counts as 100",
        differs: "Uses 127.0.0.1, not the address of the host's name",
        syscalls: Some(206.0),
        prepare: |_| exchange(99, "UDP sockets on 127.0.0.1", udp),
        ..NETWORK
    },
    Spec {
        id: "aim9.fifo_test",
        label: "FIFO Messages",
        revision: 2,
        does: "Sends itself 99 messages of 1 B to 2 KiB through a new named pipe; counts as 100",
        syscalls: Some(204.0),
        prepare: |_| exchange(99, "a named pipe", fifo),
        uses_files: true,
        ..MESSAGES
    },
    Spec {
        id: "aim9.stream_pipe",
        label: "Stream Pipe Messages",
        revision: 2,
        does: "Sends itself 99 messages of 1 B to 2 KiB over a new Unix stream socket pair; counts as 100",
        exact: Exact::Ops(3),
        prepare: |_| exchange(99, "socketpair", || unix(SocketType::STREAM)),
        ..MESSAGES
    },
    Spec {
        id: "aim9.dgram_pipe",
        label: "DataGram Pipe Messages",
        revision: 2,
        does: "Sends itself 99 messages of 1 B to 2 KiB over a new Unix datagram socket pair; counts as 100",
        exact: Exact::Ops(3),
        prepare: |_| exchange(99, "socketpair", || unix(SocketType::DGRAM)),
        ..MESSAGES
    },
    Spec {
        id: "aim9.pipe_cpy",
        label: "Pipe Messages",
        does: "Sends itself 99 messages of 1 B to 2 KiB through a new pipe; counts as 100",
        prepare: |_| exchange(99, "pipe", rustix::pipe::pipe),
        ..MESSAGES
    },
];

/// The endless series of messages, each stamped so that a stale or short one is noticed.
#[repr(C, align(64))]
pub(super) struct Messages {
    sent: [u8; LONGEST],
    received: [u8; LONGEST],
    next: usize,
    stamp: u8,
}

impl Messages {
    pub(super) fn new() -> Self {
        Self {
            sent: [0; LONGEST],
            received: [0; LONGEST],
            next: 0,
            stamp: 0,
        }
    }

    /// `carry` takes each message to a buffer of the same size.
    pub(super) fn pass(
        &mut self,
        count: usize,
        mut carry: impl FnMut(&[u8], &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        for _ in 0..count {
            let last = SIZES[self.next] - 1;
            self.next = (self.next + 1) % SIZES.len();
            self.stamp = self.stamp.wrapping_add(1);
            (self.sent[last], self.received[last]) = (self.stamp, !self.stamp);
            carry(&self.sent[..=last], &mut self.received[..=last])?;
            ensure(
                self.received[last] == self.stamp,
                "a message arrived damaged",
            )?;
        }
        Ok(())
    }
}

/// The reading and the writing end.
type Channel = io::Result<(OwnedFd, OwnedFd)>;

fn exchange(count: usize, channel: &'static str, open: fn() -> Channel) -> Result<Timed> {
    let (_reader, _writer) = open().or_skip(channel)?;
    let mut messages = Messages::new();
    Ok(repeat(move || {
        let (reader, writer) = open().or_fail(channel)?;
        messages.pass(count, |sent, received| {
            write_whole(&writer, sent)?;
            read_whole(&reader, received)
        })?;
        close(writer)?;
        close(reader)
    }))
}

fn on_loopback(kind: SocketType) -> io::Result<OwnedFd> {
    let socket = net::socket(AddressFamily::INET, kind, None)?;
    net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0))?;
    Ok(socket)
}

fn tcp() -> Channel {
    let listener = on_loopback(SocketType::STREAM)?;
    // The accepted socket inherits both. It is closed first, and its reset ends the other.
    sockopt::set_tcp_nodelay(&listener, true)?;
    sockopt::set_socket_linger(&listener, Some(Duration::ZERO))?;
    net::listen(&listener, 1)?;
    let reader = net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
    net::connect(&reader, &net::getsockname(&listener)?)?;
    Ok((reader, net::accept(&listener)?))
}

fn udp() -> Channel {
    let (reader, writer) = (
        on_loopback(SocketType::DGRAM)?,
        on_loopback(SocketType::DGRAM)?,
    );
    net::connect(&writer, &net::getsockname(&reader)?)?;
    Ok((reader, writer))
}

fn fifo() -> Channel {
    fs::mknodat(CWD, c"fifo", FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?;
    let open = |access| fs::open(c"fifo", access | OFlags::NONBLOCK, Mode::empty());
    let ends = (open(OFlags::RDONLY)?, open(OFlags::WRONLY)?);
    fs::unlink(c"fifo").map(|()| ends)
}

fn unix(kind: SocketType) -> Channel {
    net::socketpair(AddressFamily::UNIX, kind, SocketFlags::empty(), None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_average_328_bytes_and_carry_over() {
        let (mut messages, mut bytes) = (Messages::new(), 0);
        for _ in 0..31 {
            let copy = |sent: &[u8], received: &mut [u8]| {
                bytes += sent.len();
                received.copy_from_slice(sent);
                Ok(())
            };
            messages.pass(99, copy).unwrap();
        }
        assert_eq!(bytes / (31 * 99), 328);
    }

    #[test]
    fn a_message_that_does_not_arrive_is_noticed() {
        assert!(Messages::new().pass(1, |_, _| Ok(())).is_err());
    }
}
