//! Which boots to make next: the pending ones, less the hopeless, plus what a budget allows.

use std::collections::{HashMap, VecDeque};
use std::iter::from_fn;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::store::read_boot;
use crate::{Event, Observer, RunError, Store};

/// Failures in a row after which a variant that has booted well before is given up.
const STRIKES: u32 = 2;
const LOOK_AHEAD: usize = 16;

/// Something that can make one boot.
pub trait Booter: Sync {
    /// Leaves the boot's log in the run folder. Returns the console's last lines, for a failure.
    /// `upcoming` are the boots that this thread is likely to ask for next, while no other boots.
    fn boot(&self, slot: &Slot, upcoming: &[Slot], observer: Observer) -> Result<String, RunError>;
}

pub struct Course<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    /// One for each boot that runs at a time: the host's CPUs that it is pinned to, if any.
    pub lanes: Vec<Vec<usize>>,
    /// Whether the folder's results leave no row open. Asked only under a budget.
    pub decided: &'a dyn Fn() -> bool,
}

pub fn carry_out(course: &Course, booter: &dyn Booter, observer: Observer) -> Result<(), RunError> {
    let (plan, folder) = (course.plan, course.store.folder());
    let form = Mutex::new(Form::new(plan));
    boot_all(folder.pending(plan), course, booter, &form, observer)?;

    let Some(budget) = plan.budget else {
        return Ok(());
    };
    for block in plan.boots + 1.. {
        if lock(&form).any_given_up() {
            break;
        }
        let mut slots = plan.block(block);
        let whole = slots.len();
        slots.retain(|slot| !folder.log_path(slot).exists());
        if slots.len() == whole {
            // Time is summed from the logs, so that a resumed run has the same budget left.
            let spent = time_spent(course.store)?;
            if (course.decided)() {
                break;
            }
            if spent + spent / (block - 1) > budget.0 {
                observer.notice(&format!(
                    "the budget of {budget} is spent, and some rows are still open"
                ));
                break;
            }
        }
        boot_all(slots, course, booter, &form, observer)?;
    }
    Ok(())
}

fn time_spent(store: &Store) -> Result<Duration, RunError> {
    let mut spent = Duration::ZERO;
    for log in store.folder().logs().map_err(RunError::bad_input)? {
        let wall_ms = read_boot(&log)?.and_then(|boot| Some(boot.witness()?.wall_ms));
        spent += Duration::from_millis(wall_ms.unwrap_or(0));
    }
    Ok(spent)
}

fn boot_all(
    slots: Vec<Slot>,
    course: &Course,
    booter: &dyn Booter,
    form: &Mutex<Form>,
    observer: Observer,
) -> Result<(), RunError> {
    observer.tell(Event::Planned(slots.len()));
    let queue = Mutex::new(VecDeque::from(slots));
    let look_ahead = if course.lanes.len() == 1 {
        LOOK_AHEAD
    } else {
        0
    };
    let next = || {
        let form = lock(form);
        let mut queue = lock(&queue);
        let slot = from_fn(|| queue.pop_front()).find(|slot| form.is_worth_booting(slot))?;
        let upcoming = (queue.iter().take(look_ahead))
            .filter(|slot| form.is_worth_booting(slot))
            .cloned();
        Some((slot, Vec::from_iter(upcoming)))
    };
    let (plan_store, next) = (course.store, &next);
    let work_lane = |cpus: &[usize]| {
        pin_thread(cpus)?;
        while let Some((slot, upcoming)) = next() {
            let verdict = boot_one(&slot, &upcoming, plan_store, booter, observer)
                .inspect_err(|_| lock(&queue).clear())?;
            if lock(form).note(&slot, verdict) {
                observer.notice(&format!(
                    "`{}` is not booted again in this run",
                    slot.variant.name
                ));
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let lanes: Vec<_> = course
            .lanes
            .iter()
            .map(|cpus| scope.spawn(|| work_lane(cpus)))
            .collect();
        lanes.into_iter().try_for_each(|lane| {
            lane.join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })
}

/// QEMU inherits the affinity of the thread that starts it.
fn pin_thread(cpus: &[usize]) -> Result<(), RunError> {
    if cpus.is_empty() {
        return Ok(());
    }
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    sched_setaffinity(None, &set)
        .map_err(|error| RunError::Host(format!("cannot pin a job to CPUs {cpus:?}: {error}")))
}

fn boot_one(
    slot: &Slot,
    upcoming: &[Slot],
    store: &Store,
    booter: &dyn Booter,
    observer: Observer,
) -> Result<Verdict, RunError> {
    observer.check_interrupt()?;
    observer.tell(Event::BootBegan(slot));
    let began = Instant::now();
    let console_tail = booter.boot(slot, upcoming, observer)?;
    let boot = read_boot(&store.folder().log_path(slot))?;
    let failure = boot
        .as_ref()
        .and_then(|boot| boot.failure())
        .map(|cause| format!("{cause}{console_tail}"));
    observer.tell(Event::BootEnded {
        slot,
        took: began.elapsed(),
        failure: failure.as_deref(),
    });
    Ok(match boot {
        Some(boot) if !boot.unmet_expectations().is_empty() => Verdict::WrongState,
        Some(_) if failure.is_none() => Verdict::Good,
        _ => Verdict::Failed,
    })
}

pub(crate) fn lock<T>(shared: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
enum Verdict {
    Good,
    Failed,
    WrongState,
}

/// How each variant has fared since this command began.
struct Form {
    variants: usize,
    /// Failures that each variant may still have. One that has not booted yet has one.
    chances: HashMap<String, u32>,
}

impl Form {
    fn new(plan: &Plan) -> Self {
        Self {
            variants: plan.variants().len(),
            chances: HashMap::new(),
        }
    }

    /// Returns whether the variant is now given up.
    fn note(&mut self, slot: &Slot, verdict: Verdict) -> bool {
        let chances = self.chances.entry(slot.variant.name.clone()).or_insert(1);
        *chances = match verdict {
            Verdict::Good => STRIKES,
            Verdict::Failed => chances.saturating_sub(1),
            Verdict::WrongState => 0,
        };
        *chances == 0
    }

    fn given_up(&self) -> usize {
        self.chances
            .values()
            .filter(|&&chances| chances == 0)
            .count()
    }

    fn any_given_up(&self) -> bool {
        self.given_up() > 0
    }

    /// Every variant gets one boot. More are made only while something is left to compare.
    fn is_worth_booting(&self, slot: &Slot) -> bool {
        let comparable = self.variants - self.given_up() >= self.variants.min(2);
        self.chances
            .get(&slot.variant.name)
            .is_none_or(|&chances| chances > 0 && comparable)
    }
}

#[cfg(test)]
mod tests;
