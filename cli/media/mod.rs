//! The commands that make something to boot elsewhere.

mod initramfs;

use crate::exit::Ended;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an initramfs that runs the tests under any boot loader
    Initramfs(initramfs::Args),
}

pub fn execute(command: &Command) -> Ended {
    match command {
        Command::Initramfs(args) => initramfs::execute(args),
    }
}
