//! Profiles: where in the kernel a test's work went.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::sharing::SharedLine;
use crate::{BadValue, is_default};

/// Stands for all code outside the kernel.
pub const USER: &str = crate::counting::USER_CODE;
/// Kernel code that no symbol covers.
pub const UNNAMED: &str = crate::counting::UNNAMED_CODE;
/// The functions or the tasks that a sampled profile had no room for.
pub const OTHERS: &str = "[others]";

/// The events that more than one part of bootbench knows by name.
pub mod event {
    pub const SYSCALL: &str = "syscall";
    pub const PAGE_TABLE_SWITCH: &str = "page_table_switch";
    pub const BUFFER_CLEAR: &str = "buffer_clear";
    pub const RETPOLINE: &str = "retpoline";
    pub const RETURN_STACK_FILL: &str = "return_stack_fill";
    pub const LFENCE: &str = "lfence";
    pub const STRING_STEP: &str = "string_step";
    pub const TASK_SWITCH: &str = "task_switch";
    pub const WAKEUP: &str = "wakeup";
    pub const INTERRUPT: &str = "interrupt";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profiling {
    #[default]
    Off,
    /// In a second pass, after all that is timed.
    On,
    /// In the only pass, whose timed values are then no results. In exact mode QEMU's plugin counts.
    Only,
}

impl FromStr for Profiling {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        match text {
            "on" => Ok(Self::On),
            "off" => Ok(Self::Off),
            _ => Err(BadValue::new(text, "on or off")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Every instruction, by the emulator.
    Counted,
    /// Sampled by the CPU's cycle counter.
    Cycles,
    /// Sampled by a timer.
    #[default]
    Timer,
}

pub type Amounts = BTreeMap<String, u64>;

/// One node of a call tree: how many callers stand above it, its function, its own amount there,
/// and the standard error that the draws of a count give that amount.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame(
    pub u32,
    pub String,
    pub u64,
    #[serde(default, skip_serializing_if = "is_default")] pub u64,
);

/// A line of a source file: its number, its instructions, and its text, which is empty if unknown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLine(pub u32, pub u64, pub String);

/// By the file's path in the kernel's tree, and in the order of the file.
pub type SourceLines = BTreeMap<String, Vec<SourceLine>>;

/// One node of a tree of sampled call chains. Each comes after its caller.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SampledAddress {
    /// Its index.
    pub caller: Option<u32>,
    pub address: u64,
    /// Those that were taken at this very address.
    pub samples: u32,
}

/// Of one test, or one step of a payload, in one boot. All amounts are totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// The rows that it explains: several for a payload's step.
    pub tests: Vec<String>,
    pub copies: u32,
    pub method: Method,
    /// The first release stored none for a payload, whose amounts are then given per second.
    #[serde(skip_serializing_if = "is_default")]
    pub operations: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub wall_us: u64,
    /// The CPU time that the samples stand for.
    #[serde(skip_serializing_if = "is_default")]
    pub busy_us: u64,
    /// Instructions or samples.
    #[serde(skip_serializing_if = "is_default")]
    pub functions: Amounts,
    /// The same by call path, each caller before its callees.
    #[serde(skip_serializing_if = "is_default")]
    pub frames: Vec<Frame>,
    /// The same by the name of the task.
    #[serde(skip_serializing_if = "is_default")]
    pub tasks: Amounts,
    /// Only a counted profile has them, and only if the kernel has debug information.
    #[serde(skip_serializing_if = "is_default")]
    pub lines: SourceLines,
    /// The part of a function's instructions that were steps of a repeated string instruction.
    #[serde(skip_serializing_if = "is_default")]
    pub string_steps: Amounts,
    #[serde(skip_serializing_if = "is_default")]
    pub events: Amounts,
    #[serde(skip_serializing_if = "is_default")]
    pub counters: Amounts,
    /// Only the profile of a row of sharing has it, and then no other amounts. The most used comes first.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: Option<Vec<SharedLine>>,
    /// What it lacks, and why.
    #[serde(skip_serializing_if = "is_default")]
    pub gaps: Vec<String>,
    /// Why there is none.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Option<String>,
    /// The kernel's samples, until the guest has named them.
    #[serde(skip)]
    pub addresses: Vec<SampledAddress>,
}

impl Profile {
    pub fn explains(&self, test: &str, copies: Option<u32>) -> bool {
        Some(self.copies) == copies && self.tests.iter().any(|own| own == test)
    }
}

/// The name under which a task's work is filed.
pub fn task_name(name: &str) -> &str {
    match name {
        // A workqueue takes whichever of its workers is free.
        _ if name.starts_with("kworker/") => "kworker",
        // The built-in tests run in the guest program.
        "init" | "bootbench-init" => "bootbench",
        _ => name,
    }
}

pub fn add(amounts: &mut Amounts, name: &str, amount: u64) {
    match amounts.get_mut(name) {
        Some(sum) => *sum = sum.saturating_add(amount),
        None => amounts.extend((amount > 0).then(|| (name.into(), amount))),
    }
}
