//! `bootbench host`: the tests on the running system, through the guest program as a worker.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use bootbench_image::GuestProgram;
use bootbench_image::payload::Packed;
use bootbench_record::name;
use bootbench_record::orders::Orders;
use bootbench_record::record::Witness;
use bootbench_record::schedule::{Slot, Variant};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::listening::Listening;
use crate::store::Draft;
use crate::sys::Tethered;
use crate::work_folder::WorkFolder;
use crate::{Event, Observer, RunError, Store, machine};

/// How often an interrupt that another thread received is noticed.
const GLANCE: Timespec = Timespec {
    tv_sec: 1,
    tv_nsec: 0,
};

/// Adds one log to the folder. Each call counts as one boot.
pub fn measure_here(
    store: &Store,
    guest: &GuestProgram,
    mut orders: Orders,
    payloads: &[Packed],
    observer: Observer,
) -> Result<(), RunError> {
    let folder = store.folder();
    if folder.plan_path().exists() {
        let root = folder.root().display();
        return Err(RunError::BadInput(format!(
            "{root} holds a run of a plan; give a new --out"
        )));
    }
    store.create(&folder.logs_path())?;
    let slot = next_slot(store);
    let log = Draft::begin(&folder.log_path(&slot))?;

    let temporary = WorkFolder::new_in(&std::env::temp_dir());
    let temporary = temporary.map_err(|error| {
        RunError::Host(format!(
            "cannot make a scratch folder: {error}; check TMPDIR"
        ))
    })?;
    let (orders_path, scratch) = (
        temporary.path().join("orders.json"),
        temporary.path().join("scratch"),
    );
    store.create(&scratch)?;
    orders.guest_hash = guest.hash().into();
    // A running system's command line is too long for a name.
    orders.role.variant = Some(name::sanitise(
        &rustix::system::uname().release().to_string_lossy(),
    ));
    orders.payloads.clear();
    for (payload, number) in payloads.iter().zip(1..) {
        let place = temporary.path().join(format!("payload{number}"));
        store.create(&place)?;
        orders
            .payloads
            .push(payload.stage(&place).map_err(RunError::bad_input)?);
    }
    let json = serde_json::to_vec(&orders).map_err(RunError::bad_input)?;
    std::fs::write(&orders_path, json).map_err(RunError::writing(&orders_path))?;

    let program = std::path::absolute(guest.path()).map_err(RunError::bad_input)?;
    let mut command = Command::new(program);
    command
        .arg("worker")
        .args([&orders_path, &scratch])
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    observer.tell(Event::Planned(1));
    observer.tell(Event::BootBegan(&slot));
    let took = attend(&mut command, log, observer)?;
    observer.tell(Event::BootEnded {
        slot: &slot,
        took,
        failure: None,
    });
    Ok(())
}

fn next_slot(store: &Store) -> Slot {
    let mut slot = Slot {
        position: 1,
        block: 1,
        variant: Variant {
            name: "host".into(),
            kernel: 0,
            cmdline: String::new(),
        },
    };
    while store.folder().log_path(&slot).exists() {
        slot.position += 1;
    }
    slot
}

/// Copies the worker's output to the log, asleep while a test runs.
fn attend(command: &mut Command, mut log: Draft, observer: Observer) -> Result<Duration, RunError> {
    let lost = |error: std::io::Error| {
        RunError::Host(format!("cannot run the guest program as a worker: {error}"))
    };
    let began = Instant::now();
    let mut worker = Tethered::spawn(command).map_err(lost)?;
    let mut listening = Listening::default();
    let mut buffer = [0; 1 << 16];
    while let Some(output) = &mut worker.0.stdout {
        observer.check_interrupt()?;
        if poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&GLANCE)) != Ok(1) {
            continue;
        }
        match output.read(&mut buffer).map_err(lost)? {
            0 => break,
            length => {
                log.append(&buffer[..length])?;
                listening.hear(&buffer[..length], observer);
            }
        }
    }
    let status = worker.0.wait().map_err(lost)?;
    let took = began.elapsed();
    log.publish_log(Witness {
        machine: Some(machine::name(false)),
        failure: (!listening.ended).then(|| format!("the worker ended early ({status})")),
        ..listening.witness(took)
    })?;
    Ok(took)
}
