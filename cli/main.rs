//! The `bootbench` command.

mod accept;
mod bisect_step;
mod build_progress;
mod building;
mod changes;
mod collect;
mod compare;
mod explain;
mod help;
mod history;
mod host;
mod judging;
mod list;
mod manual;
mod media;
mod notices;
mod options;
mod output;
mod pace;
mod payload;
mod progress;
mod restore;
mod run;
mod terminal;

use std::path::PathBuf;
use std::process::ExitCode;

use bootbench_workflow::{Exit, Failure};
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

/// How a command ends.
type Ended = Result<Exit, Failure>;

/// What does this kernel, or this boot parameter, cost?
///
/// bootbench boots each variant, a kernel with a command line, into a static PID 1 with nothing else
/// running. It measures, powers off, and says what changed and how surely. It boots under QEMU, on
/// a machine that ssh reaches, from a disk, over the network or in a LAVA lab.
///
/// Results go to standard output; progress and warnings go to standard error.
#[derive(Parser)]
#[command(
    name = "bootbench",
    version,
    max_term_width = 100,
    args_override_self = true,
    after_help = help::OVERVIEW,
    after_long_help = format!("{}\n\n{}", help::OVERVIEW, help::REFERENCE)
)]
enum Command {
    /// Boot kernels under QEMU or on installed machines, measure, and compare
    #[command(after_help = help::RUN)]
    Run(Box<run::RunArgs>),
    /// Build each commit of a range, and say what it costs
    #[command(after_help = help::SERIES)]
    Series(Box<changes::SeriesArgs>),
    /// Find the commits, or the options, behind the difference between two kernels
    #[command(after_help = help::BISECT)]
    Bisect(Box<changes::BisectArgs>),
    /// Judge the commit that `git bisect run` has checked out; scripts/bisect.sh calls it
    #[command(after_help = help::BISECT_STEP)]
    BisectStep(bisect_step::Args),
    /// Say what changed between variants, and how surely
    #[command(after_help = help::COMPARE)]
    Compare(compare::Args),
    /// Name the kernel functions behind a change
    #[command(after_help = help::EXPLAIN)]
    Explain(explain::Args),
    /// Take results into a stored baseline, test by test
    #[command(after_help = help::ACCEPT)]
    Accept(accept::Args),
    /// Find the runs at which tests stepped, in a series of runs
    #[command(after_help = help::HISTORY)]
    History(history::Args),
    /// Read results from run folders, logs, disks or other tools' reports
    #[command(after_help = help::COLLECT)]
    Collect(collect::Args),
    /// Find what each mitigation, or each switch of hardening, costs
    #[command(after_help = help::ATTRIBUTE)]
    Attribute(Box<run::AttributeArgs>),
    /// Run the tests on this system, without a reboot and without root
    #[command(after_help = help::HOST)]
    Host(host::Args),
    /// Take back what an unfinished run has changed on an installed machine
    #[command(after_help = help::RESTORE)]
    Restore(restore::Args),
    #[command(flatten)]
    Media(Box<media::Command>),
    /// Print a shipped payload, find what your own needs, or get a shell beside it
    #[command(subcommand, after_help = help::PAYLOAD)]
    Payload(payload::Command),
    /// List the tests
    #[command(after_help = help::LIST)]
    List(list::Args),
    /// Print a shell's completions
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: Shell },
    /// Write the manual pages
    #[command(after_help = help::MANUAL)]
    Manual {
        /// The folder for them
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

impl Command {
    fn execute(self) -> Ended {
        match self {
            Self::Run(args) => run::execute(&args),
            Self::Series(args) => changes::series(&args),
            Self::Bisect(args) => changes::bisect(&args),
            Self::BisectStep(args) => bisect_step::execute(&args),
            Self::Compare(args) => compare::execute(&args),
            Self::Explain(args) => explain::execute(&args),
            Self::Accept(args) => accept::execute(&args),
            Self::History(args) => history::execute(&args),
            Self::Payload(command) => payload::execute(&command),
            Self::Collect(args) => collect::execute(&args),
            Self::Attribute(args) => run::attribute(&args),
            Self::Host(args) => host::execute(&args),
            Self::Restore(args) => restore::execute(&args),
            Self::Media(command) => media::execute(&command),
            Self::List(args) => list::execute(&args),
            Self::Completions { shell } => manual::print_completions(Self::command(), shell),
            Self::Manual { out } => manual::write_pages(Self::command(), &out),
        }
    }
}

fn main() -> ExitCode {
    std::panic::set_hook(Box::new(|panic| {
        output::say(format_args!("error: bootbench {panic}"))
    }));
    let parse = || Command::try_parse().unwrap_or_else(|error| output::usage(&error));
    let ended = std::panic::catch_unwind(|| parse().execute()).unwrap_or_else(|_| {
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
    use super::*;

    #[test]
    fn the_options_are_consistent() {
        Command::command().debug_assert();
    }

    #[test]
    fn every_command_has_examples_that_parse() {
        let top = Command::command();
        for command in top.get_subcommands().chain([&top]) {
            let text = command.get_after_help().unwrap().to_string();
            let mut examples = text
                .lines()
                .filter(|line| line.contains("  bootbench "))
                .peekable();
            assert!(examples.peek().is_some(), "{}", command.get_name());
            for example in examples {
                let words = example.split_whitespace().take_while(|&word| word != ">");
                let parsed = Command::try_parse_from(words.map(|word| word.trim_matches('\'')));
                assert_eq!(
                    parsed.err().map(|error| error.to_string()),
                    None,
                    "{example}"
                );
            }
        }
    }
}
