//! A finished explanation. It is also the JSON report, so the comments here are the descriptions in
//! the published schema.

use bootbench_record::profile::Method;
use bootbench_record::sharing::SharedLine;
use serde::Serialize;

use super::alignment::Place;
use super::tree::Tree;
use crate::words::row_name;

/// The report of `bootbench explain --format json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation {
    /// The version of this format. Fields may be added without raising it.
    pub format: u32,
    /// One for each test, copy count and variant other than the baseline.
    pub sections: Vec<Section>,
    pub unexplained: Vec<Unexplained>,
    /// How many causes and functions a table shows, if the user said.
    #[serde(skip)]
    pub top: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Section {
    pub test: String,
    pub copies: u32,
    /// The variant itself, if there is no other.
    pub baseline: String,
    pub variant: String,
    /// `counted`, or sampled by `cycles` or by `timer`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub method: Method,
    pub emulated: bool,
    pub baseline_boots: usize,
    pub boots: usize,
    /// All functions together.
    pub total: Line,
    /// The run counted instructions too, and a side's total is over 1% from its figure.
    pub unlike_the_run: bool,
    /// The work that some functions lost and others gained, as when code is inlined or renamed.
    pub moved: f64,
    /// By kind, and then by the size of the difference.
    pub lines: Vec<Line>,
    /// Set if much of a counted change is no work, but steps of a repeated string instruction.
    pub artefact: Option<Artefact>,
    /// From the events and their published costs. They are estimates, not measurements.
    pub estimated_cycles: Vec<Estimate>,
    /// The events that changed, and that the estimates have no price for.
    pub unpriced_events: Vec<String>,
    /// What the profiles lack.
    pub gaps: Vec<String>,
    #[serde(skip)]
    pub(crate) paths: Option<Paths>,
}

/// The cause that stands for all that no other accounts for.
pub const REST: &str = "[rest]";

/// Both sides' call trees, each by itself and laid over each other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Paths {
    pub trees: [Tree; 2],
    pub root: Place,
    /// The count's luck, where that may hide causes which would otherwise be large enough to tell.
    pub hidden_below: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Function,
    Event,
    Counter,
    /// A call path, outermost first and joined by `;`, or `[rest]`. Its work includes its callees',
    /// less that of the causes below it. A section's causes add up to its total.
    Cause,
    /// `PATH:LINE` in the kernel's tree, with its own work. The number is the variant's, if that runs the line.
    #[serde(rename = "line")]
    SourceLine,
    /// The work of all tasks with this name.
    Task,
    /// `VARIABLE (FUNCTION)`, or `FUNCTION` where the data has no symbol: the cache lines that it writes.
    Shared,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Line {
    pub kind: Kind,
    pub name: String,
    pub unit: String,
    /// The mean of the boots.
    pub baseline_value: f64,
    pub value: f64,
    /// `value - baseline_value`
    pub difference: f64,
    /// A count that differs, or a sampled difference beyond the noise between boots.
    pub changed: bool,
    /// The part of `difference` that is steps of a repeated string instruction.
    pub string_steps: f64,
    /// Of a source line, where the kernel's tree still had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Of a shared cache line, as the variant has it, or else the baseline. `docs/sharing.md` has its fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(
        test,
        schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")
    )]
    pub shared: Option<SharedLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Artefact {
    /// The change in steps, per operation.
    pub steps: f64,
    /// `steps` is all that only spells the same work otherwise, as a comparison's `respelt`.
    pub is_spelling: bool,
    pub functions: Vec<String>,
    /// The baseline's and the variant's instructions per operation, without such steps.
    pub without: [f64; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Estimate {
    pub cpu: &'static str,
    /// Added to each operation.
    pub cycles: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unexplained {
    pub test: String,
    pub copies: Option<u32>,
    pub variant: String,
    /// Null if nothing tried to profile it.
    pub reason: Option<String>,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Event => "event",
            Self::Counter => "counter",
            Self::Cause => "cause",
            Self::SourceLine => "line",
            Self::Task => "task",
            Self::Shared => "shared",
        }
    }

    /// Whether its lines share out the work, and count no events.
    pub(crate) fn is_work(self) -> bool {
        !matches!(self, Self::Event | Self::Counter)
    }
}

impl Section {
    pub(crate) fn name(&self) -> String {
        row_name(&self.test, Some(self.copies))
    }

    /// Its lines are then shared cache lines, and no others.
    pub fn is_sharing(&self) -> bool {
        self.total.kind == Kind::Shared
    }

    pub(crate) fn is_alone(&self) -> bool {
        self.baseline == self.variant
    }

    /// Whether its causes say what changed. Counted paths do so even where they show none.
    pub(crate) fn has_causes_to_tell(&self) -> bool {
        let has_any = || self.of_kind(Kind::Cause).any(|cause| cause.changed);
        self.paths.is_some() && !self.is_alone() && (self.method == Method::Counted || has_any())
    }

    /// A count's luck, or 0 where that is too small to matter.
    pub(crate) fn luck(&self) -> f64 {
        let paths = self.paths.as_ref();
        paths.and_then(|paths| paths.hidden_below).unwrap_or(0.0)
    }

    pub fn has_lines(&self) -> bool {
        self.of_kind(Kind::SourceLine).next().is_some()
    }

    /// What its figures are given for, in words.
    pub(crate) fn per(&self) -> &'static str {
        match self.total.unit.ends_with("/s") {
            true => "per second",
            false => "per operation",
        }
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(move |line| line.kind == kind)
    }

    pub(crate) fn event(&self, name: &str) -> Option<&Line> {
        self.of_kind(Kind::Event).find(|line| line.name == name)
    }
}

impl Explanation {
    pub(crate) fn counted(&self, test: &str, variant: &str) -> Option<&Section> {
        let mut counted = self
            .sections
            .iter()
            .filter(|section| section.method == Method::Counted && !section.is_sharing());
        counted.find(|section| section.test == test && section.variant == variant)
    }
}
