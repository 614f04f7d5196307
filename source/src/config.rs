//! A kernel's configuration, or a part of one, as people save and type it.

use std::collections::HashMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use crate::error::Error;

const PREFIX: &str = "CONFIG_";
/// The value of an option that is not set.
pub const OFF: &str = "n";
/// `allyesconfig` has half a MiB.
const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// Without `CONFIG_`.
    pub name: String,
    /// As a `.config` has it: a string keeps its quotes.
    pub value: String,
}

impl Setting {
    pub(crate) fn new(name: &str, value: &str) -> Self {
        let (name, value) = (name.into(), value.into());
        Self { name, value }
    }
}

impl FromStr for Setting {
    type Err = &'static str;

    /// `OPTION=VALUE`, with or without `CONFIG_`. A string needs no quotes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, value) = text
            .split_once('=')
            .ok_or("write OPTION=VALUE, such as PREEMPT=y")?;
        let name = option_name(name).ok_or("an option's name has only letters, digits and `_`")?;
        let (value, lower) = (value.trim(), value.trim().to_ascii_lowercase());
        let digits = lower.strip_prefix('-').unwrap_or(&lower);
        let is_number = match digits.strip_prefix("0x") {
            Some(hex) => u128::from_str_radix(hex, 16).is_ok(),
            None => digits.parse::<u128>().is_ok(),
        };
        let value = match lower.as_str() {
            _ if value.contains(|c: char| c.is_control() && c != '\t') => {
                return Err("a value is one line of text");
            }
            "y" | "m" | "n" => lower,
            _ if is_number || value.len() > 1 && value.starts_with('"') && value.ends_with('"') => {
                value.into()
            }
            _ => format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"")),
        };
        Ok(Self { name, value })
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{PREFIX}{}={}", self.name, self.value)
    }
}

/// A few names have small letters, such as `MT76x0U`, so only one without capitals is changed.
fn option_name(text: &str) -> Option<String> {
    let text = text.trim();
    let prefix = text.get(..PREFIX.len());
    let has_prefix = prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(PREFIX));
    let name = if has_prefix {
        &text[PREFIX.len()..]
    } else {
        text
    };
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| match name.contains(|c: char| c.is_ascii_uppercase()) {
        true => name.into(),
        false => name.to_ascii_uppercase(),
    })
}

/// Kconfig lets the later of two settings in a choice win, so their order is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// One that a later one replaces stays here.
    settings: Vec<Setting>,
    /// The place of each option's last setting.
    places: HashMap<String, usize>,
}

impl Config {
    /// It may be packed with gzip, as `/proc/config.gz` is.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let refuse = |why: &dyn fmt::Display| {
            Error::BadInput(format!(
                "cannot use the configuration {}: {why}",
                path.display()
            ))
        };
        let mut bytes = File::open(path).and_then(bounded).map_err(|error| {
            refuse(&format_args!(
                "{error}; give --config a .config file, or a part of one"
            ))
        })?;
        if bytes.starts_with(&[0x1f, 0x8b]) {
            bytes = bounded(MultiGzDecoder::new(&bytes[..])).map_err(|error| refuse(&error))?;
        }
        Self::parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(|why| refuse(&why))
    }

    /// A line without `=` and without an option's name is passed over, as Kconfig does.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut config = Self::default();
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let (line, upper) = (line.trim(), line.trim().to_ascii_uppercase());
            let words = Vec::from_iter(line.trim_start_matches('#').split_whitespace());
            let says_unset = words
                .get(1..4)
                .is_some_and(|words| words.join(" ").eq_ignore_ascii_case("is not set"));
            let setting = match words.first().and_then(|name| option_name(name)) {
                _ if line.contains(|c: char| c.is_control() && c != '\t') => {
                    Err("it holds a control character; remove that")
                }
                Some(name) if says_unset => Ok(Setting::new(&name, OFF)),
                _ if line.starts_with('#') || line.trim_matches('=').is_empty() => continue,
                _ if !line.contains('=') && !upper.starts_with(PREFIX) => continue,
                _ => without_comment(line).parse(),
            };
            config.set(setting.map_err(|why| format!("in line {number}, `{line:.60}`: {why}"))?);
        }
        match config.settings.is_empty() {
            true => Err("it sets no option; its lines should be such as CONFIG_SMP=y".into()),
            false => Ok(config),
        }
    }

    pub fn set(&mut self, setting: Setting) {
        self.places
            .insert(setting.name.clone(), self.settings.len());
        self.settings.push(setting);
    }

    pub fn with(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        settings.into_iter().for_each(|setting| self.set(setting));
        self
    }

    /// `None` for an option that it does not mention.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(&self.settings[*self.places.get(name)?].value)
    }

    pub fn is_built_in(&self, name: &str) -> bool {
        self.get(name) == Some("y")
    }

    pub fn holds(&self, Setting { name, value }: &Setting) -> bool {
        // Kconfig writes a number in hexadecimal as it was given, or with `0x` before it.
        let plain = |value: &str| {
            value
                .to_ascii_lowercase()
                .trim_start_matches("0x")
                .to_owned()
        };
        match self.get(name) {
            None => value == OFF || value == "\"\"",
            Some(own) if own.starts_with("0x") => plain(own) == plain(value),
            Some(own) => own == value,
        }
    }

    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let all = self.settings.iter().enumerate();
        all.filter_map(|(place, own)| (self.places[&own.name] == place).then_some(own))
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.settings()
            .try_for_each(|setting| match setting.value == OFF {
                true => writeln!(f, "# {PREFIX}{} is not set", setting.name),
                false => writeln!(f, "{setting}"),
            })
    }
}

fn without_comment(line: &str) -> &str {
    let string_end = line.rfind('"').filter(|_| {
        line.split('#')
            .next()
            .is_some_and(|code| code.contains('"'))
    });
    let from = string_end.unwrap_or(0);
    line[from..].find('#').map_or(line, |at| &line[..from + at])
}

fn bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match reader.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 {
        ..=LARGEST_FILE => Ok(bytes),
        _ => Err(io::Error::other(format!(
            "it has over {} MiB",
            LARGEST_FILE >> 20
        ))),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    const CLEAN: &str =
        "CONFIG_SMP=y\n# CONFIG_NET is not set\nCONFIG_MT76x0U=m\nCONFIG_CMDLINE=\"a #b\"\n";

    fn read(bytes: &[u8]) -> Result<String, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let read = Config::read(file.path());
        read.map(|config| config.to_string())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved_or_typed() {
        let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(CLEAN.as_bytes()).unwrap();
        let wide = format!("\u{feff}{CLEAN}");
        let typed = "My options\n==========\n\nsmp=n\n  config_smp = Y  # \"two\" CPUs\n#CONFIG_NET  is not set\n\
            # CONFIG_X=y\nMT76x0U=M\nCONFIG_CMDLINE=\"a #b\" # why";
        for bytes in [
            CLEAN.replace('\n', "\r\n").into_bytes(),
            CLEAN.replace('\n', "\r").into_bytes(),
            wide.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            wide.into_bytes(),
            packed.finish().unwrap(),
            typed.into(),
        ] {
            assert_eq!(read(&bytes).as_deref(), Ok(CLEAN));
        }
    }

    #[test]
    fn what_is_no_configuration_is_refused_with_its_line() {
        for (text, cause) in [
            ("CONFIG_A=y\nCONFIG_B y\n", "in line 2, `CONFIG_B y`"),
            ("# CONFIG_A is not set\0\n", "a control character"),
            ("obj-y += a.o\n", "in line 1"),
            ("# nothing\n", "it sets no option"),
        ] {
            assert!(read(text.as_bytes()).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn a_typed_string_gets_its_quotes_and_a_number_none() {
        let typed = ["config_hz=100", "A=0xFF", "LSM=yama,bpf", "B=", r#"C=a"b"#];
        let read = typed.map(|text| text.parse::<Setting>().unwrap().to_string());
        let expected = [
            "HZ=100",
            "A=0xFF",
            r#"LSM="yama,bpf""#,
            r#"B="""#,
            r#"C="a\"b""#,
        ];
        assert_eq!(read, expected.map(|text| format!("CONFIG_{text}")));
        assert!("A=y\nCONFIG_B=y".parse::<Setting>().is_err());
    }
}
