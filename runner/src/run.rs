//! Starts a target, drives it, and cleans up after it.

use crate::driver::{Comparing, drive};
use crate::error::RunError;
use crate::event::Observer;
use crate::experiment::Experiment;
use crate::store::Store;
use crate::target::Target;

/// Makes the boots that the folder lacks.
pub fn carry_out(
    experiment: &Experiment,
    store: &Store,
    target: &mut dyn Target,
    comparing: &Comparing,
    observer: Observer,
) -> Result<(), RunError> {
    let mut needs_resuming = false;
    let started = target.start(experiment, store, observer);
    let driven = started.and_then(|mut booter| {
        let mut driven = drive(&experiment.plan, store, &mut *booter, comparing, observer);
        if !driven.as_ref().is_err_and(RunError::is_interrupt) {
            let finished = booter.finish(observer);
            if let (Err(_), Err(also)) = (&driven, &finished) {
                observer.notice(&also.to_string());
            }
            driven = driven.and(finished);
        }
        needs_resuming = booter.needs_resuming();
        driven
    });
    if (driven.as_ref()).is_err_and(|error| !error.is_interrupt() && !needs_resuming) {
        store.withdraw_if_unused();
    }
    driven
}
