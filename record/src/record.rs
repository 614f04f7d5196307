//! Records: the facts that a boot leaves behind, whatever carries them.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::draws::Tally;
use crate::expect::Expectation;
use crate::hash::sha256_u64;
use crate::measurement::Measurement;
use crate::plan::{Accel, Shard};
use crate::profile::Profile;
use crate::selection::Span;
use crate::state::State;
use crate::{BadValue, is_default, stored_as_text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Record {
    Start(Start),
    /// Later state records add to earlier ones.
    State(State),
    Test(Measurement),
    /// Where a test spent its time, as the guest sampled it.
    Profile(Profile),
    /// Something went wrong outside any test, and the boot went on.
    Note(String),
    End(End),
    /// Written by the host program after a boot, as a stream of its own.
    Witness(Witness),
}

impl Record {
    /// `None` for a damaged one, and for one of an unknown kind.
    pub fn from_json(json: &[u8]) -> Option<Self> {
        Some(match serde_json::from_slice(json).ok()? {
            // Logs of protocol 1 hold each profile inside a test record that has no result.
            Self::Test(Measurement {
                profile: Some(profile),
                ..
            }) => Self::Profile(*profile),
            record => record,
        })
    }
}

/// Tells one stream of records from every other: 48 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BootId(u64);

impl BootId {
    pub const DIGITS: usize = 12;

    pub fn from_entropy(entropy: &[u8]) -> Self {
        Self(sha256_u64(entropy) >> 16)
    }
}

impl fmt::Display for BootId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:012x}", self.0)
    }
}

impl FromStr for BootId {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        u64::from_str_radix(text, 16)
            .ok()
            .filter(|_| text.len() == Self::DIGITS)
            .map(Self)
            .ok_or_else(|| BadValue::new(text, "a boot id of 12 hexadecimal digits"))
    }
}

stored_as_text!(BootId);

/// Who measured, under what, and which results are to follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    #[serde(default, skip_serializing_if = "is_default")]
    pub role: Role,
    pub release: String,
    /// The kernel's version string, which tells builds of one release apart.
    pub build: String,
    pub cmdline: String,
    pub guest_version: String,
    pub guest_hash: String,
    pub optimised: bool,
    /// Measured on a running system, not as PID 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hosted: bool,
    /// Values are instruction counts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    pub time: Span,
    /// Copy counts, each with its test ids, so that a lost result can be named.
    pub planned: Vec<(u32, Vec<String>)>,
}

/// A boot's part in a plan. A boot started by hand knows little or none of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Role {
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<String>,
    /// The plan's variants in order. The first is the baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub variants: Vec<String>,
    /// The same for every shard and every repeat of a plan.
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<String>,
    /// Counts from 1. A block holds one boot of each variant.
    #[serde(skip_serializing_if = "is_default")]
    pub block: Option<u32>,
    /// Counts from 1 over the whole plan, in the order of booting.
    #[serde(skip_serializing_if = "is_default")]
    pub position: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub shard: Option<Shard>,
    /// With `--budget` or an extension, the number of blocks before the results are first looked at.
    #[serde(skip_serializing_if = "is_default")]
    pub first_look: Option<u32>,
    /// The hash of the kernel image.
    #[serde(skip_serializing_if = "is_default")]
    pub kernel_hash: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub expect: Vec<Expectation>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct End {
    /// Why the guest program gave up early.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<String>,
    /// From the settled machine to this record.
    pub elapsed_ms: u64,
}

/// What the host knows of a boot and the guest cannot. In exact mode it must not even reach the
/// guest, where it would change the measurement.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Witness {
    /// The guest's stream; absent if the guest never spoke.
    pub boot: Option<BootId>,
    pub role: Role,
    /// The host or the lab's device.
    pub machine: Option<String>,
    pub accel: Option<Accel>,
    /// The emulator and its version.
    pub emulator: Option<String>,
    /// The keys of the machine's state that only the host can know.
    #[serde(skip_serializing_if = "is_default")]
    pub state: State,
    pub wall_ms: u64,
    /// Shared by the boots that took turns with each other, and by no others.
    #[serde(skip_serializing_if = "is_default")]
    pub turns: Option<String>,
    /// When it ended, as `date` writes it.
    #[serde(skip_serializing_if = "is_default")]
    pub date: Option<String>,
    /// The words of the command that made it.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// Why the boot failed.
    pub failure: Option<String>,
    /// What the emulator counted of each test, in exact mode.
    #[serde(skip_serializing_if = "is_default")]
    pub tallies: Vec<Tally>,
    /// The same by function, where that was asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub profiles: Vec<Profile>,
    /// The rows of `--sharing`, which boots of their own measured beside this one, or after it.
    #[serde(skip_serializing_if = "is_default")]
    pub sharing: Vec<Measurement>,
}

/// Now, by RFC 3339 in UTC. Absent on a machine whose clock was never set.
pub fn date() -> Option<String> {
    let (now, year) = (SystemTime::now(), Duration::from_secs(365 * 24 * 3600));
    let plausible = UNIX_EPOCH + 55 * year..UNIX_EPOCH + 1000 * year;
    (plausible.contains(&now)).then(|| humantime::format_rfc3339_seconds(now).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_in_a_log_of_protocol_1_becomes_a_record_of_its_own() {
        let profile = Profile {
            tests: vec!["a.b".into()],
            ..Profile::default()
        };
        let json = serde_json::json!({"test": {"test": "a.b", "copies": 1, "status": "lost", "profile": profile}});
        let read = Record::from_json(json.to_string().as_bytes());
        assert_eq!(read, Some(Record::Profile(profile)));
    }
}
