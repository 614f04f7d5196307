//! Payloads: users' own programs, as the guest needs to know them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::catalogue::Better;
use crate::is_default;
use crate::selection::Span;

/// Below a payload's folder: the files of which each copy gets its own set.
pub const FILES: &str = "bootbench/files";

/// The ids of a step's CPU times end in these.
pub const CPU_TIMES: [&str; 2] = ["user", "sys"];

/// The fact that says how many runs of its command a result is the mean of.
pub const RUNS: &str = "runs";

/// The fact that says how many operations the guest chose to ask a counted program for.
pub const CHOSEN_OPERATIONS: &str = "chosen_operations";

/// The fewest that a definition may ask for other than 1, since a second run does an eighth of them.
pub const FEWEST_COUNTED_OPERATIONS: u32 = 8;

/// The name of a copy's `TMPDIR`, which lies beside the folder that its commands start in.
pub const TEMPORARY: &str = "tmp";

/// Stands for the number in a figure's pattern.
pub const PLACEHOLDER: &str = "{}";

/// Allowed for copying a payload's files, and again for removing them.
pub const COPY_TIME: Duration = Duration::from_secs(600);

/// The bytes at the end of a command's output that go into the run folder.
pub const KEPT_OUTPUT: u64 = 16 << 10;

/// The user and the group `nobody`.
pub const NOBODY: u32 = 65534;

/// A plan pins the hash of its JSON, so a new field must be left out where it is unused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    #[serde(flatten)]
    pub work: Work,
    /// It came with bootbench.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shipped: bool,
    /// The programs are told the copy count, and run once on as many CPUs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub makes_copies: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub user: Option<User>,
    /// For each test, whatever `--time` says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub least_time: Option<Span>,
}

/// What a payload times.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "WorkLists", into = "WorkLists")]
pub enum Work {
    /// Commands that run in order, each timed from outside.
    Steps(Vec<Step>),
    /// Programs that time themselves.
    Tests(Vec<Test>),
}

impl Default for Work {
    fn default() -> Self {
        Self::Steps(Vec::new())
    }
}

/// `Work` as JSON.
#[derive(Default, Serialize, Deserialize)]
struct WorkLists {
    steps: Vec<Step>,
    #[serde(default, skip_serializing_if = "is_default")]
    tests: Vec<Test>,
}

impl From<Work> for WorkLists {
    fn from(work: Work) -> Self {
        let mut lists = Self::default();
        match work {
            Work::Steps(steps) => lists.steps = steps,
            Work::Tests(tests) => lists.tests = tests,
        }
        lists
    }
}

impl From<WorkLists> for Work {
    fn from(WorkLists { steps, tests }: WorkLists) -> Self {
        if tests.is_empty() {
            Self::Steps(steps)
        } else {
            Self::Tests(tests)
        }
    }
}

/// Who runs the commands, where bootbench is root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum User {
    Nobody,
    /// Root, unless a running system or a disk could be harmed.
    RootIfSafe,
}

/// A command that runs for the measuring time and reports one figure. No test depends on another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Test {
    /// Each is the last part of an id, with the text that the command gets for it.
    pub cases: BTreeMap<String, String>,
    pub label: String,
    pub command: Command,
    /// Takes its place in exact mode, and is told how many operations to do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_command: Option<Command>,
    /// How many that is. With 1, a whole run is one. Without it, the guest tries how many take long enough.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_operations: Option<u32>,
    /// The revision of each case that `--option` has changed, by its name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revisions: BTreeMap<String, u32>,
    /// Read in place of the output.
    pub file: Option<PathBuf>,
    pub figure: Place,
    /// A pattern's first match counts, and not its last.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_match: bool,
    pub unit: String,
    pub better: Better,
    /// How many operations the figure rests on.
    pub operations: Option<Place>,
    /// Text in the output that explains a missing figure as no fault.
    pub skip_if: Vec<String>,
    /// Text in the output that discredits the figure.
    pub fail_if: Vec<String>,
}

/// Where a number stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Pattern(String),
    /// By RFC 6901.
    Json(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// For all repeats together.
    pub timeout: Span,
    /// The command is a server, and set-up goes on once it has printed this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ready: Option<String>,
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
    /// Empty for a payload of tests.
    pub fn steps(&self) -> &[Step] {
        match &self.work {
            Work::Steps(steps) => steps,
            Work::Tests(_) => &[],
        }
    }

    /// Empty for a payload of steps.
    pub fn tests(&self) -> &[Test] {
        match &self.work {
            Work::Steps(_) => &[],
            Work::Tests(tests) => tests,
        }
    }

    pub fn test_ids(&self) -> Vec<String> {
        let cases = self.cases().map(|(id, ..)| id);
        self.steps()
            .iter()
            .flat_map(Step::test_ids)
            .chain(cases)
            .collect()
    }

    /// The tests that exact mode counts: not a step's CPU times, nor the figures that it prints.
    pub fn counted_ids(&self) -> Vec<String> {
        let steps = self.steps().iter().map(|step| step.id.clone());
        steps.chain(self.cases().map(|(id, ..)| id)).collect()
    }

    /// Those of the set-up, then of each step or test, then those for exact mode.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        let steps = self.steps().iter().map(|step| &step.command);
        let tests = self.tests().iter().map(|test| &test.command);
        let counted = self.tests().iter().flat_map(|test| &test.counted_command);
        self.setup.iter().chain(steps).chain(tests).chain(counted)
    }

    /// Each case of each test: its id, its test, and its text.
    pub fn cases(&self) -> impl Iterator<Item = (String, &Test, &str)> {
        self.tests().iter().flat_map(move |test| {
            let cases = test.cases.iter();
            cases.map(move |(name, text)| (format!("{}.{name}", self.name), test, text.as_str()))
        })
    }

    /// `is_safe`: root could harm no system and no disk.
    pub fn runs_as_nobody(&self, is_safe: bool) -> bool {
        self.user
            .is_some_and(|user| user == User::Nobody || !is_safe)
    }

    pub fn has_server(&self) -> bool {
        self.setup.iter().any(|command| command.ready.is_some())
    }

    /// The longest silence that it may cause: steps that are not selected still run, unreported,
    /// before one that is.
    pub fn time_limit(&self) -> Duration {
        let steps = self.steps().iter().map(|step| &step.command);
        let cases = self.cases().map(|(_, test, _)| &test.command);
        let commands = self.setup.iter().chain(steps).chain(cases);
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
