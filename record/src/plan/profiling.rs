//! The plans that profile what another plan measured.

use super::{Accel, Plan};
use crate::profile::Profiling;
use crate::selection::{Copies, Selection};

/// Fewer cannot tell a difference from noise, and more would cost more time than a profile is worth.
const SAMPLED_BOOTS: (u32, u32) = (5, 10);

impl Plan {
    /// Whether QEMU's plugin counts this plan's instructions.
    pub fn is_counted(&self) -> bool {
        self.is_exact() && self.profile == Profiling::Only
    }

    /// The same variants in exact mode, with one copy of each test.
    pub fn counting(&self, tests: Vec<String>) -> Self {
        let mut plan = self.sampling(tests, &[1]);
        plan.qemu.accel = Some(Accel::Icount);
        // Only KVM can pass the host's CPU on.
        plan.qemu.cpu.take_if(|cpu| cpu.starts_with("host"));
        plan.selection.time = Selection::default().time;
        (plan.boots, plan.turns, plan.group_size) = (1, None, None);
        plan
    }

    /// An exact plan once more, with all its tests: it then draws just what it drew before.
    pub fn recounting(&self) -> Self {
        Self {
            selection: self.selection.clone(),
            ..self.counting(Vec::new())
        }
    }

    /// The same variants on the same machine model.
    pub fn sampling(&self, tests: Vec<String>, copies: &[u32]) -> Self {
        let mut plan = Self {
            profile: Profiling::Only,
            sharing: false,
            boots: self.boots.clamp(SAMPLED_BOOTS.0, SAMPLED_BOOTS.1),
            budget: None,
            first_look: None,
            shard: None,
            guest_hash: None,
            expect: Vec::new(),
            ..self.clone()
        };
        plan.selection.tests = tests;
        plan.selection.copies = copies.iter().copied().map(Copies::Count).collect();
        if self.is_exact() {
            plan.qemu.accel = Some(Accel::Tcg);
        }
        plan
    }
}
