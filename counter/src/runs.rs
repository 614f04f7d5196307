//! A profile's count of each instruction. A fault can leave a block halfway, so blocks cannot be
//! counted as a whole. But instructions that follow each other share a count, up to one that may fault.
//! The plugin is compiled with this module.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use super::arena::Arena;
use super::qemu::Instruction;
use super::totals::Run;

const PAGE: u64 = 4096;
const LONGEST_INSTRUCTION: u64 = 15;

#[derive(Default)]
pub struct Runs {
    known: HashMap<Vec<Instruction>, &'static Run>,
    arena: Arena<Run>,
}

impl Runs {
    pub fn of(&mut self, instructions: Vec<Instruction>) -> &'static Run {
        let length = instructions.len() as u64;
        (self.known.entry(instructions)).or_insert_with(|| {
            let count = 0.into();
            self.arena.keep(Run { count, length })
        })
    }

    /// Each instruction that ran, and how often. One that lies in several runs comes several times.
    pub fn counts(&self) -> impl Iterator<Item = (&Instruction, u64)> {
        let counts = (self.known.iter()).map(|(all, run)| (all, run.count.load(Relaxed)));
        let ran = counts.filter(|&(_, count)| count > 0);
        ran.flat_map(|(all, count)| all.iter().map(move |one| (one, count)))
    }

    pub fn forget_counts(&self) {
        (self.known.values()).for_each(|run| run.count.store(0, Relaxed));
    }
}

/// QEMU 7.2 lists such an instruction as a block's last, and then leaves it to the next block.
pub fn may_enter_a_page(address: u64) -> bool {
    address.wrapping_neg() % PAGE < LONGEST_INSTRUCTION
}

/// Whether it is one of x86's common moves and calculations, and touches no memory.
pub fn cannot_fault_on_x86(bytes: &[u8]) -> bool {
    let is_prefix = |byte: &&u8| matches!(byte, 0x40..=0x4f | 0x66);
    // A byte from 0xc0 up after the opcode names two registers.
    match bytes[bytes.iter().take_while(is_prefix).count()..] {
        [opcode @ ..0x40, 0xc0..=0xff, ..] if opcode & 7 < 4 => true,
        [opcode @ ..0x40, ..] if matches!(opcode & 7, 4 | 5) => true,
        [
            0x63 | 0x69 | 0x6b | 0x80 | 0x81 | 0x83..=0x85 | 0x88..=0x8b,
            0xc0..=0xff,
            ..,
        ] => true,
        [0xc0 | 0xc1 | 0xd0..=0xd3, 0xc0..=0xff, ..] | [0xc7 | 0xf6, 0xc0..=0xc7, ..] => true,
        [0x8d | 0x90 | 0xa8 | 0xa9 | 0xb0..=0xbf, ..] | [0x0f, 0x1f, ..] => true,
        [
            0x0f,
            0x40..=0x4f | 0x90..=0x9f | 0xaf | 0xb6 | 0xb7 | 0xbe | 0xbf,
            0xc0..=0xff,
            ..,
        ] => true,
        _ => false,
    }
}
