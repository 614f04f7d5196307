//! Sharing: the kernel's cache lines that two copies of a test, each on a CPU of its own, both keep using.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{BadValue, is_default};

/// The copies, and the CPUs, of every row of sharing.
pub const COPIES: u32 = 2;

/// One of the two boots that go with an exact one. Only a boot parameter asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The guest only sends its symbols. The next boot needs them from its first instruction on, to
    /// see who allocates what.
    Symbols,
    Copies,
}

impl Stage {
    /// The key of the boot parameter.
    pub const KEY: &str = "sharing";
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Symbols => "symbols",
            Self::Copies => "copies",
        })
    }
}

impl FromStr for Stage {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let mut all = [Self::Symbols, Self::Copies].into_iter();
        all.find(|stage| stage.to_string() == text)
            .ok_or_else(|| BadValue::new(text, "a word of your own; give `run` --sharing"))
    }
}

/// How a line is written. Where it is written in several ways, the last of these names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Writing {
    #[default]
    Plain,
    Atomic,
    Lock,
}

/// Which of a line's bytes the two CPUs have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Overlap {
    /// One CPU writes bytes that the other uses.
    #[default]
    True,
    /// Neither does. They only lie in one line.
    False,
    /// As `True`, and the line also has bytes that are only read.
    Both,
}

/// The lines of one test that have the same variable and the same writer. What it says of them is
/// of the one that is used most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SharedLine {
    /// Absent where the data has no symbol.
    #[serde(skip_serializing_if = "is_default")]
    pub variable: Option<String>,
    /// The function that writes it most often. A lock or a helper is charged to its caller.
    pub writer: String,
    /// In each operation: the mean of the draws, and its standard error.
    pub uses: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub error: f64,
    /// How many cache lines it stands for in a draw.
    pub lines: u32,
    pub writing: Writing,
    pub overlap: Overlap,
    /// The global data in the line that is written, and that is only read.
    #[serde(skip_serializing_if = "is_default")]
    pub written: Vec<Part>,
    #[serde(skip_serializing_if = "is_default")]
    pub only_read: Vec<Part>,
    #[serde(skip_serializing_if = "is_default")]
    pub allocated_by: Option<String>,
    /// Call paths, outermost first and joined by `;`. The busiest comes first.
    pub write_paths: Vec<String>,
    /// Of the functions that read it and do not write it.
    #[serde(skip_serializing_if = "is_default")]
    pub read_paths: Vec<String>,
}

/// Bytes in a row of a global variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub variable: String,
    pub offset: u64,
    pub length: u64,
    /// Those that lie there, as C writes them after the variable: `.count`, `[1].lock`. They need DWARF.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
}

impl SharedLine {
    pub fn name(&self) -> String {
        match &self.variable {
            Some(variable) => format!("{variable} ({})", self.writer),
            None => self.writer.clone(),
        }
    }
}
