//! `--build`: the user's own command in place of our `make`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{env, fs, io};

use bootbench_record::hash::sha256;

use crate::cache::{empty, entries};
use crate::config::Config;
use crate::error::Error;
use crate::git::program_in;
use crate::kept::{Products, built_image};
use crate::outline::identifiers;
use crate::workshop::{Stop, Workshop};

const FOLDER_VARIABLE: &str = "BOOTBENCH_BUILD";
/// These would send a plain `make` to the user's own build products.
const REDIRECTIONS: [&str; 3] = ["KBUILD_OUTPUT", "KCONFIG_CONFIG", "O"];
/// Files that lie beside an image and are none.
const COMPANIONS: [&str; 5] = [".", "config", "System.map", "vmlinux", "modules."];
/// A larger file is told from its earlier self by its length and its date.
const LARGEST_HASHED: u64 = 1 << 20;

/// The command, the variables that it names, and the files outside the checkout that those two name.
/// A kept kernel is not used once one of them has changed.
pub fn identity(command: &str) -> String {
    let named = command
        .split('$')
        .skip(1)
        .filter_map(|rest| identifiers(rest).next());
    let variables: BTreeMap<_, _> = named
        .filter(|&name| !["PWD", "OLDPWD", "SHLVL", "_"].contains(&name))
        .filter_map(|name| Some((name, env::var(name).ok()?)))
        .collect();
    let mut expanded = command.replace("~/", &format!("{}/", env::var("HOME").unwrap_or_default()));
    for (name, value) in variables.iter().rev() {
        expanded =
            (expanded.replace(&format!("${{{name}}}"), value)).replace(&format!("${name}"), value);
    }
    let unquoted = expanded.replace(['"', '\''], "");
    let words = unquoted.split(|c: char| c.is_whitespace() || ";&|<>()=".contains(c));
    let describe = |path: &str| {
        let file = fs::metadata(path)
            .ok()
            .filter(|file| file.is_file() && path.starts_with('/'))?;
        Some(match file.len() <= LARGEST_HASHED {
            true => sha256(&fs::read(path).ok()?),
            false => format!("{} {:?}", file.len(), file.modified().ok()),
        })
    };
    // A file that the command writes, such as its log, would differ every time.
    let written = Vec::from_iter(
        unquoted
            .split('>')
            .skip(1)
            .filter_map(|rest| rest.split([' ', ';']).find(|word| !word.is_empty())),
    );
    let files = Vec::from_iter(
        words
            .filter(|word| !written.contains(word))
            .filter_map(describe),
    );
    format!("{command}\n{variables:?}\n{files:?}")
}

/// Runs it in the checkout, and finds what it has left.
pub fn build(
    workshop: &mut Workshop,
    command: &str,
    config: Option<&Config>,
) -> Result<Products, Stop> {
    let folder = workshop.command_folder();
    let prepare = || {
        // An earlier commit's kernel must not pass for this one's. The rest of a built tree stays.
        match built_image(&folder) {
            Some(image) => fs::remove_file(image)?,
            None if folder.join("include/config").exists() => {}
            None => empty(&folder)?,
        }
        config.map_or(Ok(()), |config| {
            fs::write(folder.join(".config"), config.to_string())
        })
    };
    prepare().map_err(Error::in_cache(&folder))?;
    let mut shell = program_in(&workshop.history.checkout, "/bin/sh");
    for name in REDIRECTIONS {
        shell.env_remove(name);
    }
    workshop.run(shell.args(["-c", command]).env(FOLDER_VARIABLE, &folder))?;
    if built_image(&folder).is_some() {
        return Ok(Products::Tree(folder));
    }
    let is_image = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file() && !COMPANIONS.iter().any(|start| name.starts_with(start))
    };
    let mut images = Vec::from_iter(
        entries(&folder)
            .map(|(path, _)| path)
            .filter(|path| is_image(path)),
    );
    match (images.pop(), images.is_empty()) {
        (Some(image), true) => Ok(Products::Image(image)),
        (found, _) => Err(Stop::Failed(format!(
            "the --build command left {} in ${FOLDER_VARIABLE}; it must leave a built tree there, as `make O=${FOLDER_VARIABLE}` does, or one kernel image",
            if found.is_some() {
                "several files"
            } else {
                "no kernel"
            }
        ))),
    }
}

/// Runs a step's command of `git bisect run` in this folder, where git has checked the commit out.
pub fn build_in_place(command: &str) -> Result<ExitStatus, Error> {
    let status = Command::new("bash")
        .args(["-c", command])
        .stdout(io::stderr())
        .status();
    status.map_err(|error| Error::Host(format!("cannot start bash: {error}; install it")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edited_script_is_another_command_and_a_longer_log_is_not() {
        let place = tempfile::tempdir().unwrap();
        let [script, log] = ["build.sh", "log"].map(|name| place.path().join(name));
        let command = format!("sh '{}' >> {}; true", script.display(), log.display());
        let after =
            |file: &Path, text: &str| fs::write(file, text).map(|()| identity(&command)).unwrap();
        let first = after(&script, "make");
        assert_eq!(first, after(&log, "built"));
        assert_ne!(first, after(&script, "make LLVM=1"));
    }
}
