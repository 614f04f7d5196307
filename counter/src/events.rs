//! The instructions that cost far more than one, and the functions whose calls are worth counting.
//! The encodings are those of Intel's and Arm's manuals.

use bootbench_record::processor::Processor;
use bootbench_record::profile::event::{
    BUFFER_CLEAR, INTERRUPT, LFENCE, PAGE_TABLE_SWITCH, RETPOLINE, RETURN_STACK_FILL, STRING_STEP,
    SYSCALL, TASK_SWITCH, WAKEUP,
};

use crate::memory_use;

const ATOMIC: &str = "atomic";
const FENCE: &str = "fence";
const FIRMWARE_CALL: &str = "firmware_call";
const INDIRECT_BRANCH: &str = "indirect_branch";
const MSR_WRITE: &str = "msr_write";
const PAGE_FAULT: &str = "page_fault";
const TLB_FLUSH: &str = "tlb_flush";

/// `RETURN_STACK_FILL` is seen as this many calls.
pub const CALLS_PER_FILL: u64 = 32;

/// Architecture, function, and what a call of it is. Each kernel has one of its names for a fault.
const CALLS: [(Processor, &str, &str); 8] = [
    (Processor::X86_64, "asm_exc_page_fault", PAGE_FAULT),
    (Processor::X86_64, "page_fault", PAGE_FAULT),
    (Processor::X86_64, "__switch_to", TASK_SWITCH),
    (Processor::Aarch64, "do_mem_abort", PAGE_FAULT),
    (Processor::Aarch64, "cpu_switch_to", TASK_SWITCH),
    (Processor::Armv7, "do_DataAbort", PAGE_FAULT),
    (Processor::Armv7, "do_PrefetchAbort", PAGE_FAULT),
    (Processor::Armv7, "__switch_to", TASK_SWITCH),
];

pub fn of_call(arch: Processor, function: &str) -> Option<&'static str> {
    match function {
        "try_to_wake_up" => Some(WAKEUP),
        // Of x86's own vectors and of its devices, before and since Linux 5.8; and of ARM's usual controller.
        "smp_apic_timer_interrupt" | "do_IRQ" | "asm_common_interrupt" | "gic_handle_irq" => {
            Some(INTERRUPT)
        }
        _ if function.starts_with("asm_sysvec_") => Some(INTERRUPT),
        _ => (CALLS.into_iter())
            .find_map(|(own, name, event)| (name == function && own == arch).then_some(event)),
    }
}

pub fn of_instruction(arch: Processor, bytes: &[u8], function: &str) -> &'static [&'static str] {
    match (arch, bytes) {
        (Processor::X86_64, _) => x86(bytes, function),
        (Processor::Aarch64, _) if memory_use::is_atomic_on_arm64(bytes) => &[ATOMIC],
        (Processor::Aarch64, &[a, b, c, d]) => find(A64, u32::from_le_bytes([a, b, c, d])),
        (Processor::Armv7, &[a, b]) => find(THUMB_16, u16::from_le_bytes([a, b]).into()),
        // Nothing says which set a word belongs to, but these patterns are unused in the other.
        (Processor::Armv7, &[a, b, c, d]) => match find(A32, u32::from_le_bytes([a, b, c, d])) {
            [] => find(THUMB_32, u32::from_le_bytes([c, d, a, b])),
            events => events,
        },
        (Processor::Aarch64 | Processor::Armv7, _) => &[],
    }
}

fn x86(bytes: &[u8], function: &str) -> &'static [&'static str] {
    let (prefixes, code) = memory_use::split_x86(bytes);
    let repeats = prefixes.contains(&0xf3) || prefixes.contains(&0xf2);
    let register = |modrm: u8| modrm >> 3 & 7;
    match *code {
        _ if memory_use::is_atomic_on_x86(bytes) => &[ATOMIC],
        [0x0f, 0x05 | 0x34] | [0xcd, 0x80] => &[SYSCALL],
        [0x0f, 0x22, modrm] if register(modrm) == 3 => &[PAGE_TABLE_SWITCH],
        [0x0f, 0x00, modrm, ..] if register(modrm) == 5 => &[BUFFER_CLEAR],
        [0x0f, 0x30] | [0x0f, 0x01, 0xc6] => &[MSR_WRITE],
        [0x0f, 0xae, 0xe8] if !repeats => &[FENCE, LFENCE],
        [0x0f, 0xae, 0xf0 | 0xf8] if !repeats => &[FENCE],
        [0x0f, 0x01, modrm @ ..0xc0, ..] if register(modrm) == 7 => &[TLB_FLUSH],
        [0x0f, 0x38, 0x82, ..] => &[TLB_FLUSH],
        [0xff, modrm, ..] if (2..=5).contains(&register(modrm)) => &[INDIRECT_BRANCH],
        [0xa4..=0xa7 | 0xaa..=0xaf] if repeats => &[STRING_STEP],
        // A retpoline stores its target over its own return address.
        [0x89, modrm, 0x24] if modrm & 0xc7 == 4 && is_thunk(function) => &[RETPOLINE],
        [0xe8, ..] if function == "__switch_to_asm" => &[RETURN_STACK_FILL],
        _ => &[],
    }
}

fn is_thunk(function: &str) -> bool {
    function.starts_with("__x86_indirect_") || function.starts_with("__x86_retpoline_")
}

/// The bits that matter, their values, and the events. The first that fits counts.
type Patterns = &'static [(u32, u32, &'static [&'static str])];

fn find(patterns: Patterns, word: u32) -> &'static [&'static str] {
    let found = patterns.iter().find(|(mask, bits, _)| word & mask == *bits);
    found.map_or(&[], |(.., events)| events)
}

const A64: Patterns = &[
    (0xffe0_001f, 0xd400_0001, &[SYSCALL]),           // svc
    (0xffe0_001e, 0xd400_0002, &[FIRMWARE_CALL]),     // hvc, smc
    (0xffff_ffc0, 0xd518_2000, &[PAGE_TABLE_SWITCH]), // msr ttbr0_el1, ttbr1_el1
    (0xffff_f01f, 0xd503_301f, &[FENCE]),             // dsb, dmb, isb, sb
    (0xffff_ffff, 0xd503_229f, &[FENCE]),             // csdb
    (0xfff8_f000, 0xd508_8000, &[TLB_FLUSH]),         // tlbi
    (0xfedf_f000, 0xd61f_0000, &[INDIRECT_BRANCH]),   // br, blr
];

const A32: Patterns = &[
    (0xffff_ffff, 0xef00_0000, &[SYSCALL]),           // svc 0
    (0xffff_0fff, 0xee02_0f10, &[PAGE_TABLE_SWITCH]), // mcr ttbr0
    (0xfff0_0fff, 0xec40_0f02, &[PAGE_TABLE_SWITCH]), // mcrr ttbr0
    (0xffff_0f10, 0xee08_0f10, &[TLB_FLUSH]),         // mcr c8
    (0xffff_ffc0, 0xf57f_f040, &[FENCE]),             // dsb, dmb, isb
    (0xffff_ffff, 0xe320_f014, &[FENCE]),             // csdb
    (0x0f90_0ff0, 0x0180_0f90, &[ATOMIC]),            // strex
    (0x0fff_ffff, 0x012f_ff1e, &[]),                  // bx lr, a return
    (0x0fff_ffd0, 0x012f_ff10, &[INDIRECT_BRANCH]),   // bx, blx
];

const THUMB_32: Patterns = &[
    (0xffff_0fff, 0xee02_0f10, &[PAGE_TABLE_SWITCH]),
    (0xfff0_0fff, 0xec40_0f02, &[PAGE_TABLE_SWITCH]),
    (0xffff_ffc0, 0xf3bf_8f40, &[FENCE]),
];

const THUMB_16: Patterns = &[
    (0xff00, 0xdf00, &[SYSCALL]),
    (0xffff, 0x4770, &[]),
    (0xff07, 0x4700, &[INDIRECT_BRANCH]),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn x86_instructions_are_told_from_their_neighbours() {
        let cases: [(&[u8], &[&str]); 18] = [
            (&[0x3e, 0x0f, 0xb1, 0x17], &[ATOMIC]),
            (&[0x3e, 0xff, 0x20], &[INDIRECT_BRANCH]), // notrack
            (&[0xf0, 0x48, 0x0f, 0xb1, 0x17], &[ATOMIC]),
            (&[0x48, 0x87, 0x07], &[ATOMIC]),
            (&[0x48, 0x87, 0xc7], &[]), // Exchanges two registers.
            (&[0x0f, 0x05], &[SYSCALL]),
            (&[0x0f, 0x22, 0xdc], &[PAGE_TABLE_SWITCH]),
            (&[0x41, 0x0f, 0x22, 0xd8], &[PAGE_TABLE_SWITCH]),
            (&[0x0f, 0x20, 0xdc], &[]), // Reads CR3.
            (&[0x0f, 0x22, 0xe0], &[]), // Writes CR4.
            (&[0x0f, 0x00, 0x2d, 1, 2, 3, 4], &[BUFFER_CLEAR]),
            (&[0x0f, 0xae, 0xe8], &[FENCE, LFENCE]),
            (&[0x0f, 0x01, 0xf8], &[]), // swapgs
            (&[0x0f, 0x01, 0x38], &[TLB_FLUSH]),
            (&[0x41, 0xff, 0xd3], &[INDIRECT_BRANCH]),
            (&[0xff, 0xc0], &[]), // inc
            (&[0xf3, 0x48, 0xa5], &[STRING_STEP]),
            (&[0x48, 0x89, 0x04, 0x24], &[]),
        ];
        for (bytes, events) in cases {
            assert_eq!(
                of_instruction(Processor::X86_64, bytes, "f"),
                events,
                "{bytes:x?}"
            );
        }
        let in_thunk = of_instruction(
            Processor::X86_64,
            &[0x48, 0x89, 4, 0x24],
            "__x86_indirect_thunk_rax",
        );
        assert_eq!(in_thunk, [RETPOLINE]);
    }

    #[test]
    fn arm_returns_are_no_indirect_branches() {
        let events = |arch, word: u32| of_instruction(arch, &word.to_le_bytes(), "f");
        assert_eq!(events(Processor::Aarch64, 0xd63f_0020), [INDIRECT_BRANCH]);
        assert!(events(Processor::Aarch64, 0xd65f_03c0).is_empty());
        assert_eq!(events(Processor::Aarch64, 0xd518_203e), [PAGE_TABLE_SWITCH]);
        assert_eq!(events(Processor::Armv7, 0xe12f_ff33), [INDIRECT_BRANCH]);
        // stlxr, casal, ldaddal and swpal; and then ldxr, ldar and ldapr, which only load.
        for word in [0x8802_fc01, 0x88e1_fc02, 0xb8e1_0002, 0xf8e1_8002] {
            assert_eq!(events(Processor::Aarch64, word), [ATOMIC], "{word:x}");
        }
        for word in [0x885f_7c01, 0x88df_fc01, 0xb8bf_c001] {
            assert!(events(Processor::Aarch64, word).is_empty(), "{word:x}");
        }
        assert!(events(Processor::Armv7, 0xe12f_ff1e).is_empty());
        assert_eq!(of_instruction(Processor::Armv7, &[0, 0xdf], "f"), [SYSCALL]);
    }
}
