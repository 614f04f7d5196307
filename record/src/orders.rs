//! Orders: the part of a plan that is packed into the initramfs, and the boot parameters that
//! override it. The guest program beside them is of the same version, so they are no stored format.

mod driver;

use std::str::FromStr;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::journal::file::FileMap;
use crate::payload::Payload;
use crate::profile::Profiling;
use crate::record::Role;
use crate::selection::Selection;
use crate::turns::Turns;
use crate::tweaks::Tweaks;
use crate::{BadValue, is_default, name, params};
pub use driver::{Driver, Purpose};

/// Where the orders lie in the initramfs, as JSON.
pub const ORDERS_PATH: &str = "bootbench/orders.json";

/// The blocks of an empty scratch partition, each after its offset as a little-endian `u64`.
pub const SCRATCH_TEMPLATE_PATH: &str = "/bootbench/scratch.blocks";

/// The guest program holds this text, so the host can check one of any architecture without
/// running it. Raise the number after the slash when orders change in a way that an older guest
/// would misread.
pub const GUEST_MARK: &str = "bootbench-guest-protocol/1;";

/// The role in which the guest program keeps the results file on an installed machine. One that
/// does not hold this text is too old for such a machine.
pub const RESULTS_FILE_ROLE: &str = "keep-results-file";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Orders {
    pub selection: Selection,
    /// `expect` holds those of all variants until the guest knows its own.
    pub role: Role,
    /// Count instructions instead of timing.
    pub exact: bool,
    pub ending: Ending,
    /// Hashed on the host, where it costs no guest time.
    pub guest_hash: String,
    /// Paths of kernel modules in the initramfs, in load order.
    pub modules: Vec<String>,
    /// Further modules, in load order, for hardware that the machine may have.
    pub drivers: Vec<Driver>,
    pub payloads: Vec<Payload>,
    /// Mount the virtual scratch disk under the file tests.
    pub scratch_disk: bool,
    /// The partition UUID of the results partition.
    pub results: Option<String>,
    /// On an installed machine, in place of a results partition.
    #[serde(skip_serializing_if = "is_default")]
    pub results_file: Option<FileMap>,
    /// The revision that the machine's own system runs with.
    #[serde(skip_serializing_if = "is_default")]
    pub microcode: Option<String>,
    pub tweaks: Tweaks,
    /// Left out when off, since every byte of the initramfs can move an exact count.
    #[serde(skip_serializing_if = "is_default")]
    pub profile: Profiling,
    /// Wait for the host at checkpoints. Only a boot parameter asks for it.
    #[serde(skip)]
    pub turns: bool,
}

impl Orders {
    /// The UUID of the partition that results are saved on.
    pub fn results_partition(&self) -> Option<&str> {
        let file = self.results_file.as_ref();
        (file.map(|file| file.partition.as_str())).or(self.results.as_deref())
    }

    /// Applies each good `bootbench.KEY=VALUE`, and names the first bad one.
    pub fn apply_cmdline(&mut self, cmdline: &str) -> Result<(), String> {
        let mut first = Ok(());
        for (key, value) in params::own(cmdline) {
            let named = |error| format!("bad boot parameter {}{key}: {error}", params::PREFIX);
            first = first.and(self.apply(&key, &value).map_err(named));
        }
        first
    }

    fn apply(&mut self, key: &str, value: &str) -> Result<(), BadValue> {
        let list = || value.split(',');
        match key {
            "variant" => {
                value.split('/').try_for_each(name::check)?;
                self.role.variant = Some(value.into());
            }
            "tests" => self.selection.tests = list().map(String::from).collect(),
            "copies" => self.selection.copies = list().map(str::parse).collect::<Result<_, _>>()?,
            "time" => self.selection.time = value.parse()?,
            "cpu_list" => self.selection.cpu_list = Some(value.parse()?),
            "turns" => self.turns = value.parse::<Turns>()? == Turns::On,
            "profile" => self.profile = value.parse()?,
            "end" => self.ending = value.parse()?,
            "results" => {
                let uuid = value.strip_prefix("PARTUUID=");
                let uuid = uuid.ok_or_else(|| BadValue::new(value, "of the form PARTUUID=UUID"))?;
                self.results = Some(uuid.to_ascii_lowercase());
            }
            // For those who read the results.
            params::INHERITED => {}
            "slot" => {
                let (block, position) = value
                    .split_once(':')
                    .and_then(|(block, position)| block.parse().ok().zip(position.parse().ok()))
                    .ok_or_else(|| BadValue::new(value, "of the form BLOCK:POSITION"))?;
                (self.role.block, self.role.position) = (Some(block), Some(position));
            }
            _ => self.tweaks.apply(key, value)?,
        }
        Ok(())
    }
}

/// What the guest does with the machine when it has reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    #[default]
    Poweroff,
    Reboot,
    Halt,
}

impl FromStr for Ending {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        Self::deserialize(StrDeserializer::<Error>::new(text))
            .map_err(|_| BadValue::new(text, "an ending: use poweroff, reboot or halt"))
    }
}
