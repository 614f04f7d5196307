//! The machine's consoles. Serial ports get records and progress; a screen gets only progress.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Write};

use bootbench_record::params;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::termios::{self, ControlModes, InputModes, LocalModes, OptionalActions};

use crate::files;
use crate::transcript::Sink;

/// Tried in turn when the command line names no serial console.
const USUAL_PORTS: [&str; 3] = ["ttyS0", "ttyAMA0", "hvc0"];
const USUAL_SPEED: u32 = 115_200;
/// A port that takes no byte for this long is given up, so that the machine still powers off.
const WRITE_TIMEOUT: Timespec = Timespec {
    tv_sec: 60,
    tv_nsec: 0,
};

pub struct Consoles {
    ports: Vec<Terminal>,
    screens: Vec<Terminal>,
    sends_records: bool,
}

impl Consoles {
    pub fn find() -> Self {
        let active = files::text("/sys/class/tty/console/active")
            .unwrap_or_else(|| named_in(&files::text("/proc/cmdline").unwrap_or_default()));
        let (screens, ports): (Vec<_>, Vec<_>) = active
            .split_whitespace()
            .filter(|&name| name != "ttynull")
            .partition(|name| is_screen(name));
        let [mut ports, screens]: [Vec<_>; 2] = [ports, screens].map(|names| {
            names
                .iter()
                .filter_map(|name| Terminal::open(name, None))
                .collect()
        });
        if ports.is_empty() {
            let mut wired = USUAL_PORTS.iter().filter(|name| is_wired(name));
            ports.extend(wired.find_map(|name| Terminal::open(name, Some(USUAL_SPEED))));
        }
        if ports.is_empty() && screens.is_empty() {
            ports.extend(Terminal::open("console", None));
        }
        if !screens.is_empty() {
            // A blinking cursor wakes a CPU five times a second. A text-mode screen has no such file.
            let _blinks_in_hardware = std::fs::write("/sys/class/graphics/fbcon/cursor_blink", "0");
        }
        Self {
            ports,
            screens,
            sends_records: true,
        }
    }

    /// Where nobody reads them, sending records at 115200 baud would double the time of a boot.
    pub fn withhold_records(&mut self) {
        self.sends_records = false;
    }

    /// The first serial port, for talking with the host.
    pub fn line_to_host(&self) -> Option<File> {
        self.ports.first()?.0.try_clone().ok()
    }

    /// The first serial port, made ready for a person to type at.
    pub fn terminal(&self) -> Option<File> {
        let port = self.line_to_host()?;
        let mut settings = termios::tcgetattr(&port).ok()?;
        (settings.local_modes).insert(LocalModes::ECHO | LocalModes::ISIG);
        termios::tcsetattr(&port, OptionalActions::Now, &settings).ok()?;
        rustix::io::ioctl_fionbio(&port, false).ok().map(|()| port)
    }

    /// Whether records get out this way.
    pub fn has_port(&self) -> bool {
        self.sends_records && !self.ports.is_empty()
    }
}

impl Sink for Consoles {
    fn send(&mut self, text: &str) {
        if self.sends_records {
            self.ports.retain_mut(|port| port.write(text));
        }
    }

    fn show(&mut self, text: &str) {
        self.ports.retain_mut(|port| port.write(text));
        self.screens.retain_mut(|screen| screen.write(text));
    }

    fn drain(&mut self) {
        for port in &self.ports {
            // It fails only on what is no terminal, and so has no queue.
            let _nothing_to_drain = termios::tcdrain(&port.0);
        }
    }
}

/// Before Linux 2.6.38 only the command line tells. `/dev/console` is just the last of them.
fn named_in(cmdline: &str) -> String {
    let words = params::words(cmdline);
    let named = words
        .iter()
        .filter_map(|word| word.strip_prefix("console=")?.split(',').next());
    Vec::from_iter(BTreeSet::from_iter(named)).join(" ")
}

fn is_screen(name: &str) -> bool {
    name.strip_prefix("tty")
        .is_some_and(|number| number.parse::<u8>().is_ok())
}

/// The 8250 driver makes device files for ports that do not exist, and gives them type 0.
fn is_wired(name: &str) -> bool {
    files::text(format!("/sys/class/tty/{name}/type")).is_none_or(|kind| kind != "0")
}

struct Terminal(File);

impl Terminal {
    fn open(name: &str, speed: Option<u32>) -> Option<Self> {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(format!("/dev/{name}"), flags, Mode::empty()).ok()?);
        let mut settings = termios::tcgetattr(&file).ok()?;
        // Nothing at the other end may stop our output, or be echoed into it.
        settings.control_modes.insert(ControlModes::CLOCAL);
        settings.control_modes.remove(ControlModes::CRTSCTS);
        settings
            .input_modes
            .remove(InputModes::IXON | InputModes::IXOFF);
        settings
            .local_modes
            .remove(LocalModes::ECHO | LocalModes::ISIG);
        if let Some(speed) = speed {
            settings.set_speed(speed).ok()?;
        }
        // A terminal that refuses its settings is still better than none.
        let _kept_as_it_was = termios::tcsetattr(&file, OptionalActions::Now, &settings);
        Some(Self(file))
    }

    /// Returns whether the terminal still works.
    fn write(&mut self, text: &str) -> bool {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            match self.0.write(rest) {
                Ok(written @ 1..) => rest = &rest[written..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock && self.becomes_writable() => {}
                _ => return false,
            }
        }
        true
    }

    fn becomes_writable(&self) -> bool {
        poll(
            &mut [PollFd::new(&self.0, PollFlags::OUT)],
            Some(&WRITE_TIMEOUT),
        ) != Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_kernels_consoles_are_those_of_its_command_line() {
        let cmdline = "console=ttyS1,115200n8 console=tty0 quiet console=ttyS1 netconsole=x";
        assert_eq!(named_in(cmdline), "tty0 ttyS1");
    }
}
