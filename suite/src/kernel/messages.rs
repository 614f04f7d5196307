//! Small messages through pipes and sockets.

use std::net::{Ipv4Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use crate::error::{Context, Result};
use crate::round_trip::{Ends, with_partner};
use crate::spec::{Exact, Spec};
use crate::sys::files::pipe;
use crate::workload::{Timed, read_whole, repeat, write_whole};

const TO_ITSELF: Spec = Spec {
    does: "Writes one byte and reads it back, in one process",
    moved_by: "System call entry and exit, the allocator",
    syscalls: Some(2.0),
    ..Spec::BASE
};

const ROUND_TRIP: Spec = Spec {
    does: "8 bytes to another process on the same CPU and back: two task switches",
    moved_by: "The scheduler, address space switches, the pipe or network code",
    syscalls: Some(4.0),
    exact: Exact::Varying(14),
    ..Spec::BASE
};

const CROSS: Spec = Spec {
    does: "8 bytes to a process on another core and back: two remote wake-ups",
    moved_by: "Inter-processor interrupts, idle states, the distance between the CPUs",
    cross_cpu: true,
    revision: 2,
    ..ROUND_TRIP
};

pub const TESTS: &[Spec] = &[
    Spec {
        id: "kernel.pipe",
        label: "A byte through a pipe",
        exact: Exact::Ops(280),
        prepare: |_| Ok(to_itself(pipe()?)),
        ..TO_ITSELF
    },
    Spec {
        id: "kernel.unix",
        label: "A byte through a Unix socket",
        exact: Exact::Ops(110),
        prepare: |_| Ok(to_itself(unix()?)),
        ..TO_ITSELF
    },
    Spec {
        id: "kernel.pipe_round_trip",
        label: "Pipe round trip",
        exact: Exact::Varying(24),
        prepare: |setting| with_partner(Ends::of_pipes()?, setting.cpu()),
        ..ROUND_TRIP
    },
    Spec {
        id: "kernel.unix_round_trip",
        label: "Unix socket round trip",
        prepare: |setting| with_partner(Ends::of_sockets(unix()?)?, setting.cpu()),
        ..ROUND_TRIP
    },
    Spec {
        id: "kernel.udp_round_trip",
        label: "UDP round trip on loopback",
        exact: Exact::Varying(14),
        prepare: |setting| with_partner(Ends::of_sockets(udp()?)?, setting.cpu()),
        ..ROUND_TRIP
    },
    Spec {
        id: "kernel.tcp_round_trip",
        label: "TCP round trip on loopback",
        exact: Exact::Varying(10),
        prepare: |setting| with_partner(Ends::of_sockets(tcp()?)?, setting.cpu()),
        ..ROUND_TRIP
    },
    Spec {
        id: "kernel.cross_pipe_round_trip",
        label: "Pipe round trip across CPUs",
        prepare: |setting| with_partner(Ends::of_pipes()?, setting.other_cpu),
        ..CROSS
    },
    Spec {
        id: "kernel.cross_unix_round_trip",
        label: "Unix socket round trip across CPUs",
        prepare: |setting| with_partner(Ends::of_sockets(unix()?)?, setting.other_cpu),
        ..CROSS
    },
    Spec {
        id: "kernel.cross_tcp_round_trip",
        label: "TCP round trip across CPUs",
        prepare: |setting| with_partner(Ends::of_sockets(tcp()?)?, setting.other_cpu),
        ..CROSS
    },
];

const LOOPBACK: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

fn to_itself((reader, writer): (OwnedFd, OwnedFd)) -> Timed {
    repeat(move || write_whole(&writer, &[1]).and_then(|()| read_whole(&reader, &mut [0])))
}

fn unix() -> Result<(OwnedFd, OwnedFd)> {
    let (near, far) = UnixStream::pair().or_skip("a Unix socket")?;
    Ok((near.into(), far.into()))
}

fn udp() -> Result<(OwnedFd, OwnedFd)> {
    let connected = || {
        let (near, far) = (UdpSocket::bind(LOOPBACK)?, UdpSocket::bind(LOOPBACK)?);
        near.connect(far.local_addr()?)?;
        far.connect(near.local_addr()?)?;
        std::io::Result::Ok((near.into(), far.into()))
    };
    connected().or_skip("UDP on loopback")
}

fn tcp() -> Result<(OwnedFd, OwnedFd)> {
    let connected = || {
        let listener = TcpListener::bind(LOOPBACK)?;
        let near = TcpStream::connect(listener.local_addr()?)?;
        let (far, _) = listener.accept()?;
        near.set_nodelay(true)?;
        far.set_nodelay(true)?;
        std::io::Result::Ok((near.into(), far.into()))
    };
    connected().or_skip("TCP on loopback")
}
