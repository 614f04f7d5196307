//! `[NAME=]PATH`

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bootbench_record::name::is_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Input {
    pub name: Option<String>,
    pub path: PathBuf,
}

impl Input {
    pub fn unnamed(path: &Path) -> Self {
        Self {
            name: None,
            path: path.into(),
        }
    }

    /// An argument that exists as a path is a path, even `pti=on.log`.
    pub fn parse(argument: &OsStr) -> Self {
        let whole = Path::new(argument);
        let mut halves = argument.as_bytes().splitn(2, |&byte| byte == b'=');
        let name = halves.next().and_then(|name| str::from_utf8(name).ok());
        match (name, halves.next()) {
            (Some(name), Some(path @ [_, ..])) if is_name(name) && !whole.exists() => Self {
                name: Some(name.into()),
                path: OsStr::from_bytes(path).into(),
            },
            _ => Self::unnamed(whole),
        }
    }
}
