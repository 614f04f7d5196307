//! One file of a package or a folder, as a walk meets it.

use std::io::{self, Read};
use std::ops::ControlFlow;

use super::error::Problem;
use crate::compression::Allowance;

pub struct Member<'a> {
    /// Relative to the source, without `./`.
    pub path: &'a str,
    pub contents: &'a mut dyn Read,
    /// How many unpacked bytes of a package's files came before it.
    pub offset: u64,
    /// As a package declares it; 0 in a folder.
    pub size: u64,
}

impl<'a> Member<'a> {
    pub fn name(&self) -> &'a str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn read(&mut self, limit: u64) -> io::Result<Vec<u8>> {
        let declared = Allowance::of(limit).spend(self.size);
        let read = declared.and_then(|()| Allowance::of(limit).read(self.contents));
        read.map_err(|error| io::Error::new(error.kind(), format!("{:?}: {error}", self.path)))
    }
}

pub type Visit<'a> = dyn FnMut(Member) -> Result<ControlFlow<()>, Problem> + 'a;
