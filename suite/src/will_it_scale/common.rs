//! What the cases share.

use std::ffi::CString;
use std::fs::{self, File};

use crate::error::{Context, Result};
use crate::spec::{Spec, Unit};
use crate::workload::Setting;

pub const CASE: Spec = Spec {
    unit: Unit::rate("ops/s", 1.0),
    differs: "Only in how it is timed",
    syscalls: Some(1.0),
    ..Spec::BASE
};

/// A case as processes, and as threads.
macro_rules! both {
    ($name:literal, $label:literal, $spec:expr) => {
        [
            Spec {
                id: concat!("will-it-scale.", $name),
                label: $label,
                ..$spec
            },
            Spec {
                id: concat!("will-it-scale.", $name, ".threads"),
                label: concat!($label, ", threads"),
                threads: true,
                ..$spec
            },
        ]
    };
}
pub(super) use both;

/// For this copy's file, in the folder that all copies share or in one of its own.
pub fn own_path(setting: &Setting, is_apart: bool) -> Result<CString> {
    let mut path = format!("../case-{}", setting.copy);
    if is_apart {
        fs::create_dir(&path).or_fail("mkdir")?;
        path += "/file";
    }
    CString::new(path).or_fail("a path")
}

/// Open for reading and writing, and all a hole.
pub fn nameless_file(setting: &Setting, length: usize) -> Result<File> {
    let path = format!("../nameless-{}", setting.copy);
    let file = File::create_new(&path).or_fail("create a file")?;
    file.set_len(length as u64).or_fail("ftruncate")?;
    fs::remove_file(path).or_fail("unlink").map(|()| file)
}
