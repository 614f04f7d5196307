//! The kernels' configurations that run folders keep.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;

use bootbench_record::folder::RunFolder;

use crate::read::Input;

/// Debian's has a quarter of a mebibyte.
const LONGEST: u64 = 16 << 20;

pub const COMPILER_OPTION: &str = "CC_VERSION_TEXT";

/// By name, without `CONFIG_`.
pub type Configuration = BTreeMap<String, Setting>;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub value: String,
    /// It stands in the menu of device drivers.
    pub is_driver: bool,
}

/// By the hash of the kernel's image.
pub fn configurations(inputs: &[Input]) -> HashMap<String, Configuration> {
    let mut found = HashMap::new();
    for folder in inputs.iter().map(|input| RunFolder::at(&input.path)) {
        for kernel in folder
            .plan()
            .into_iter()
            .flatten()
            .flat_map(|plan| plan.kernels)
        {
            let (file, mut text) = (File::open(folder.config_path(&kernel)), Vec::new());
            if file
                .and_then(|file| file.take(LONGEST).read_to_end(&mut text))
                .is_ok()
            {
                found.extend(
                    kernel
                        .hash
                        .map(|hash| (hash, parse(&String::from_utf8_lossy(&text)))),
                );
            }
        }
    }
    found
}

pub fn parse(text: &str) -> Configuration {
    let mut is_driver = false;
    let setting = |line: &str| {
        match line.trim() {
            "# Device Drivers" => is_driver = true,
            // Before Linux 5.2 no menu says where it ends.
            "# end of Device Drivers" | "# File systems" => is_driver = false,
            _ => {}
        }
        let unset = || {
            line.trim()
                .strip_prefix("# CONFIG_")?
                .strip_suffix(" is not set")
                .zip(Some("n"))
        };
        let set = line
            .trim()
            .strip_prefix("CONFIG_")
            .and_then(|rest| rest.split_once('='));
        // Before Linux 5.8 a comment names the compiler.
        let compiler = line.trim().strip_prefix("# Compiler: ");
        let quoted = compiler.map(|compiler| format!("\"{compiler}\""));
        let (name, value) = (set.or_else(unset)).or(Some(COMPILER_OPTION).zip(quoted.as_deref()))?;
        Some((
            name.into(),
            Setting {
                value: value.into(),
                is_driver,
            },
        ))
    };
    text.lines().filter_map(setting).collect()
}
