//! The life of PID 1: a list of steps, and one way out.

use std::path::Path;
use std::time::Duration;

use bootbench_record::journal::JournalError;
use bootbench_record::orders::{Ending, ORDERS_PATH, Orders};
use bootbench_record::sharing::Stage;
use bootbench_record::state::{MODULE_PARAMETERS, State, TWEAK};
use bootbench_suite::Checkpoints;
use rustix::system::{RebootCommand, reboot};

use crate::console::Consoles;
use crate::disks::Disk;
use crate::drivers::Drivers;
use crate::modules::Modules;
use crate::results::{self, NoResults};
use crate::session::{self, Session};
use crate::state::kernel;
use crate::transcript::Transcript;
use crate::watchdog::{self, Watchdog};
use crate::{
    files, mounts, random, repeated_boot, scratch, second_cpu, service, settle, sys, tweaks,
};

/// How long the summary stays on a screen that no serial port backs up.
const READING_TIME: Duration = Duration::from_secs(3);

/// What must outlive a panic, to end the machine well.
#[derive(Default)]
struct Machine {
    ending: Ending,
    watchdog: Watchdog,
    has_port: bool,
    is_screen_only: bool,
    /// The results file shows that this boot was made before.
    is_repeated: bool,
    /// What preparing it found out.
    found: State,
}

pub fn run() -> ! {
    let mut machine = Machine::default();
    // The transcript reports a panic in measuring. This catches one in reporting.
    let _printed_by_the_hook =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| machine.boot()));
    // A reboot that hangs would stall a plan. A machine that is meant to stop must stay so.
    if machine.ending != Ending::Reboot {
        machine.watchdog.release();
    }
    if machine.is_screen_only {
        std::thread::sleep(READING_TIME);
    }
    end(machine.ending)
}

impl Machine {
    fn boot(&mut self) {
        let mut failures = mounts::mount_all();
        let error = sys::silence_kernel().err();
        failures.extend(error.map(|error| format!("cannot silence the kernel: {error}")));
        let error = random::seed().err();
        failures.extend(error.map(|error| format!("cannot seed the random generator: {error}")));
        let mut consoles = Consoles::find();
        let (orders, refusal) = read_orders();
        if orders.results_file.is_some() {
            consoles.withhold_records();
        }
        self.has_port = consoles.has_port();
        self.is_screen_only = !self.has_port && orders.results_file.is_none();
        self.ending = orders.ending;

        let terminal = orders.shell.then(|| consoles.terminal()).flatten();
        if orders.shell {
            consoles.withhold_records();
        }
        let line_to_host = orders.turns.then(|| consoles.line_to_host()).flatten();
        let mut transcript = Transcript::new(Box::new(consoles));
        transcript.keep(|transcript| {
            let mut session = Session::announce(transcript, &orders, false);
            transcript.drain();
            match line_to_host.map(Checkpoints::open).transpose() {
                Ok(checkpoints) => session.checkpoints = checkpoints,
                Err(cause) => failures.push(format!("cannot take turns: {cause}")),
            }
            transcript.note(failures);
            let scratch_partition = self.load_modules_and_attach_results(transcript, &orders);
            refusal.map_or(Ok(()), Err)?;
            scratch::mount(&orders, scratch_partition?)?;
            mounts::mount_security();
            let (surroundings, found) = service::enter(orders.selection.inside);
            session.surroundings = surroundings;
            self.found.extend(found);
            let error = bootbench_suite::raise_loopback().err();
            transcript.note(error.map(|error| format!("cannot bring up loopback: {error}")));
            if let Some((terminal, payload)) = terminal.as_ref().zip(orders.payloads.first()) {
                return bootbench_suite::shell(payload, Path::new(scratch::PATH), terminal);
            }
            if orders.sharing == Some(Stage::Copies) {
                second_cpu::start()
                    .map_err(|error| format!("cannot start a second CPU: {error}"))?;
            }
            if orders.sharing != Some(Stage::Symbols) {
                self.reduce_noise(transcript, &orders);
            }
            let found = std::mem::take(&mut self.found);
            let (scratch, watchdog) = (Path::new(scratch::PATH), &mut self.watchdog);
            session.run(transcript, scratch, found, watchdog)?;
            transcript.note(watchdog.allow(watchdog::LEAVING).err());
            Ok(())
        });
        if self.is_repeated {
            repeated_boot::stay_up(&mut transcript, &mut self.watchdog);
        }
        if transcript.journal_is_full() {
            self.stop_plan(&orders);
        }
    }

    /// Returns what `attach_results` does.
    fn load_modules_and_attach_results(
        &mut self,
        transcript: &mut Transcript,
        orders: &Orders,
    ) -> Result<Option<(Disk, String)>, String> {
        let mut modules = Modules::new(&kernel::cmdline());
        modules.load_all(&orders.modules);
        let mut drivers = Drivers::new(orders, &mut modules);
        drivers.load_for_new_devices();
        let scratch_partition = self.attach_results(transcript, orders, &mut drivers);
        // The kernel would ask modprobe for it.
        if let Some(governor) = &orders.tweaks.governor {
            drivers.load(&format!("cpufreq_{governor}"));
        }
        transcript.note(modules.failures);
        if !modules.applied.is_empty() {
            let applied: Vec<_> = modules.applied.into_iter().collect();
            self.found
                .insert(MODULE_PARAMETERS.into(), applied.join(" "));
        }
        scratch_partition
    }

    /// Arms the watchdog and opens the journal, if there is to be one. Returns the disk and UUID of
    /// the scratch partition that its header names.
    fn attach_results(
        &mut self,
        transcript: &mut Transcript,
        orders: &Orders,
        drivers: &mut Drivers,
    ) -> Result<Option<(Disk, String)>, String> {
        let Some(uuid) = orders.results_partition() else {
            return Ok(None);
        };
        let watchdog = match orders.tweaks.watchdog {
            true => self
                .watchdog
                .arm(drivers)
                .unwrap_or(tweaks::UNAVAILABLE.into()),
            false => "off".into(),
        };
        self.found.insert(format!("{TWEAK}watchdog"), watchdog);

        let error = match results::find(uuid, orders, drivers) {
            Ok((journal, disk)) => {
                let scratch = journal.header().scratch.clone();
                transcript.save_in(journal);
                if transcript.journal_is_full() && !self.has_port {
                    return Err("the results partition is full".into());
                }
                return Ok(scratch.map(|uuid| (disk, uuid)));
            }
            Err(error) => error,
        };
        let failure = format!("cannot use the results partition {uuid}: {error}");
        self.is_repeated = matches!(error, NoResults::Journal(JournalError::AlreadyUsed));
        // A missing driver is one variant's fault. Anything else would befall every later boot.
        if !matches!(error, NoResults::Absent) {
            self.stop_plan(orders);
        }
        // Measuring is worth it only if the results can get out another way.
        if !self.has_port {
            return Err(failure);
        }
        transcript.note([failure]);
        Ok(None)
    }

    fn stop_plan(&mut self, orders: &Orders) {
        if orders.role.position.is_some() && orders.results_file.is_none() {
            self.ending = Ending::Poweroff;
        }
    }

    fn reduce_noise(&mut self, transcript: &mut Transcript, orders: &Orders) {
        transcript.note(self.watchdog.allow(watchdog::PREPARING).err());
        let (outcomes, notes) = tweaks::apply(&orders.tweaks, orders.selection.cpu_list.as_ref());
        transcript.note(notes);
        self.found.extend(outcomes);
        self.found.extend(settle::wait_for_quiet());
    }
}

/// The packed orders with the boot parameters applied, and why they must not be carried out.
/// After a bad parameter the good ones still apply: they say whose failure this is, and where to
/// report it.
fn read_orders() -> (Orders, Option<String>) {
    let packed = session::read_orders(&Path::new("/").join(ORDERS_PATH));
    let mut orders = packed.clone().unwrap_or_default();
    let refusal = match files::text("/proc/cmdline") {
        Some(cmdline) => packed.and(orders.apply_cmdline(&cmdline)).err(),
        None => Some("cannot read /proc/cmdline; build the kernel with CONFIG_PROC_FS=y".into()),
    };
    (orders, refusal)
}

fn end(ending: Ending) -> ! {
    rustix::fs::sync();
    let wanted = match ending {
        Ending::Poweroff => RebootCommand::PowerOff,
        Ending::Reboot => RebootCommand::Restart,
        Ending::Halt => RebootCommand::Halt,
    };
    for command in [wanted, RebootCommand::Halt] {
        if let Err(error) = reboot(command) {
            eprintln!("bootbench: cannot stop the machine: {error}");
        }
    }
    // If PID 1 exits the kernel panics, which would spoil a good log.
    loop {
        std::thread::sleep(Duration::MAX);
    }
}
