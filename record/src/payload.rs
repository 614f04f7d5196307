//! Payloads: users' own programs, as the guest needs to know them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::catalogue::Better;
use crate::selection::Span;

/// Below a payload's folder: the files of which each copy gets its own set.
pub const FILES: &str = "bootbench/files";

/// The ids of a step's CPU times end in these.
pub const CPU_TIMES: [&str; 2] = ["user", "sys"];

/// Stands for the number in a figure's pattern.
pub const PLACEHOLDER: &str = "{}";

/// Allowed for copying a payload's files, and again for removing them.
pub const COPY_TIME: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    pub name: String,
    /// Follows from the commands and everything that is packed.
    pub revision: u32,
    /// Where the payload lies, as an absolute path.
    pub folder: PathBuf,
    /// Commands see `folder` as `/`.
    pub rooted: bool,
    /// The programs spread over the CPUs by themselves: one copy, not pinned.
    pub parallel: bool,
    pub env: BTreeMap<String, String>,
    pub setup: Vec<Command>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// For all repeats together.
    pub timeout: Span,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// `NAME.STEP`
    pub id: String,
    pub label: String,
    pub command: Command,
    pub repeat: u32,
    pub figures: Vec<Figure>,
}

/// A number that a step prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub name: String,
    /// Part of a line of output, with one `PLACEHOLDER`.
    pub pattern: String,
    pub unit: String,
    pub better: Better,
}

impl Payload {
    pub fn test_ids(&self) -> Vec<String> {
        self.steps.iter().flat_map(Step::test_ids).collect()
    }

    /// The longest silence that it may cause: steps that are not selected still run, unreported,
    /// before one that is.
    pub fn time_limit(&self) -> Duration {
        let steps = self.steps.iter().map(|step| &step.command);
        let commands = self.setup.iter().chain(steps);
        commands.map(|command| command.timeout.0).sum::<Duration>() + 2 * COPY_TIME
    }
}

impl Step {
    /// Wall time, the CPU times, then the figures.
    pub fn test_ids(&self) -> Vec<String> {
        let figures = self.figures.iter().map(|figure| figure.name.as_str());
        let parts = CPU_TIMES.into_iter().chain(figures);
        let mut ids = vec![self.id.clone()];
        ids.extend(parts.map(|part| format!("{}.{part}", self.id)));
        ids
    }
}
