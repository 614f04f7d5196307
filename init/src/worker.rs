//! The worker of `bootbench host`: the same tests and records on a running system. It mounts
//! nothing and changes nothing outside its scratch folder.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use bootbench_record::record::{BootId, Record};
use bootbench_record::serial;
use bootbench_record::state::State;
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::conduct::{self, Setting};
use crate::transcript::{Outlet, Transcript};
use crate::watchdog::Watchdog;

pub fn run(orders: &Path, scratch: &Path) -> ExitCode {
    Transcript::new(Box::new(StandardOutput)).keep(|transcript| {
        let orders = conduct::read_orders(orders)?;
        let jobs = conduct::announce(transcript, &orders, true);
        set_parent_process_death_signal(Some(Signal::KILL))
            .map_err(|error| format!("cannot tie the worker to its parent: {error}"))?;
        let setting = Setting {
            scratch: scratch.into(),
            program: std::env::current_exe()
                .map_err(|error| format!("cannot find the worker's own file: {error}"))?,
            hosted: true,
            found: State::new(),
        };
        conduct::measure(
            transcript,
            &orders,
            &jobs,
            setting,
            &mut Watchdog::default(),
        )
    });
    ExitCode::SUCCESS
}

struct StandardOutput;

impl StandardOutput {
    fn write(text: &str) {
        let mut stdout = io::stdout().lock();
        if stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush())
            .is_err()
        {
            // Nobody is left to measure for.
            std::process::exit(1);
        }
    }
}

impl Outlet for StandardOutput {
    fn send(&mut self, boot: BootId, number: u32, record: &Record) {
        Self::write(&serial::encode(boot, number, record));
    }

    fn show(&mut self, line: &str) {
        Self::write(&format!("{line}\n"));
    }

    fn drain(&mut self) {}
}
