//! A profile's call paths and tasks. The plugin is compiled with this module, which therefore uses
//! only its others.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use super::calls::CallTree;
use super::counting::DRAWN_LINE;
use super::landmarks::Landmark;
use super::qemu::{Access, Instruction, Site};
use super::steps::{Step, Steps};
use super::tasks::Tasks;
use super::totals;

pub struct Following {
    tree: CallTree,
    tasks: Tasks,
    /// The call paths of the draws that have ended. A test that fails writes none.
    draws: Vec<u8>,
    steps: Steps,
    is_x86: bool,
}

impl Following {
    /// `None` if `kallsyms` names no function.
    pub fn new(kallsyms: &'static str, is_x86: bool) -> Option<Self> {
        // Through this file a wrong address is an error, and no crash.
        let memory = File::open("/proc/self/mem");
        let read = move |address, buffer: &mut [u8]| {
            (memory.as_ref()).is_ok_and(|memory| memory.read_exact_at(buffer, address).is_ok())
        };
        Some(Self {
            tree: CallTree::default(),
            tasks: Tasks::new(Box::new(read)),
            draws: Vec::new(),
            steps: Steps::new(kallsyms, is_x86)?,
            is_x86,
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
        let found = self.steps.translate(&mut self.tree, instruction, before);
        let is_switch = found.landmark == Landmark::Switch;
        if is_switch {
            (self.tasks).note_instruction(instruction.address, site.host_address());
        }
        (found.step, is_switch)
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
