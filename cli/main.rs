//! The `bootbench` command.

mod attribute;
mod collect;
mod compare;
mod exit;
mod host;
mod list;
mod media;
mod options;
mod output;
mod progress;
mod run;

use std::process::ExitCode;

use clap::Parser;

use crate::exit::{Ended, Failure};

/// What does this kernel, or this boot parameter, cost?
#[derive(Parser)]
#[command(
    name = "bootbench",
    version,
    max_term_width = 100,
    args_override_self = true
)]
enum Command {
    /// Boot kernels under QEMU, measure, and compare
    #[command(after_help = "Examples:
  bootbench run --kernel vmlinuz --variant off:nopti --variant on:pti=on --tests quick --out pti
  bootbench run --kernel old=a.deb --kernel new=linux/ --fail-on-regression 5 --out patch
  bootbench run pti/plan.toml --out again")]
    Run(Box<run::RunArgs>),
    /// Say what changed between variants, and how surely
    #[command(after_help = "Examples:
  bootbench compare pti --format html --out pti.html
  bootbench compare off=a1.log off=a2.log on=b1.log on=b2.log")]
    Compare(compare::Args),
    /// Read results from run folders, logs, disks or other tools' reports
    Collect(collect::Args),
    /// Find what each active mitigation costs
    Attribute(Box<run::Args>),
    /// Run the tests on this system, without a reboot and without root
    Host(host::Args),
    #[command(flatten)]
    Media(media::Command),
    /// List the tests
    List(list::Args),
}

impl Command {
    fn execute(self) -> Ended {
        match self {
            Self::Run(args) => run::execute(*args),
            Self::Compare(args) => compare::execute(&args),
            Self::Collect(args) => collect::execute(&args),
            Self::Attribute(args) => attribute::execute(&args),
            Self::Host(args) => host::execute(&args),
            Self::Media(command) => media::execute(&command),
            Self::List(args) => list::execute(&args),
        }
    }
}

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        output::say(format_args!("error: bootbench {panic}"))
    }));
    let ended = std::panic::catch_unwind(|| Command::parse().execute()).unwrap_or_else(|_| {
        Err(Failure::host("that is a bug in bootbench; stored results are unharmed; please report it with your command"))
    });
    let exit = ended.unwrap_or_else(|failure| {
        output::say(format_args!("error: {}", failure.message));
        failure.exit
    });
    exit.code().into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_options_are_consistent() {
        super::Command::command().debug_assert();
    }
}
