//! The functions and instructions at which a call path does something else than go on, on x86-64 and
//! arm64. The plugin is compiled with this module, which therefore uses only its others.

use super::routines::is_placement_thunk;

/// They pass a call or a return on. `__SCT__` begins the trampoline of a static call.
const THUNKS: [&str; 6] = [
    "__x86_indirect_",
    "__x86_return_thunk",
    "__SCT__",
    "srso_",
    "retbleed_return_thunk",
    "call_depth_return_thunk",
];
/// x86's tables with a stub for each device's interrupt.
const INTERRUPT_TABLES: [&str; 2] = ["irq_entries_start", "spurious_entries_start"];
/// arm64's table has 128 bytes for each kind of trap, and of every four the first is synchronous.
const VECTOR_BYTES: u64 = 128;

/// A task may take another name in these. The second is the first's name before Linux 5.8.
pub const RENAMING: [&str; 3] = ["begin_new_exec", "flush_old_exec", "__set_task_comm"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Landmark {
    None,
    User,
    Thunk,
    /// One that a branch takes only because of where the linker put it.
    PlacementThunk,
    /// Where the CPU enters the kernel for a fault, or on arm64 for a system call.
    Exception,
    Interrupt,
    /// The function that saves one task's registers and loads another's.
    Switch,
    /// Where a new task first runs.
    TaskStart,
}

impl Landmark {
    /// Of the kernel's instruction at `offset` in the function `name`.
    pub fn of(name: &str, offset: u64) -> Self {
        let begins = |prefixes: &[&str]| prefixes.iter().any(|start| name.starts_with(start));
        match (name, offset) {
            _ if is_placement_thunk(name) => Self::PlacementThunk,
            _ if begins(&THUNKS) => Self::Thunk,
            _ if INTERRUPT_TABLES.contains(&name) => Self::Interrupt,
            ("__switch_to_asm" | "cpu_switch_to", _) => Self::Switch,
            ("vectors", _) if (offset / VECTOR_BYTES).is_multiple_of(4) => Self::Exception,
            ("vectors", _) => Self::Interrupt,
            ("ret_from_fork" | "ret_from_fork_asm", 0) => Self::TaskStart,
            // Linux 5.8 gave the entry points their prefixes.
            ("page_fault" | "general_protection", 0) => Self::Exception,
            ("apic_timer_interrupt", 0) => Self::Interrupt,
            (_, 0) if begins(&["asm_exc_"]) => Self::Exception,
            (_, 0) if begins(&["asm_sysvec_"]) => Self::Interrupt,
            _ => Self::None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transfer {
    Call,
    Return,
    /// Or from a system call.
    ReturnFromTrap,
}

impl Transfer {
    pub fn of_x86(bytes: &[u8]) -> Option<Self> {
        let is_prefix = |byte: &&u8| matches!(byte, 0x2e | 0x3e | 0x40..=0x4f | 0xf2 | 0xf3);
        match bytes[bytes.iter().take_while(is_prefix).count()..] {
            [0xe8, ..] => Some(Self::Call),
            [0xff, modrm, ..] if modrm >> 3 & 7 == 2 => Some(Self::Call),
            [0xc3] => Some(Self::Return),
            [0xcf] | [0x0f, 0x07] => Some(Self::ReturnFromTrap),
            _ => None,
        }
    }

    /// The forms that authenticate a pointer are included.
    pub fn of_arm64(bytes: &[u8]) -> Option<Self> {
        match u32::from_le_bytes(bytes.try_into().ok()?) {
            word if word & 0xfc00_0000 == 0x9400_0000 => Some(Self::Call),
            word if word & 0xfeff_f000 == 0xd63f_0000 => Some(Self::Call),
            word if word & 0xffff_f000 == 0xd65f_0000 => Some(Self::Return),
            word if word & 0xffff_f000 == 0xd69f_0000 => Some(Self::ReturnFromTrap),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Transfer::{Call, Return, ReturnFromTrap};
    use super::*;

    #[test]
    fn calls_and_returns_are_told_from_jumps() {
        for (bytes, transfer) in [
            (&[0x2e, 0xe8, 0, 0, 0, 0][..], Some(Call)),
            (&[0x41, 0xff, 0xd3], Some(Call)),
            (&[0xff, 0xe0], None),
            (&[0xf3, 0xc3], Some(Return)),
            (&[0x48, 0xcf], Some(ReturnFromTrap)),
        ] {
            assert_eq!(Transfer::of_x86(bytes), transfer, "{bytes:x?}");
        }
        for (word, transfer) in [
            (0x97ff_ffff_u32, Some(Call)),
            (0x17ff_ffff, None),
            (0xd63f_0020, Some(Call)),
            (0xd61f_0020, None),
            (0xd65f_0bff, Some(Return)),
            (0xd69f_03e0, Some(ReturnFromTrap)),
        ] {
            assert_eq!(
                Transfer::of_arm64(&word.to_le_bytes()),
                transfer,
                "{word:x}"
            );
        }
    }
}
