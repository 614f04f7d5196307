//! Results from any source in one shape: variants hold boots, and boots hold measurements.

use bootbench_record::inside::Inside;
pub use bootbench_record::measurement::Measurement;
use bootbench_record::profile::Profile;
use bootbench_record::state::{self, State};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;

use crate::accelerator::Accelerator;
use crate::problem::Problem;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// Names are distinct. The first is the default baseline.
    pub variants: Vec<VariantResults>,
    /// What went wrong in booting, measuring or reading.
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VariantResults {
    pub name: String,
    pub boots: Vec<BootResults>,
}

/// One boot, or one run of another tool. What its source does not say is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BootResults {
    /// Counts from 1 within the variant.
    pub number: u32,
    pub id: Option<String>,
    /// The block of its plan, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<u32>,
    /// Shared by the boots that took turns with each other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turns: Option<String>,
    /// Its place in the plan's order of booting, over all variants.
    pub position: Option<u32>,
    /// With `--budget` or an extension, the number of blocks before the results were first looked at.
    pub first_look: Option<u32>,
    pub machine: Option<String>,
    pub accel: Option<Accelerator>,
    /// The emulator and its version.
    pub emulator: Option<String>,
    pub guest_hash: Option<String>,
    /// The hash of the kernel image.
    pub kernel_hash: Option<String>,
    /// The guest program was built without optimisation.
    pub unoptimised: bool,
    /// Measured on a running system, not as PID 1.
    pub hosted: bool,
    /// By RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    /// The words of the command that made it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// `accept` put it in a stored baseline, whose boots are one variant whatever their kernels.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accepted: bool,
    /// Why the boot failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// Each `--expect` that it missed, and what was found instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmet: Option<String>,
    pub state: State,
    /// At most one per test and copy count.
    #[serde(serialize_with = "in_full")]
    pub measurements: Vec<Measurement>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<Profile>,
    /// Boots of the same variant that its run folder made afterwards, only to profile it. The
    /// variant's first boot in that folder holds them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profiled_later: Vec<BootResults>,
}

impl Results {
    /// Leaves out the other rows. The problems stay.
    pub fn keep_rows(&mut self, keeps: impl Fn(&Measurement) -> bool) {
        let boots = self
            .variants
            .iter_mut()
            .flat_map(|variant| &mut variant.boots);
        boots.for_each(|boot| boot.measurements.retain(&keeps));
    }

    pub fn rows(&self) -> impl Iterator<Item = &Measurement> {
        self.variants.iter().flat_map(VariantResults::rows)
    }
}

impl VariantResults {
    /// The boots that have a profile of it: its own, then those that were made afterwards.
    pub fn profiled_boots(&self) -> impl Iterator<Item = &BootResults> {
        let later = self.boots.iter().flat_map(|boot| &boot.profiled_later);
        (self.boots.iter().chain(later)).filter(|boot| !boot.profiles.is_empty())
    }

    pub fn rows(&self) -> impl Iterator<Item = &Measurement> {
        self.boots.iter().flat_map(|boot| &boot.measurements)
    }
}

impl BootResults {
    /// As the host recorded it, or else as the guest found it.
    pub fn accelerator(&self) -> Option<Accelerator> {
        let names = self.accel.iter().map(Accelerator::name);
        let found = self.state.get(state::ACCEL).map(String::as_str);
        Accelerator::named(names.chain(found).next()?)
    }

    pub fn is_emulated(&self) -> bool {
        self.accelerator().is_some_and(|accel| accel.is_emulation())
    }

    /// Where the tests ran. Guests that do not say knew only one place.
    pub fn inside(&self) -> Option<&str> {
        let is_whole = self.state.contains_key(state::ARCH);
        let found = self.state.get(state::INSIDE).map(String::as_str);
        found.or(is_whole.then_some(Inside::Bare.as_str()))
    }

    pub fn memory_mib(&self) -> Option<u32> {
        self.state.get(state::MEMORY)?.parse().ok()
    }
}

/// The results JSON has some fields even where they are empty, which a record leaves out.
fn in_full<S: Serializer>(rows: &[Measurement], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(rows.iter().map(|row| {
        let mut fields = json!(row);
        for name in ["label", "unit", "source"] {
            fields[name] = json!(fields[name].as_str().unwrap_or_default());
        }
        for name in ["value", "better", "revision", "reason", "noise"] {
            fields[name] = fields[name].take();
        }
        fields
    }))
}
