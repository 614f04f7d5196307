//! The life of PID 1: a list of steps, and one way out.

use std::path::Path;
use std::time::Duration;

use bootbench_record::orders::{Ending, ORDERS_PATH, Orders};
use bootbench_record::params;
use bootbench_record::record::Record;
use rustix::system::{RebootCommand, reboot};

use crate::conduct::{self, Setting};
use crate::console::Consoles;
use crate::transcript::Transcript;
use crate::{files, modules, mounts, scratch, settle, sys};

pub fn run() -> ! {
    let mut ending = Ending::default();
    // The transcript reports a panic in measuring. This catches one in reporting.
    let _printed_by_the_hook =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| boot(&mut ending)));
    end(ending)
}

fn boot(ending: &mut Ending) {
    let mut troubles = mounts::mount_all();
    troubles.extend(
        sys::silence_kernel()
            .err()
            .map(|error| format!("cannot silence the kernel: {error}")),
    );
    let consoles = Consoles::find();
    let (orders, refusal) = read_orders();
    *ending = orders.ending;

    Transcript::new(Box::new(consoles)).keep(|transcript| {
        let jobs = conduct::announce(transcript, &orders, false);
        refusal.map_or(Ok(()), Err)?;
        troubles.extend(
            sys::raise_loopback()
                .err()
                .map(|error| format!("cannot bring up loopback: {error}")),
        );
        troubles.extend(modules::load(&orders.modules));
        for trouble in troubles {
            transcript.emit(Record::Note(trouble));
        }
        scratch::mount(&orders)?;
        let setting = Setting {
            scratch: scratch::PATH.into(),
            program: "/init".into(),
            hosted: false,
            found: settle::wait_for_quiet(),
        };
        conduct::measure(transcript, &orders, &jobs, setting)
    });
}

/// The packed orders with the boot parameters applied, and why they must not be carried out.
/// After a bad parameter the good ones still apply: they say whose failure this is, and where to
/// report it.
fn read_orders() -> (Orders, Option<String>) {
    let (mut orders, mut refusal) = match conduct::read_orders(&Path::new("/").join(ORDERS_PATH)) {
        Ok(orders) => (orders, None),
        Err(cause) => (Orders::default(), Some(cause)),
    };
    match files::text("/proc/cmdline") {
        Some(cmdline) => {
            for (key, value) in params::own(&cmdline) {
                if let Err(error) = orders.apply(&key, &value) {
                    refusal.get_or_insert(format!(
                        "bad boot parameter {}{key}: {error}",
                        params::PREFIX
                    ));
                }
            }
        }
        None => {
            refusal =
                Some("cannot read /proc/cmdline; build the kernel with CONFIG_PROC_FS=y".into())
        }
    }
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
