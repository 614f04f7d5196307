//! What each instruction means to the call tree, decided once, when it is translated. The plugin is
//! compiled with this module, which therefore uses only its others.

use std::collections::HashSet;

use super::arena::Arena;
use super::calls::{Arrival, CallTree};
use super::counting::{PLACEMENT_THUNKS, UNNAMED_CODE, USER_CODE};
use super::landmarks::{Landmark, RENAMING, Transfer};
use super::qemu::Instruction;
use super::symbols::Symbols;

/// What happens as an instruction begins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub arrival: Option<Arrival>,
    /// With the address of the next instruction.
    pub transfer: Option<(Transfer, u64)>,
    /// With an arrival: the running task is about to change its name.
    pub renames: bool,
}

pub struct Translated {
    pub step: Option<&'static Step>,
    pub function: &'static str,
    pub landmark: Landmark,
}

pub struct Steps {
    symbols: Symbols<'static>,
    is_x86: bool,
    kept: HashSet<&'static Step>,
    arena: Arena<Step>,
}

impl Steps {
    /// `None` if `symbols` names no function.
    pub fn new(symbols: &'static str, is_x86: bool) -> Option<Self> {
        let symbols = Symbols::parse(symbols);
        (!symbols.is_empty()).then(|| Self {
            symbols,
            is_x86,
            kept: HashSet::new(),
            arena: Arena::default(),
        })
    }

    /// `before` is the function of the block's last instruction, and becomes this one's.
    pub fn translate(
        &mut self,
        tree: &mut CallTree,
        instruction: Instruction,
        before: &mut Option<usize>,
    ) -> Translated {
        let (address, bytes) = (instruction.address, instruction.bytes());
        let (name, offset, landmark) = match self.symbols.function_at(address) {
            _ if address >> 63 == 0 => (USER_CODE, 0, Landmark::User),
            Some((name, offset)) => match Landmark::of(name, offset) {
                Landmark::PlacementThunk => (PLACEMENT_THUNKS, 0, Landmark::PlacementThunk),
                landmark => (name, offset, landmark),
            },
            // Trampolines, and thunks that the kernel writes as it runs.
            None => (UNNAMED_CODE, 0, Landmark::Thunk),
        };
        let function = tree.function(name);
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
            renames: offset == 0 && RENAMING.contains(&name),
        };
        let is_needed = step.arrival.is_some() || step.transfer.is_some();
        Translated {
            step: is_needed.then(|| self.keep(step)),
            function: name,
            landmark,
        }
    }

    fn keep(&mut self, step: Step) -> &'static Step {
        self.kept.get(&step).copied().unwrap_or_else(|| {
            let kept = self.arena.keep(step);
            self.kept.insert(kept);
            kept
        })
    }
}
