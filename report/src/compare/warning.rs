//! Every doubt that a report can raise, with what to do about it.

use serde::Serialize;

use crate::words::{distinct, some_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// The comparison is probably not the one that was meant.
    Alarm,
    /// A reason to doubt some results.
    Warning,
    /// What kind of numbers these are.
    Note,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Warning"))]
#[serde(rename_all = "kebab-case")]
pub enum WarningKind {
    UnknownParameter,
    SameState,
    PtiNotAsAsked,
    FewerCpus,
    MissingCpuFeatures,
    SameAsFarAsKnown,
    OutsideCgroup,
    Fault,
    Input,
    UnlikeSides,
    UnlikeLengths,
    NoSharedMachine,
    UnpairedBoots,
    LeftOut,
    ControlsMoved,
    OutlyingBoot,
    Drift,
    NoisyTest,
    Disturbed,
    Unsettled,
    InexactCounts,
    CountingArtefact,
    Respelt,
    WorkMoved,
    Unreplicated,
    Zero,
    NoSpread,
    NoDirection,
    PassedUndecided,
    Emulated,
    InstructionCounts,
    NoSharing,
    Sharing,
    Hosted,
    Unoptimised,
    FilesInMemory,
    Skipped,
    Budgeted,
    SameSetup,
    LackingParameter,
    UnrecordedEffect,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Remark"))]
pub struct Warning {
    /// Kinds may be added without a new format version.
    pub kind: WarningKind,
    pub level: Level,
    pub message: String,
    /// Empty if there is nothing to do, or the message says it.
    pub advice: &'static str,
}

impl Warning {
    pub fn text(&self) -> String {
        format!("{} {}", self.message, self.advice)
            .trim_end()
            .into()
    }
}

impl WarningKind {
    pub(crate) fn says(self, message: impl Into<String>) -> Warning {
        Warning {
            kind: self,
            level: self.level(),
            message: message.into(),
            advice: self.advice(),
        }
    }

    /// A sentence of `lead` and the names, unless there are none.
    pub(crate) fn naming(
        self,
        lead: &str,
        names: impl IntoIterator<Item = String>,
    ) -> Option<Warning> {
        let names = distinct(names);
        (!names.is_empty()).then(|| self.says(format!("{lead} {}.", some_of(names))))
    }

    fn level(self) -> Level {
        match self {
            Self::UnknownParameter | Self::SameState | Self::PtiNotAsAsked | Self::FewerCpus => {
                Level::Alarm
            }
            Self::Emulated
            | Self::InstructionCounts
            | Self::NoSharing
            | Self::Sharing
            | Self::Respelt
            | Self::Hosted
            | Self::Unoptimised
            | Self::FilesInMemory
            | Self::Skipped
            | Self::Budgeted
            | Self::SameSetup
            | Self::LackingParameter
            | Self::UnrecordedEffect => Level::Note,
            _ => Level::Warning,
        }
    }

    fn advice(self) -> &'static str {
        match self {
            Self::UnknownParameter => {
                "Its name or its value is misspelt, or the kernel was built without it."
            }
            Self::SameState => {
                "A parameter may be overridden, ask for what is so already, or have no effect on this CPU and kernel. Check it, and pin the state with --expect."
            }
            Self::SameAsFarAsKnown => {
                "These results hold only part of the state: compare the run folder or the logs to see the rest."
            }
            Self::OutsideCgroup => "Add --inside service.",
            Self::PtiNotAsAsked => {
                "Look for a parameter that overrides it, and check that the kernel was built with page-table isolation."
            }
            Self::FewerCpus => {
                "Build the kernel with CONFIG_SMP and a higher CONFIG_NR_CPUS, or lower --smp."
            }
            Self::MissingCpuFeatures => {
                "The kernel chooses its mitigations and code paths by features, so it may not do what it does on that CPU. Use KVM on such a machine."
            }
            Self::UnlikeSides => {
                "A change may come from that and not from the kernel: measure both sides the same way."
            }
            Self::UnlikeLengths => {
                "The longer run has more chances of a high maximum: repeat both with the same length."
            }
            Self::NoSharedMachine => {
                "The ratios include the difference between the machines: boot both variants on each."
            }
            Self::UnpairedBoots => "Boot every variant on every machine, as --shard does.",
            Self::ControlsMoved => {
                "Controls never enter the kernel, so either the machine changed, or the kernel changed how user code runs (SSBD, STIBP, tick rate, governor). Distrust changes of that size in other rows, and repeat with interleaved boots."
            }
            Self::OutlyingBoot => {
                "It is kept, and widens the intervals. Read that boot's log, and look for other work on the machine at the time."
            }
            Self::Drift => {
                "Interleaved boots share a drift, but it widens the intervals. Let the machine warm up first, and look for throttling or other work."
            }
            Self::NoisyTest => "Raise --time or --boots, or use a quieter machine.",
            Self::Disturbed => {
                "Stop other work on the machine and its host, or use --accel icount."
            }
            Self::Unsettled => {
                "Background work may have slowed the first tests: read those boots' logs."
            }
            Self::InexactCounts => {
                "They are judged as timed values are. Check that these boots had the same kernel, plan and QEMU."
            }
            Self::WorkMoved => {
                "That part is the test's own clean-up, and what the kernel puts off until later. A real program pays for both."
            }
            Self::Unreplicated => {
                "One boot cannot tell a change from noise: boot each variant about 5 times, and give its logs the same NAME=."
            }
            Self::Zero => {
                "Ratios of such values have no interval. Check that the test does its work, and that its unit is fine enough."
            }
            Self::NoSpread => {
                "Their noise is unknown: check that they are not copies of one run, and that the unit is fine enough."
            }
            Self::NoDirection => "Add a `better` column, `higher` or `lower`, to the results.",
            Self::PassedUndecided => "Add boots to decide them, or use --budget.",
            Self::Emulated => {
                "Emulation exaggerates some costs, PTI above all: confirm sizes with KVM or on real hardware."
            }
            Self::InstructionCounts => {
                "They cannot see caches, TLBs or pipelines, so they understate PTI and most mitigations."
            }
            Self::NoSharing => "`run --sharing` can.",
            Self::Sharing => {
                "It shows that CPUs contend, and not what that costs. A change below 0.5 counts as the same."
            }
            Self::Hosted => {
                "Other programs shared the machine; boot the initramfs for a quiet one."
            }
            Self::Unoptimised => "Build it with `cargo build --release`, and measure again.",
            Self::FilesInMemory => {
                "They time the kernel's file code and no disk, and a file system on a disk can change by far more or less."
            }
            Self::Fault
            | Self::Input
            | Self::CountingArtefact
            | Self::Respelt
            | Self::LeftOut
            | Self::Skipped
            | Self::Budgeted
            | Self::SameSetup
            | Self::LackingParameter
            | Self::UnrecordedEffect => "",
        }
    }
}
