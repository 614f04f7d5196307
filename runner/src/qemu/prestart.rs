//! An emulated kernel takes longer to start than `quick` takes to run. So several start at once, on
//! as many of the host's CPUs, and are paused when they reach the guest program. Then each in turn
//! has the host to itself, to settle and measure.

use std::collections::HashMap;
use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use bootbench_record::plan::{Accel, Qemu};
use bootbench_record::schedule::Slot;

use super::launcher::Launcher;
use super::process::Process;
use crate::console::Console;
use crate::error::RunError;
use crate::event::Observer;

/// Each holds its memory while it waits.
const MOST_GUESTS: usize = 4;
/// Far less than the guest waits for quiet, so it is paused before it measures.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Under KVM a kernel starts in about a second, and exact boots can share the host throughout.
pub fn how_many(settings: &Qemu, jobs: usize) -> usize {
    let cpus = available_parallelism().map_or(1, usize::from);
    match settings.accel {
        Some(Accel::Tcg) if jobs == 1 => (cpus / settings.smp as usize).clamp(1, MOST_GUESTS),
        _ => 1,
    }
}

/// Returns the guests, by position, once each is paused or has ended. One that fails is paused too:
/// its `Boot` will find out how, from the console's output, which is left unread. One that cannot be
/// paused in time is ended and left out.
pub fn start_and_pause(
    launcher: &Launcher,
    slots: &[&Slot],
    observer: Observer,
) -> Result<HashMap<u32, Process>, RunError> {
    let mut starting = Vec::new();
    for slot in slots {
        starting.push((
            slot.position,
            launcher.start(slot, &[], true)?,
            Console::default(),
        ));
    }
    let mut paused = HashMap::new();
    while !starting.is_empty() {
        sleep(POLL_INTERVAL);
        observer.check_interrupt()?;
        for (position, mut qemu, mut console) in std::mem::take(&mut starting) {
            let (output, status) = qemu.peek()?;
            console.read(output, observer.muted());
            let failed = status.is_some()
                || console.tail.shows_panic()
                || qemu.has_run_for(launcher.limits.boot);
            if console.records == 0 && !failed {
                starting.push((position, qemu, console));
                continue;
            }
            // An order that meets the guest's power-off may never be answered.
            let obeyed = if console.ended { Ok(()) } else { qemu.pause() };
            console.read(qemu.peek()?.0, observer.muted());
            match obeyed {
                Err(why) => discard(&why, observer),
                Ok(()) if console.settled => discard("began to measure beside another", observer),
                Ok(()) => drop(paused.insert(position, qemu)),
            }
        }
    }
    Ok(paused)
}

/// Without a guest, the caller boots another, alone.
pub fn resumed(mut qemu: Process, observer: Observer) -> Option<Process> {
    let obeyed = qemu.resume().inspect_err(|why| discard(why, observer));
    obeyed.is_ok().then_some(qemu)
}

fn discard(why: &str, observer: Observer) {
    observer.notice(&format!("a guest {why}, and is booted again"));
}
