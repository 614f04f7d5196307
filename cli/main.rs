//! The `bootbench` command.

mod collect;
mod compare;
mod exit;
mod output;

use std::process::ExitCode;

use clap::Parser;

/// What does this kernel, or this boot parameter, cost?
#[derive(Parser)]
#[command(name = "bootbench", version, max_term_width = 100)]
enum Command {
    /// Read results from run folders, logs, disks or other tools' reports
    Collect(collect::Args),
    /// Say what changed between variants, and how surely
    Compare(compare::Args),
}

fn main() -> ExitCode {
    let ended = match Command::parse() {
        Command::Collect(args) => collect::execute(&args),
        Command::Compare(args) => compare::execute(&args),
    };
    let exit = ended.unwrap_or_else(|failure| {
        output::say(format_args!("error: {}", failure.message));
        failure.exit
    });
    exit.code().into()
}
