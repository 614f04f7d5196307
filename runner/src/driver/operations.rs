//! Finds the boots that asked a counted program for another number of operations than the rest did.

use bootbench_record::operations::Operations;
use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;

use crate::error::RunError;
use crate::store::Store;

/// Each with the boot parameter that makes it agree. The numbers of `stored` hold, and then those
/// of the first variant. A boot whose command line has no room for them is left as it is.
pub fn boots_to_repeat(
    plan: &Plan,
    store: &Store,
    stored: &Operations,
    cmdline_room: usize,
) -> Result<Vec<Slot>, RunError> {
    let (variants, mut slots) = (plan.variants(), plan.schedule());
    slots.retain(|slot| plan.is_exact() && store.folder().has_log(slot));
    slots.sort_by_key(|slot| variants.iter().position(|variant| *variant == slot.variant));
    let (mut wanted, mut repeats) = (stored.clone(), Vec::new());
    for slot in slots {
        let chosen = Operations::chosen_in(&store.boot(&slot)?.measurements());
        wanted.fill_from(&chosen);
        let unlike = wanted.for_tests_of(&chosen, |wanted, chosen| wanted != chosen);
        if unlike.is_empty() {
            continue;
        }
        // The new boot has other luck, so a choice that was close could fall the other way in it.
        let all = wanted.for_tests_of(&chosen, |_, _| true);
        let variant = [all, unlike]
            .map(|told| (slot.variant.clone()).with_parameter(Operations::KEY, &told.to_string()))
            .into_iter()
            .find(|told| told.cmdline.len() - slot.variant.cmdline.len() < cmdline_room);
        repeats.extend(variant.map(|variant| Slot { variant, ..slot }));
    }
    Ok(repeats)
}
