//! Why a test has no value.

use std::fmt::Display;
use std::io::{self, Write};

use bootbench_record::measurement::{Measurement, Status};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{0}")]
pub enum Error {
    /// This kernel or machine cannot run the test.
    Skipped(String),
    Failed(String),
    Timeout(String),
}

impl Error {
    #[cold]
    pub fn skipped(reason: impl Into<String>) -> Self {
        Self::Skipped(reason.into())
    }

    #[cold]
    pub fn failed(reason: impl Into<String>) -> Self {
        Self::Failed(reason.into())
    }

    pub fn measurement(&self, test: &str, copies: u32) -> Measurement {
        let status = match self {
            Self::Skipped(_) => Status::Skipped,
            Self::Failed(_) => Status::Failed,
            Self::Timeout(_) => Status::Timeout,
        };
        Measurement::unmeasured(test, copies, status, self.to_string())
    }
}

/// Names the operation that an error came from.
pub trait Context<T> {
    fn or_fail(self, operation: &str) -> Result<T>;

    /// For set-up that not every kernel offers or allows. Other errors still fail.
    fn or_skip(self, operation: &str) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    #[inline]
    fn or_fail(self, operation: &str) -> Result<T> {
        self.map_err(|error| Error::Failed(describe(operation, &error.into())))
    }

    fn or_skip(self, operation: &str) -> Result<T> {
        const UNAVAILABLE: [Errno; 9] = [
            Errno::ACCESS,
            Errno::ADDRNOTAVAIL,
            Errno::AFNOSUPPORT,
            Errno::NETUNREACH,
            Errno::NOENT,
            Errno::NOSYS,
            Errno::OPNOTSUPP,
            Errno::PERM,
            Errno::PROTONOSUPPORT,
        ];
        self.map_err(|error| {
            let error = error.into();
            match Errno::from_io_error(&error) {
                Some(errno) if UNAVAILABLE.contains(&errno) => {
                    Error::Skipped(describe(operation, &error))
                }
                _ => Error::Failed(describe(operation, &error)),
            }
        })
    }
}

#[cold]
fn describe(operation: &str, error: &io::Error) -> String {
    format!("{operation}: {error}")
}

/// Fails with `message` unless a result is as it must be.
#[inline]
pub fn ensure(holds: bool, message: &str) -> Result<()> {
    match holds {
        true => Ok(()),
        false => Err(Error::failed(message)),
    }
}

/// Writes to standard error, which the supervisor adds to the reason of a failure. One write keeps
/// the messages of several processes apart, and unlike `eprintln!` it cannot panic.
pub fn print_error(message: &(impl Display + ?Sized)) {
    let _ = io::stderr().write_all(format!("{message}\n").as_bytes());
}
