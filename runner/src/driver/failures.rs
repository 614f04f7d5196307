//! When a variant is given up. Only the boots of this command count, so resuming tries it again.

use std::collections::HashMap;

use bootbench_record::boot::Boot;
use bootbench_record::plan::Plan;
use bootbench_record::schedule::Slot;

/// For a variant that has booted well before. Any other is given up at its first failure.
const FAILURES_IN_A_ROW: u32 = 2;

pub struct Failures {
    variants: usize,
    /// For each variant that has been booted, the failures that would give it up.
    allowed: HashMap<String, u32>,
    given_up: usize,
}

impl Failures {
    pub fn new(plan: &Plan) -> Self {
        Self {
            variants: plan.variants().len(),
            allowed: HashMap::new(),
            given_up: 0,
        }
    }

    /// Returns whether the boot's variant is now given up.
    pub fn note(&mut self, slot: &Slot, boot: &Boot) -> bool {
        let name = &slot.variant.name;
        let allowed = self.allowed.entry(name.clone()).or_insert(1);
        *allowed = match (boot.unmet_expectations().is_empty(), boot.failure()) {
            (false, _) => 0,
            (true, Some(_)) => allowed.saturating_sub(1),
            (true, None) => FAILURES_IN_A_ROW,
        };
        self.given_up = self.allowed.values().filter(|&&left| left == 0).count();
        self.allowed[name] == 0
    }

    pub fn any_given_up(&self) -> bool {
        self.given_up > 0
    }

    /// Every variant gets one boot. More are made only while something is left to compare.
    pub fn is_worth_booting(&self, slot: &Slot) -> bool {
        let comparable = self.variants - self.given_up >= self.variants.min(2);
        (self.allowed.get(&slot.variant.name)).is_none_or(|&left| left > 0 && comparable)
    }
}
