//! The guest program as the target of exec tests and the stand-in for a shell's tools.

use std::ffi::OsStr;
use std::path::Path;
use std::{env, process};

use crate::error::{Error, Result, print_error};
use crate::sys::process::Command;

pub const MARK: &str = "helper";

/// A small program, run as `PROGRAM helper NAME ARGUMENT...`. List it in its family's `HELPERS`.
#[derive(Clone, Copy)]
pub struct Helper {
    pub name: &'static str,
    /// Gets the path of the guest program, and the arguments after the name.
    pub main: fn(&Path, &[String]) -> Result<()>,
}

impl Helper {
    pub fn command(&self, program: &Path, arguments: &[&str]) -> Result<Command> {
        let words = [MARK, self.name]
            .into_iter()
            .chain(arguments.iter().copied());
        Command::new(program, words.map(OsStr::new))
    }
}

pub fn serve(families: &[&[Helper]]) {
    let mut words = env::args_os();
    let (Some(program), Some(mark)) = (words.next(), words.next()) else {
        return;
    };
    if mark != MARK {
        return;
    }
    let name = words.next().unwrap_or_default();
    let arguments: Vec<String> = words.map(|word| word.to_string_lossy().into()).collect();
    let mut helpers = families.iter().copied().flatten();
    let result = match helpers.find(|helper| name == helper.name) {
        Some(helper) => (helper.main)(Path::new(&program), &arguments),
        None => Err(Error::failed("no such helper")),
    };
    if let Err(error) = &result {
        print_error(&format!("{}: {error}", name.display()));
    }
    process::exit(result.is_err().into())
}
