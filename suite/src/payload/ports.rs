//! Ports on loopback for payloads' servers.

use std::net::{Ipv4Addr, SocketAddrV4};

use rustix::net::{AddressFamily, SocketType, bind, socket};

use crate::error::{Error, Result};

/// Below those that the kernel gives to clients, so that none takes a port before its server does.
const PORTS: std::ops::Range<u16> = 20_000..32_000;

/// Free for TCP and UDP. Two jobs on one system start their search in different places.
pub fn free(count: usize) -> Result<Vec<u16>> {
    // Without SO_REUSEADDR, which the standard library sets and not every server does.
    let is_free = |&port: &u16| {
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, port);
        let binds = |kind| {
            socket(AddressFamily::INET, kind, None).and_then(|socket| bind(socket, &address))
        };
        binds(SocketType::STREAM)
            .and(binds(SocketType::DGRAM))
            .is_ok()
    };
    let start = std::process::id() as usize * 64 % PORTS.len();
    let candidates = PORTS.cycle().skip(start).take(PORTS.len());
    Some(Vec::from_iter(candidates.filter(is_free).take(count)))
        .filter(|found| found.len() == count)
        .ok_or_else(|| Error::skipped("no port on 127.0.0.1 is free; a server needs CONFIG_INET=y"))
}
