//! The worker of `bootbench host`: the same tests and records on a running system. It mounts
//! nothing and changes nothing outside its scratch folder.

use std::io::{self, Stdout, Write};
use std::path::Path;
use std::process::ExitCode;

use bootbench_record::state::State;
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::session::{self, Session};
use crate::transcript::{Sink, Transcript};
use crate::watchdog::Watchdog;

pub fn run(orders: &Path, scratch: &Path) -> ExitCode {
    Transcript::new(Box::new(io::stdout())).keep(|transcript| {
        let orders = session::read_orders(orders)?;
        let session = Session::announce(transcript, &orders, true);
        set_parent_process_death_signal(Some(Signal::KILL))
            .map_err(|error| format!("cannot tie the worker to its parent: {error}"))?;
        session.run(transcript, scratch, State::new(), &mut Watchdog::default())
    });
    ExitCode::SUCCESS
}

impl Sink for Stdout {
    /// The text ends in a line end, so none of it stays in the buffer.
    fn send(&mut self, text: &str) {
        if self.write_all(text.as_bytes()).is_err() {
            // Nobody is left to measure for.
            std::process::exit(1);
        }
    }
}
