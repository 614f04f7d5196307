//! Results go to standard output or a file; everything else goes to standard error.

use std::env;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::LazyLock;

use bootbench_report::render::log_line;
use bootbench_workflow::{Failure, write_file};
use indicatif::MultiProgress;

const CONTINUED: &str = "  | ";

/// The progress bars on standard error. A message goes above them.
pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Whether results bound for `out` (standard output if absent) may carry colour.
pub fn wants_colour(out: Option<&Path>) -> bool {
    let declined = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let dumb = env::var_os("TERM").is_some_and(|term| term == "dumb");
    out.is_none() && !declined && !dumb && io::stdout().is_terminal()
}

pub fn deliver(text: &str, out: Option<&Path>) -> Result<(), Failure> {
    let Some(path) = out else {
        let mut stdout = io::stdout().lock();
        return match stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush())
        {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Failure::writing(Path::new("standard output"), &error))
            }
            _ => Ok(()),
        };
    };
    write_file(path, text.as_bytes())
}

/// Writes a message to standard error. Nothing in it can steer a terminal or CI, and its further
/// lines are marked as such, since a newline may have come with a name.
pub fn say(message: impl Display) {
    let message = message.to_string();
    let lines = (message.trim_end_matches('\n').split('\n'))
        .map(|line| log_line(line.strip_prefix(CONTINUED).unwrap_or(line)));
    let text = lines.collect::<Vec<_>>().join(&format!("\n{CONTINUED}"));
    // With standard error closed, there is nobody left to tell.
    let _unheard = BARS.suspend(|| writeln!(io::stderr(), "{text}"));
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Ends the program on a request for help or a bad command line, which the message quotes.
pub fn usage(error: &clap::Error) -> ! {
    let is_text = |word: &str| log_line(word) == word;
    if error.use_stderr() && !env::args_os().all(|word| is_text(&word.to_string_lossy())) {
        say(error.render());
        std::process::exit(error.exit_code());
    }
    error.exit()
}

/// Asks on the terminal. Anything but a yes is a no.
pub fn is_agreed(question: &str) -> bool {
    say(format_args!("{question} [y/N]"));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && answer.trim_start().starts_with(['y', 'Y'])
}
