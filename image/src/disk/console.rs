//! `--console`: the serial port that a real machine reports on.

use std::fmt;
use std::str::FromStr;

use bootbench_record::BadValue;

const USUAL_SPEED: u32 = 115_200;

/// As in the kernel's `console=`.
#[derive(Clone, Debug)]
pub struct Console {
    device: String,
    speed: u32,
    /// Parity, bits and flow control, such as `n8`.
    framing: String,
}

impl Console {
    pub(super) fn on(device: &str) -> Self {
        Self {
            device: device.into(),
            speed: USUAL_SPEED,
            framing: String::new(),
        }
    }

    /// PXELINUX's line for it. That knows only the ports of a PC.
    pub(super) fn for_pxelinux(&self) -> String {
        let number = self.device.strip_prefix("ttyS");
        let number = number.filter(|number| ["0", "1", "2", "3"].contains(number));
        number.map_or(String::new(), |port| {
            format!("SERIAL {port} {}\n", self.speed)
        })
    }
}

impl FromStr for Console {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let parse = || {
            let text = text.trim_start_matches("/dev/");
            let (device, options) = text.split_once(',').unwrap_or((text, "115200"));
            let (speed, framing) =
                options.split_at(options.find(['n', 'o', 'e']).unwrap_or(options.len()));
            let kind = device.trim_end_matches(|c: char| c.is_ascii_digit());
            let is_port =
                kind != device && (kind == "hvc" || kind.len() > 3 && kind.starts_with("tty"));
            let is_plain =
                (device.chars().chain(framing.chars())).all(|c| c.is_ascii_alphanumeric());
            Some(Self {
                device: (is_port && is_plain).then_some(device)?.into(),
                speed: speed.parse().ok().filter(|&speed| speed > 0)?,
                framing: framing.into(),
            })
        };
        parse().ok_or_else(|| BadValue::new(text, "a serial port, such as ttyS1 or ttyS1,115200"))
    }
}

impl fmt::Display for Console {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{},{}{}", self.device, self.speed, self.framing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_taken_as_the_kernel_spells_it_and_nothing_else_is() {
        let spelt = |text: &str| text.parse::<Console>().map(|port| port.to_string()).ok();
        assert_eq!(spelt("/dev/ttyS1").unwrap(), "ttyS1,115200");
        assert_eq!(spelt("ttyAMA0,9600n8").unwrap(), "ttyAMA0,9600n8");
        for bad in [
            "tty0",
            "ttyS",
            "COM2",
            "ttyS1,fast",
            "ttyS1,9600n8 init=x",
            "",
        ] {
            assert_eq!(spelt(bad), None, "{bad}");
        }
    }
}
