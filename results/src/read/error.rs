//! Why an input cannot be used.

use std::io;
use std::path::{Path, PathBuf};

use bootbench_record::folder::FolderError;
use bootbench_record::journal::JournalError;
use bootbench_record::serial::NewerFormat;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("cannot read {}: {cause}", path.display())]
    File { path: PathBuf, cause: Cause },
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error("cannot read the inputs: {0}")]
    TooMany(String),
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    NewerFormat(#[from] NewerFormat),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error("line {0}: {1}")]
    Line(u64, String),
    #[error("{0}")]
    Unusable(String),
}

impl Cause {
    pub fn unusable(why: impl Into<String>) -> Self {
        Self::Unusable(why.into())
    }

    pub fn at(self, path: &Path) -> ReadError {
        ReadError::File {
            path: path.into(),
            cause: self,
        }
    }
}
