//! Orders: the part of a plan that is packed into the initramfs, and the boot parameters that
//! override it. The guest program beside them is of the same version, so they are no stored format.

mod driver;

use std::str::FromStr;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::catalogue::family;
use crate::inside::Inside;
use crate::journal::file::FileMap;
use crate::operations::Operations;
use crate::payload::{KEPT_OUTPUT, Payload};
use crate::profile::Profiling;
use crate::record::Role;
use crate::selection::{Selection, is_named_family};
use crate::sharing::Stage;
use crate::turns::Turns;
use crate::tweaks::Tweaks;
use crate::{BadValue, is_default, name, params};
pub use driver::{Driver, Purpose};

/// Where the orders lie in the initramfs, as JSON.
pub const ORDERS_PATH: &str = "bootbench/orders.json";

/// The blocks of an empty scratch partition, each after its offset as a little-endian `u64`.
pub const SCRATCH_TEMPLATE_PATH: &str = "/bootbench/scratch.blocks";

/// The one number that host and guest must share: it covers the orders, the boot parameters, the talk
/// at checkpoints and that with QEMU's plugin. Raise it only where users gain, since each pinned guest program must then be
/// renewed.
pub const PROTOCOL: u32 = 4;

/// The guest program holds this text, so the host can read its protocol without running it.
pub const GUEST_MARK: &str = "bootbench-guest-protocol/4;";

/// A guest program holds this text if it was compiled for x86-64-v3 or later.
pub const NEEDS_AVX_MARK: &str = "bootbench-guest-needs-avx;";

/// The role in which the guest program keeps the results file on an installed machine.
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
    /// Start a shell among the first payload's files, and measure nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: bool,
    /// Another variant or an expectation asks for the part of the state that only the kernel's memory
    /// shows. Finding it takes an emulated guest seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub reads_static_keys: bool,
    /// What the kernels' images show of the plan's parameters, where the guest would be misled.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    /// Wait for the host at checkpoints. Only a boot parameter asks for it.
    #[serde(skip)]
    pub turns: bool,
    /// In place of the guest's own choice. Only a boot parameter gives them.
    #[serde(skip)]
    pub operations: Operations,
    /// Only a boot parameter asks for it.
    #[serde(skip)]
    pub sharing: Option<Stage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// With `_` for `-`.
    pub name: String,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// An image has a handler for it. Some handlers take a word, and let the kernel call it unknown.
    Handled,
    /// It has a dot, and no image holds it, but one holds a name much like it.
    Misspelt,
    /// It has a dot, and no image holds anything like it. So it is a module's or a program's.
    Foreign,
}

impl Orders {
    /// Whether a user's payload has the name of the test's family.
    pub fn has_own_family(&self, test: &str) -> bool {
        (self.payloads.iter()).any(|payload| !payload.shipped && payload.name == family(test))
    }

    pub fn selects(&self, test: &str) -> bool {
        self.is_among(&self.selection, test)
    }

    fn is_among(&self, selection: &Selection, test: &str) -> bool {
        match is_named_family(family(test)) && !self.has_own_family(test) {
            true => selection.spells_out(test),
            false => selection.includes(test),
        }
    }

    /// The first pattern that selects none of `known`.
    pub fn unmatched(&self, known: &[String]) -> Option<&String> {
        self.selection.tests.iter().find(|&pattern| {
            let alone = Selection::of(vec![pattern.clone()]);
            !known.iter().any(|test| self.is_among(&alone, test))
        })
    }

    /// The bytes of a journal that the output of one boot's payloads may need.
    pub fn room_for_output(&self, cpus: u32) -> u64 {
        let tests = self.payloads.iter().flat_map(Payload::test_ids);
        let rows = tests.filter(|test| self.selects(test)).count();
        (rows * self.selection.copy_counts(cpus).len()) as u64 * 2 * KEPT_OUTPUT
    }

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
            Inside::KEY => self.selection.inside = value.parse()?,
            "turns" => self.turns = value.parse::<Turns>()? == Turns::On,
            Operations::KEY => self.operations = value.parse()?,
            Stage::KEY => self.sharing = Some(value.parse()?),
            "profile" => self.profile = value.parse()?,
            "end" => self.ending = value.parse()?,
            "results" => {
                let uuid = value.strip_prefix("PARTUUID=");
                let uuid = uuid.ok_or_else(|| BadValue::new(value, "of the form PARTUUID=UUID"))?;
                self.results = Some(uuid.to_ascii_lowercase());
            }
            // The kernel has mixed it into its random generator, with all of the command line.
            params::SEED => {}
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_family_is_reached_only_by_its_name_unless_it_is_the_users() {
        let selects = |pattern: &str, own: &str| {
            let orders = Orders {
                selection: Selection::of(vec![pattern.into()]),
                payloads: vec![Payload {
                    name: own.into(),
                    ..Payload::default()
                }],
                ..Orders::default()
            };
            ["redis.get", "stress-ng.get", "kernel.get"].map(|test| orders.selects(test))
        };
        for pattern in ["all", "*", "*.get"] {
            assert_eq!(selects(pattern, "db"), [false, false, true]);
            assert_eq!(selects(pattern, "redis"), [true, false, true]);
        }
        for pattern in ["redis.*", "redis*", "*redis.g?t", "server"] {
            assert_eq!(selects(pattern, "db"), [true, false, false]);
        }
        assert_eq!(selects("r*", "db"), [false; 3]);
        assert!(!Selection::of(vec!["myredis.*".into(), "redis2.*".into()]).names_family("redis"));
    }
}
