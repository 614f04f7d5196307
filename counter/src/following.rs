//! The plugin's part in call paths and tasks: what each instruction means to them, decided once,
//! when it is translated. The plugin is compiled with this module, which therefore uses only its others.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use super::arena::Arena;
use super::calls::{Arrival, CallTree};
use super::counting::{DRAWN_LINE, PLACEMENT_THUNKS, UNNAMED_CODE, USER_CODE};
use super::landmarks::{Landmark, RENAMING, Transfer};
use super::qemu::{Access, Instruction, Site};
use super::symbols::Symbols;
use super::tasks::Tasks;
use super::totals;

/// What happens as an instruction begins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    arrival: Option<Arrival>,
    /// With the address of the next instruction.
    transfer: Option<(Transfer, u64)>,
    /// With an arrival: the running task is about to change its name.
    renames: bool,
}

impl Step {
    /// Whether the instructions before it must have been counted, and none after it.
    pub fn charges(&self) -> bool {
        self.arrival.is_some()
    }
}

pub struct Following {
    tree: CallTree,
    tasks: Tasks,
    /// The call paths of the draws that have ended. A test that fails writes none.
    draws: Vec<u8>,
    symbols: Symbols<'static>,
    is_x86: bool,
    steps: HashSet<&'static Step>,
    arena: Arena<Step>,
}

impl Following {
    /// `None` if `kallsyms` names no function.
    pub fn new(kallsyms: &'static str, is_x86: bool) -> Option<Self> {
        let symbols = Symbols::parse(kallsyms);
        // Through this file a wrong address is an error, and no crash.
        let memory = File::open("/proc/self/mem");
        let read = move |address, buffer: &mut [u8]| {
            (memory.as_ref()).is_ok_and(|memory| memory.read_exact_at(buffer, address).is_ok())
        };
        (!symbols.is_empty()).then(|| Self {
            tree: CallTree::default(),
            tasks: Tasks::new(Box::new(read)),
            draws: Vec::new(),
            symbols,
            is_x86,
            steps: HashSet::new(),
            arena: Arena::default(),
        })
    }

    /// The instruction's step, if it has one, and whether the tree must hear of its loads and stores.
    /// `before` is the function of the block's last instruction, and becomes this one's.
    pub fn translate(
        &mut self,
        site: Site,
        instruction: Instruction,
        before: &mut Option<usize>,
    ) -> (Option<&'static Step>, bool) {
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
        if landmark == Landmark::Switch {
            self.tasks.note_instruction(address, site.host_address());
        }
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
            renames: offset == 0 && RENAMING.contains(&name),
        };
        let is_needed = step.arrival.is_some() || step.transfer.is_some();
        (
            is_needed.then(|| self.keep(step)),
            landmark == Landmark::Switch,
        )
    }

    fn keep(&mut self, step: Step) -> &'static Step {
        self.steps.get(&step).copied().unwrap_or_else(|| {
            let kept = self.arena.keep(step);
            self.steps.insert(kept);
            kept
        })
    }

    pub fn take(&mut self, step: &Step) {
        if let Some(arrival) = step.arrival {
            self.charge();
            self.tree.arrive(arrival);
            if step.renames {
                self.tasks.name_running();
            }
        }
        if let Some((transfer, next)) = step.transfer {
            self.tree.transfer(transfer, next);
        }
    }

    /// x86 ends its stores with the old task's stack pointer, and first loads the next one's. arm64
    /// stores and loads a task's registers in the same order.
    pub fn access_in_switch(&mut self, access: Access, address: u64) {
        if access.is_store() {
            self.tree.save(address, !self.is_x86);
        } else if self.tree.load(address) {
            (self.tasks).switch_to(address, access.physical_address(address));
        }
    }

    pub fn end_draw(&mut self) -> io::Result<()> {
        self.charge();
        self.tree.write(&mut self.draws)?;
        writeln!(self.draws, "{DRAWN_LINE}")
    }

    /// Writes the call paths and the tasks, and forgets their counts.
    pub fn write(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.charge();
        out.write_all(&std::mem::take(&mut self.draws))?;
        self.tree.write(out)?;
        self.tasks.write(out)
    }

    pub fn forget_counts(&mut self) {
        totals::take_uncharged();
        self.draws.clear();
        self.tree.forget_counts();
        self.tasks.forget_counts();
    }

    fn charge(&mut self) {
        let instructions = totals::take_uncharged();
        self.tree.charge(instructions);
        self.tasks.charge(instructions);
    }
}
