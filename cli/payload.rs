//! `bootbench payload`: help with writing one.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bootbench_record::plan::Qemu;
use bootbench_record::size::Size;
use bootbench_workflow::Exit;
use bootbench_workflow::payload::{SHIPPED, find_needs, shell};
use bootbench_workflow::request::Request;
use bootbench_workflow::targets::qemu;
use clap::builder::PossibleValuesParser;

use crate::building::BuildArgs;
use crate::output::{deliver, warn};
use crate::terminal::Terminal;
use crate::{Ended, options};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the definition of a payload that comes with bootbench, to copy and change
    Print {
        #[arg(value_parser = PossibleValuesParser::new(SHIPPED.map(|(name, _)| name)))]
        name: String,
    },
    /// Run a payload once on this machine, under strace, and print the `needs` that it turns out to have
    Needs {
        #[arg(value_name = "FILE.toml")]
        payload: PathBuf,
    },
    /// Boot an emulated guest into a shell, with the payload unpacked
    Shell {
        #[arg(value_name = "FILE.toml")]
        payload: PathBuf,
        /// A kernel image, .deb, .rpm or built tree, or git:REV to build one
        #[arg(long, value_name = "FILE")]
        kernel: OsString,
        /// The guest's least memory
        #[arg(long, value_name = "SIZE", default_value_t = Qemu::default().memory)]
        memory: Size,
        #[command(flatten)]
        build: Box<BuildArgs>,
    },
}

pub fn execute(command: &Command) -> Ended {
    match command {
        Command::Print { name } => {
            let definition = SHIPPED.iter().find(|(known, _)| known == name);
            deliver(definition.map_or("", |(_, text)| text), None).map(|()| Exit::Done)
        }
        Command::Needs { payload } => print_needs(payload),
        Command::Shell {
            payload,
            kernel,
            memory,
            build,
        } => {
            let mut request = Request {
                kernels: vec![options::kernel(kernel)],
                ..Request::default()
            };
            let _kept = build.build_kernels(&mut request, Some(&*qemu(None, 1)))?;
            shell(payload, request.kernels.remove(0), *memory, &Terminal::Asks).map(|()| Exit::Done)
        }
    }
}

fn print_needs(path: &Path) -> Ended {
    let (needs, exit) = find_needs(path)?;
    // A JSON string is a TOML string.
    let lines = needs
        .iter()
        .map(|need| format!("    {},\n", serde_json::Value::from(need.as_str())));
    deliver(&format!("needs = [\n{}]\n", String::from_iter(lines)), None)?;
    if exit != Exit::Done {
        warn("the payload failed here, so it may need more");
    }
    Ok(exit)
}
