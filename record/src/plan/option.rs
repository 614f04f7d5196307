//! `--option GLOB:WORDS`

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::BadValue;

/// Words that are added to `BOOTBENCH_CASE` of some of the payloads' cases.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseOption {
    /// A glob over test ids.
    pub tests: String,
    pub words: String,
}

impl FromStr for CaseOption {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let form = "of the form GLOB:WORDS, such as 'stress-ng.mmap:--mmap-bytes 4m'";
        let parts = text
            .split_once(':')
            .map(|(tests, words)| (tests.trim(), words.trim()));
        let (tests, words) = parts
            .filter(|(tests, words)| !tests.is_empty() && !words.is_empty())
            .ok_or_else(|| BadValue::new(text, form))?;
        Ok(Self {
            tests: tests.into(),
            words: words.into(),
        })
    }
}
