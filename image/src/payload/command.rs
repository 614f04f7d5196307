//! The `run` of a set-up, a step or a test.

use std::time::Duration;

use bootbench_record::payload as orders;
use bootbench_record::selection::Span;
use serde::Deserialize;

use super::checks::require;
use super::error::Cause;

pub const SHELL: &str = "/bin/sh";

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "`run` must be a shell command in quotes, or a list of words in quotes"
)]
pub enum Run {
    Shell(String),
    Words(Vec<String>),
}

impl Run {
    pub fn command(&self, timeout: Option<Span>) -> Result<orders::Command, Cause> {
        let (first, words) = match self {
            // With `-e`, a command that fails half-way through cannot pass for a fast one.
            Self::Shell(line) => (Some(line), vec![SHELL.into(), "-ec".into(), line.clone()]),
            Self::Words(words) => (words.first(), words.clone()),
        };
        require(first.is_some_and(|first| !first.trim().is_empty()), || {
            "a `run` is empty; give it a command".into()
        })?;
        require(!words.iter().any(|word| word.contains('\0')), || {
            "a `run` holds a NUL character; remove it".into()
        })?;
        let timeout = timeout.unwrap_or(Span(Duration::from_secs(600)));
        Ok(orders::Command {
            words,
            timeout,
            ready: None,
        })
    }
}
