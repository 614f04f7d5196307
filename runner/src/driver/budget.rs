//! `--budget`: the blocks that follow the planned ones.

use std::time::Duration;

use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;

use crate::error::RunError;
use crate::event::Observer;
use crate::store::Store;

/// A block that was begun is finished. A new one is added while something is open, and a block of
/// average length still fits. Time is summed from the logs, so a resumed run has as much left.
/// An extension pays only for its own boots. The boots run only the open tests, if their command lines have room to name them.
pub fn next_block(
    plan: &Plan,
    store: &Store,
    open_tests: &dyn Fn() -> Vec<String>,
    cmdline_room: usize,
    observer: Observer,
) -> Result<Option<Vec<Slot>>, RunError> {
    let Some(budget) = plan.budget else {
        return Ok(None);
    };
    let open = open_tests().join(",");
    let narrowed = |mut slot: Slot| {
        let narrow = slot.variant.clone().with_parameter("tests", &open);
        if !open.is_empty() && narrow.cmdline.len() - slot.variant.cmdline.len() < cmdline_room {
            slot.variant = narrow;
        }
        slot
    };
    let (mut spent, mut before_extension) = (Duration::ZERO, Duration::ZERO);
    let mut number = 0;
    let block = loop {
        number += 1;
        let (made, lacking): (Vec<_>, Vec<_>) =
            (plan.block(number).into_iter()).partition(|slot| store.folder().has_log(slot));
        match (made.is_empty(), lacking.is_empty()) {
            (true, _) => break lacking,
            (false, false) => return Ok(Some(lacking.into_iter().map(narrowed).collect())),
            (false, true) => {}
        }
        for slot in &made {
            let wall_ms = store.boot(slot)?.witness().map(|witness| witness.wall_ms);
            spent += Duration::from_millis(wall_ms.unwrap_or(0));
        }
        if plan.first_look == Some(number) {
            before_extension = spent;
        }
    };
    if open.is_empty() {
        return Ok(None);
    }
    if spent - before_extension + spent / (number - 1).max(1) > budget.0 {
        observer.notice(&format!(
            "the budget of {budget} is spent, and some rows are still open"
        ));
        return Ok(None);
    }
    Ok(Some(block.into_iter().map(narrowed).collect()))
}
