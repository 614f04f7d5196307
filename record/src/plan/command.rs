//! `--command NAME:COMMAND`

use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{BadValue, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlannedCommand {
    pub name: String,
    pub run: String,
    /// Where its relative paths start. If relative, then to the plan's folder.
    #[serde(default)]
    pub folder: PathBuf,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hash: Option<String>,
}

impl FromStr for PlannedCommand {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let form = "of the form NAME:COMMAND, such as 'zip:gzip -k data'";
        let (name, run) = text
            .split_once(':')
            .ok_or_else(|| BadValue::new(text, form))?;
        Ok(Self {
            name: name.into(),
            run: run.into(),
            folder: ".".into(),
            hash: None,
        })
    }
}
