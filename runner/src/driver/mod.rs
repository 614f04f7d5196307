//! The one driver: walks a plan block by block, and decides what a target boots.

mod budget;
mod failures;
mod operations;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use bootbench_record::operations::Operations;
use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;

use self::failures::Failures;
use crate::booter::{Booter, News};
use crate::error::RunError;
use crate::event::{Event, Observer};
use crate::store::Store;

/// What the driver cannot tell from the logs alone.
pub struct Comparing<'a> {
    /// Names the tests that the folder's results leave open. It is asked only under a budget.
    pub open_tests: &'a dyn Fn() -> Vec<String>,
    /// Those of a stored baseline.
    pub operations: Operations,
}

impl Default for Comparing<'_> {
    fn default() -> Self {
        Self {
            open_tests: &Vec::new,
            operations: Operations::default(),
        }
    }
}

/// Makes this shard's boots that have no log, repeats those whose counts could not be compared, and
/// then makes the blocks that a budget allows.
pub fn drive(
    plan: &Plan,
    store: &Store,
    target: &mut dyn Booter,
    comparing: &Comparing,
    observer: Observer,
) -> Result<(), RunError> {
    let room = target.cmdline_room();
    let mut failures = Failures::new(plan);
    for slot in target.earlier_boots() {
        failures.note(&slot, &store.boot(&slot)?);
    }
    let mut driver = Driver {
        store,
        target,
        observer,
        failures,
        waiting: BTreeMap::new(),
        handed_out: HashSet::new(),
    };
    driver.make(store.folder().pending(plan))?;
    driver.repeat(operations::boots_to_repeat(
        plan,
        store,
        &comparing.operations,
        room,
    )?)?;
    while !driver.failures.any_given_up()
        && let Some(block) = budget::next_block(plan, store, comparing.open_tests, room, observer)?
    {
        driver.make(block)?;
    }
    Ok(())
}

struct Driver<'a> {
    store: &'a Store,
    target: &'a mut dyn Booter,
    observer: Observer<'a>,
    failures: Failures,
    /// By position. Boots that are not worth making stay, since a boot under way can change that.
    waiting: BTreeMap<u32, Slot>,
    /// The positions of the boots that the target has.
    handed_out: HashSet<u32>,
}

impl Driver<'_> {
    /// Their logs go first, so that a run which is stopped meanwhile makes them when it is resumed.
    fn repeat(&mut self, mut boots: Vec<Slot>) -> Result<(), RunError> {
        boots.retain(|slot| self.failures.is_worth_booting(slot));
        if boots.is_empty() {
            return Ok(());
        }
        for slot in &boots {
            self.observer.notice(&format!(
                "`{}` is booted again, to ask its programs for as many operations as the baseline did",
                slot.variant.name
            ));
            self.store.remove_log(slot)?;
        }
        self.make(boots)
    }

    fn make(&mut self, boots: Vec<Slot>) -> Result<(), RunError> {
        self.observer.tell(Event::Planned(boots.len()));
        self.take_back(boots);
        let mut refusal = None;
        while self.hand_out() {
            for news in self.target.wait(self.observer)? {
                match news {
                    News::Ended {
                        slot,
                        took,
                        last_lines,
                    } => self.judge(&slot, took, &last_lines)?,
                    News::Postponed(boots) => self.take_back(boots),
                    News::Refused { boots, cause } => {
                        for slot in boots {
                            self.handed_out.remove(&slot.position);
                        }
                        refusal.get_or_insert(cause);
                    }
                }
            }
            let unwanted = |slot: &Slot| !self.failures.is_worth_booting(slot);
            let withdrawn = self.target.withdraw(&unwanted);
            self.take_back(withdrawn);
        }
        refusal.map_or(Ok(()), |cause| {
            Err(RunError::Host(format!(
                "{cause}; the same command makes the missing boots"
            )))
        })
    }

    /// Gives the target the earliest blocks that it has room for. Returns whether it has any work.
    fn hand_out(&mut self) -> bool {
        while self.target.has_room() {
            let waiting = self.waiting.values();
            let mut wanted = waiting.filter(|slot| self.failures.is_worth_booting(slot));
            let Some(first) = wanted.next() else {
                break;
            };
            let rest = wanted.take_while(|slot| slot.block == first.block);
            let block: Vec<Slot> = [first].into_iter().chain(rest).cloned().collect();
            for slot in &block {
                self.waiting.remove(&slot.position);
                self.handed_out.insert(slot.position);
            }
            self.target.accept(block);
        }
        !self.handed_out.is_empty()
    }

    fn take_back(&mut self, boots: Vec<Slot>) {
        for slot in boots {
            self.handed_out.remove(&slot.position);
            self.waiting.insert(slot.position, slot);
        }
    }

    /// The log alone says how a boot went.
    fn judge(&mut self, slot: &Slot, took: Duration, last_lines: &str) -> Result<(), RunError> {
        self.handed_out.remove(&slot.position);
        let boot = self.store.boot(slot)?;
        let failure = boot.failure().map(|cause| cause + last_lines);
        self.observer.tell(Event::BootEnded {
            slot,
            took,
            failure: failure.as_deref(),
        });
        if self.failures.note(slot, &boot) && !self.target.holds_work() {
            let name = &slot.variant.name;
            (self.observer).notice(&format!("`{name}` is not booted again in this run"));
        }
        Ok(())
    }
}
