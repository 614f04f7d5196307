//! Lets two copies work one after the other, in processes or in threads.

use std::num::NonZeroU32;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bootbench_record::sharing::COPIES;
use rustix::mm::MapFlags;

use crate::error::{Error, Result};
use crate::sys::known_loop::{idle, yield_cpu};
use crate::sys::memory::Mapping;

/// In place of the number of the turn, once a copy has failed.
const ABANDONED: u64 = u64::MAX;
const NAP: Duration = Duration::from_millis(1);
/// While the other copy sleeps, only these instructions advance the guest's clock.
const BUSY_TURNS: NonZeroU32 = NonZeroU32::new(8).expect("not zero");

/// It must be made before the copies are forked.
pub struct Relay(Mapping);

/// One copy's end of a relay.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    turn: &'a AtomicU64,
    sum: &'a AtomicU64,
    /// From 0.
    pub copy: u32,
    stays_busy: bool,
}

impl Relay {
    pub fn new() -> Result<Self> {
        Mapping::anonymous(2 * size_of::<u64>(), MapFlags::SHARED).map(Self)
    }

    pub fn runner(&self, copy: u32) -> Runner<'_> {
        Runner {
            turn: self.0.word(0),
            sum: self.0.word(size_of::<u64>()),
            copy,
            stays_busy: false,
        }
    }
}

impl Runner<'_> {
    /// It waits without sleeping, so a thread's CPU is asked to flush its TLB as if the thread worked.
    pub fn staying_busy(self) -> Self {
        Self {
            stays_busy: true,
            ..self
        }
    }

    /// Waits for this copy's next turn. `None` if the other copy has failed, and will say why.
    pub fn in_turn<T>(self, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        loop {
            match (self.turn.load(SeqCst), self.stays_busy) {
                (ABANDONED, _) => return Ok(None),
                (turn, _) if turn % u64::from(COPIES) == u64::from(self.copy) => break,
                (_, true) => {
                    idle(BUSY_TURNS);
                    yield_cpu();
                }
                (_, false) => std::thread::sleep(NAP),
            }
        }
        let done = self.abandon_unless_done(work)?;
        let _stays_abandoned = (self.turn).fetch_update(SeqCst, SeqCst, |turn| turn.checked_add(1));
        Ok(Some(done))
    }

    /// After an error or a panic in `work`, the other copy waits no longer.
    pub fn abandon_unless_done<T>(self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let done = panic::catch_unwind(AssertUnwindSafe(work));
        let done = done.unwrap_or_else(|_| Err(Error::failed("a copy panicked")));
        done.inspect_err(|_| self.turn.store(ABANDONED, SeqCst))
    }

    pub fn is_last(self) -> bool {
        self.copy + 1 == COPIES
    }

    /// Call it in a turn. The last copy gets the sum of what each gave in this round.
    pub fn add_up(self, amount: u64) -> Option<u64> {
        self.sum.fetch_add(amount, SeqCst);
        self.is_last().then(|| self.sum.swap(0, SeqCst))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;
    use std::thread;

    use super::*;

    /// The copies in the order in which they worked, and how each ended.
    fn order(failing_turn: usize) -> (Vec<u32>, [Result<Option<()>>; 2]) {
        let (relay, order) = (Relay::new().unwrap(), Mutex::new(Vec::new()));
        let run = |runner: Runner| {
            let work = || {
                let mut order = order.lock().unwrap();
                order.push(runner.copy);
                crate::error::ensure(order.len() != failing_turn, "it broke")
            };
            runner.in_turn(work)?;
            runner.in_turn(work)
        };
        let ends = thread::scope(|scope| {
            let runners = [1, 0].map(|copy| relay.runner(copy));
            let threads = runners.map(|runner| scope.spawn(move || run(runner)));
            threads.map(|thread| thread.join().unwrap())
        });
        (order.into_inner().unwrap(), ends)
    }

    #[test]
    fn copies_alternate_and_only_the_one_that_failed_has_an_error() {
        assert_eq!(order(0), (vec![0, 1, 0, 1], [Ok(Some(())), Ok(Some(()))]));
        let broke = Err(Error::failed("it broke"));
        assert_eq!(order(2), (vec![0, 1], [broke, Ok(None)]));
    }
}
