//! How a command ends: the contract's exit codes, and which of them wins.

use std::fmt::Display;
use std::io;
use std::path::Path;

use bootbench_image::replace::{Access, replace};
use bootbench_report::compare::{Gate, GateOutcome};
use bootbench_results::{ProblemKind, Results};
use bootbench_runner::RunError;

/// Ordered by precedence: where several apply, the greatest wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    Unjudged,
    Regression,
    Incomplete,
    UnmetExpectation,
    BootFailed,
    HostFailed,
    BadInput,
    Interrupted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Regression => 1,
            Self::BadInput => 2,
            Self::BootFailed => 3,
            Self::Incomplete => 4,
            Self::UnmetExpectation => 5,
            Self::Unjudged => 6,
            Self::HostFailed => 7,
            Self::Interrupted => 130,
        }
    }

    pub fn of_results(results: &Results) -> Self {
        Self::of_fault(results.problems.iter().map(|problem| problem.kind).max())
    }

    pub(crate) fn of_gate(gate: Option<&Gate>) -> Self {
        match gate.map(|gate| gate.outcome) {
            None | Some(GateOutcome::Passed) => Self::Done,
            Some(GateOutcome::Unjudged) => Self::Unjudged,
            Some(GateOutcome::Regression) => Self::Regression,
        }
    }

    pub(crate) fn of_fault(worst: Option<ProblemKind>) -> Self {
        match worst {
            None | Some(ProblemKind::Notice) => Self::Done,
            Some(ProblemKind::Incomplete) => Self::Incomplete,
            Some(ProblemKind::UnmetExpectation) => Self::UnmetExpectation,
            Some(ProblemKind::BootFailed) => Self::BootFailed,
        }
    }
}

/// What stopped a command. The message names the cause and the next step.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(exit: Exit, message: impl Display) -> Self {
        let message = message.to_string();
        Self { exit, message }
    }

    pub fn bad_input(message: impl Display) -> Self {
        Self::new(Exit::BadInput, message)
    }

    pub fn host(message: impl Display) -> Self {
        Self::new(Exit::HostFailed, message)
    }

    /// A place that cannot be written is a bad argument; one that fails while written is the host's
    /// fault.
    pub fn writing(path: &Path, error: &io::Error) -> Self {
        Self::writing_for("--out", path, error)
    }

    /// The same, for a path that another `option` gave.
    pub fn writing_for(option: &str, path: &Path, error: &io::Error) -> Self {
        use io::ErrorKind::*;
        let cause = format!("cannot write {}: {error}", path.display());
        match error.kind() {
            NotFound | PermissionDenied | ReadOnlyFilesystem | NotADirectory | IsADirectory
            | AlreadyExists | InvalidFilename => Self::bad_input(format!(
                "{cause}; give {option} a place that you can write to"
            )),
            _ => Self::host(format!(
                "{cause}; check the disk and its free space, then try again"
            )),
        }
    }
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Self {
        match error {
            RunError::BadInput(message) => Self::bad_input(message),
            RunError::Host(message) => Self::host(message),
            RunError::Write { path, source } => Self::writing(&path, &source),
            RunError::Paused(message) => Self::new(Exit::Interrupted, message),
            RunError::Interrupted => Self::new(
                Exit::Interrupted,
                "interrupted; finished boots are kept, and the same command resumes the run",
            ),
        }
    }
}

impl From<bootbench_source::Error> for Failure {
    fn from(error: bootbench_source::Error) -> Self {
        use bootbench_source::Error::*;
        match error {
            BadInput(message) => Self::bad_input(message),
            Host(message) => Self::host(message),
            Interrupted => Self::new(
                Exit::Interrupted,
                "interrupted; finished builds and boots are kept, and the same command goes on",
            ),
        }
    }
}

/// Replaces a file that `--out` names in one step, so that a failed write leaves the old one whole.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    replace(path, bytes, Access::Usual).map_err(|error| Failure::writing(path, &error))
}
