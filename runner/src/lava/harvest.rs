//! Turns a finished job's log into logs of the run folder.

use std::time::Duration;

use bootbench_record::plan::Plan;
use bootbench_record::record::Witness;
use bootbench_record::schedule::Slot;

use super::client::Job;
use super::log::JobLog;
use crate::listening::Listening;
use crate::store::Draft;
use crate::{Event, Observer, RunError, Store};

/// Stores each boot that the job began, and returns the slots that it did not get to.
/// LAVA's verdict on the job counts for nothing: only an end record makes a boot good.
pub fn harvest(
    job: &Job,
    log: &JobLog,
    mut slots: Vec<Slot>,
    plan: &Plan,
    store: &Store,
    observer: Observer,
) -> Result<Vec<Slot>, RunError> {
    for console in &log.consoles {
        let mut heard = Listening::default();
        heard.hear(
            console.as_bytes(),
            Observer {
                listener: &|_| {},
                ..observer
            },
        );
        if !heard.ended && job.health == "Canceled" {
            continue;
        }
        let witness = heard.witness(Duration::from_millis(heard.elapsed_ms));
        // A guest that spoke says whose boot it is. A silent one can only be the next in turn.
        let owner = |slot: &Slot| {
            witness
                .role
                .variant
                .as_ref()
                .is_none_or(|name| *name == slot.variant.name)
        };
        let Some(index) = slots.iter().position(owner) else {
            continue;
        };
        let slot = slots.remove(index);
        let event = format!(
            "LAVA job {} ended it ({})",
            job.id,
            log.error.as_deref().unwrap_or("with no end record")
        );
        let failure = (!heard.ended).then(|| heard.tail.explain(&event));
        let path = store.folder().log_path(&slot);
        if !path.exists() {
            let mut draft = Draft::begin(&path)?;
            draft.append(console.as_bytes())?;
            draft.publish_log(Witness {
                role: plan.role(&slot),
                machine: job.actual_device.clone(),
                failure: failure.clone(),
                ..witness
            })?;
        }
        let failure = failure.map(|cause| cause + &heard.tail.excerpt());
        observer.tell(Event::BootEnded {
            slot: &slot,
            took: Duration::from_millis(heard.elapsed_ms),
            failure: failure.as_deref(),
        });
    }
    Ok(slots)
}
