//! An emulated kernel takes longer to start than `quick` takes to run. So several start at once, on
//! as many of the host's CPUs, and are paused when they reach the guest program. Then each in turn
//! has the host to itself, to settle and measure.

use std::collections::HashMap;
use std::thread::{available_parallelism, sleep};
use std::time::Duration;

use bootbench_record::plan::{Accel, Qemu};

use super::process::Process;
use crate::listening::Listening;
use crate::{Observer, RunError};

/// Each holds its memory while it waits.
const MOST_GUESTS: usize = 4;
/// Far less than the guest waits for quiet, so it is paused before it measures.
const NAP: Duration = Duration::from_millis(20);

/// Under KVM a kernel starts in about a second, and exact boots can share the host throughout.
pub fn how_many(settings: &Qemu) -> usize {
    let cpus = available_parallelism().map_or(1, usize::from);
    match settings.accel {
        Some(Accel::Tcg) => (cpus / settings.smp as usize).clamp(1, MOST_GUESTS),
        _ => 1,
    }
}

/// Returns the guests, by position, once each is paused or has ended. One that fails is paused too:
/// `watch` will find out how, from the console's output, which is left unread. One that cannot be
/// paused in time is ended and left out.
pub fn pause_once_started(
    guests: Vec<(u32, Process)>,
    limit: Duration,
    observer: Observer,
) -> Result<HashMap<u32, Process>, RunError> {
    let listened_to = |(position, qemu)| (position, qemu, Listening::default());
    let mut starting: Vec<_> = guests.into_iter().map(listened_to).collect();
    let mut paused = HashMap::new();
    while !starting.is_empty() {
        sleep(NAP);
        observer.check_interrupt()?;
        for (position, mut qemu, mut heard) in std::mem::take(&mut starting) {
            let (console, status) = qemu.peek()?;
            heard.hear(console, observer.muted());
            let failed = status.is_some() || heard.tail.shows_panic() || qemu.has_had(limit);
            if heard.records == 0 && !failed {
                starting.push((position, qemu, heard));
                continue;
            }
            // An order that meets the guest's power-off may never be answered.
            let obeyed = if heard.ended { Ok(()) } else { qemu.pause() };
            heard.hear(qemu.peek()?.0, observer.muted());
            match obeyed {
                Err(why) => give_up(&why, observer),
                Ok(()) if heard.settled => give_up("began to measure beside another", observer),
                Ok(()) => drop(paused.insert(position, qemu)),
            }
        }
    }
    Ok(paused)
}

/// Without a guest, the caller boots another, alone.
pub fn resumed(mut qemu: Process, observer: Observer) -> Option<Process> {
    let obeyed = qemu.resume().inspect_err(|why| give_up(why, observer));
    obeyed.is_ok().then_some(qemu)
}

fn give_up(why: &str, observer: Observer) {
    observer.notice(&format!("a guest {why}, and is booted again"));
}
