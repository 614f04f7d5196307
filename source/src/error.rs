//! What stops a build, other than the commit itself.

use std::io;
use std::path::Path;

/// Each message names the cause and the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    BadInput(String),
    #[error("{0}")]
    Host(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn in_cache(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| {
            use io::ErrorKind::*;
            let cause = format!("cannot use {}: {error}", path.display());
            match error.kind() {
                PermissionDenied | ReadOnlyFilesystem | NotADirectory | AlreadyExists => {
                    Self::BadInput(format!(
                        "{cause}; give --cache a folder that you can write to"
                    ))
                }
                _ => Self::Host(format!(
                    "{cause}; check the disk and its free space, then give the same command"
                )),
            }
        }
    }
}
