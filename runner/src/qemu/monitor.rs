//! QEMU's machine protocol, for the one thing that no signal can do: stop a guest and its clocks.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd};

/// Short, since a guest whose QEMU does not answer is only booted again.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Monitor {
    socket: BufReader<UnixStream>,
    greeted: bool,
}

impl Monitor {
    /// Also returns QEMU's end, which the next child inherits.
    pub fn attach(qemu: &mut Command) -> io::Result<(Self, OwnedFd)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(ANSWER_TIMEOUT))?;
        fcntl_setfd(&theirs, FdFlags::empty())?;
        let device = format!("socket,id=monitor,fd={}", theirs.as_raw_fd());
        qemu.args(["-chardev", &device, "-qmp", "chardev:monitor"]);
        let monitor = Self {
            socket: BufReader::new(ours),
            greeted: false,
        };
        Ok((monitor, theirs.into()))
    }

    /// Returns once QEMU has done it, or has ended. Whoever watches QEMU reports an end.
    pub fn order(&mut self, command: &str) -> io::Result<()> {
        if !std::mem::replace(&mut self.greeted, true) {
            self.order("qmp_capabilities")?;
        }
        let ended = [ErrorKind::BrokenPipe, ErrorKind::ConnectionReset];
        match self.exchange(command) {
            Err(error) if ended.contains(&error.kind()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(io::Error::other("it does not answer"))
            }
            answer => answer,
        }
    }

    fn exchange(&mut self, command: &str) -> io::Result<()> {
        let request = format!("{{\"execute\":\"{command}\"}}\n");
        self.socket.get_mut().write_all(request.as_bytes())?;
        // The greeting and events come in between.
        for line in (&mut self.socket).lines() {
            let message: serde_json::Value = serde_json::from_str(&line?)?;
            if let Some(error) = message.get("error") {
                return Err(io::Error::other(error["desc"].to_string()));
            } else if message.get("return").is_some() {
                break;
            }
        }
        Ok(())
    }
}
