//! Watches one boot until it has reported, panicked, stopped or hung.

use std::thread::sleep;
use std::time::Duration;

use bootbench_record::serial::LAST_WORDS;

use super::process::Process;
use crate::listening::Listening;
use crate::store::Draft;
use crate::{Observer, Patience, RunError};

/// Reading each byte as it comes would take a host CPU from the guest.
const NAP: Duration = Duration::from_millis(50);
/// For the rest of a panic's message.
const AFTER_PANIC: Duration = Duration::from_secs(1);

/// Returns why the boot failed, if it did. QEMU is not left to power off: not every machine can.
pub fn watch(
    mut qemu: Process,
    heard: &mut Listening,
    log: &mut Draft,
    patience: &Patience,
    observer: Observer,
) -> Result<Option<String>, RunError> {
    let mut allowed = patience.boot;
    let mut since = Duration::ZERO;
    let event = loop {
        sleep(NAP);
        observer.check_interrupt()?;
        let (console, status) = qemu.poll()?;
        if !console.is_empty() {
            let (records, panicked) = (heard.records, heard.tail.shows_panic());
            log.append(&console)?;
            heard.hear(&console, observer);
            if heard.ended && heard.tail.contains(LAST_WORDS) {
                return Ok(None);
            } else if heard.tail.shows_panic() && !panicked {
                (allowed, since) = (AFTER_PANIC, qemu.time_had());
            } else if heard.records > records {
                (allowed, since) = (patience.for_next_record(heard), qemu.time_had());
            }
        }
        match status {
            Some(_) if heard.ended => return Ok(None),
            Some(status) => break qemu.early_exit(status)?,
            None if qemu.has_had(since + allowed) => break hang(heard, allowed),
            None => {}
        }
    };
    Ok((!heard.ended).then(|| heard.tail.explain(&event)))
}

fn hang(heard: &Listening, waited: Duration) -> String {
    let stage = match heard.records {
        0 => "before the guest program began".into(),
        _ => format!("after {} results", heard.results),
    };
    format!(
        "time-out: the guest hung {stage}, with no record for {} s (if it is only slow, raise --timeout)",
        waited.as_secs()
    )
}
