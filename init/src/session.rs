//! What PID 1 and the host's worker both do: say what is planned, then measure it.

use std::collections::BTreeMap;
use std::path::Path;

use bootbench_record::orders::Orders;
use bootbench_record::profile::Profiling;
use bootbench_record::record::{Record, Start, date};
use bootbench_record::sharing::Stage;
use bootbench_record::state::{DATE, PTI, State};
use bootbench_suite::{Checkpoints, Job, JobConfig, Surroundings};

use crate::passes::Passes;
use crate::state::{self, cpus, kernel, microcode};
use crate::transcript::Transcript;
use crate::watchdog::Watchdog;

pub fn read_orders(path: &Path) -> Result<Orders, String> {
    let unreadable =
        |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let json = std::fs::read(path).map_err(|error| unreadable(&error))?;
    serde_json::from_slice(&json).map_err(|error| unreadable(&error))
}

/// The work that a start record promises.
pub struct Session<'a> {
    orders: &'a Orders,
    jobs: Vec<Job>,
    hosted: bool,
    /// Present if the guest takes turns.
    pub checkpoints: Option<Checkpoints>,
    pub surroundings: Surroundings,
}

impl<'a> Session<'a> {
    /// Sends the start record.
    pub fn announce(transcript: &mut Transcript, orders: &'a Orders, hosted: bool) -> Self {
        let jobs = bootbench_suite::jobs(orders, cpus::present());
        let mut planned: BTreeMap<u32, Vec<String>> = BTreeMap::new();
        for (copies, test) in jobs.iter().flat_map(Job::rows) {
            planned.entry(copies).or_default().push(test);
        }
        let mut role = orders.role.clone();
        let variant = role.variant.as_deref();
        role.expect
            .retain(|expectation| variant.is_some_and(|name| expectation.concerns(name)));

        let version = env!("CARGO_PKG_VERSION");
        let release = kernel::release();
        // The empty line parts our output from what the firmware left on the console.
        transcript.show("");
        transcript.show(&format!(
            "bootbench {version} on Linux {release} {}",
            variant.unwrap_or_default()
        ));
        transcript.emit(Record::Start(Start {
            role,
            release,
            build: kernel::build(),
            cmdline: kernel::cmdline(),
            guest_version: version.into(),
            guest_hash: orders.guest_hash.clone(),
            optimised: bootbench_suite::OPTIMISED,
            hosted,
            exact: orders.exact,
            time: orders.selection.time,
            planned: planned.into_iter().collect(),
        }));
        Self {
            orders,
            jobs,
            hosted,
            checkpoints: None,
            surroundings: Surroundings::Bare,
        }
    }

    /// `found` is what preparing the machine found out about it.
    pub fn run(
        self,
        transcript: &mut Transcript,
        scratch: &Path,
        found: State,
        watchdog: &mut Watchdog,
    ) -> Result<(), String> {
        let Self { orders, jobs, .. } = self;
        let program = match self.hosted {
            true => std::env::current_exe()
                .map_err(|error| format!("cannot find the worker's own file: {error}"))?,
            false => "/init".into(),
        };
        bootbench_suite::check_selection(orders)?;
        transcript.start_clock();
        let (cpus, placement) = cpus::choose(orders.selection.cpu_list.as_ref(), self.hosted)?;
        let mut state = state::read(scratch, orders, self.hosted, found);
        state.extend(
            date()
                .filter(|_| !orders.exact)
                .map(|now| (DATE.into(), now)),
        );
        state.extend(cpus::describe(&cpus, &placement));
        transcript.show(&format!(
            "Page-table isolation: {}",
            state.get(PTI).map_or("unknown", String::as_str)
        ));
        if !self.hosted {
            transcript.note(microcode::doubt(&state, orders.microcode.as_deref()));
        }
        transcript.emit(Record::State(state));

        let config = JobConfig {
            checkpoints: None,
            scratch: scratch.into(),
            program,
            cpus,
            placement,
            time: orders.selection.time.0,
            exact: orders.exact,
            hosted: self.hosted,
            profiled: false,
            surroundings: self.surroundings,
        };
        let mut passes = Passes {
            orders,
            jobs: &jobs,
            checkpoints: self.checkpoints,
            transcript,
            watchdog,
        };
        match orders.profile {
            // Whether it is profiled is between the host and QEMU's plugin.
            _ if config.exact => {
                if orders.sharing != Some(Stage::Copies) {
                    bootbench_suite::send_symbols(orders.sharing.is_some());
                }
                passes.measure(config);
            }
            Profiling::Off => passes.measure(config),
            Profiling::On => {
                passes.measure(config.clone());
                passes.sample(config);
            }
            Profiling::Only => passes.sample(config),
        }
        Ok(())
    }
}
