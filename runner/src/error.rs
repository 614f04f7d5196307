//! Why a run could not go on. A boot that fails is no such error: it is a result.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{0}")]
    BadInput(String),
    /// The host or the lab failed.
    #[error("{0}")]
    Host(String),
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("interrupted")]
    Interrupted,
    /// Interrupted, with more to say.
    #[error("{0}")]
    Paused(String),
}

impl RunError {
    pub(crate) fn is_interrupt(&self) -> bool {
        matches!(self, Self::Interrupted | Self::Paused(_))
    }

    pub(crate) fn bad_input(cause: impl Display) -> Self {
        Self::BadInput(cause.to_string())
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |source| Self::Write { path, source }
    }
}
