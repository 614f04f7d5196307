//! The plan: everything needed to repeat a run, stored as TOML.

mod check;
mod command;
pub mod extension;
mod option;
mod profiling;
mod qemu;
mod target;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub use self::command::PlannedCommand;
pub use self::option::CaseOption;
pub use self::qemu::{Accel, Qemu};
pub use self::target::{Lab, Target};
use crate::expect::Expectation;
use crate::hash::sha256;
use crate::profile::Profiling;
use crate::scratch::Scratch;
use crate::selection::{Selection, Span};
use crate::turns::Turns;
use crate::{BadValue, is_default, name, stored_as_text};

pub const FORMAT: u32 = 1;
const MOST_BOOTS: u32 = 10_000;

/// A plan written by hand may leave out the hashes; `run` stores it with them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    pub format: u32,
    /// Per variant.
    pub boots: u32,
    /// Blocks are added after `boots` until every row is decided or this time is spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub budget: Option<Span>,
    /// The `boots` at which the run had finished, before it was extended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_look: Option<u32>,
    /// Decides the order of boots within each block, and of turns.
    #[serde(default)]
    pub seed: u32,
    /// Absent means off. A run folder's plan holds what `auto` chose.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turns: Option<Turns>,
    /// The most guests that take turns together, where that is fewer than the variants.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group_size: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub profile: Profiling,
    /// With each exact boot goes one with two CPUs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sharing: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard: Option<Shard>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guest_hash: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Vec<Expectation>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub scratch: Option<Scratch>,
    /// Short for a LAVA `target`, to which `from_toml` moves it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub device_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Target,
    /// By the names and values of their boot parameters, such as `turbo = "off"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tweaks: BTreeMap<String, String>,
    #[serde(default, rename = "measure")]
    pub selection: Selection,
    #[serde(default)]
    pub qemu: Qemu,
    #[serde(rename = "kernel")]
    pub kernels: Vec<PlannedKernel>,
    #[serde(default, rename = "variant", skip_serializing_if = "is_default")]
    pub cmdlines: Vec<NamedCmdline>,
    #[serde(default, rename = "payload", skip_serializing_if = "is_default")]
    pub payloads: Vec<PlannedFile>,
    #[serde(default, rename = "command", skip_serializing_if = "is_default")]
    pub commands: Vec<PlannedCommand>,
    #[serde(default, rename = "option", skip_serializing_if = "is_default")]
    pub options: Vec<CaseOption>,
    /// The hash of each shipped payload that the tests name, with this machine's programs in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub programs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlannedFile {
    /// If relative, then to the plan's folder.
    pub path: PathBuf,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hash: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlannedKernel {
    pub name: String,
    /// If relative, then to the plan's folder.
    pub path: PathBuf,
    /// Of the kernel image, wherever it was packed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hash: Option<String>,
}

impl PlannedKernel {
    /// In place of a path, and before a release: a kernel of an installed machine.
    pub const INSTALLED: &str = "installed:";

    /// Its release, which is empty for the kernel that the machine runs.
    pub fn installed(&self) -> Option<&str> {
        Self::installed_release(&self.path)
    }

    /// The same, for a path as it was typed.
    pub fn installed_release(path: &Path) -> Option<&str> {
        path.to_str()?.strip_prefix(Self::INSTALLED)
    }
}

/// `--variant NAME:CMDLINE`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedCmdline {
    pub name: String,
    #[serde(default)]
    pub cmdline: String,
}

impl FromStr for NamedCmdline {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let (name, cmdline) = text
            .split_once(':')
            .ok_or_else(|| BadValue::new(text, "of the form NAME:CMDLINE, such as off:nopti"))?;
        name::check(name)?;
        Ok(Self {
            name: name.into(),
            cmdline: cmdline.trim().into(),
        })
    }
}

/// `I/N`: one of N shares of a plan's blocks, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        text.split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)))
            .filter(|(index, count)| (1..=*count).contains(index) && *count <= MOST_BOOTS)
            .map(|(index, count)| Self { index, count })
            .ok_or_else(|| BadValue::new(text, "a shard: write I/N, with I from 1 to N"))
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

stored_as_text!(Shard);

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error("it is not a plan: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error("it cannot be stored: {0}")]
    Unstorable(#[from] toml::ser::Error),
    #[error("it has format {0}, and this bootbench reads format {FORMAT}; upgrade bootbench")]
    UnknownFormat(u32),
    #[error(transparent)]
    Value(#[from] BadValue),
    #[error("{0}")]
    Invalid(String),
}

impl Plan {
    pub fn from_toml(text: &str) -> Result<Self, PlanError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        // The version comes first: a newer plan's unknown keys are not the cause.
        let text = text.trim_start_matches('\u{feff}');
        match toml::from_str::<Versioned>(text)?.format {
            FORMAT => {}
            other => return Err(PlanError::UnknownFormat(other)),
        }
        let mut plan: Self = toml::from_str(text)?;
        if let Some(device_type) = plan.device_type.take() {
            let lab = plan.lab().cloned().unwrap_or_default();
            plan.target = Target::Lava(Lab { device_type, ..lab });
        }
        plan.check()?;
        Ok(plan)
    }

    pub fn to_toml(&self) -> Result<String, PlanError> {
        Ok(toml::to_string(self)?)
    }

    /// The same wherever the plan's files lie, and whichever machine takes which shard. So it
    /// leaves out what each host chooses: the accelerator, turns and `group_size`. The last two
    /// change how many boots a block has, so under one id a position can mean different boots.
    pub fn id(&self) -> String {
        let mut portable = self.without_paths();
        (portable.shard, portable.turns, portable.group_size) = (None, None, None);
        // Ids are stored, so a lab is hashed in the form that format 1 began with.
        if let Target::Lava(lab) = std::mem::take(&mut portable.target) {
            portable.device_type = Some(lab.device_type);
        }
        portable.qemu.accel = portable.qemu.accel.filter(|&accel| accel == Accel::Icount);
        let text = serde_json::to_string(&portable).unwrap_or_default();
        sha256(text.as_bytes())[..12].into()
    }

    /// The parts in which two plans differ, in words.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        let (a, b) = (self.without_paths(), other.without_paths());
        // No `..`: a new field must be added here too.
        let Self {
            format: _,
            boots,
            budget,
            first_look,
            seed,
            turns,
            group_size,
            profile,
            sharing,
            shard,
            guest_hash,
            expect,
            scratch,
            device_type: _,
            target,
            tweaks,
            selection,
            qemu,
            kernels,
            cmdlines,
            payloads,
            commands,
            options,
            programs,
        } = a;
        let parts = [
            ("kernels", kernels == b.kernels),
            ("variants", cmdlines == b.cmdlines),
            (
                "tests, copies, time, CPUs or --inside",
                selection == b.selection,
            ),
            (
                "number of boots",
                (boots, first_look) == (b.boots, b.first_look),
            ),
            ("budget", budget == b.budget),
            ("seed", seed == b.seed),
            (
                "turns",
                (turns == Some(Turns::On), group_size) == (b.takes_turns(), b.group_size),
            ),
            ("profiling", profile == b.profile),
            ("sharing", sharing == b.sharing),
            ("shard", shard == b.shard),
            ("guest program", guest_hash == b.guest_hash),
            ("expectations", expect == b.expect),
            ("scratch disk", scratch == b.scratch),
            (
                "QEMU's settings",
                Qemu {
                    edition: b.qemu.edition,
                    ..qemu
                } == b.qemu,
            ),
            ("target or LAVA device type", target == b.target),
            ("tweaks", tweaks == b.tweaks),
            ("payloads", payloads == b.payloads),
            ("commands", commands == b.commands),
            ("options of cases", options == b.options),
            ("installed programs", programs == b.programs),
        ];
        parts
            .into_iter()
            .filter(|(_, same)| !same)
            .map(|(part, _)| part)
            .collect()
    }

    /// Files count by their hashes, so a moved kernel is still the same plan.
    fn without_paths(&self) -> Self {
        let mut plan = self.clone();
        let dtb = plan.qemu.dtb.take();
        plan.paths_mut().for_each(PathBuf::clear);
        plan.qemu.dtb = dtb.and_then(|dtb| dtb.file_name().map(PathBuf::from));
        if let Target::Lava(lab) = &mut plan.target {
            lab.job_template = None;
        }
        plan
    }

    /// Every file that the plan names.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let kernels = (self.kernels.iter_mut())
            .filter(|kernel| kernel.installed().is_none())
            .map(|kernel| &mut kernel.path);
        let payloads = self.payloads.iter_mut().map(|payload| &mut payload.path);
        let template = match &mut self.target {
            Target::Lava(lab) => lab.job_template.as_mut(),
            _ => None,
        };
        kernels
            .chain(payloads)
            .chain(self.commands.iter_mut().map(|command| &mut command.folder))
            .chain(template)
            .chain(&mut self.qemu.dtb)
    }

    /// Makes the paths of a plan that lies in `folder` usable from the current one.
    pub fn resolve_paths(&mut self, folder: &Path) {
        // A device tree that is no file is one in the kernel's package.
        let packaged = self.qemu.dtb.take_if(|dtb| !folder.join(dtb).exists());
        self.paths_mut().for_each(|path| *path = folder.join(&path));
        self.qemu.dtb = self.qemu.dtb.take().or(packaged);
    }

    /// Leaves out the user's own programs.
    pub fn drop_payloads(&mut self) {
        self.payloads.clear();
        self.commands.clear();
    }

    pub fn lab(&self) -> Option<&Lab> {
        self.target.lab()
    }

    pub fn takes_turns(&self) -> bool {
        self.turns == Some(Turns::On)
    }

    pub fn is_exact(&self) -> bool {
        self.qemu.accel == Some(Accel::Icount)
    }
}
