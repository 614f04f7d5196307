//! `--budget`: the blocks that follow the planned ones.

use std::time::Duration;

use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;

use crate::error::RunError;
use crate::event::Observer;
use crate::store::Store;

/// A block that was begun is finished. A new one is added while something is open, and a block of
/// average length still fits. Time is summed from the logs, so a resumed run has as much left.
pub fn next_block(
    plan: &Plan,
    store: &Store,
    decided: &dyn Fn() -> bool,
    observer: Observer,
) -> Result<Option<Vec<Slot>>, RunError> {
    let Some(budget) = plan.budget else {
        return Ok(None);
    };
    let mut spent = Duration::ZERO;
    let mut number = 0;
    let block = loop {
        number += 1;
        let (made, lacking): (Vec<_>, Vec<_>) =
            (plan.block(number).into_iter()).partition(|slot| store.folder().has_log(slot));
        match (made.is_empty(), lacking.is_empty()) {
            (true, _) => break lacking,
            (false, false) => return Ok(Some(lacking)),
            (false, true) => {}
        }
        for slot in &made {
            let wall_ms = store.boot(slot)?.witness().map(|witness| witness.wall_ms);
            spent += Duration::from_millis(wall_ms.unwrap_or(0));
        }
    };
    if decided() {
        return Ok(None);
    }
    if spent + spent / (number - 1).max(1) > budget.0 {
        observer.notice(&format!(
            "the budget of {budget} is spent, and some rows are still open"
        ));
        return Ok(None);
    }
    Ok(Some(block))
}
