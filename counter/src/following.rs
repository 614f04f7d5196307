//! The plugin's part in call paths: what each instruction means to the `CallTree`, decided once, when
//! it is translated. The plugin is compiled with this module, which therefore uses only its others.

use std::collections::HashSet;

use super::calls::{Arrival, CallTree};
use super::counting::{PLACEMENT_THUNKS, UNNAMED_CODE, USER_CODE};
use super::landmarks::{Landmark, Transfer};
use super::symbols::Symbols;

/// What happens as an instruction begins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub arrival: Option<Arrival>,
    /// With the address of the next instruction.
    pub transfer: Option<(Transfer, u64)>,
}

pub struct Following {
    pub tree: CallTree,
    symbols: Symbols<'static>,
    is_x86: bool,
    /// QEMU keeps their addresses, so they are never freed.
    steps: HashSet<&'static Step>,
}

impl Following {
    /// `None` if `kallsyms` names no function.
    pub fn new(kallsyms: &'static str, is_x86: bool) -> Option<Self> {
        let symbols = Symbols::parse(kallsyms);
        (!symbols.is_empty()).then(|| Self {
            tree: CallTree::default(),
            symbols,
            is_x86,
            steps: HashSet::new(),
        })
    }

    /// The instruction's step, if it has one, and whether the tree must hear of its loads and stores.
    /// `before` is the function of the block's last instruction, and becomes this one's.
    pub fn translate(
        &mut self,
        address: u64,
        bytes: &[u8],
        before: &mut Option<usize>,
    ) -> (Option<&'static Step>, bool) {
        let (name, offset, landmark) = match self.symbols.function_at(address) {
            _ if address >> 63 == 0 => (USER_CODE, 0, Landmark::User),
            Some((name, offset)) => match Landmark::of(name, offset) {
                Landmark::PlacementThunk => (PLACEMENT_THUNKS, 0, Landmark::PlacementThunk),
                landmark => (name, offset, landmark),
            },
            // Trampolines, and thunks that the kernel writes as it runs.
            None => (UNNAMED_CODE, 0, Landmark::Thunk),
        };
        let function = self.tree.function(name);
        let arrival = Arrival {
            // One step then serves for all of a program's code.
            address: if landmark == Landmark::User {
                0
            } else {
                address
            },
            function,
            is_start: offset == 0,
            landmark,
        };
        let transfer = match self.is_x86 {
            true => Transfer::of_x86(bytes),
            false => Transfer::of_arm64(bytes),
        };
        let transfer = transfer.filter(|&transfer| match landmark {
            Landmark::User => false,
            Landmark::Thunk | Landmark::PlacementThunk => transfer != Transfer::Call,
            _ => true,
        });
        let step = Step {
            arrival: (before.replace(function) != Some(function)).then_some(arrival),
            transfer: transfer.map(|transfer| (transfer, address + bytes.len() as u64)),
        };
        let is_needed = step.arrival.is_some() || step.transfer.is_some();
        (
            is_needed.then(|| self.keep(step)),
            landmark == Landmark::Switch,
        )
    }

    fn keep(&mut self, step: Step) -> &'static Step {
        self.steps.get(&step).copied().unwrap_or_else(|| {
            let kept = &*Box::leak(Box::new(step));
            self.steps.insert(kept);
            kept
        })
    }

    /// x86 ends its stores with the old task's stack pointer, and first loads the next one's. arm64
    /// stores and loads a task's registers in the same order.
    pub fn access_in_switch(&mut self, address: u64, is_store: bool) {
        match is_store {
            true => self.tree.save(address, !self.is_x86),
            false => self.tree.load(address),
        }
    }
}
