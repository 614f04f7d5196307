//! Starts the guest program anew for one draw, and carries its answer back.

use std::fs;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::stdio::stdin;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Context, Error, Result};
use crate::helper;
use crate::workload::write_whole;

/// Returns the helper's first `answer`. Its files and processes are gone by then.
pub fn in_new_program<T: DeserializeOwned>(
    program: &Path,
    name: &str,
    argument: &str,
) -> Result<T> {
    let folder = Path::new("draw/copy-0");
    fs::create_dir_all(folder).or_fail("create a scratch directory")?;
    let mut command = Command::new(program);
    command.args([helper::MARK, name, argument]);
    // The kernel puts unknown boot parameters into the environment.
    command.env_clear().current_dir(folder).process_group(0);
    let (mut answers, answering) = io::pipe().or_fail("pipe")?;
    let mut child = command.stdin(answering).spawn().or_fail("start a draw")?;
    drop(command);
    let status = child.wait().or_fail("wait for a draw")?;
    let _mostly_empty = kill_process_group(Pid::from_child(&child), Signal::KILL);
    let mut written = Vec::new();
    answers.read_to_end(&mut written).or_fail("read a draw")?;
    fs::remove_dir_all("draw").or_fail("remove a draw's files")?;
    let mut answers = serde_json::Deserializer::from_slice(&written).into_iter();
    match answers.next().filter(|_| status.success()) {
        Some(first) => first.or_fail("decode a draw")?,
        None => Err(Error::failed(format!("a draw ended with {status}"))),
    }
}

/// Tests may print, so it goes to the pipe that is the helper's standard input.
pub fn answer<T: Serialize>(result: &Result<T>) -> Result<()> {
    write_whole(
        stdin(),
        &serde_json::to_vec(result).or_fail("encode a draw")?,
    )
}
